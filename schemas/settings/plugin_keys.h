/* The settings that name plugins. Whether their files are there is for those who load them. */
#pragma once

#include "schemas/settings/reading.h"

#define BUILT_IN_AUTH "kernel,none,munge"
#define BUILT_IN_JOB_SUBMIT "lua,all_partitions,require_timelimit"

extern const struct value_type auth_type_value, auth_plugin_value, auth_info_value,
    job_submit_plugins_value, scheduler_plugin_value, switch_type_value, switch_parameters_value,
    plugin_parameters_value;

/* Adds a name that is not built in to a list with commas. `kind` is as in "task/". */
int plugin_name_add(const struct assignment *assignment, const char *kind, const char *name,
                    const char **list, struct error *error);

/* Reads the job_submit.lua beside the file, if there is a path. */
int finish_plugins(struct reading *reading, const char *conf_path, struct error *error);
