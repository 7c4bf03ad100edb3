/* Scripts and environments, stored once for each hash and counted by the jobs that hold them. */
#pragma once

#include "controller/store/database.h"

/* What a commit does to contents, summed up: the jobs of one commit often share theirs. A zeroed
 * one is empty and ready. */
struct content_changes {
    struct content_change *by_hash;
    struct arena arena;
};

/* The content is borrowed until the changes are written. */
void contents_add(struct content_changes *changes, struct bytes hash, struct bytes content);
/* One holder more or fewer. An empty hash names nothing. */
void contents_hold(struct content_changes *changes, struct bytes hash, int more);
void contents_write(struct content_changes *changes, struct database *database,
                    int64_t now); /* and empties it */

/* Deletes some that nothing has held since that time. True if there may be more. */
bool contents_purge(struct database *database, int64_t unheld_since, int64_t limit);

/* Adds the content to `out`. One that is missing or differs from its hash is damage. */
int contents_read(struct database *database, struct bytes hash, struct buffer *out,
                  struct error *error);
