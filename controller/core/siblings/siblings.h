/* Federated jobs, where they meet the rest of the core. The origin offers copies of a job that
 * waits, in a round. Whichever cluster has room wins the round's lock, and starts it. A run without
 * an open round is this cluster's alone, and costs nothing here. */
#pragma once

#include "controller/core/jobs/requeue.h"
#include "controller/core/links/links.h"

void siblings_init(struct core *core);
void siblings_restore(struct core *core, enum table table, uint64_t key, const void *record);
void siblings_start(struct core *core);
void siblings_release(struct core *core);
/* After the scheduler: offers what still waits, and sends what is due. True if more is left. */
bool siblings_advance(struct core *core);
void siblings_follow_membership(struct core *core);
extern const struct link_watcher siblings_watcher;

/* For the table of runs: what follows from the record, what follows from a change that has just
 * been stored, and the run's leaving. */
void siblings_derive(struct core *core, struct run *run, const struct job *job);
void siblings_notice(struct core *core, struct run *run, const struct job *job);
void siblings_forget(struct core *core, struct run *run);
void siblings_show(struct core *core, const struct run *run, struct job *job);
/* At the origin: why members take no copy. A NULL follows the last. */
const char **siblings_refusals(struct core *core, const struct run *run);
/* Why a pending run may not be tried here; none if it may. */
enum job_reason siblings_obstacle(struct core *core, const struct run *run, const struct job *job);

/* Whether another cluster could start the run at any moment, or this one under the lock. */
bool run_is_on_offer(const struct run *run);
bool run_may_start(const struct run *run); /* it needs no lock, or has it */

/* For a run that has room. If it may not start yet, its lock is claimed and it leaves the queue
 * until that is decided, so its tickets are gone. `is_patient` is for a start that can take a while
 * after that: by backfill or preemption. */
bool siblings_let_start(struct core *core, struct run *run, bool is_patient);
/* After that has said no: no other job gets the room for the rest of the pass, and none gets its
 * nodes until the claim is decided. Without a shape the room is not free yet. */
void siblings_keep_room(struct core *core, struct run *run, const struct shape *shape,
                        const struct fit *fit);
void siblings_end_pass(struct core *core);

/* A copy is requeued by its origin. Returns whether it has been ended for that. */
bool siblings_take_requeue(struct core *core, struct run *run, struct job *job,
                           struct ending ending, struct requeue requeue);
bool origin_decides_for(struct core *core, const struct job *job); /* it is a member's copy */
/* For a run that is away: has its holder cancel it. */
void siblings_stop(struct core *core, struct run *run);
