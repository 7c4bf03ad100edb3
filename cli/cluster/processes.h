/* What /proc tells of a local cluster's processes, which needs no daemon. */
#pragma once

#include "broker/runtime/process_table.h"

enum sweep { SWEEP_NOTHING, SWEEP_TASKS, SWEEP_SUPERVISORS };

/* Counts the step supervisors of the cluster in this folder. SWEEP_TASKS kills all that descends
 * from them; SWEEP_SUPERVISORS kills that, and those of them that have no children left. */
size_t processes_sweep(const char *folder, enum sweep sweep);
