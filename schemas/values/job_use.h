/* What a run held over time, from its record alone. */
#pragma once

#include "schemas/values/tres.h"

/* A time in which a run kept its size. */
struct stretch {
    int64_t start, end;
    int64_t seconds; /* without suspensions */
    struct tres tres;
};

/* None if it never started, and else one more than the times that it shrank. */
size_t job_stretch_count(const struct job *job);
struct stretch job_stretch(const struct job *job, size_t index, int64_t now);

/* The part of an amount, spread evenly from start to end, that lies between two times. The parts
 * of neighbouring windows add up to the whole exactly. */
uint64_t amount_within(uint64_t amount, int64_t start, int64_t end, int64_t since, int64_t until);

/* By a name such as cpu, mem, gres/gpu or license/matlab. `licenses` are as in a job's spec. */
uint64_t tres_named(const struct tres *tres, const char *licenses, const char *name);
/* The number after NAME= in a list with commas, or zero. */
uint64_t amount_listed(const char *list, const char *name);

/* TRES-seconds between two times. */
uint64_t job_use_of(const struct job *job, const char *tres_name, int64_t since, int64_t until,
                    int64_t now);
