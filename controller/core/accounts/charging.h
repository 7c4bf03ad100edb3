/* Which association, QOS and wckey a job gets. */
#pragma once

#include "controller/core/jobs/admission.h"

/* Completes the spec's account, qos and wckey, and sets the job's ids of them. */
int settle_charging(struct core *core, struct applicant *applicant, struct job *job,
                    struct job_spec *spec, struct error *error);
