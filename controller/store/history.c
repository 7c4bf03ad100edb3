#include "controller/store/history.h"

#include "controller/store/contents.h"
#include "controller/store/jobs.h"
#include "schemas/values/job_filter.h"

#include <inttypes.h>

enum {
    ROWS_EXAMINED = 20000,                             /* for one page, whether they match or not */
    BYTES_EXAMINED = 16 << 20,                         /* likewise */
    STEP_BYTES = MAX_MESSAGE - 4 * HISTORY_PAGE_BYTES, /* a job's steps are all on its page */
};

#define OTHER_JOBS "SELECT record FROM jobs WHERE id = ? AND serial != ? ORDER BY serial"

struct search {
    struct database *database;
    const struct history_query *query;
    const struct job_filter *filter;
    struct job_matcher *matcher; /* for all of the filter but its states */
    const struct audience *audience;
    int64_t until;

    struct arena *arena;
    struct job *jobs;
    struct step *steps;
    size_t job_count, step_count, size, rows_examined, bytes_examined;
    uint32_t oversized_job;
};

/* sacct -s chooses the jobs that were in a state at some time in the window. */
static bool was_in_state(const struct search *search, const struct job *job, enum job_state state)
{
    int64_t since = search->query->since;
    bool started = job->state != JOB_STATE_PENDING && job->placement && job->placement->nodes;
    int64_t end = state_has_ended(job->state) ? job->end_time : INT64_MAX;
    if (state == JOB_STATE_PENDING)
        return job->eligible_time && job->eligible_time <= search->until &&
               (started ? job->start_time : end) > since;
    if (state == JOB_STATE_RUNNING)
        return started && job->start_time <= search->until && end > since;
    if (state == JOB_STATE_COMPLETING)
        return job->completing;
    return job->state == state && (end == INT64_MAX || (since <= end && end <= search->until));
}

static bool is_in_window(const struct search *search, const struct job *job)
{
    for (size_t i = 0; i < search->filter->states_count; i++) {
        if (was_in_state(search, job, search->filter->states[i]))
            return true;
    }
    if (search->filter->states_count > 0)
        return false;
    if (state_has_ended(job->state) && job->end_time < search->query->since)
        return false;
    /* A job that is held, or waits for its begin time, is shown only to those who name it. */
    if (search->filter->jobs_count > 0)
        return job->submit_time <= search->until;
    return job->eligible_time && job->eligible_time <= search->until;
}

static bool is_chosen(const struct search *search, const struct job *job)
{
    return (job->state != JOB_STATE_REVOKED || search->query->duplicates ||
            search->query->revoked) &&
           is_in_window(search, job) && job_matcher_accepts(search->matcher, job) &&
           audience_sees(search->audience, PRIVATE_JOBS, job);
}

/* Serials tell the order only of jobs that ran here. */
static bool is_later(const struct job *job, const struct job *than)
{
    bool both_here = job->origin == JOB_ORIGIN_HERE && than->origin == JOB_ORIGIN_HERE;
    if (both_here || job->submit_time == than->submit_time)
        return job->serial > than->serial;
    return job->submit_time > than->submit_time;
}

/* Imported without JobIDRaw, the tasks of an array all have its id. */
static bool are_siblings(const struct job *a, const struct job *b)
{
    return a->origin != JOB_ORIGIN_HERE && a->array_job_id && a->array_job_id == b->array_job_id &&
           a->array_task_id != b->array_task_id;
}

/* Of the rows with one id that the query chooses, only the newest counts. So a window in the past
 * still shows a job whose id has been given out again since. */
static bool is_superseded(const struct search *search, const struct job *job, uint64_t serial)
{
    SCOPED_QUERY(row, search->database, OTHER_JOBS, INTEGER(job->id), INTEGER(serial));
    while (query_next(&row)) {
        SCOPED_ARENA(arena);
        struct job later;
        if (query_record(&row, 0, &job_type, &arena, &later) && is_later(&later, job) &&
            !are_siblings(&later, job) && is_chosen(search, &later))
            return true;
    }
    return false;
}

static bool is_named_by_own_id(const struct search *search, const struct job *job)
{
    for (size_t i = 0; i < search->filter->jobs_count; i++) {
        if (search->filter->jobs[i].id == job->id)
            return true;
    }
    return false;
}

/* The tasks of a federated array reach a member in any order. They have its time of submission,
 * unless that is ahead of the member's clock. */
static bool are_of_one_federated_array(const struct job *a, const struct job *b)
{
    enum { MOST_SKEW_SECONDS = 24 * 3600 };
    return a->origin_cluster && a->array_job_id == b->array_job_id &&
           llabs(a->submit_time - b->submit_time) <= MOST_SKEW_SECONDS;
}

