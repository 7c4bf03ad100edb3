/* NVIDIA's GPUs and their MIG instances, from NVML. The library comes with the driver, so it is
 * loaded at run time, and the little of its interface that is needed is declared here. */
#include "nodes/probe/probe.h"

#include "broker/runtime/log.h"
#include "schemas/base/text.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>

enum { NVML_SUCCESS = 0, NVML_NOT_FOUND = 6, NVML_MIG_ENABLED = 1, NVML_TEXT_SIZE = 256 };
enum { AFFINITY_WORDS = 8192 / (sizeof(unsigned long) * CHAR_BIT) };

typedef struct nvml_device *handle;

struct nvml {
    int (*init)(void);
    int (*shutdown)(void);
    const char *(*explain)(int status);
    int (*count)(unsigned *out);
    int (*gpu)(unsigned index, handle *out);
    int (*name)(handle device, char *out, unsigned size);
    int (*uuid)(handle device, char *out, unsigned size);
    int (*minor)(handle gpu, unsigned *out);
    int (*affinity)(handle gpu, unsigned words, unsigned long *out);

    int (*mig_mode)(handle gpu, unsigned *current, unsigned *pending); /* NULL in old drivers */
    int (*mig_slots)(handle gpu, unsigned *out);
    int (*mig)(handle gpu, unsigned slot, handle *out);
    int (*gpu_instance)(handle mig, unsigned *out);
    int (*compute_instance)(handle mig, unsigned *out);
};

static const struct {
    const char *name;
    size_t offset;
    bool for_mig;
} symbols[] = {
    { "nvmlInit_v2", offsetof(struct nvml, init), false },
    { "nvmlShutdown", offsetof(struct nvml, shutdown), false },
    { "nvmlErrorString", offsetof(struct nvml, explain), false },
    { "nvmlDeviceGetCount_v2", offsetof(struct nvml, count), false },
    { "nvmlDeviceGetHandleByIndex_v2", offsetof(struct nvml, gpu), false },
    { "nvmlDeviceGetName", offsetof(struct nvml, name), false },
    { "nvmlDeviceGetUUID", offsetof(struct nvml, uuid), false },
    { "nvmlDeviceGetMinorNumber", offsetof(struct nvml, minor), false },
    { "nvmlDeviceGetCpuAffinity", offsetof(struct nvml, affinity), false },
    { "nvmlDeviceGetMigMode", offsetof(struct nvml, mig_mode), true },
    { "nvmlDeviceGetMaxMigDeviceCount", offsetof(struct nvml, mig_slots), true },
    { "nvmlDeviceGetMigDeviceHandleByIndex", offsetof(struct nvml, mig), true },
    { "nvmlDeviceGetGpuInstanceId", offsetof(struct nvml, gpu_instance), true },
    { "nvmlDeviceGetComputeInstanceId", offsetof(struct nvml, compute_instance), true },
};

static bool load(struct nvml *nvml)
{
    void *library = dlopen(NVML_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; library && i < COUNT_OF(symbols); i++) {
        void *function = dlsym(library, symbols[i].name);
        memcpy((char *)nvml + symbols[i].offset, (const void *)&function, sizeof function);
        if (!function && symbols[i].for_mig) {
            nvml->mig_mode = NULL;
        } else if (!function) {
            log_warning("NVIDIA GPUs are left out: NVML lacks %s; update the driver",
                        symbols[i].name);
            return false;
        }
    }
    return library;
}

/* One physical GPU, while it is being described. */
struct board {
    struct probe *probe;
    const struct nvml *nvml;
    handle gpu;
    unsigned minor;
    char model[NVML_TEXT_SIZE];
    const char *file;
    hwloc_bitmap_t near;
};

static void add(const struct board *board, handle device, const char *type,
                const char *const *files, size_t file_count)
{
    struct arena *arena = &board->probe->arena;
    char uuid[NVML_TEXT_SIZE] = "";
    bool has_uuid = board->nvml->uuid(device, uuid, sizeof uuid - 1) == NVML_SUCCESS;
    const char **kept = ARENA_NEW(arena, const char *, file_count);
    for (size_t i = 0; i < file_count; i++)
        kept[i] = files[i];
    probe_add_gpu(board->probe,
                  (struct device){ .type = type,
                                   .uuid = has_uuid ? arena_strdup(arena, uuid) : NULL,
                                   .files = kept,
                                   .files_count = file_count,
                                   .variables = GPU_VARIABLE_NVIDIA },
                  board->near);
}

