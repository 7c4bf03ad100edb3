/* Asks NSS, which may take any time: for other threads, and for the start. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

/* A uid or gid that NSS does not know is no failure: it has no name. */
int name_service_identity(uint32_t uid, struct arena *arena, struct identity *out,
                          struct error *error);
/* Likewise a name, which is never taken for a number. Then the uid is UID_NOBODY. */
int name_service_named(const char *name, struct arena *arena, struct identity *out,
                       struct error *error);
int name_service_group(uint32_t gid, struct arena *arena, const char **name, struct error *error);

/* Gives `now` those of the earlier groups that NSS no longer knows at all, as when a local user has
 * groups in a directory that is down. Returns whether there were any. */
bool name_service_keep_groups(const struct identity *earlier, struct arena *arena,
                              struct identity *now);
const char *identity_group_name(const struct identity *identity, uint32_t gid); /* or NULL */

/* A name, or a number. */
int name_service_uid(const char *user, uint32_t *out, struct error *error);