/* An array's id means its tasks only until it is given out again. The row that has the id is older
 * than the other tasks, so a later first run with that id is another job. */
static bool is_of_superseded_array(const struct search *search, const struct job *job,
                                   uint64_t serial)
{
    if (!job->array_job_id || search->filter->jobs_count == 0)
        return false;
    SCOPED_QUERY(row, search->database, OTHER_JOBS, INTEGER(job->array_job_id), INTEGER(serial));
    while (query_next(&row)) {
        SCOPED_ARENA(arena);
        struct job later;
        if (query_record(&row, 0, &job_type, &arena, &later) && is_later(&later, job) &&
            later.restarts == 0 && !are_of_one_federated_array(job, &later) &&
            (later.origin == JOB_ORIGIN_HERE || later.array_job_id != job->array_job_id) &&
            is_in_window(search, &later))
            return !is_named_by_own_id(search, job);
    }
    return false;
}

static void add_steps(struct search *search, const struct job *job, uint64_t serial)
{
    SCOPED_QUERY(row, search->database, "SELECT record FROM steps WHERE job = ? ORDER BY serial",
                 INTEGER(serial));
    while (!search->oversized_job && query_next(&row)) {
        SCOPED_ARENA(scratch);
        struct step step;
        search->rows_examined++;
        if (!query_record(&row, 0, &step_type, &scratch, &step) ||
            !job_matcher_accepts_step(search->matcher, job, step.id))
            continue;
        query_record(&row, 0, &step_type, search->arena, &step);
        step.task_nodes_count = 0;
        APPEND(search->steps, search->step_count, step);
        search->size += query_bytes(&row, 0).size;
        if (search->size > STEP_BYTES || search->step_count > MAX_TASKS)
            search->oversized_job = job->id;
    }
}

static bool examine(void *context, const struct query *row)
{
    struct search *search = context;
    uint64_t serial = (uint64_t)query_integer(row, 0);
    SCOPED_ARENA(scratch);
    struct job job;
    if (query_record(row, 1, &job_type, &scratch, &job) && is_chosen(search, &job) &&
        (search->query->duplicates ||
         !(is_superseded(search, &job, serial) || is_of_superseded_array(search, &job, serial)))) {
        query_record(row, 1, &job_type, search->arena, &job);
        job.script_hash = job.command_hash = bytes_of(NULL, 0);
        APPEND(search->jobs, search->job_count, job);
        search->size += query_bytes(row, 1).size;
        if (search->query->steps)
            add_steps(search, &job, serial);
    }
    search->rows_examined++;
    search->bytes_examined += query_bytes(row, 1).size;
    return search->job_count < MAX_PAGE && search->size < HISTORY_PAGE_BYTES &&
           search->rows_examined < ROWS_EXAMINED && search->bytes_examined < BYTES_EXAMINED;
}

static void *move_to_arena(struct arena *arena, void *items, size_t count, size_t size)
{
    void *moved = count ? memcpy(arena_alloc(arena, count, size), items, count * size) : NULL;
    free(items);
    return moved;
}

int history_jobs(struct database *database, const struct history_query *query,
                 const struct audience *audience, struct arena *arena, struct job_page *out,
                 struct error *error)
{
    const struct job_filter filter = query->filter ? *query->filter : (struct job_filter){ 0 };
    struct job_filter stateless = filter;
    stateless.states_count = 0;
    OWNED(job_matcher_destroy) struct job_matcher *matcher = job_matcher_new(&stateless, error);
    if (!matcher)
        return -1;

    struct search search = { database,      query,
                             &filter,       matcher,
                             audience,      .until = query->until ? query->until : INT64_MAX,
                             .arena = arena };
    database_begin(database);
    out->next = filter.jobs_count
                    ? jobs_visit_named(database, filter.jobs, filter.jobs_count, query->after,
                                       examine, &search)
                    : jobs_visit_open_since(database, query->since, query->after, examine, &search);
    out->jobs = move_to_arena(arena, search.jobs, search.job_count, sizeof *search.jobs);
    out->jobs_count = search.job_count;
    out->steps = move_to_arena(arena, search.steps, search.step_count, sizeof *search.steps);
    out->steps_count = search.step_count;
    if (database_end(database, error) < 0)
        return -1;
    if (search.oversized_job)
        return fail(error, ERROR_CODE_INVALID,
                    "the steps of job %" PRIu32 " take more than %d MiB; leave them out with -X, "
                    "or name those that you want with -j",
                    search.oversized_job, STEP_BYTES >> 20);
    return 0;
}

