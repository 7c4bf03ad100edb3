/* Moments, in seconds since 1970, read and written in the local time zone. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

/* In place of time(), which lags by a tick of the kernel's: `--begin=now+1` could then mean the
 * second that `date` has just shown. */
int64_t timestamp_now(void);

/* Which day a time without a date means. */
enum timestamp_bias { TIMESTAMP_FUTURE /* --begin */, TIMESTAMP_PAST /* sacct -S */ };

/* Every form that sbatch --begin and sacct -S take: dates, times of day, now+1hour, noon. */
int timestamp_parse(const char *text, int64_t now, enum timestamp_bias bias, int64_t *out,
                    struct error *error);

/* As SLURM_TIME_FORMAT says; by default 2037-03-04T05:06:07. */
void timestamp_format(int64_t time, struct buffer *out);
/* In the default form, whatever the environment says. */
void timestamp_format_standard(int64_t time, struct buffer *out);
