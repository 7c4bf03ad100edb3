/* Unless AccountingStorageEnforce has safe, running jobs are ended when a quota is used up. */
#pragma once

#include "controller/core/limits/tabs.h"

/* After a change to what the tab's jobs use in a second, or to its limits. */
void quotas_watch(struct core *core, struct tab *tab);
