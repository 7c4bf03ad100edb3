/* Tables of subjects. */
#pragma once

#include "cli/control/sacctmgr/sacctmgr.h"
#include "cli/control/sacctmgr/specification.h"

/* In the format that was asked for, or else in `usual`; or all of each as JSON. */
int print_subjects(const struct sacctmgr *self, const struct specification *given,
                   const char *usual, struct subjects subjects, struct error *error);

/* Adds the linked clusters and the federations to an edit. */
int fetch_clusters(const struct sacctmgr *self, struct edit *edit, struct error *error);
/* Of those. Only this cluster has associations. */
struct subjects choose_clusters(struct edit *edit, const struct specification *given);
