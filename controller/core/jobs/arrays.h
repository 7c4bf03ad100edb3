/* Job arrays. The tasks that wait are one run, a bundle, from which tasks are split off as they
 * start or are named. The last task of a bundle keeps its id. */
#pragma once

#include "controller/core/state.h"
#include "schemas/values/ranges.h"

struct member {
    struct array *array;
    struct run *run;
    uint32_t task;
    bool is_bundle, is_pending, is_over;
    bool is_on_offer;
    bool is_running; /* for the throttle: also while it is on offer, or has been promised room */
    uint32_t outcome;
    struct heap_item held_back;
    struct member *prev, *next; /* among the bundles */
    UT_hash_handle hh;          /* among the tasks, by index */
};

struct array {
    uint32_t id;
    uint32_t throttle, pending, running, on_offer, unfinished;
    uint32_t forgotten_outcome;
    struct member *tasks, *bundles;
    struct heap held_back; /* the members that left the queue because of the throttle */
    struct waiter *waiters;
    UT_hash_handle hh; /* by id */
};

struct array *array_find(struct core *core, uint32_t id);
/* The task, or the bundle that has it. NULL if there is none, or no array. */
struct run *array_find_task(struct core *core, const struct array *array, uint32_t task);

/* Sets the job's array fields from the text of --array. */
int array_parse(struct core *core, const char *text, struct job *job, struct error *error);
void array_pending_tasks(const struct job *job, struct ranges *out);
void array_tasks_of(const struct job *job, struct ranges *out); /* of a bundle or a task */
uint32_t array_task_count(const struct job *job);               /* 1 unless it is a bundle */
/* Makes the job stand for these tasks: as one task, if there is only one. */
void array_set_tasks(struct core *core, struct job *job, const struct ranges *tasks);

/* For the table of runs. They do nothing for a job that is in no array. */
void array_update(struct core *core, struct run *run, const struct job *job);
void array_leave(struct core *core, struct run *run);
void array_forget(struct core *core, struct run *run); /* leaves, but its status still counts */

uint32_t array_outcome(const struct array *array); /* the highest of its tasks */

bool array_is_at_limit(const struct run *run);
void array_hold_back(struct core *core, struct run *run);
void array_let_in(struct core *core, struct array *array);

/* These make `job`, a copy of the bundle's record that may have been edited, the record of some of
 * its tasks, and return the run to store it in. NULL if no id is free, or if the indices would
 * become too scattered for a record. */
struct run *array_split(struct core *core, struct run *bundle, const struct ranges *tasks,
                        struct job *job);
struct run *array_take_next(struct core *core, struct run *bundle, struct job *job);
