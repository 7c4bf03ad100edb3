#include "controller/core/timeline/profile.h"

#include "schemas/base/memory.h"

#include <string.h>
#include <sys/param.h>

void profile_release(struct profile *profile)
{
    free(profile->times);
    free(profile->rows);
    *profile = (struct profile){ 0 };
}

static void make_room(struct profile *profile)
{
    if (profile->count < profile->capacity)
        return;
    profile->capacity = MAX(profile->capacity * 2, 4);
    profile->times = xreallocarray(profile->times, profile->capacity, sizeof(int64_t));
    profile->rows =
        xreallocarray(profile->rows, profile->capacity, profile->width * sizeof(int64_t));
}

int64_t *profile_reset(struct profile *profile, uint32_t width)
{
    if (width != profile->width)
        profile_release(profile);
    profile->width = width;
    profile->count = 0;
    make_room(profile);
    profile->times[profile->count++] = 0;
    return memset(profile->rows, 0, width * sizeof(int64_t));
}

uint32_t profile_step_at(const struct profile *profile, int64_t time)
{
    uint32_t low = 0, high = profile->count - 1;
    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        if (profile->times[middle] <= time)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* Returns the step that begins at that time, which lies in the given one. */
static uint32_t split(struct profile *profile, uint32_t step, int64_t time)
{
    if (profile->times[step] >= time)
        return step;
    make_room(profile);
    size_t moved = profile->count++ - step;
    memmove(profile->times + step + 1, profile->times + step, moved * sizeof(int64_t));
    memmove(profile_row(profile, step + 1), profile_row(profile, step),
            moved * profile->width * sizeof(int64_t));
    profile->times[step + 1] = time;
    return step + 1;
}

int64_t *profile_extend(struct profile *profile, int64_t time)
{
    uint32_t step = split(profile, profile->count - 1, time);
    return profile_row(profile, step);
}

void profile_subtract(struct profile *profile, int64_t start, int64_t end, const int64_t *amounts)
{
    uint32_t first = split(profile, profile_step_at(profile, start), start);
    uint32_t after =
        end == NEVER ? profile->count : split(profile, profile_step_at(profile, end), end);
    for (uint32_t step = first; step < after; step++) {
        int64_t *row = profile_row(profile, step);
        for (uint32_t i = 0; i < profile->width; i++)
            row[i] -= amounts[i];
    }
}

int64_t profile_least(const struct profile *profile, int64_t start, int64_t end, int64_t *out)
{
    uint32_t step = profile_step_at(profile, start);
    memcpy(out, profile_row(profile, step++), profile->width * sizeof *out);
    int64_t next = step < profile->count ? profile->times[step] : NEVER;
    for (; step < profile->count && profile->times[step] < end; step++) {
        const int64_t *row = profile_row(profile, step);
        for (uint32_t i = 0; i < profile->width; i++)
            out[i] = MIN(out[i], row[i]);
    }
    return step < profile->count ? MIN(next, start + (profile->times[step] - end) + 1) : next;
}

int64_t profile_first_with(const struct profile *profile, uint32_t column, int64_t least,
                           int64_t start, int64_t seconds)
{
    for (uint32_t step = profile_step_at(profile, start);
         step < profile->count && profile->times[step] < time_after(start, seconds); step++)
        if (profile_row(profile, step)[column] < least)
            start = step + 1 < profile->count ? profile->times[step + 1] : NEVER;
    return start;
}