static bool find_newest(struct database *database, const struct job_ref *ref,
                        const struct job_matcher *matcher, struct arena *arena, struct job *out)
{
    SCOPED_QUERY(row, database,
                 "SELECT serial, record FROM jobs WHERE id = ?1 UNION ALL"
                 " SELECT serial, record FROM jobs WHERE family = ?1 AND family != 0"
                 " ORDER BY serial DESC",
                 INTEGER(ref->id));
    while (query_next(&row)) {
        arena_release(arena);
        if (query_record(&row, 1, &job_type, arena, out) && out->origin == JOB_ORIGIN_HERE &&
            job_matcher_accepts(matcher, out)) {
            out->script_hash = arena_bytes(arena, out->script_hash);
            out->command_hash = arena_bytes(arena, out->command_hash);
            return true;
        }
    }
    return false;
}

static int read_environment(struct database *database, const struct job *job, struct buffer *out,
                            struct error *error)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(encoded);
    struct step_command command;
    if (!job->keeps_environment)
        return 0;
    if (contents_read(database, job->command_hash, &encoded, error) < 0 ||
        wire_decode(&step_command_type, buffer_bytes(&encoded), &arena, &command, error) < 0)
        return -1;
    for (size_t i = 0; i < command.environment_count; i++)
        buffer_printf(out, "%s\n", command.environment[i]);
    if (out->size > MAX_SCRIPT)
        return fail(error, ERROR_CODE_INVALID,
                    "the environment of job %" PRIu32 " is too large to show", job->id);
    return 0;
}

int history_script(struct database *database, const struct job_script_query *query,
                   const struct sender *sender, struct arena *arena, struct job_script *out,
                   struct error *error)
{
    const struct job_ref *ref = query->job;
    struct job_ref whole_job = *ref;
    whole_job.has_step = false;
    struct job_filter filter = { .jobs = &whole_job, .jobs_count = 1 };
    OWNED(job_matcher_destroy) struct job_matcher *matcher = job_matcher_new(&filter, error);
    if (!matcher)
        return -1;

    SCOPED_ARENA(scratch);
    SCOPED_BUFFER(script);
    struct job job;
    bool found = find_newest(database, ref, matcher, &scratch, &job);
    if (database_check(database, error) < 0)
        return -1;
    if (!found)
        return fail(error, ERROR_CODE_JOB_ID, "there is no record of %sjob %" PRIu32,
                    ref->tasks ? "that task of " : "", ref->id);
    if ((job.uid != sender->uid || job.uid == UID_NOBODY) && !(sender->roles & ROLE_OPERATOR))
        return fail(error, ERROR_CODE_DENIED,
                    "only its owner or an operator may read the script of job %" PRIu32, ref->id);
    if (job.script_hash.size == 0)
        return fail(error, ERROR_CODE_INVALID,
                    "job %" PRIu32 " has no script: it was not submitted as a batch job", ref->id);
    if ((query->environment ? read_environment(database, &job, &script, error)
                            : contents_read(database, job.script_hash, &script, error)) < 0)
        return -1;
    out->script = arena_bytes(arena, buffer_bytes(&script));
    return 0;
}

static void read_events(struct database *database, const struct event_replay *replay,
                        struct arena *arena, struct events *out)
{
    struct event *events = NULL;
    size_t count = 0, size = 0;
    SCOPED_QUERY(row, database,
                 replay->job_id
                     ? "SELECT record FROM events WHERE sequence > ?1"
                       " AND job = ?2 AND job != 0 ORDER BY sequence"
                     : "SELECT record FROM events WHERE sequence > ?1 AND ?2 = 0 ORDER BY sequence",
                 INTEGER(replay->after), INTEGER(replay->job_id));
    for (struct event event; count < MAX_PAGE && size < HISTORY_PAGE_BYTES && query_next(&row) &&
                             query_record(&row, 0, &event_type, arena, &event);) {
        APPEND(events, count, event);
        size += query_bytes(&row, 0).size;
    }
    out->purged = !replay->job_id && count > 0 && events[0].sequence != replay->after + 1;
    out->events = move_to_arena(arena, events, count, sizeof *events);
    out->events_count = count;
}

int history_events(struct database *database, const struct event_replay *replay,
                   struct arena *arena, struct events *out, struct error *error)
{
    uint64_t after = replay->after;
    database_begin(database);
    *out = (struct events){ .newest = (uint64_t)database_integer(
                                database, "SELECT max(sequence) FROM events") };
    if (after < out->newest)
        read_events(database, replay, arena, out);
    /* Whoever has seen more than there is has followed a store that is gone. */
    out->purged |= after > out->newest && after != INFINITE64;
    return database_end(database, error);
}
