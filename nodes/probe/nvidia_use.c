/* What each process uses of NVIDIA's GPUs, from NVML. */
#include "nodes/probe/probe.h"

#include "nodes/processes/gpu_use.h"
#include "schemas/values/timestamp.h"

#include <dlfcn.h>
#include <stdio.h>

enum { NVML_SUCCESS = 0, MOST_PROCESSES = 4096, RECENT_SECONDS = 2 };

typedef struct nvml_device *handle;

/* As NVML lays them out. */
struct nvml_process {
    unsigned pid;
    unsigned long long memory; /* all ones if it is not known */
    unsigned gpu_instance, compute_instance;
};

struct nvml_sample {
    unsigned pid;
    unsigned long long time_us;
    unsigned cores, memory, encoder, decoder; /* percent */
};

struct nvml {
    int (*init)(void);
    int (*count)(unsigned *out);
    int (*gpu)(unsigned index, handle *out);
    int (*processes)(handle gpu, unsigned *count, struct nvml_process *out);
    int (*samples)(handle gpu, struct nvml_sample *out, unsigned *count,
                   unsigned long long since_us);
};

static bool find(void *library, const char *name, void *function_out)
{
    void *function = dlsym(library, name);
    memcpy(function_out, (const void *)&function, sizeof function);
    return function;
}

static bool load(struct nvml *nvml)
{
    void *library = dlopen(NVML_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    return library && find(library, "nvmlInit_v2", (void *)&nvml->init) &&
           find(library, "nvmlDeviceGetCount_v2", (void *)&nvml->count) &&
           find(library, "nvmlDeviceGetHandleByIndex_v2", (void *)&nvml->gpu) &&
           find(library, "nvmlDeviceGetComputeRunningProcesses_v3", (void *)&nvml->processes) &&
           find(library, "nvmlDeviceGetProcessUtilization", (void *)&nvml->samples);
}

static void print_memory(const struct nvml *nvml, handle gpu)
{
    static struct nvml_process processes[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;
    if (nvml->processes(gpu, &count, processes) != NVML_SUCCESS)
        return;
    for (unsigned i = 0; i < count; i++)
        if (processes[i].memory != ~0ULL)
            printf("%u %llu 0\n", processes[i].pid, processes[i].memory);
}

/* The driver may hold several samples of a process, of which the newest counts. */
static void print_utilization(const struct nvml *nvml, handle gpu)
{
    static struct nvml_sample samples[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;
    unsigned long long since_us = (unsigned long long)(timestamp_now() - RECENT_SECONDS) * 1000000;
    if (nvml->samples(gpu, samples, &count, since_us) != NVML_SUCCESS)
        return;
    for (unsigned i = 0; i < count; i++) {
        bool is_newest = true;
        for (unsigned other = 0; other < count && is_newest; other++)
            is_newest = samples[other].pid != samples[i].pid ||
                        samples[other].time_us <= samples[i].time_us;
        if (is_newest)
            printf("%u 0 %u\n", samples[i].pid, samples[i].cores);
    }
}

void probe_print_gpu_use(void)
{
    struct nvml nvml;
    unsigned count;
    if (!load(&nvml) || nvml.init() != NVML_SUCCESS || nvml.count(&count) != NVML_SUCCESS)
        return;
    for (unsigned index = 0; index < count; index++) {
        handle gpu;
        if (nvml.gpu(index, &gpu) != NVML_SUCCESS)
            continue;
        print_memory(&nvml, gpu);
        print_utilization(&nvml, gpu);
    }
    fputs(GPU_USE_END, stdout);
}
