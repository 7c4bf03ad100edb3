#include "cli/status/queue_rows.h"

#include "cli/status/canvass.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

void queue_rows_release(struct queue_rows *rows)
{
    free(rows->rows);
    *rows = (struct queue_rows){ 0 };
}

void queue_rules_want(const struct queue_rules *rules, struct wanted_fields *wanted)
{
    wanted_add_fields(wanted, NEEDS(JOB(state), JOB(reason), JOB(restarts), JOB(is_copy)));
    wanted_add_fields(wanted, row_id.needs);
    if (rules->each_partition)
        wanted_add_fields(wanted, row_partition.needs);
    if (rules->over_seconds || rules->under_seconds)
        wanted_add_fields(wanted, row_elapsed.needs);
}

static const char *spell_indices(const struct ranges *indices, struct arena *arena)
{
    SCOPED_BUFFER(text);
    ranges_format(indices, &text);
    return arena_strdup(arena, buffer_text(&text));
}

static bool names_tasks_of(const struct job_filter *filter, const struct job *job)
{
    for (size_t i = 0; i < filter->jobs_count; i++)
        if (filter->jobs[i].tasks && filter->jobs[i].id == job->array_job_id)
            return true;
    return false;
}

struct adding {
    struct queue_rows *rows;
    const struct queue_rules *rules;
    struct job_matcher *matcher;
    struct arena *arena;
};

static void add_tasks(const struct adding *adding, struct job_row row)
{
    struct queue_rows *rows = adding->rows;
    bool is_narrowed = row.pending_tasks && names_tasks_of(adding->rules->filter, row.job);
    if (!row.pending_tasks || !(is_narrowed || adding->rules->each_task)) {
        APPEND(rows->rows, rows->count, row);
        return;
    }
    SCOPED_RANGES(tasks);
    job_matcher_pending_tasks(adding->matcher, row.job, &tasks);
    if (!adding->rules->each_task && ranges_size(&tasks) > 1) {
        row.pending_tasks = spell_indices(&tasks, adding->arena);
        APPEND(rows->rows, rows->count, row);
        return;
    }
    row.pending_tasks = NULL;
    for (const struct range *range = tasks.items; range < tasks.items + tasks.count; range++)
        for (row.task_id = range->first; row.task_id <= range->last;
             row.task_id += range->step ? range->step : 1)
            APPEND(rows->rows, rows->count, row);
}

static uint32_t tier_of(const struct node_page *page, const char *partition)
{
    for (size_t i = 0; i < page->partitions_count; i++)
        if (text_equal(page->partitions[i].name, partition))
            return page->partitions[i].priority_tier;
    return 0;
}

static bool is_chosen(const struct job_filter *filter, const char *partition)
{
    for (size_t i = 0; i < filter->partitions_count; i++)
        if (text_equal(filter->partitions[i], partition))
            return true;
    return filter->partitions_count == 0;
}

static void add_for_each_partition(const struct adding *adding, struct job_row row)
{
    size_t count;
    const char **names = text_split(adding->arena, row.partition ? row.partition : "", ',', &count);
    for (size_t i = 0; i < count; i++) {
        row.partition = names[i];
        row.priority_tier = tier_of(adding->rules->partitions, names[i]);
        if (is_chosen(adding->rules->filter, names[i]))
            add_tasks(adding, row);
    }
}

static bool has_run_as_asked(const struct queue_rules *rules, const struct job_row *row)
{
    if (!rules->over_seconds && !rules->under_seconds)
        return true;
    int64_t used = row_time_used(row);
    return row->job->state != JOB_STATE_PENDING &&
           (!rules->over_seconds || used > rules->over_seconds) &&
           (!rules->under_seconds || used < rules->under_seconds);
}

/* A later page may have more tasks to fold into its row, and another cluster a better copy. */
static bool may_yet_change(const struct job *job)
{
    return (job->array_job_id && job->state == JOB_STATE_PENDING) || job_id_is_federated(job->id);
}

static void set_as_lines(struct queue_rows *rows, size_t first)
{
    static const struct job blank;
    for (struct job_row *row = rows->rows + first; row < rows->rows + rows->count; row++)
        *row = (struct job_row){ .view = row->view,
                                 .job = &blank,
                                 .line = typesetter_set(rows->typesetter, row) };
}

