/* Whole copies of a store, for a standby and for backups. These take long, and block. */
#pragma once

#include "controller/store/layout.h"

/* Writes all that `source` has committed to one new file, while others go on writing. */
int snapshot_take(struct database *source, const char *path, struct error *error);

/* Makes `target` the same as that file, but for its reign, in one transaction. If it may
 * hold what the file lacks, it is first copied beside itself, or else left as it is. */
int snapshot_install(const char *path, struct database *target, struct error *error);

/* With the logs that SQLite keeps beside it. */
void snapshot_remove(const char *path);
