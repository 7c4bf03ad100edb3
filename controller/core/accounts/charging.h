/* Which association, QOS and wckey a job gets. */
#pragma once

#include "controller/core/jobs/admission.h"

/* Completes the spec's account, qos and wckey, and sets the job's ids of them. */
int settle_charging(struct core *core, struct applicant *applicant, struct job *job,
                    struct job_spec *spec, struct error *error);
/* The last part of that, for a job whose wckey is changed. */
int settle_wckey(struct core *core, struct job *job, struct job_spec *spec, struct error *error);

/* Why a waiting job may no longer be charged as it was admitted; none if it may. */
enum job_reason charging_obstacle(const struct core *core, const struct run *run, bool is_granted);
void charging_review(struct core *core); /* after a change that may bear on that */

uint32_t wckey_id_of(struct core *core, const char *wckey, const char *user); /* or zero */

/* For a job that ran elsewhere: sets the ids of what is there, and refuses nothing. If its owner
 * has no such association it is charged to the account's own, and this returns false. */
bool settle_past_charging(struct core *core, struct job *job);
