/* A job in the words of scontrol show job. */
#pragma once

#include "cli/control/scontrol/scontrol.h"
#include "schemas/values/job_filter.h"

/* Of an array's waiting tasks it names those that the matcher chooses. */
void job_record_print(const struct scontrol *self, const struct job *job,
                      const struct job_matcher *matcher, int64_t now);
