/* A run's life: pending, running, ended and completing, over. `job` is always the run's record,
 * which these change and store. */
#pragma once

#include "controller/core/schedule/fit.h"

struct ending {
    enum job_state state;
    enum job_reason reason;
    uint32_t wait_status, cancelled_by;
    int64_t time;     /* zero for now */
    bool abandoned;   /* its client is gone */
    bool with_others; /* the other components of its job are being ended too */
};

/* Sets what a job has once it runs in this shape from this time, but for its placement. */
void job_describe_start(const struct shape *shape, const struct fit *fit, int64_t time,
                        struct job *job);
int64_t job_limit_time(const struct job *job); /* zero if it has no limit */

void run_start(struct core *core, struct run *run, struct job *job, const struct shape *shape,
               const struct fit *fit);

/* Of a run that is pending or running. If no node holds anything of it, it is over at once, and if
 * it is superseded as well, it is forgotten. */
void run_end(struct core *core, struct run *run, struct job *job, struct ending ending);
void run_time_out(struct core *core, struct run *run, int64_t time);
void run_requeue_after_prolog(struct core *core, struct run *run, struct job *job, bool holds);
/* Requeues it if it may be, and otherwise ends it. */
void run_fail_on_node(struct core *core, struct run *run, struct job *job, const char *node_name);
/* An ended run is over once no node holds anything of it, and EpilogSlurmctld has ended. */
void run_finish_if_released(struct core *core, struct run *run);

/* These give the share back, and may free its allocation. */
void run_confirm_stop(struct core *core, struct share *share);
void run_lose_share(struct core *core, struct share *share, const char *node_name);

/* Gives up the other nodes, and ends the steps that use them. One at least must be kept. */
void run_shrink(struct core *core, struct run *run, hwloc_const_bitmap_t kept_ranks);

/* After a restart: deals with nodes that the settings no longer have. */
void run_check_nodes(struct core *core, struct run *run);

/* Commands for one node of a run. */
void share_send_stop(struct core *core, const struct share *share);
void share_send_deadline(struct core *core, const struct share *share);

/* Whether a signal sent now would reach the run's nodes. */
bool run_is_reachable(struct run *run);
void run_send_signal(struct core *core, struct run *run, enum signal_scope scope, uint32_t signal);
