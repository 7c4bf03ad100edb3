#include "controller/store/fates.h"

#include "schemas/values/job_name.h"
#include "schemas/values/ranges.h"

#include <sys/param.h>

/* The fates that are asked of one id. */
struct group {
    struct fate *whole, *tasks;
    size_t task_count;
};

static void take(struct fate *fate, const struct job *job, bool succeeded)
{
    fate->start_time = MAX(fate->start_time, job->start_time ? job->start_time : job->end_time);
    fate->is_over = true;
    fate->succeeded = succeeded;
}

static bool was_requeued(struct database *database, const struct job *job)
{
    SCOPED_ARENA(arena);
    struct job next;
    SCOPED_QUERY(row, database,
                 "SELECT record FROM jobs WHERE id = ? AND serial > ? ORDER BY serial LIMIT 1",
                 INTEGER(job->id), INTEGER(job->serial));
    return query_next(&row) && query_record(&row, 0, &job_type, &arena, &next) && next.restarts;
}

static int compare_tasks(const void *task, const void *fate)
{
    uint32_t a = *(const uint32_t *)task, b = ((const struct fate *)fate)->task;
    return (a > b) - (a < b);
}

static void take_tasks(const struct group *group, const struct job *job, bool succeeded)
{
    if (!job->array_pending) {
        struct fate *fate = bsearch(&job->array_task_id, group->tasks, group->task_count,
                                    sizeof *fate, compare_tasks);
        if (fate)
            take(fate, job, succeeded);
        return;
    }
    SCOPED_RANGES(tasks);
    struct error error;
    if (ranges_parse(job->array_pending, MAX_ARRAY_SIZE, &tasks, &error) < 0)
        return;
    for (size_t i = 0; i < group->task_count; i++)
        if (ranges_contain(&tasks, group->tasks[i].task))
            take(&group->tasks[i], job, succeeded);
}

/* An id that is given out again names only its newest job, whose own row is its oldest. */
static void start_over(struct fate *fates, size_t count)
{
    for (struct fate *fate = fates; fate < fates + count; fate++)
        *fate =
            (struct fate){ .job_id = fate->job_id, .has_task = fate->has_task, .task = fate->task };
}

static void recall_id(struct database *database, struct fate *fates, size_t count)
{
    uint32_t id = fates->job_id;
    struct group group = { .whole = fates->has_task ? NULL : fates,
                           .tasks = fates + !fates->has_task,
                           .task_count = count - !fates->has_task };
    SCOPED_QUERY(row, database,
                 "SELECT serial, record FROM jobs WHERE id = ?1 UNION ALL SELECT serial, record"
                 " FROM jobs WHERE family = ?1 AND family != 0 AND id != ?1 ORDER BY serial",
                 INTEGER(id));
    while (query_next(&row)) {
        SCOPED_ARENA(arena);
        struct job job;
        if (!query_record(&row, 1, &job_type, &arena, &job) ||
            (job.id != id && job.array_job_id != id) || job.origin != JOB_ORIGIN_HERE)
            continue;
        job = job_as_it_fares(&job);
        if (job.id == id && !job.restarts)
            start_over(fates, count);
        bool succeeded = job.state == JOB_STATE_COMPLETED;
        if (job.array_job_id == id)
            take_tasks(&group, &job, succeeded);
        if (group.whole && !was_requeued(database, &job))
            take(group.whole, &job, succeeded && (!group.whole->is_over || group.whole->succeeded));
    }
}

int fates_recall(struct database *database, struct fate *fates, size_t count, struct error *error)
{
    database_begin(database);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && fates[end].job_id == fates[first].job_id)
            end++;
        recall_id(database, fates + first, end - first);
    }
    return database_end(database, error);
}
