/* The table of runs. To change one, load its record, edit that, and store it: its place in the
 * queue and in its array, and its deadline, all follow from the record, after a restart too. */
#pragma once

#include "controller/core/state.h"

struct run *run_by_id(struct core *core, uint32_t id); /* NULL if there is none */
struct run *run_by_serial(struct core *core, uint64_t serial);
/* The index of the first slot whose serial is higher. */
size_t runs_after(const struct core *core, uint64_t serial);

/* The next visible id that is not in use; zero if all are. */
uint32_t take_job_id(struct core *core);

struct run_slot *slot_find(struct core *core, uint64_t serial); /* NULL if there is none */
/* Keeps a copy of the job in its slot, and gives that back for free(). */
void slot_defer(struct core *core, const struct job *job);
struct job *slot_take_deferred(struct core *core, struct run_slot *slot);

/* For a job whose serial is not in the table. Store or remember it next. */
struct run *run_new(struct core *core, const struct job *job);

struct job *run_load(struct core *core, const struct run *run); /* into the scratch arena */
struct job_spec *job_edit_spec(struct core *core, struct job *job);
uint64_t job_first_serial(const struct job *job);
void run_take_times(struct run *run, const struct job *job);
void run_store(struct core *core, struct run *run, const struct job *job);
void run_remember(struct core *core, struct run *run, const struct job *job); /* in memory alone */
struct bytes job_encode(struct core *core, const struct job *job); /* lent until the next call */
void run_remember_encoded(struct core *core, struct run *run, const struct job *job,
                          struct bytes encoded);
/* Works out again what follows from the record, when the time or the run's neighbours changed. */
void run_reconsider(struct core *core, struct run *run);
void run_forget(struct core *core, struct run *run);

/* As clients see it: with what is computed, and without what is private. */
struct job *run_show(struct core *core, const struct run *run);

bool run_has_ended(const struct run *run);
bool run_is_over(const struct run *run); /* and every node has confirmed it */

/* Moves the slots, so it is called only between requests. */
void runs_tidy(struct core *core);
void runs_release(struct core *core);
