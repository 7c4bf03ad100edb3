/* The chart of federations as a value. Merging is commutative, associative and idempotent, so
 * clusters that have heard of the same changes have the same chart, in whatever order they heard.
 *
 * Admins on two sides of a split can give one id to two clusters. So an id is only a claim until
 * the cluster that got it has confirmed it, which that does once most voters have stored the claim
 * and told it of no rival. Two majorities share a voter, so one of the rivals hears of the other
 * in time, and takes another id. Should the voters change during the split, and both confirm, the
 * later one is no member until it has another. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

/* A copy whose rows may be changed. It borrows the original's strings. */
struct chart chart_draft(const struct chart *chart, struct arena *arena);

/* These return NULL if there is none. */
struct charted_cluster *chart_cluster(const struct chart *chart, const char *name);
struct charted_federation *chart_federation_of(const struct chart *chart,
                                               const struct charted_cluster *cluster);

/* Two that were founded apart can have one name. The younger is then NAME@FOUNDER. */
const char *chart_federation_name(const struct chart *chart,
                                  const struct charted_federation *federation, struct arena *arena);

/* Whether the cluster is in a federation, and may use its id there. */
bool chart_is_member(const struct chart *chart, const struct charted_cluster *cluster);
bool chart_seats_match(const struct charted_cluster *a, const struct charted_cluster *b);

/* Whether a later chart leaves one of the federations, and all its members, as they are. A later
 * stamp is a change too, since it would undo what a member has done meanwhile. */
bool chart_keeps_federation(const struct chart *chart, const struct chart *later,
                            const struct charted_federation *federation);

/* Refuses a chart that no controller would make, and a result beyond the limits. */
int chart_merge(const struct chart *own, const struct chart *other, struct arena *arena,
                struct chart *out, struct error *error);

/* An admin's change to a draft. */
struct chart_author {
    const char *cluster;
    uint64_t now_us;
    uint64_t first_stamp; /* zero at first; then that of the first federation that it founded */
};

int chart_edit(struct chart *draft, const struct federation_edit *edit, struct chart_author *author,
               struct arena *arena, struct error *error);

/* What a cluster does to its own seat in a draft. `knows_of_claim` says whether another has stored
 * the seat as it is now, and told all that it knew by then. */
typedef bool claim_witness(const void *context, const char *cluster,
                           const struct charted_cluster *seat);
void chart_settle(struct chart *draft, const char *cluster, claim_witness *knows_of_claim,
                  const void *context);
void chart_leave(struct charted_cluster *cluster);
