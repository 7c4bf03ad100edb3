/* The limits of associations and QOS, as the rest of the core sees them. None has any effect
 * unless AccountingStorageEnforce has limits. */
#pragma once

#include "controller/core/schedule/fit.h"
#include "controller/core/schedule/queue.h"

/* submission.c */

/* The flags of a QOS that lift limits of partitions. */
enum { WAIVES_MAX_NODES = 1, WAIVES_MIN_NODES = 2, WAIVES_MAX_TIME = 4 };
uint8_t qos_waivers(const struct live_qos *qos); /* takes NULL */
/* The time limit for a job that has none in this shape, if that is not the partition's; or zero. */
uint32_t limits_default_time(struct core *core, const struct job *job, const struct shape *shape);
/* Fails if the job may not wait in this shape's partition. */
int limits_admit(struct core *core, const struct job *job, const struct shape *shape,
                 struct error *error);
/* Fails if a job that has ended may not join the queue again. */
int limits_readmit(struct core *core, const struct run *run, const struct job *job,
                   struct error *error);
/* A job gives up its places in other partitions when it starts. This lists those of its partitions
 * that have one for its next run. */
const char *limits_partitions_on_requeue(struct core *core, const struct job *job);

/* starts.c. All the jobs of a lane fare alike, so these take any ticket of it. */

/* Adds to a lane's key what the limits tell jobs apart by. */
void limits_key_lane(const struct core *core, const struct run *run, const struct job *job,
                     const struct shape *shape, struct lane_key *key);

/* Call this before a job is tried, planned for or allowed to preempt. If a limit holds it, its lane
 * leaves the queue until that may have changed. */
bool limits_hold_back(struct core *core, const struct ticket *ticket);
/* A job can get more than it asks for, so call one of these last. The first changes nothing. The
 * second may put another fit from the pool in the place of this one; if there is none within the
 * limits, the lane leaves the queue. */
bool limits_allow_fit(struct core *core, const struct ticket *ticket, const struct fit *fit);
bool limits_settle_fit(struct core *core, const struct ticket *ticket, const struct pool *pool,
                       struct fit *fit);
/* The same for all the components of a heterogeneous job, whose fits stay as they are. */
struct seating {
    const struct ticket *ticket;
    const struct fit *fit;
};
bool limits_allow_together(struct core *core, const struct seating *seatings, size_t count);
/* For a preemptor whose room is ready, and which has no tickets. Its promise counts no longer, so
 * it must then be started or have its promise withdrawn. */
struct redemption {
    const struct run *run;
    const struct shape *shape;
    const struct fit *fit;
};
bool limits_redeem(struct core *core, const struct redemption *parts, size_t count);
/* At the start of a job with --time-min: lowers its time limit to what the limits allow. */
void limits_fit_time(struct core *core, const struct run *run, const struct shape *shape,
                     const struct fit *fit, struct job *job);

/* Whether nodes may be kept for it while it waits: NoReserve and MinPrioThreshold. */
bool limits_may_reserve(struct core *core, const struct ticket *ticket);
/* As of now, whether or not the scheduler has come to the job; none if no limit holds it. */
enum job_reason limits_reason(struct core *core, const struct ticket *ticket);

/* In the scratch arena. Figures are in the units that sacctmgr shows. */
struct limit_report {
    enum job_reason reason;
    const char *name;  /* MaxTRESPerUser */
    const char *tres;  /* gres/gpu, or NULL */
    const char *owner; /* QOS short; account physics; user ann in account physics */
    const char *value;
    const char *used; /* NULL for a limit on one job */
    const char *need; /* NULL for a quota that any job would be too much for */
    bool is_hopeless; /* waiting does not help: the job or the limit must change */
    bool is_quota;    /* what is used does not come back when jobs end */
    bool is_shared;   /* other users' jobs count against it */
    const struct association *association; /* whose use that is, unless it is within a QOS */
};

/* Which limit holds a pending job in the ticket's partition, if one does. */
bool limits_explain(struct core *core, const struct ticket *ticket, struct limit_report *out);
/* "QOS short has MaxTRESPerUser=cpu=4, with 3 used, and the job counts as 2" */
const char *limit_report_text(struct core *core, const struct limit_report *report);

/* limits.c */

/* Whether the run waits for its turn to gain priority by age. */
bool limits_defer_age(const struct run *run);

struct policy_in_force limits_enforcement(const struct core *core);
void limits_start(struct core *core); /* logs what is set and has no effect */

void limits_usage_was_added(struct core *core); /* other than by jobs that run */
void limits_usage_was_reset(struct core *core);
void limits_will_change(struct core *core, bool accounts_move);
void limits_have_changed(struct core *core, bool accounts_moved);