int queue_rows_add_jobs(struct queue_rows *rows, const struct job_page *page,
                        const struct queue_rules *rules, const struct job_view *view,
                        struct arena *arena, struct error *error)
{
    OWNED(job_matcher_destroy) struct job_matcher *matcher = job_matcher_new(rules->filter, error);
    if (!matcher)
        return -1;
    struct adding adding = { rows, rules, matcher, arena };
    for (size_t i = 0; i < page->jobs_count; i++) {
        const struct job *job = &page->jobs[i];
        bool is_kept = may_yet_change(job);
        if (rows->typesetter && is_kept)
            job = wire_clone_into(&job_type, job, arena);
        size_t first = rows->count;
        struct job_row row = job_row_of(view, job);
        if (!has_run_as_asked(rules, &row) ||
            (row.job->state == JOB_STATE_REVOKED && !rules->revoked))
            continue;
        if (rules->each_partition)
            add_for_each_partition(&adding, row);
        else
            add_tasks(&adding, row);
        if (rows->typesetter && !is_kept && rows->count > first)
            set_as_lines(rows, first);
    }
    return 0;
}

/* Rows that tie in a sort keep this order, which has a job's batch step after its numbered ones. */
static int compare_steps(const void *left, const void *right)
{
    const struct job_row *a = left, *b = right;
    return (a->step->id > b->step->id) - (a->step->id < b->step->id);
}

void queue_rows_add_steps(struct queue_rows *rows, const struct job_page *page,
                          const struct job_view *view)
{
    size_t next = 0;
    for (size_t i = 0; i < page->jobs_count; i++) {
        const struct job *job = &page->jobs[i];
        size_t first = rows->count;
        for (; next < page->steps_count && page->steps[next].job_serial == job->serial; next++)
            APPEND(rows->rows, rows->count, step_row_of(view, job, &page->steps[next]));
        if (rows->count > first)
            qsort(rows->rows + first, rows->count - first, sizeof *rows->rows, compare_steps);
    }
}

/* By array, with the folded rows of each before its single tasks. */
static int compare_waiting(const void *left, const void *right)
{
    const struct job_row *a = *(struct job_row *const *)left, *b = *(struct job_row *const *)right;
    if (a->job->array_job_id != b->job->array_job_id)
        return a->job->array_job_id < b->job->array_job_id ? -1 : 1;
    if (!a->pending_tasks != !b->pending_tasks)
        return a->pending_tasks ? -1 : 1;
    return (a > b) - (a < b);
}

/* Fields that were not asked for are equal in all rows. */
static bool look_alike(const struct job_row *a, const struct job_row *b)
{
    return a->job->reason == b->job->reason && a->job->time_limit == b->job->time_limit &&
           a->job->node_count == b->job->node_count && a->job->cpu_count == b->job->cpu_count &&
           a->view == b->view && text_equal(a->partition, b->partition) &&
           text_equal(a->spec->name, b->spec->name);
}

/* Takes what it can of the others into the first, and marks those by clearing their view. */
static void fold_into_first(struct job_row **waiting, size_t count, struct arena *arena)
{
    struct job_row *first = waiting[0];
    if (!first->view || !first->pending_tasks || count == 1)
        return;
    SCOPED_BUFFER(text);
    buffer_add_text(&text, first->pending_tasks);
    for (size_t i = 1; i < count; i++) {
        struct job_row *row = waiting[i];
        if (!row->view || !look_alike(first, row))
            continue;
        if (row->pending_tasks)
            buffer_printf(&text, ",%s", row->pending_tasks);
        else
            buffer_printf(&text, ",%u", row->task_id);
        row->view = NULL;
    }
    SCOPED_RANGES(tasks);
    struct error ignored;
    bool is_valid = ranges_parse(buffer_text(&text), MAX_ARRAY_SIZE, &tasks, &ignored) == 0;
    first->pending_tasks =
        is_valid ? spell_indices(&tasks, arena) : arena_strdup(arena, buffer_text(&text));
}

void queue_rows_fold(struct queue_rows *rows, struct arena *arena)
{
    FREED struct job_row **waiting = NULL;
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (rows->rows[i].job->array_job_id && rows->rows[i].job->state == JOB_STATE_PENDING)
            APPEND(waiting, count, &rows->rows[i]);
    if (count < 2)
        return;
    qsort((void *)waiting, count, sizeof(struct job_row *), compare_waiting);
    for (size_t i = 0, end = 0; i < count; i++) {
        while (end < count && waiting[end]->job->array_job_id <= waiting[i]->job->array_job_id)
            end++;
        fold_into_first(waiting + i, end - i, arena);
    }
    for (size_t i = 0; i < rows->count; i++)
        if (rows->rows[i].view)
            rows->rows[kept++] = rows->rows[i];
    rows->count = kept;
}
