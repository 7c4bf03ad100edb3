/* The options that the cluster's task plugins add to sbatch, salloc and srun. */
#pragma once

#include "cli/submit/request.h"

/* The table itself if there are none. The first call loads the plugins. */
const struct option_table *with_plugin_options(const struct option_table *table,
                                               enum submit_command command);
