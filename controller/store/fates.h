/* How jobs ended that the core has forgotten. */
#pragma once

#include "controller/store/database.h"

/* Each names a job or a task, and they are in order of those. Completes the ones that the history
 * has, as over. */
int fates_recall(struct database *database, struct fate *fates, size_t count, struct error *error);
