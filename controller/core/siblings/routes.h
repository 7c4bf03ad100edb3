/* Where a request to change a federated job is carried out, and under which lock. */
#pragma once

#include "controller/core/state.h"

/* What a change needs of a job that waits in several clusters. */
enum reach {
    REACH_COPY,   /* nothing: it concerns this cluster's copy, or only jobs that run */
    REACH_ORIGIN, /* its origin, which offers it anew afterwards */
    REACH_LOCK,   /* the lock, wherever there is a copy: it ends the job */
};

struct route {
    enum { ROUTE_HERE, ROUTE_UNDER_LOCK, ROUTE_ELSEWHERE, ROUTE_LATER } way;
    const char *cluster; /* elsewhere */
};

struct route route_for(struct core *core, const struct run *run, const struct job *job,
                       enum reach reach);
/* The cluster to ask about a job that this one knows in part or not at all, or NULL. */
const char *route_for_ref(struct core *core, const struct job_ref *ref);

/* Refuses a job whose run here is over, if a cluster that has parted from this one may have its
 * next. */
int route_check_revival(struct core *core, const struct job *job, struct error *error);

/* Those who oversee a job at its origin have no rights across a link without trust, so the origin
 * has the holder cancel it. Returns whether that is the case here. */
bool route_cancel_as_origin(struct core *core, struct run *run, const char *holder, uint32_t uid);

/* Under the lock, for a change that has been prepared. Returns 1 if it is to be committed now, for
 * which the record may have been edited, and 0 if it must wait. */
int route_seize(struct core *core, struct run *run, struct job *job, enum reach reach, uint32_t uid,
                struct error *error);
bool route_is_blocked(const struct run *run); /* so trying again now is of no use */

/* The jobs that an answer refers to other clusters. A zeroed one has none. */
struct referrals {
    struct referral *items;
    size_t count;
    struct arena texts;
};

void referrals_add(struct referrals *referrals, const char *cluster, const struct job_ref *ref);
/* `named_as` may be NULL. */
void referrals_add_job(struct referrals *referrals, const char *cluster, const struct job *job,
                       const struct job_ref *named_as);
void referrals_release(struct referrals *referrals);
