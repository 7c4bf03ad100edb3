#include "controller/store/novelty.h"

static bool is_same_run(const struct job *a, const struct job *b)
{
    return a->id == b->id && a->submit_time == b->submit_time && a->start_time == b->start_time &&
           a->restarts == b->restarts && a->array_task_id == b->array_task_id;
}

static uint64_t find_run(struct database *database, const struct job *job)
{
    SCOPED_QUERY(row, database, "SELECT serial, record FROM jobs WHERE id = ?", INTEGER(job->id));
    while (query_next(&row)) {
        SCOPED_ARENA(arena);
        struct job stored;
        if (query_record(&row, 1, &job_type, &arena, &stored) && is_same_run(&stored, job))
            return (uint64_t)query_integer(&row, 0);
    }
    return 0;
}

static int compare_ids(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void keep_new_steps(struct database *database, struct past_run *past, struct arena *arena)
{
    FREED uint32_t *ids = NULL;
    size_t id_count = 0, count = 0;
    SCOPED_QUERY(row, database, "SELECT record FROM steps WHERE job = ?",
                 INTEGER(past->job->serial));
    while (query_next(&row)) {
        SCOPED_ARENA(scratch);
        struct step stored;
        if (query_record(&row, 0, &step_type, &scratch, &stored))
            APPEND(ids, id_count, stored.id);
    }
    if (!id_count)
        return;
    qsort(ids, id_count, sizeof *ids, compare_ids);
    struct step *steps = ARENA_NEW(arena, struct step, past->steps_count);
    for (size_t i = 0; i < past->steps_count; i++)
        if (!bsearch(&past->steps[i].id, ids, id_count, sizeof *ids, compare_ids))
            steps[count++] = past->steps[i];
    past->steps = steps;
    past->steps_count = count;
}

static bool is_among(const struct past_run *jobs, size_t count, const struct job *job)
{
    for (size_t i = 0; i < count; i++)
        if (is_same_run(jobs[i].job, job))
            return true;
    return false;
}

int novelty_sift(struct database *database, struct history_import *import, struct arena *arena,
                 struct error *error)
{
    struct past_run *kept = ARENA_NEW(arena, struct past_run, import->jobs_count);
    size_t count = 0;
    database_begin(database);
    for (size_t i = 0; i < import->jobs_count; i++) {
        struct past_run past = import->jobs[i];
        struct job *job = ARENA_NEW(arena, struct job, 1);
        *job = *past.job;
        job->serial = find_run(database, job);
        past.job = job;
        if (job->serial && past.steps_count)
            keep_new_steps(database, &past, arena);
        if ((!job->serial || past.steps_count) && !is_among(kept, count, job))
            kept[count++] = past;
    }
    import->jobs = kept;
    import->jobs_count = count;
    return database_end(database, error);
}
