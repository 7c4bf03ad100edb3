/* cgroup.conf, and the keys of slurm.conf that confine and measure tasks. */
#pragma once

#include "schemas/settings/reading.h"
#include "schemas/settings/sources.h"

extern const struct value_type proctrack_value, task_plugin_value, gather_type_value,
    gather_frequency_value, gather_parameters_value, limits_value;

/* Reads the cgroup.conf beside that slurm.conf, if there is one; `conf` may be NULL. Completes
 * settings->containment. */
int finish_containment(struct settings *settings, struct sources *sources, const char *conf,
                       struct error *error);
