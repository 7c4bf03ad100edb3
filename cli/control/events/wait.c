/* sluice wait. The history says which jobs are not over and how the others ended, however long ago;
 * the controller answers when one is. So one request is open at a time, and nothing is polled. */
#include "cli/command/clusters.h"
#include "cli/command/commands.h"
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "cli/status/job_pages.h"
#include "cli/status/listing.h"
#include "schemas/values/duration.h"
#include "schemas/values/job_name.h"
#include "schemas/values/ranges.h"
#include "schemas/values/signals.h"
#include "schemas/wire/wire.h"

#include <sys/wait.h>

/* As timeout(1) and a shell's wait have them. */
enum { STATUS_TIMED_OUT = 124, STATUS_TROUBLE = 125, STATUS_UNKNOWN_JOB = 127 };
enum { FAILURES_TOLD = 10 };

struct vigil {
    uint32_t seconds;
    bool is_quiet;
    struct word_list clusters;
    struct client *client;
    uint32_t wait_status, failures;
};

static int read_seconds(const char *text, void *field, const struct option_parser *parser,
                        struct error *error)
{
    return duration_parse_seconds(text, field, error);
}

#define INTO(reader, field) .read = (reader), .offset = offsetof(struct vigil, field)

// clang-format off
static const struct option_row rows[] = {
    { .name = "timeout", .letter = 't', .argument = "TIME", INTO(read_seconds, seconds),
      .help = "give up with status 124 after so long: minutes, or 0:30, as for --time" },
    { .name = "quiet", .letter = 'Q', INTO(read_flag, is_quiet),
      .help = "do not name the jobs that failed" },
    CLUSTERS_OPTION(offsetof(struct vigil, clusters)),
};
// clang-format on

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage =
        "[OPTION]... JOB...\nWaits until jobs have ended, and exits with their highest status.",
};

/* What the history has of one reference. */
struct roll {
    size_t rows;
    uint32_t unfinished; /* the id to wait for; zero if all are over */
    uint32_t wait_status, failures;
    struct buffer told[FAILURES_TOLD];
};

static void roll_release(struct roll *roll)
{
    for (size_t i = 0; i < FAILURES_TOLD; i++)
        buffer_release(&roll->told[i]);
}

static void count_job(struct roll *roll, const struct job *row)
{
    const struct job fared = job_as_it_fares(row), *job = &fared;
    roll->rows++;
    if (!job_state_has_ended(job->state) || job->completing) {
        roll->unfinished = job->id;
        return;
    }
    roll->wait_status = wait_status_highest(roll->wait_status, job_outcome_status(job));
    if (job->state == JOB_STATE_COMPLETED)
        return;
    /* An allocation that was cancelled has no status of its own. */
    if (!roll->wait_status)
        roll->wait_status = W_EXITCODE(1, 0);
    if (roll->failures++ >= FAILURES_TOLD)
        return;
    struct buffer *line = &roll->told[roll->failures - 1];
    job_id_format(job, line);
    buffer_printf(line, " ended as %s, with exit code ",
                  wire_enum_label(&job_state_enum, job->state));
    wait_status_format(job->wait_status, line);
}

static int call_roll(struct client *client, const struct job_ref *ref, struct roll *out,
                     struct error *error)
{
    struct history_query query = { .filter = &(struct job_filter){ .jobs = ref, .jobs_count = 1 },
                                   .revoked = true };
    SCOPED_JOB_PAGES(pages, client, &query);
    FOR_EACH_JOB_PAGE (page, &pages, error) {
        for (const struct job *job = page->jobs; job < page->jobs + page->jobs_count; job++) {
            if (job->state == JOB_STATE_REVOKED && job->is_copy)
                return fail(error, ERROR_CODE_INVALID,
                            "job %u is not run here; wait for it with -M %s", job->id,
                            job->origin_cluster);
            count_job(out, job);
            if (out->unfinished == job->id && job->array_job_id == ref->id)
                out->unfinished = ref->id;
        }
        if (out->unfinished)
            break;
    }
    if (pages.status < 0 || out->rows)
        return pages.status;
    SCOPED_BUFFER(name);
    job_ref_format(ref, &name);
    return fail(error, ERROR_CODE_JOB_ID, "there is no job %s", buffer_text(&name));
}

/* Returns whether the queue had it, or -1. One that it has forgotten is over. */
static int await(struct client *client, struct job_await request, struct error *error)
{
    SCOPED_ARENA(arena);
    request.until = JOB_MILESTONE_ENDED;
    if (client_call(client, &job_await_type, &request, &arena, error))
        return 1;
    return error->code == ERROR_CODE_JOB_ID ? 0 : -1;
}

