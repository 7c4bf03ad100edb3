/* What the files of this folder share. */
#pragma once

#include "controller/core/preempt/policy.h"
#include "controller/core/schedule/fit.h"

/* The jobs that have started on one footing. */
struct echelon {
    struct footing footing;
    struct heap tenures; /* those that are not leaving, in the order in which they make way */
    size_t members;
    UT_hash_handle hh;
};

/* A run that holds nodes, where preemption or time slicing is on. */
struct tenure {
    struct run *run;
    struct echelon *echelon;
    struct heap_item in_echelon, in_line;
    int64_t start_time, suspend_time;
    uint64_t pause_order; /* zero unless it is suspended, to be resumed by the controller */
    uint32_t node_count;
    bool takes_turns;
    bool is_leaving;    /* it is completing, or in its grace time */
    struct timer grace; /* on the wall clock */

    uint64_t listed_in;          /* the last search that had it for a candidate */
    enum preempt_action verdict; /* what a trial supposes to happen to it */
    struct tenure *prev, *next;  /* of those that are leaving */
};

/* What a promise keeps of one node. */
struct pledge {
    struct live_promise *promise;
    struct live_node *node; /* NULL if the settings have lost it */
    struct pledge *prev, *next;
};

struct live_promise {
    struct run *run;
    struct promise *record;
    struct licenses *licenses;
    uint32_t keeper_uid;
    bool keeps_nodes;
    bool is_void; /* the job was held or changed since, or a node of it is gone */
    struct live_promise *prev, *next;
    size_t count;
    struct pledge pledges[];
};

struct preemption {
    struct echelon *echelons;
    struct tenure *leaving;
    size_t pauses;

    struct heap line; /* paused jobs that take turns, the one that has waited longest first */
    struct timer turn;
    int64_t last_turn;

    struct live_promise *promises; /* the oldest first */
    size_t promise_count;
    bool has_void_promise;

    struct room *rooms;         /* of the trial, by rank */
    hwloc_bitmap_t *free_cores; /* likewise; each is made when it is first needed */
    uint64_t pass;              /* the scheduler's last that was followed by a contest */
    uint64_t searches;
    uint64_t effort; /* jobs and nodes looked at in vain since the last rest */
    int64_t rest_until_us, roll_call_until_us; /* monotonic */
    struct timer rested, exemption;
};
