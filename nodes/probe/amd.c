/* AMD's GPUs, from sysfs. The compute driver lists them in the order in which ROCm counts them. */
#include "nodes/probe/probe.h"

#include <inttypes.h>

#define COMPUTE_NODE "/sys/class/kfd/kfd/topology/nodes/%u"
#define RENDER_DEVICE "/sys/class/drm/renderD%" PRIu64 "/device"

/* Its product name, else its architecture, as in gfx90a. */
static const char *model_of(struct probe *probe, const char *properties, uint64_t minor)
{
    const char *name = probe_read(probe, RENDER_DEVICE "/product_name", minor);
    uint64_t version;
    if (name || !probe_find_number(properties, "gfx_target_version", &version) || !version)
        return name;
    return arena_printf(&probe->arena, "gfx%" PRIu64 "%" PRIx64 "%" PRIx64, version / 10000,
                        version / 100 % 100, version % 100);
}

static void add_gpu(struct probe *probe, const char *properties, uint64_t minor)
{
    const char **file = ARENA_NEW(&probe->arena, const char *, 1);
    *file = arena_printf(&probe->arena, "/dev/dri/renderD%" PRIu64, minor);
    struct device gpu = { .type = model_of(probe, properties, minor),
                          .files = file,
                          .files_count = 1,
                          .variables = GPU_VARIABLE_AMD };
    uint64_t id;
    if (probe_find_number(properties, "unique_id", &id) && id)
        gpu.uuid = arena_printf(&probe->arena, "GPU-%016" PRIx64, id);

    hwloc_bitmap_t near = hwloc_bitmap_alloc();
    const char *cpus = probe_read(probe, RENDER_DEVICE "/local_cpulist", minor);
    if (cpus)
        hwloc_bitmap_list_sscanf(near, cpus);
    probe_add_gpu(probe, gpu, near);
    hwloc_bitmap_free(near);
}

void probe_amd_gpus(struct probe *probe)
{
    /* The properties of a GPU that this process may not use cannot be read, but its id can. */
    for (unsigned node = 0;; node++) {
        const char *properties = probe_read(probe, COMPUTE_NODE "/properties", node);
        if (!properties && !probe_read(probe, COMPUTE_NODE "/gpu_id", node))
            return;
        uint64_t units, minor;
        if (probe_find_number(properties, "simd_count", &units) && units &&
            probe_find_number(properties, "drm_render_minor", &minor) && minor)
            add_gpu(probe, properties, minor);
    }
}
