#include "cli/status/copies.h"

#include <uthash.h>

struct best_copy {
    uint32_t id;
    uint64_t merit;
    const struct source *source;
    UT_hash_handle hh;
};

void copies_release(struct copies *copies)
{
    HASH_CLEAR(hh, copies->by_id);
    arena_release(&copies->arena);
}

/* Any before a revoked one; then the latest run, and one that has left the queue before one that
 * has yet to hear of that. Of those that wait, the origin's and then this cluster's. */
static uint64_t merit_of(const struct job *job, const struct source *source)
{
    uint64_t merit = job->state != JOB_STATE_REVOKED;
    merit = merit << 32 | job->restarts;
    merit = merit << 1 | (job->state != JOB_STATE_PENDING);
    merit = merit << 1 | !job->is_copy;
    return merit << 1 | source->is_own;
}

static struct best_copy *find(const struct copies *copies, uint32_t id)
{
    struct best_copy *best;
    HASH_FIND(hh, copies->by_id, &id, sizeof id, best);
    return best;
}

void copies_consider(struct copies *copies, const struct job *job, const struct source *source)
{
    if (!job_id_is_federated(job->id))
        return;
    uint64_t merit = merit_of(job, source);
    struct best_copy *best = find(copies, job->id);
    if (!best) {
        best = ARENA_NEW(&copies->arena, struct best_copy, 1);
        best->id = job->id;
        HASH_ADD(hh, copies->by_id, id, sizeof best->id, best);
    } else if (merit == best->merit ? strcmp(source->cluster, best->source->cluster) >= 0
                                    : merit < best->merit) {
        return;
    }
    best->merit = merit;
    best->source = source;
}

bool copies_choose(const struct copies *copies, uint32_t job_id, const struct source *source)
{
    const struct best_copy *best = find(copies, job_id);
    return !best || best->source == source;
}

bool page_leaves_jobs_open(const struct job_page *page, const struct job_filter *filter)
{
    for (size_t i = 0; i < page->jobs_count; i++) {
        const struct job *job = &page->jobs[i];
        if (job->state == JOB_STATE_REVOKED || job->array_job_id || job->restarts ||
            (job->is_copy && job->state == JOB_STATE_PENDING))
            return true;
    }
    return page->jobs_count < filter->jobs_count;
}
