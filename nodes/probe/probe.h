/* Finding out what hardware this host has. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

#include <hwloc.h>

#define NVML_LIBRARY "libnvidia-ml.so.1"

struct probe {
    hwloc_topology_t topology;
    const char *root; /* goes before the paths in /sys and /proc that tell of GPUs */
    struct hardware hardware;
    struct device *gpus;
    size_t gpu_count;
    struct arena arena;
};

/* Finds all but the GPUs. */
int probe_begin(struct probe *probe, const char *tmp_fs, struct error *error);
void probe_release(struct probe *probe);

/* A GPU that does not answer is left out, with a warning. */
void probe_nvidia_gpus(struct probe *probe);
void probe_amd_gpus(struct probe *probe);

/* As nodes/processes/gpu_use.h describes. */
void probe_print_gpu_use(void);

/* For the finders of GPUs. `gpu` has its model as its type; `near` has the kernel's numbers of
 * CPUs. */
void probe_add_gpu(struct probe *probe, struct device gpu, hwloc_const_cpuset_t near);
/* A small file below the root, without its last newline; NULL if it is missing or empty. */
const char *probe_read(struct probe *probe, const char *format, ...) PRINTF_LIKE(2, 3);
/* The number on the line that has this key, a space and a number. */
bool probe_find_number(const char *lines, const char *key, uint64_t *out);
