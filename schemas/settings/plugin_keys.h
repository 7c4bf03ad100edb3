/* The settings that name plugins. Whether their files are there is for those who load them. */
#pragma once

#include "schemas/settings/reading.h"

#define BUILT_IN_AUTH "kernel,none,munge"
#define BUILT_IN_JOB_SUBMIT "lua,all_partitions,require_timelimit"
#define BUILT_IN_TASK "cgroup,affinity,none"
#define BUILT_IN_SWITCH "none,ports"

extern const struct value_type auth_type_value, auth_plugin_value, auth_info_value,
    job_submit_plugins_value, scheduler_plugin_value, switch_type_value, switch_parameters_value,
    plugin_parameters_value;

/* Adds a plugin's name to a list. Without a PluginDir, one that is not built in was a site's own
 * for Slurm, and is not supported. */
int plugin_name_take(const struct assignment *assignment, const char *kind, const char *item,
                     const char *built_in, const char **list, struct error *error);

/* Reads the job_submit.lua beside the file, if there is a path. */
int finish_plugins(struct reading *reading, const char *conf_path, struct error *error);
