/* Triggers. One that fires leaves a row of its own, a firing, which lasts until its program has
 * ended. So a program is run although the controller dies between the event and its start. */
#pragma once

#include "controller/core/state.h"
#include "schemas/values/trigger.h"

struct live_trigger {
    struct trigger *record;
    hwloc_bitmap_t nodes;                     /* those that it names, by rank; NULL for all */
    hwloc_bitmap_t tripped;                   /* the nodes that it is about to fire for */
    bool has_tripped;                         /* for its job */
    uint64_t last_firing;                     /* the serial of that */
    int64_t last_due_time;                    /* likewise */
    struct timer timer;                       /* on the wall clock */
    struct live_trigger **list, *prev, *next; /* a firing is on none */
    UT_hash_handle hh;                        /* by serial, and in that order */
};

enum { TRIGGER_BUCKETS = 256 };

struct triggers {
    struct live_trigger *by_serial;
    struct live_trigger *general, *of_jobs[TRIGGER_BUCKETS];
    bool have_started;
};

void triggers_init(struct core *core);
void trigger_restore(struct core *core, const struct trigger *record);
void triggers_start(struct core *core);
void triggers_release(struct core *core);

void trigger_add(struct core *core, struct trigger *record); /* gives it a serial */
void trigger_remove(struct core *core, struct live_trigger *trigger);

/* Fires those that wait for any of these kinds, which are about no job and no node. */
void triggers_trip(struct core *core, uint32_t kinds);
void triggers_follow_node(struct core *core, struct live_node *node); /* after any change to it */
void triggers_follow_job(struct core *core, const struct job *job);   /* likewise */
void triggers_job_lost_node(struct core *core, const struct run *run);
