/* A supervisor's state, which its parts share, and the course of its step.
 *
 * The supervisor keeps the daemon's rights, so it opens no path and runs no program that a user
 * chose. That is left to its children, once they have become the user: see user_process.h. */
#pragma once

#include "nodes/step/confinement.h"
#include "nodes/step/gpu_watch.h"
#include "nodes/step/memory_watch.h"
#include "nodes/step/meter.h"
#include "nodes/step/packer.h"
#include "nodes/step/plan.h"
#include "nodes/step/report_queue.h"
#include "nodes/step/session.h"
#include "nodes/step/unkillable.h"
#include "schemas/base/buffer.h"
#include "schemas/values/environment.h"

#include <ev.h>
#include <sys/types.h>

/* The supervisor's end of a task's standard output or error. */
struct source {
    ev_io watcher; /* its descriptor is -1 when closed */
    struct task *task;
    enum report_kind kind;
    struct buffer unfinished_line;
    uint64_t bytes_read;
    bool is_bulk;       /* it has written much, and its pipe has been enlarged */
    ev_timer gathering; /* while a bulk source's pipe is left to fill */
};

/* The supervisor's end of a task's standard input. */
struct sink {
    ev_io watcher;           /* likewise */
    struct input_item *item; /* what it is to get next; NULL if it has had all */
    size_t offset;
};

struct task {
    struct supervisor *supervisor;
    uint32_t index; /* on this node */
    pid_t pid;
    bool exited;
    uint32_t wait_status;
    enum end_cause cause;
    struct sink input;
    struct source output, error;
    struct task_meter meter;
};

/* A child that serves the step and is no part of it, so that the step's signals pass it by. */
struct helper {
    pid_t pid;
    bool is_epilog;
};

struct supervisor {
    struct ev_loop *loop;
    struct plan plan;
    struct environment environment; /* what all tasks have */
    int null_fd;
    int64_t clock_offset_us;

    struct task *tasks;
    uint32_t tasks_running;
    struct error *task_failures; /* by task, in memory that each shares until it executes */
    struct helper *helpers;
    size_t helper_count;
    ev_io signals;
    struct confinement confinement;
    struct memory_watch memory;
    struct gpu_watch gpus;
    struct meter meter;
    struct unkillable unkillable;
    struct login_session session;

    bool stopping; /* the tasks have been told to end */
    bool ended;    /* no process is left */
    bool run_over; /* the controller has stopped the whole run */
    bool released; /* the controller has stored the end */
    bool suspended;
    uint32_t limit_minutes; /* the step's own, or zero */
    int64_t began_us;       /* monotonic, and moved on by the suspensions that are over */
    int64_t suspended_us;   /* when the last one began */
    struct step_ended end;
    struct error failure; /* the first reason why a task could not start or copy */
    ev_timer step_limit, run_limit, kill_wait, helper_wait, client_wait;

    struct client *clients;
    struct client *launcher; /* the one that sets the pace; NULL if there is none any more */
    struct report_queue recent_output; /* for those who attach */
    struct packer packer;
    bool output_paused;
    uint32_t resumptions;
    struct input_item *input; /* not yet written to every task */
    size_t input_size;
    bool input_ended;
    int terminal; /* the master, or -1 */

    struct mpi *mpi; /* NULL unless the step serves it */

    struct link *daemon; /* NULL while there is none */
    ev_io listener;
    ev_timer spool_check;
};

/* Runs the step, and returns when nothing more is wanted of it. If the plan's command was
 * `unreadable`, it reports that instead. True if the step went without a hitch: the controller has
 * stored its end, and the daemon has been there to say so. */
bool supervisor_run(const struct plan *plan, const struct error *unreadable);

/* SIGTERM and after KillWait SIGKILL, or SIGKILL at once. */
void supervisor_stop(struct supervisor *supervisor, enum end_cause cause, bool at_once);
/* Kills the tasks, and keeps nothing for the client that launched them. */
void supervisor_abandon(struct supervisor *supervisor, enum end_cause cause);
void supervisor_set_run_end(struct supervisor *supervisor, int64_t end_time);

/* Keeps the first reason. */
void supervisor_note_failure(struct supervisor *supervisor, const struct error *error);

/* Reaps children, and ends the step when none is left. */
void supervisor_reap(struct supervisor *supervisor);
/* Ends the loop if nobody needs the supervisor any more. Call it when that may have changed. */
void supervisor_consider_leaving(struct supervisor *supervisor);
