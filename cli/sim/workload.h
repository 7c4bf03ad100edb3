/* The jobs that are to be replayed, wherever they were read from. */
#pragma once

#include "cli/sim/names.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

/* Why a job of the trace is not replayed. */
enum omission {
    OMITTED_NO_RUN,
    OMITTED_UNFINISHED,
    OMITTED_NO_LIMIT,
    OMITTED_NO_CPUS,
    OMITTED_TOO_WIDE,
    OMITTED_DAMAGED,
    OMISSION_COUNT,
};

extern const struct omission_words {
    const char *key, *text;
} omissions[OMISSION_COUNT];

struct past_job {
    int64_t arrival;
    uint32_t run_seconds, cpus;
    size_t offset, size; /* of its frame */
};

struct workload {
    const char *name;
    int64_t since, until; /* of the arrivals that are wanted; zero is no bound */
    uint32_t cpus;        /* of the machine, if that is all that is known of it */
    bool is_standard;     /* it is in the Standard Workload Format */
    bool has_odd_limits;  /* some are not whole minutes */
    struct past_job *jobs;
    size_t count;
    struct buffer frames; /* of replay_jobs */
    struct names users, qos;
    struct names members; /* an account, a newline and a user */
    size_t omitted[OMISSION_COUNT];
};

void workload_release(struct workload *workload);

/* Gives the job its uid. */
int workload_add(struct workload *workload, struct replay_job job, uint32_t cpus,
                 struct error *error);
/* A job as the accounting has it. */
int workload_add_recorded(struct workload *workload, const struct job *job, struct error *error);

/* Puts the jobs in order of arrival, and fails if there are none. */
int workload_finish(struct workload *workload, struct error *error);

/* As in "8 with no run time, 1 damaged". */
void workload_describe_omissions(const struct workload *workload, struct buffer *out);