static int await_tasks(struct client *client, const struct job_ref *ref, struct error *error)
{
    SCOPED_RANGES(tasks);
    if (ranges_parse(ref->tasks, MAX_ARRAY_SIZE, &tasks, error) < 0)
        return -1;
    int had_any = 0;
    while (tasks.count && had_any >= 0) {
        struct job_await request = { .job_id = ref->id,
                                     .has_task = true,
                                     .task = ranges_take_first(&tasks) };
        int had = await(client, request, error);
        had_any = had ? had : had_any;
    }
    return had_any;
}

static void conclude(struct vigil *vigil, struct roll *roll)
{
    for (uint32_t i = 0;
         !vigil->is_quiet && i < roll->failures && vigil->failures + i < FAILURES_TOLD; i++)
        report_note("job %s", buffer_text(&roll->told[i]));
    vigil->failures += roll->failures;
    vigil->wait_status = wait_status_highest(vigil->wait_status, roll->wait_status);
}

static int wait_for(struct vigil *vigil, const struct job_ref *ref, struct error *error)
{
    for (uint32_t missing = 0;;) {
        OWNED(roll_release) struct roll roll = { 0 };
        if (call_roll(vigil->client, ref, &roll, error) < 0)
            return -1;
        if (!roll.unfinished) {
            conclude(vigil, &roll);
            return 0;
        }
        if (roll.unfinished == missing)
            return fail(error, ERROR_CODE_INVALID, "job %u has not ended, and is not in this queue",
                        missing);
        int had = ref->tasks ? await_tasks(vigil->client, ref, error)
                             : await(vigil->client, (struct job_await){ .job_id = roll.unfinished },
                                     error);
        if (had < 0)
            return -1;
        missing = had ? 0 : roll.unfinished;
    }
}

static void on_timeout(struct ev_loop *loop, ev_timer *timer, int events)
{
    report_error("the time is up, and not all of the jobs have ended");
    _Exit(STATUS_TIMED_OUT);
}

static int read_operands(const struct option_parser *parser, char **words, struct ref_list *out,
                         struct error *error)
{
    for (; *words; words++)
        if (read_job_refs(*words, out, parser, error) < 0)
            return -1;
    for (size_t i = 0; i < out->count; i++)
        if (out->refs[i].has_step)
            return fail(error, ERROR_CODE_INVALID, "name jobs, and not their steps");
    return out->count ? 0
                      : fail(error, ERROR_CODE_INVALID, "which jobs? See %s --help", command_name);
}

static int wait_for_all(struct vigil *vigil, struct ref_list jobs, struct error *error)
{
    if (clusters_enter(vigil->client, &vigil->clusters, error) < 0)
        return -1;
    /* A mistyped id is told now, and not when those before it have ended. */
    for (size_t i = 1; i < jobs.count; i++) {
        OWNED(roll_release) struct roll roll = { 0 };
        if (call_roll(vigil->client, &jobs.refs[i], &roll, error) < 0)
            return -1;
    }
    for (size_t i = 0; i < jobs.count; i++)
        if (wait_for(vigil, &jobs.refs[i], error) < 0)
            return -1;
    if (vigil->failures > FAILURES_TOLD && !vigil->is_quiet)
        report_note("and %u more did not complete", vigil->failures - FAILURES_TOLD);
    return 0;
}

int wait_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct vigil vigil = { 0 };
    struct ref_list jobs = { 0 };
    struct option_parser parser = { .table = &table, .target = &vigil, .arena = &arena };
    int first = options_read(&parser, argc, argv, &error);
    if (first < 0 || read_operands(&parser, argv + first, &jobs, &error) < 0) {
        report_failure(&error);
        return STATUS_TROUBLE;
    }
    struct ev_loop *loop = ev_loop_new(EVFLAG_AUTO);
    ev_timer timeout;
    vigil.client = client_new(loop);
    ev_timer_init(&timeout, on_timeout, vigil.seconds, 0);
    if (loop && vigil.seconds)
        ev_timer_start(loop, &timeout);
    int result = wait_for_all(&vigil, jobs, &error);
    client_destroy(&vigil.client);
    if (loop)
        ev_loop_destroy(loop);
    if (result == 0)
        return wait_status_exit_code(vigil.wait_status);
    report_failure(&error);
    return error.code == ERROR_CODE_JOB_ID ? STATUS_UNKNOWN_JOB : STATUS_TROUBLE;
}
