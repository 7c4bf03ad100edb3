/* cgroup v2 has no files for devices: a BPF program decides each open and mknod. */
#pragma once

#include "schemas/base/error.h"

#include <sys/types.h>

struct device_number {
    dev_t number;
    bool is_block;
};

/* Denies these to the group and those beneath it, for as long as it exists. Filters further up
 * still apply. */
int device_filter_attach(const char *group, const struct device_number *denied, size_t count,
                         struct error *error);

/* Whether this process could attach one to the group. */
int device_filter_try(const char *group, struct error *error);