/* The device file that grants access to an instance, or NULL. */
static const char *capability_file(struct probe *probe, const char *minors, const char *instance)
{
    uint64_t minor;
    if (!probe_find_number(minors, arena_printf(&probe->arena, "%s/access", instance), &minor))
        return NULL;
    return arena_printf(&probe->arena, "/dev/nvidia-caps/nvidia-cap%" PRIu64, minor);
}

static int add_instance(const struct board *board, unsigned slot, const char *minors)
{
    const struct nvml *nvml = board->nvml;
    struct arena *arena = &board->probe->arena;
    handle mig;
    unsigned gpu_instance, compute_instance;
    char name[NVML_TEXT_SIZE] = "";
    int status = nvml->mig(board->gpu, slot, &mig);
    if (status == NVML_NOT_FOUND)
        return NVML_SUCCESS;
    if (status || (status = nvml->gpu_instance(mig, &gpu_instance)) ||
        (status = nvml->compute_instance(mig, &compute_instance)) ||
        (status = nvml->name(mig, name, sizeof name - 1)))
        return status;

    const char *outer = arena_printf(arena, "gpu%u/gi%u", board->minor, gpu_instance);
    const char *inner = arena_printf(arena, "%s/ci%u", outer, compute_instance);
    const char *files[] = { board->file, capability_file(board->probe, minors, outer),
                            capability_file(board->probe, minors, inner) };
    if (!files[1] || !files[2]) {
        log_warning("MIG instance %s is left out: the driver lists no device files for it", inner);
        return NVML_SUCCESS;
    }
    /* The name ends in the profile, as in "NVIDIA A100 MIG 1g.5gb". */
    const char *space = strrchr(name, ' ');
    add(board, mig, arena_printf(arena, "%s %s", board->model, space ? space + 1 : name), files,
        COUNT_OF(files));
    return NVML_SUCCESS;
}

/* A GPU in MIG mode can be used only through its instances. */
static int add_board(const struct board *board)
{
    const struct nvml *nvml = board->nvml;
    unsigned mode, pending, slots = 0;
    if (!nvml->mig_mode || nvml->mig_mode(board->gpu, &mode, &pending) != NVML_SUCCESS ||
        mode != NVML_MIG_ENABLED) {
        add(board, board->gpu, board->model, &board->file, 1);
        return NVML_SUCCESS;
    }
    const char *minors = probe_read(board->probe, "/proc/driver/nvidia-caps/mig-minors");
    int status = nvml->mig_slots(board->gpu, &slots);
    for (unsigned slot = 0; !status && slot < slots; slot++)
        status = add_instance(board, slot, minors);
    return status;
}

static int examine(struct probe *probe, const struct nvml *nvml, unsigned index)
{
    struct board board = { .probe = probe, .nvml = nvml };
    int status = nvml->gpu(index, &board.gpu);
    if (status || (status = nvml->minor(board.gpu, &board.minor)) ||
        (status = nvml->name(board.gpu, board.model, sizeof board.model - 1)))
        return status;
    board.file = arena_printf(&probe->arena, "/dev/nvidia%u", board.minor);
    board.near = hwloc_bitmap_alloc();
    unsigned long cpus[AFFINITY_WORDS] = { 0 };
    if (nvml->affinity(board.gpu, AFFINITY_WORDS, cpus) == NVML_SUCCESS)
        hwloc_bitmap_from_ulongs(board.near, AFFINITY_WORDS, cpus);
    status = add_board(&board);
    hwloc_bitmap_free(board.near);
    return status;
}

void probe_nvidia_gpus(struct probe *probe)
{
    struct nvml nvml = { 0 };
    if (!load(&nvml))
        return;
    unsigned count = 0;
    int status = nvml.init();
    if (status || (status = nvml.count(&count))) {
        log_warning("NVIDIA GPUs are left out: %s", nvml.explain(status));
        return;
    }
    for (unsigned index = 0; index < count; index++) {
        status = examine(probe, &nvml, index);
        if (status)
            log_warning("NVIDIA GPU %u is left out: %s", index, nvml.explain(status));
    }
    nvml.shutdown();
}
