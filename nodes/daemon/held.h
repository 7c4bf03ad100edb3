/* The steps and copies that this node holds: each from its start until its supervisor has gone and
 * the controller has stored its end. */
#pragma once

#include "broker/local/link.h"
#include "nodes/daemon/state.h"

#include <uthash.h>

struct held {
    struct daemon *node;
    struct ledger_entry entry;
    struct link *link; /* NULL once the supervisor has gone */
    bool ended;        /* no process of it is left */
    bool lost, stuck;  /* its supervisor died; and a process of it will not */
    ev_tstamp lost_at;
    bool run_stopping; /* a run_stop waits for its end */
    ev_timer sweep;    /* while a dead supervisor's processes are dying */
    UT_hash_handle hh;
};

/* What an admitted credential allows to start. */
struct work {
    const struct credential *credential;
    struct bytes encoded_credential, command, script;
    uint32_t node;
};

/* A failure is also reported to the controller, as the step's end. */
struct held *held_start(struct daemon *node, const struct work *work, struct error *error);

/* Finds the supervisors that earlier daemons started. */
int held_recover(struct daemon *node, struct error *error);
/* Lets go of them all, and they run on. */
void held_release(struct daemon *node);

struct held *held_find(const struct daemon *node, uint64_t serial);
bool held_has_supervisor(const struct daemon *node, pid_t pid);
/* The steps whose end the controller has not stored. */
const struct held_step *held_list(const struct daemon *node, struct arena *arena, size_t *count);
/* The runs of steps that have ended, and wait only for their srun or their run's end. */
const uint64_t *held_lingering(const struct daemon *node, struct arena *arena, size_t *count);

/* Does nothing if the supervisor has gone. */
void held_send(struct held *held, const struct wire_type *type, const void *message);

/* Obeys a run_stop: ends the run's steps, and then goes on to the epilog and run_stopped. */
void held_stop_run(struct daemon *node, const void *stop);

/* Tells the controller that a step could not be started. */
void held_report_failure(struct daemon *node, const struct credential *credential,
                         const struct error *error);
