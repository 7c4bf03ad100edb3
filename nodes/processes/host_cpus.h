/* This host's CPUs, and which of them stand for the CPUs that its node is declared with. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/messages.h"

#include <sched.h>

/* A set of the kernel's numbers, for CPUs or for NUMA nodes, as its system calls take one. */
struct cpu_mask {
    unsigned long words[MAX_HOST_CPUS / (8 * sizeof(unsigned long))];
};

void cpu_mask_set(struct cpu_mask *mask, uint32_t number); /* below MAX_HOST_CPUS */
bool cpu_mask_has(const struct cpu_mask *mask, uint32_t number);
uint32_t cpu_mask_count(const struct cpu_mask *mask);
void cpu_mask_add_hex(const struct cpu_mask *mask, struct buffer *out);  /* as in 0x10F */
void cpu_mask_add_list(const struct cpu_mask *mask, struct buffer *out); /* as in 0-3,8 */

/* Those among `allowed`, from a folder such as /sys/devices/system, in hwloc's logical order. */
struct host_cpus host_cpus_read(const char *folder, const struct cpu_mask *allowed,
                                struct arena *arena);
/* Those that this process may use. They are read once: the daemon tells its supervisors. */
const struct host_cpus *host_cpus_own(void);

/* Declared CPUs are numbered by socket, core and thread. Each stands for one of the host's, or, if
 * the node is declared without threads, for a whole core. */
struct cpu_map {
    const struct host_cpus *host;
    uint32_t cpus, threads, socket_cpus; /* as declared: in all, in a core and in a socket */
    struct cpu_span {
        uint32_t first, count; /* in the host's lists */
    } * spans;
};

/* False if the host has fewer CPUs than are declared, or if either is NULL. */
bool cpu_map_make(const struct host_cpus *host, const struct hardware *declared,
                  struct arena *arena, struct cpu_map *out);
void cpu_map_add_cpu(const struct cpu_map *map, uint32_t declared_cpu, struct cpu_mask *mask);
/* Adds every thread of the cores, which are written as in a placement. */
void cpu_map_add_cores(const struct cpu_map *map, const char *cores, struct cpu_mask *mask);
uint32_t cpu_map_domain(const struct cpu_map *map, uint32_t declared_cpu);
