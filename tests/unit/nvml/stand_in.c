/* A stand-in for NVML. NVML_GPUS has a letter for each GPU: a for a plain one, m for one in MIG
 * mode with instances in its first and third slots, x for one that has fallen off the bus, and k
 * for one that crashes the library. Without the variable, the driver is not loaded. The first two
 * GPUs are near CPUs 0-3 and the others near 4-7, and device files are numbered backwards. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, DRIVER_NOT_LOADED = 9, GPU_IS_LOST = 15 };
enum { MAX_GPUS = 8, SLOTS = 7, MAX_USES = 16 };

struct device {
    unsigned gpu, instance; /* zero for the GPU itself, else one more than the slot */
};

static struct device devices[MAX_GPUS][SLOTS + 1];
static const char *gpus;

int nvmlInit_v2(void)
{
    gpus = getenv("NVML_GPUS");
    return gpus && strlen(gpus) <= MAX_GPUS ? SUCCESS : DRIVER_NOT_LOADED;
}

int nvmlShutdown(void)
{
    return SUCCESS;
}

const char *nvmlErrorString(int status)
{
    return status == GPU_IS_LOST ? "GPU is lost" : "Driver Not Loaded";
}

int nvmlDeviceGetCount_v2(unsigned *out)
{
    *out = (unsigned)strlen(gpus);
    return SUCCESS;
}

static int hand_out(unsigned gpu, unsigned instance, struct device **out)
{
    devices[gpu][instance] = (struct device){ gpu, instance };
    *out = &devices[gpu][instance];
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct device **out)
{
    if (gpus[index] == 'k')
        raise(SIGKILL);
    return gpus[index] == 'x' ? GPU_IS_LOST : hand_out(index, 0, out);
}

int nvmlDeviceGetName(const struct device *device, char *out, unsigned size)
{
    snprintf(out, size, "NVIDIA A100-SXM4-40GB");
    if (device->instance)
        snprintf(out, size, "NVIDIA A100-SXM4-40GB MIG %ug.%ugb", device->instance,
                 5 * device->instance);
    return SUCCESS;
}

int nvmlDeviceGetUUID(const struct device *device, char *out, unsigned size)
{
    snprintf(out, size, "%s-%u-%u", device->instance ? "MIG" : "GPU", device->gpu,
             device->instance);
    return SUCCESS;
}

int nvmlDeviceGetMinorNumber(const struct device *device, unsigned *out)
{
    *out = (unsigned)strlen(gpus) - 1 - device->gpu;
    return SUCCESS;
}

int nvmlDeviceGetCpuAffinity(const struct device *device, unsigned words, unsigned long *out)
{
    memset(out, 0, words * sizeof *out);
    *out = device->gpu < 2 ? 0x0f : 0xf0;
    return SUCCESS;
}

int nvmlDeviceGetMigMode(const struct device *device, unsigned *current, unsigned *pending)
{
    *current = *pending = 1;
    return gpus[device->gpu] == 'm' ? SUCCESS : NOT_SUPPORTED;
}

int nvmlDeviceGetMaxMigDeviceCount(const struct device *device, unsigned *out)
{
    *out = SLOTS;
    return SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const struct device *device, unsigned slot,
                                        struct device **out)
{
    return slot == 0 || slot == 2 ? hand_out(device->gpu, slot + 1, out) : NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(const struct device *device, unsigned *out)
{
    *out = device->instance;
    return SUCCESS;
}

int nvmlDeviceGetComputeInstanceId(const struct device *device, unsigned *out)
{
    *out = 0;
    return SUCCESS;
}

/* The file that NVML_USE names has a line of "PID BYTES PERCENT" for each process on GPU 0. */
struct use {
    unsigned long long pid, bytes, percent;
};

static unsigned read_uses(const struct device *device, struct use *uses, unsigned most)
{
    const char *path = getenv("NVML_USE");
    FILE *file = path && device->gpu == 0 ? fopen(path, "re") : NULL;
    unsigned count = 0;
    for (char line[128], *at; file && count < most && (at = fgets(line, sizeof line, file));) {
        uses[count].pid = strtoull(at, &at, 10);
        uses[count].bytes = strtoull(at, &at, 10);
        uses[count++].percent = strtoull(at, &at, 10);
    }
    if (file)
        fclose(file);
    return count;
}

struct process {
    unsigned pid;
    unsigned long long bytes;
    unsigned gpu_instance, compute_instance;
};

int nvmlDeviceGetComputeRunningProcesses_v3(const struct device *device, unsigned *count,
                                            struct process *out)
{
    struct use uses[MAX_USES];
    *count = read_uses(device, uses, MAX_USES);
    for (unsigned i = 0; i < *count; i++)
        out[i] = (struct process){ .pid = (unsigned)uses[i].pid, .bytes = uses[i].bytes };
    return SUCCESS;
}

struct sample {
    unsigned pid;
    unsigned long long time_us;
    unsigned cores, memory, encoder, decoder;
};

int nvmlDeviceGetProcessUtilization(const struct device *device, struct sample *out,
                                    unsigned *count, unsigned long long since_us)
{
    struct use uses[MAX_USES];
    *count = read_uses(device, uses, MAX_USES);
    for (unsigned i = 0; i < *count; i++)
        out[i] = (struct sample){ (unsigned)uses[i].pid, since_us + 1, (unsigned)uses[i].percent,
                                  .memory = 1 };
    return *count ? SUCCESS : NOT_FOUND;
}
