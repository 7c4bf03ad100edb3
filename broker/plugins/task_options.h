/* The options that task plugins add to the commands. */
#pragma once

#include "broker/plugins/plugin.h"

const struct sluice_option *task_options_of(const struct plugin *plugin); /* never NULL */

/* Has `name=value` checked by the plugin whose option it is. */
int task_option_check(const struct plugin_list *plugins, const char *given, struct error *error);
