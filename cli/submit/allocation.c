#include "cli/submit/allocation.h"

#include "cli/command/report.h"
#include "cli/submit/destination.h"
#include "cli/submit/traps.h"
#include "schemas/base/text.h"
#include "schemas/values/timestamp.h"

#include <grp.h>
#include <signal.h>
#include <unistd.h>

enum { HOLD_AFTER_SECONDS = 1 };

const struct job_submitted *submit_job(struct session *session, struct submit_request *request,
                                       struct job_submit message, struct error *error)
{
    struct run_as *run_as;
    if (request_run_as(request, &session->arena, &run_as, error) < 0)
        return NULL;
    struct job_spec *components =
        request->next ? ARENA_NEW(&session->arena, struct job_spec, MAX_COMPONENTS) : NULL;
    for (const struct submit_request *later = request->next; later; later = later->next)
        components[message.components_count++] = later->spec;
    message.components = components;
    message.spec = &request->spec;
    message.run_as = run_as;
    message.test_only = request->test_only;
    message.immediate = request->immediate_seconds == 1;
    if (destination_choose(session, request, &message, error) < 0)
        return NULL;
    const struct job_submitted *reply = session_call(session, &job_submit_type, &message, error);
    for (size_t i = 0; reply && i < reply->warnings_count; i++)
        report_warning("%s", reply->warnings[i]);
    return reply;
}

int submit_test(struct session *session, struct submit_request *request, struct job_submit message)
{
    struct error error;
    const struct job_submitted *reply = submit_job(session, request, message, &error);
    if (!reply || !reply->job) {
        report_bare("allocation failure: %s", reply ? "no start can be foreseen" : error.message);
        return failure_status();
    }
    const struct job *job = reply->job;
    SCOPED_BUFFER(start);
    timestamp_format(job->start_time, &start);
    report_note("Job %u to start at %s using %u processors on nodes %s in partition %s",
                reply->job_id, buffer_text(&start), job->cpu_count,
                job->placement && job->placement->nodes ? job->placement->nodes : "(unknown)",
                job->partition);
    return 0;
}

struct waiting {
    ev_timer patience;
    struct allocation *allocation;
    struct error *error;
    struct job_await await;
    struct watch *watch;
    bool done;
};

static outcome_handler on_started;

/* A sibling has started the federated job. All that is left to do is done there. */
static void follow_to(struct waiting *waiting, const char *cluster)
{
    struct session *session = waiting->allocation->session;
    waiting->allocation->cluster = arena_strdup(&session->arena, cluster);
    session_move(session, cluster);
    waiting->watch = session_watch(session, &waiting->await, 0, on_started, waiting);
}

static void on_started(void *context, const struct job_outcome *outcome)
{
    struct waiting *waiting = context;
    const struct job *job = outcome ? outcome->job : NULL;
    if (waiting->done)
        return;
    waiting->done = true;
    if (job && outcome->cluster && !text_equal(outcome->cluster, waiting->allocation->cluster)) {
        waiting->done = false;
        follow_to(waiting, outcome->cluster);
    } else if (job && (job->state == JOB_STATE_RUNNING || job->state == JOB_STATE_SUSPENDED))
        waiting->allocation->job = wire_clone(&job_type, job);
    else
        error_set(waiting->error, ERROR_CODE_INVALID,
                  "Job allocation %u has been revoked: it is %s", waiting->allocation->id,
                  job ? wire_enum_label(&job_state_enum, job->state) : "gone");
}

static void on_impatience(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct waiting *waiting = CONTAINER_OF(timer, struct waiting, patience);
    waiting->done = true;
    error_set(waiting->error, ERROR_CODE_BUSY, "there was no room in the time --immediate allows");
    error_prefix(waiting->error, "Unable to allocate resources");
}

static void on_interruption(void *context, int signal)
{
    struct waiting *waiting = context;
    waiting->done = true;
    error_set(waiting->error, ERROR_CODE_INVALID, "Job allocation %u has been revoked: %s",
              waiting->allocation->id, strsignal(signal));
}

