/* What the picture lacks: a job's past, explanations, fair share, and the use of past weeks. */
#include "cli/history/past.h"
#include "cli/history/utilization.h"
#include "cli/monitor/web/site.h"
#include "schemas/base/text.h"
#include "schemas/values/timestamp.h"
#include "schemas/values/tres.h"
#include "schemas/wire/wire.h"

#include <sys/param.h>

enum { MAX_PAGES = 16, MAX_RUNS = 50, MAX_EVENTS = 200, MAX_SHARES = 20000, HOUR = 3600 };

/* The first that the filter finds in the queue. Both results are NULL if there is none. */
static int find_queued(struct client *client, const struct job_filter *filter, struct arena *arena,
                       const struct job **out, struct error *error)
{
    struct job_query query = { .filter = filter, .ended = true, .hidden = true };
    const struct job_page *page = client_call(client, &job_query_type, &query, arena, error);
    *out = page && page->jobs_count ? &page->jobs[0] : NULL;
    return page || error->code == ERROR_CODE_JOB_ID ? 0 : -1;
}

static json_t *json_run(const struct job *job)
{
    FREED struct seen_job *seen = seen_job_new(job);
    json_t *run = json_seen_job(seen, timestamp_now());
    struct job planned = *job; /* its memory can go by its CPUs */
    planned.request_cpus = seen->cpus;
    struct tres tres = job->placement ? tres_placed(job->placement) : tres_requested(&planned);
    int status = (int)job->wait_status;
    json_object_update_new(
        run, OBJECT(NUMBER("memory", tres.memory), NUMBER("restarts", job->restarts),
                    TEXT("dependency", job->dependency), TEXT("reservation", job->reservation),
                    NUMBER("exit_code", WIFEXITED(status) ? WEXITSTATUS(status) : 0),
                    NUMBER("signal", WIFSIGNALED(status) ? WTERMSIG(status) : 0)));
    return run;
}

/* Its runs, or an array's tasks. `last` is the newest among them. */
static int add_runs(struct client *client, const struct job_filter *filter, struct arena *arena,
                    json_t *runs, const struct job **last, struct error *error)
{
    struct history_query query = { .filter = filter, .duplicates = true };
    for (int pages = 0; pages < MAX_PAGES && json_array_size(runs) < MAX_RUNS; pages++) {
        const struct job_page *page =
            client_call(client, &history_query_type, &query, arena, error);
        if (!page)
            return -1;
        for (size_t i = 0; i < page->jobs_count && json_array_size(runs) < MAX_RUNS; i++)
            json_array_append_new(runs, json_run(*last = &page->jobs[i]));
        if (!(query.after = page->next))
            break;
    }
    return 0;
}

static int add_events(struct client *client, uint32_t job_id, json_t *events, struct error *error)
{
    struct event_replay query = { .job_id = job_id };
    for (int pages = 0; pages < MAX_PAGES && json_array_size(events) < MAX_EVENTS; pages++) {
        SCOPED_ARENA(arena);
        const struct events *page = client_call(client, &event_replay_type, &query, &arena, error);
        if (!page)
            return -1;
        if (!page->events_count)
            break;
        for (size_t i = 0; i < page->events_count && json_array_size(events) < MAX_EVENTS; i++)
            if (!page->events[i].withheld)
                json_array_append_new(events, json_event(&page->events[i]));
        query.after = page->events[page->events_count - 1].sequence;
    }
    return 0;
}

json_t *look_up_job(struct client *client, const struct parameters *given, struct error *error)
{
    SCOPED_ARENA(arena);
    struct job_ref ref;
    if (job_ref_parse(given->values[0], &arena, &ref, error) < 0)
        return NULL;
    const struct job_filter any = { .jobs = &ref, .jobs_count = 1 };
    /* As for `sluice why`, an array's id means its waiting tasks while there are any. */
    struct job_filter waiting = any;
    waiting.states = &(enum job_state){ JOB_STATE_PENDING };
    waiting.states_count = 1;
    const struct job *job, *stored = NULL;
    json_auto_t *runs = json_array(), *events = json_array();
    if (find_queued(client, &waiting, &arena, &job, error) < 0 ||
        (!job && find_queued(client, &any, &arena, &job, error) < 0) ||
        add_runs(client, &any, &arena, runs, &stored, error) < 0)
        return NULL;
    job = job ? job : stored;
    if (!job) {
        error_set(error, ERROR_CODE_JOB_ID, "there is no job %s to be seen", given->values[0]);
        return NULL;
    }
    if (add_events(client, job->array_pending ? job->array_job_id : job->id, events, error) < 0)
        return NULL;
    return OBJECT(VALUE("job", json_run(job)), VALUE("runs", json_incref(runs)),
                  VALUE("events", json_incref(events)),
                  FLAG("more_runs", json_array_size(runs) == MAX_RUNS),
                  FLAG("more_events", json_array_size(events) == MAX_EVENTS));
}

