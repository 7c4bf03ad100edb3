/* sluice up --peer: links between local clusters. They need no token, since one user has all their
 * keys, and for that reason they are trusted. */
#pragma once

#include "cli/cluster/cluster.h"

/* Before the cluster in `folder` is started: finds the other one, and refuses a clash of names.
 * `settings` may be NULL. */
int peering_find(const char *given, const char *folder, const struct settings *settings,
                 struct cluster *other, struct error *error);

/* Links the cluster with the other and with that one's local peers. Returns once all are in touch.
 */
int peering_link(const struct cluster *cluster, const char *name, const struct cluster *other,
                 struct error *error);