static int await_start(struct allocation *allocation, const struct submit_request *request,
                       struct error *error)
{
    static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, 0 };
    struct session *session = allocation->session;
    struct waiting waiting = { .allocation = allocation, .error = error };
    struct traps traps;
    traps_start(&traps, session->loop, signals, on_interruption, &waiting);
    if (!request->quiet && text_equal(command_name, "salloc"))
        report_note("Pending job allocation %u", allocation->id);
    if (!request->quiet)
        report_note("job %u queued and waiting for resources", allocation->id);

    ev_timer_init(&waiting.patience, on_impatience, request->immediate_seconds, 0);
    if (request->immediate_seconds)
        ev_timer_start(session->loop, &waiting.patience);
    waiting.await = (struct job_await){ .job_id = allocation->id,
                                        .until = JOB_MILESTONE_STARTED,
                                        .holder = request->spec.kind == JOB_KIND_INTERACTIVE };
    waiting.watch = session_watch(session, &waiting.await, 0, on_started, &waiting);
    session_run_until(session, &waiting.done);
    watch_stop(waiting.watch);
    ev_timer_stop(session->loop, &waiting.patience);
    traps_stop(&traps);

    if (!allocation->job) {
        allocation_release(allocation, 0, true);
        return -1;
    }
    if (!request->quiet)
        report_note("job %u has been allocated resources", allocation->id);
    return 0;
}

static void on_ended(void *context, const struct job_outcome *outcome)
{
    struct allocation *allocation = context;
    allocation->revoked = true;
    if (allocation->on_revoked)
        allocation->on_revoked(allocation->context, outcome);
}

int allocation_obtain(struct allocation *allocation, struct session *session,
                      struct submit_request *request, struct step_request *step,
                      struct error *error)
{
    const struct job_submitted *reply = submit_job(
        session, request, (struct job_submit){ .step = request->next ? NULL : step }, error);
    if (!reply)
        return fail_within(error,
                           step ? "Unable to allocate resources" : "Job submit/allocate failed");
    allocation->session = session;
    allocation->id = reply->job_id;
    allocation->cluster = reply->cluster;
    allocation->grant = reply->grant;
    bool is_tied = request->spec.kind == JOB_KIND_INTERACTIVE;
    if (is_tied)
        session_keep_tie(session, allocation->id, 0);
    if (reply->job)
        allocation->job = wire_clone(&job_type, reply->job);
    else if (await_start(allocation, request, error) < 0)
        return -1;

    struct job_await hold = { .job_id = reply->job_id,
                              .until = JOB_MILESTONE_ENDED,
                              .holder = true };
    if (is_tied)
        allocation->holder =
            session_watch(session, &hold, HOLD_AFTER_SECONDS, on_ended, allocation);
    return 0;
}

int allocation_become_owner(const struct allocation *allocation,
                            const struct submit_request *request, struct error *error)
{
    const struct job *job = allocation->job;
    if ((!request->user && !request->group) || geteuid() != 0)
        return 0;
    if ((job->user ? initgroups(job->user, job->gid) : setgroups(0, NULL)) < 0 ||
        setgid(job->gid) < 0 || setuid(job->uid) < 0)
        return fail_errno(error, "cannot become user %u", job->uid);
    return 0;
}

void allocation_release(struct allocation *allocation, uint32_t wait_status, bool cancelled)
{
    watch_stop(allocation->holder);
    struct job_release release = { .job_id = allocation->id,
                                   .wait_status = wait_status,
                                   .cancelled = cancelled };
    struct error error;
    if (allocation->revoked ||
        session_call(allocation->session, &job_release_type, &release, &error))
        session_untie(allocation->session);
    else
        report_error("cannot give job %u back: %s", allocation->id, error.message);
}

void allocation_forget(struct allocation *allocation)
{
    watch_stop(allocation->holder);
    free(allocation->job);
}
