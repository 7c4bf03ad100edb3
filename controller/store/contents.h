/* Scripts and environments, stored once for each hash and counted by the jobs that hold them. */
#pragma once

#include "controller/store/database.h"

void contents_add(struct database *database, struct bytes hash, struct bytes content, int64_t now);
/* One holder more or fewer. An empty hash names nothing. */
void contents_hold(struct database *database, struct bytes hash, int change, int64_t now);
/* Deletes some that nothing has held since that time. True if there may be more. */
bool contents_purge(struct database *database, int64_t unheld_since, int64_t limit);

/* Adds the content to `out`. One that is missing or differs from its hash is damage. */
int contents_read(struct database *database, struct bytes hash, struct buffer *out,
                  struct error *error);
