/* Some amounts as they change over time: a row of them for each step. */
#pragma once

#include <stdint.h>

#define NEVER INT64_MAX

/* A zeroed one must be reset before use. The first step reaches back without end. */
struct profile {
    uint32_t width, count, capacity;
    int64_t *times; /* when each step begins */
    int64_t *rows;
};

void profile_release(struct profile *profile);

/* These return a row to fill in or to change: the only one, zeroed, or the one from that time on.
 * No step may begin later than that time. */
int64_t *profile_reset(struct profile *profile, uint32_t width);
int64_t *profile_extend(struct profile *profile, int64_t time);

void profile_subtract(struct profile *profile, int64_t start, int64_t end, const int64_t *amounts);

uint32_t profile_step_at(const struct profile *profile, int64_t time);

static inline int64_t *profile_row(const struct profile *profile, uint32_t step)
{
    return profile->rows + (uint64_t)step * profile->width;
}

/* The least of each amount from `start` to before `end`. Returns the next start at which a span of
 * this length would lie over other steps. */
int64_t profile_least(const struct profile *profile, int64_t start, int64_t end, int64_t *out);

/* The first time, from `start` on, from which one amount is at least `least` for that long. */
int64_t profile_first_with(const struct profile *profile, uint32_t column, int64_t least,
                           int64_t start, int64_t seconds);

static inline int64_t time_after(int64_t time, int64_t seconds)
{
    return seconds > NEVER - time ? NEVER : time + seconds;
}