json_t *look_up_why(struct client *client, const struct parameters *given, struct error *error)
{
    SCOPED_ARENA(arena);
    struct job_ref ref;
    bool is_of_node = *given->values[1];
    struct why_query query = { .job = is_of_node ? NULL : &ref,
                               .node = is_of_node ? given->values[1] : NULL };
    if (!is_of_node && job_ref_parse(given->values[0], &arena, &ref, error) < 0)
        return NULL;
    const struct why_answer *answer = client_call(client, &why_query_type, &query, &arena, error);
    if (!answer)
        return NULL;
    json_t *lines = json_array();
    for (const struct why_line *line = answer->lines; line < answer->lines + answer->lines_count;
         line++)
        json_array_append_new(lines,
                              OBJECT(TEXT("kind", wire_enum_label(&why_kind_enum, line->kind)),
                                     TEXT("text", line->text), TEXT("command", line->command),
                                     NUMBER("time", line->time)));
    return OBJECT(VALUE("lines", lines));
}

json_t *look_up_shares(struct client *client, const struct parameters *given, struct error *error)
{
    json_auto_t *rows = json_array();
    struct share_query query = { 0 };
    bool fair_tree;
    do {
        SCOPED_ARENA(arena);
        const struct share_page *page =
            client_call(client, &share_query_type, &query, &arena, error);
        if (!page)
            return NULL;
        for (const struct share_row *row = page->rows; row < page->rows + page->rows_count; row++)
            json_array_append_new(
                rows, OBJECT(TEXT("account", row->account), TEXT("user", row->user),
                             TEXT("partition", row->partition), TEXT("parent", row->parent),
                             REAL("shares", row->shares), REAL("usage", row->effective_usage),
                             REAL("hours", row->raw_usage / HOUR), REAL("factor", row->factor)));
        query.from_id = page->next;
        fair_tree = page->fair_tree;
    } while (query.from_id && json_array_size(rows) < MAX_SHARES);
    return OBJECT(VALUE("rows", json_incref(rows)), FLAG("fair_tree", fair_tree),
                  FLAG("more", query.from_id));
}

static const struct span {
    const char *name;
    int64_t steps, step_seconds;
} spans[] = { { "day", 24, HOUR }, { "week", 7 * 24, HOUR }, { "month", 30 * 6, 4 * HOUR } };

static const char *const charted[] = { "cpu", "gres/gpu" };

/* In resource-seconds. */
static json_t *json_points(const struct use_sheet *sheet, const struct period_page *periods,
                           const struct span *span)
{
    const struct use_query *query = sheet->query;
    FREED struct load(*loads)[COUNT_OF(charted)] = xcalloc((size_t)span->steps, sizeof *loads);
    for (const struct use_row *row = sheet->rows; row < sheet->rows + sheet->count; row++) {
        int64_t step = (row->time - query->since) / span->step_seconds;
        for (size_t k = 0;
             step >= 0 && step < span->steps && k < MIN(row->used_count, COUNT_OF(charted)); k++)
            loads[step][k].used += row->used[k];
    }
    json_t *points = json_array();
    for (int64_t step = 0; step < span->steps; step++) {
        int64_t since = query->since + step * span->step_seconds;
        for (size_t k = 0; k < COUNT_OF(charted); k++)
            loads[step][k].total = capacity_within(periods, charted[k], since,
                                                   MIN(since + span->step_seconds, query->until));
        json_array_append_new(points, OBJECT(NUMBER("time", since),
                                             VALUE("cpus", json_of_load(loads[step][0])),
                                             VALUE("gpus", json_of_load(loads[step][1]))));
    }
    return points;
}

json_t *look_up_usage(struct client *client, const struct parameters *given, struct error *error)
{
    const struct span *span = spans;
    while (span < spans + COUNT_OF(spans) && !text_equal(span->name, given->values[0]))
        span++;
    if (span == spans + COUNT_OF(spans)) {
        error_set(error, ERROR_CODE_INVALID, "the span is day, week or month");
        return NULL;
    }
    SCOPED_ARENA(arena);
    int64_t now = timestamp_now();
    struct use_query query = {
        .since = ((now - 1) / span->step_seconds - span->steps + 1) * span->step_seconds,
        .until = now,
        .tres = charted,
        .tres_count = COUNT_OF(charted),
        .grouping = USE_GROUPING_HOUR,
    };
    SCOPED_SHEET(sheet, &query);
    bool partial = false;
    const struct period_page *periods = past_periods(client, query.since, now, &arena, error);
    if (!periods || past_sum_use(client, &sheet, &partial, error) < 0)
        return NULL;
    if (partial) {
        error_set(error, ERROR_CODE_DENIED, "PrivateData keeps past use for operators");
        return NULL;
    }
    return OBJECT(VALUE("points", json_points(&sheet, periods, span)), NUMBER("end", now));
}
