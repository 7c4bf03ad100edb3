/* Groups of cgroup v2, by path. A node's are, from its daemon's own group:
 *
 *   sluiced/                  the daemon and its supervisors, if they had to make way
 *   NODE.INCARNATION/         the spool's link "cgroup" leads here
 *     run_SERIAL/             a run's limits, for all its steps together
 *       step_SERIAL/          a step's limits and device filter; task epilogs run here
 *         tasks/              the tasks and all that they start */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

#define CGROUP_LINK "cgroup"
#define CGROUP_RUN_PREFIX "run_"

/* Relative to the spool. */
struct cgroup_name {
    char text[80];
};

struct cgroup_name cgroup_of_run(uint64_t run);
struct cgroup_name cgroup_of_step(uint64_t run, uint64_t step);
struct cgroup_name cgroup_of_tasks(uint64_t run, uint64_t step);

int cgroup_make(const char *group, struct error *error); /* unless it is there */
/* With those beneath it. Any that still has processes stays. */
void cgroup_remove(const char *group);

int cgroup_write(const char *group, const char *file, const char *text, struct error *error);
int cgroup_read(const char *group, const char *file, struct buffer *out, struct error *error);
bool cgroup_has(const char *group, const char *file);
/* The number after the key, or with NULL the file's only one. Zero if there is none. */
uint64_t cgroup_number(const char *group, const char *file, const char *key);

/* Lets the groups beneath it use the controllers that the settings need. */
int cgroup_hand_down(const char *group, const struct cgroup_settings *settings,
                     struct error *error);
int cgroup_join(const char *group, struct error *error);
/* All in it and beneath it at once, however fast they fork. Does nothing before Linux 5.14. */
void cgroup_kill(const char *group);

static inline bool cgroup_limits_memory(const struct cgroup_settings *settings)
{
    return settings->constrain_ram || settings->constrain_swap;
}

/* In bytes. */
struct memory_limits {
    uint64_t ram, swap;
};

/* For `mebibytes` allocated, or zero if memory is not counted, on a host with `host_bytes`. */
struct memory_limits cgroup_memory_limits(const struct cgroup_settings *settings,
                                          uint64_t mebibytes, uint64_t host_bytes);
