#include "nodes/probe/probe.h"

#include "broker/runtime/log.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/devices.h"

#include <ctype.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/statvfs.h>

enum { MEBIBYTE = 1 << 20, MAX_SYSTEM_FILE = 1 << 20, MAX_TYPE = 128 };

static uint32_t count_of(const struct probe *probe, hwloc_obj_type_t type, uint32_t if_unknown)
{
    int count = hwloc_get_nbobjs_by_type(probe->topology, type);
    return count > 0 ? (uint32_t)count : if_unknown;
}

/* A node's sockets are all alike, and so are its cores. Where the host's are not, it counts as one
 * socket, or as the threads that every core has. */
static void count_cpus(struct probe *probe)
{
    uint32_t threads = MIN(count_of(probe, HWLOC_OBJ_PU, 1), MAX_NODE_CPUS);
    uint32_t cores = MIN(count_of(probe, HWLOC_OBJ_CORE, threads), threads);
    uint32_t sockets = count_of(probe, HWLOC_OBJ_PACKAGE, 1);
    struct hardware *hardware = &probe->hardware;
    hardware->sockets = cores % sockets ? 1 : sockets;
    hardware->cores_per_socket = cores / hardware->sockets;
    hardware->threads_per_core = threads / cores;
    hardware->cpus = cores * hardware->threads_per_core;
}

int probe_begin(struct probe *probe, const char *tmp_fs, struct error *error)
{
    /* Its plugins look for displays and OpenCL devices, which takes long and can hang. */
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    if (hwloc_topology_init(&probe->topology) < 0 || hwloc_topology_load(probe->topology) < 0)
        return fail_errno(error, "hwloc cannot read this host's topology");
    count_cpus(probe);
    probe->hardware.memory = hwloc_get_root_obj(probe->topology)->total_memory / MEBIBYTE;

    struct statvfs disk;
    if (statvfs(tmp_fs, &disk) == 0)
        probe->hardware.tmp_disk = (uint64_t)disk.f_blocks * disk.f_frsize / MEBIBYTE;
    else
        log_warning("cannot measure TmpFS=%s: %s", tmp_fs, strerror(errno));
    return 0;
}

void probe_release(struct probe *probe)
{
    if (probe->topology)
        hwloc_topology_destroy(probe->topology);
    free(probe->gpus);
    arena_release(&probe->arena);
}

/* As Slurm spells it, and without what would split a Gres= list. */
static const char *type_of(struct probe *probe, const char *model)
{
    if (text_is_empty(model))
        return NULL;
    char *type = arena_strndup(&probe->arena, model, strnlen(model, MAX_TYPE));
    for (char *at = type; *at; at++) {
        unsigned char letter = (unsigned char)*at;
        *at = (char)(isalnum(letter) || strchr("-.+", letter) ? tolower(letter) : '_');
    }
    return type;
}

/* NULL if all of them are near, or none. */
static const char *cores_among(struct probe *probe, hwloc_const_cpuset_t cpus)
{
    hwloc_obj_type_t type = count_of(probe, HWLOC_OBJ_CORE, 0) ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
    hwloc_bitmap_t cores = hwloc_bitmap_alloc();
    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_type(probe->topology, type, core));)
        if (hwloc_bitmap_intersects(core->cpuset, cpus))
            hwloc_bitmap_set(cores, core->logical_index);
    FREED char *text = NULL;
    uint32_t count = (uint32_t)hwloc_bitmap_weight(cores);
    if (count && count < count_of(probe, type, 0))
        hwloc_bitmap_list_asprintf(&text, cores);
    hwloc_bitmap_free(cores);
    return arena_strdup(&probe->arena, text);
}

void probe_add_gpu(struct probe *probe, struct device gpu, hwloc_const_cpuset_t near)
{
    if (probe->gpu_count == MAX_DEVICES) {
        log_warning("a GPU is left out: a node has at most %d devices", MAX_DEVICES);
        return;
    }
    gpu.name = GRES_GPU;
    gpu.type = type_of(probe, gpu.type);
    gpu.count = 1;
    gpu.index = (uint32_t)probe->gpu_count;
    gpu.cores = cores_among(probe, near);
    APPEND(probe->gpus, probe->gpu_count, gpu);
}

const char *probe_read(struct probe *probe, const char *format, ...)
{
    SCOPED_BUFFER(path);
    buffer_add_text(&path, probe->root);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);

    SCOPED_BUFFER(content);
    struct error ignored;
    if (file_read(buffer_text(&path), MAX_SYSTEM_FILE, &content, &ignored) < 0)
        return NULL;
    while (content.size && isspace((unsigned char)content.data[content.size - 1]))
        content.size--;
    return content.size ? arena_strdup(&probe->arena, buffer_text(&content)) : NULL;
}

bool probe_find_number(const char *lines, const char *key, uint64_t *out)
{
    for (const char *line = lines; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        const char *rest = text_after(line, key);
        if (rest && *rest++ == ' ')
            return text_scan_u64(&rest, out);
    }
    return false;
}
