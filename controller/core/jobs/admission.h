/* Whether a job may be queued, on submission and after an update. */
#pragma once

#include "controller/core/state.h"

#define END_OF_YEAR_9999 INT64_C(253402300799)

struct applicant {
    const struct sender *sender;
    const struct identity *identity; /* of the job's owner; may be NULL */
    const char *warnings[8];         /* in the scratch arena */
    size_t warning_count;
};

void applicant_warn(struct applicant *applicant, const char *warning);

/* The numbers and texts that any job's spec must keep within bounds, running or not. */
int check_spec(const struct job_spec *spec, struct error *error);
int check_script_size(const struct core *core, struct bytes script, struct error *error);
int check_batch_features(struct core *core, const struct job_spec *spec, struct error *error);
/* `present` is the highest priority that a user may fix the job at. */
int check_priority_rights(const struct sender *sender, const struct job_spec *earlier,
                          const struct job_spec *spec, uint32_t present, struct error *error);

/* By its account and QOS. */
bool partition_is_open_to(const struct partition *partition, const struct job_spec *spec);

/* Settles the job's account, QOS and partitions, and fills in what it asks of the first. */
int admit(struct core *core, struct applicant *applicant, struct job *job, struct error *error);

/* Since when a pending job could have started, as of a change now. */
int64_t job_eligible_time(const struct core *core, const struct job *job);
/* After an edit of a pending job: sets that, and forgets why it was held if it no longer is. */
void job_review_eligibility(const struct core *core, struct job *job);
