/* Finding and sorting the jobs of a picture. */
#pragma once

#include "cli/monitor/picture.h"

enum { MAX_SEARCH_BYTES = 256, MAX_SEARCH_WORDS = 8 };

struct job_search {
    /* A job must match every word. A plain one is sought within all its texts, in any case; one
     * such as user:ada or node:n7 must be the whole value, or one of a list. */
    const char *words;
    unsigned phases;   /* a bit for each job_phase */
    const char *order; /* a key such as cpus or -cpus; NULL for that of the queue */
    size_t first, most;
};

struct job_findings {
    const struct seen_job **jobs; /* the part that was asked for */
    size_t count;
    size_t total;                /* rows that match */
    uint64_t tasks[PHASE_COUNT]; /* jobs that match the words, whatever phases were asked for */
};

/* The picture keeps each order that it is asked for, until its jobs change. */
int search_jobs(struct picture *picture, const struct job_search *search, struct arena *arena,
                struct job_findings *out, struct error *error);

/* The keys to sort by, in turn, and then NULL. The first is that of the queue. */
const char *search_order_name(size_t index);
