/* Steps that run: how they are timed and stopped, and how they end. */
#pragma once

#include "controller/core/steps/parts.h"

int check_running(const struct run *run, struct error *error);

/* These return NULL if there is none. */
struct live_step *step_by_id(const struct run *run, uint32_t id);
struct live_step *step_by_serial(const struct run *run, uint64_t serial);

/* To make one: step_new, then for each node part_attach and what it takes, then step_set_record. */
struct live_step *step_new(struct allocation *allocation, uint32_t node_count);
void step_set_record(struct core *core, struct live_step *step, const struct step *record);

/* After its limit has changed, or its job was suspended or resumed. */
void step_review_timer(struct core *core, struct live_step *step);
void part_send_time_limit(struct core *core, const struct part *part); /* if it has changed */

void step_stop(struct core *core, struct live_step *step, enum end_cause cause, uint32_t by_uid);
void step_send_signal(struct core *core, const struct live_step *step, uint32_t signal);
void part_send_stop(struct core *core, const struct part *part);

/* A node that has registered does not hold the part. */
void part_found_missing(struct core *core, struct part *part);

/* The last part's end frees the step. The end of a batch step ends its job. */
void part_end(struct core *core, struct part *part, const struct step_ended *report);
void part_give_up(struct core *core, struct part *part, enum end_cause cause);

void step_restore(struct core *core, const struct step *record);
void step_part_restore(struct core *core, uint64_t key, const struct step_part *record);
/* After a restart: ends what ran only on nodes that the settings no longer have. */
void steps_check_nodes(struct core *core, struct allocation *allocation, bool job_goes_on);
void steps_discard(struct core *core, struct allocation *allocation);
