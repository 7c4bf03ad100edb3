#include "cli/launch/step.h"

#include "broker/keys/credential.h"
#include "broker/runtime/clock.h"
#include "cli/command/report.h"
#include "cli/launch/copy.h"
#include "cli/launch/programs.h"
#include "schemas/base/text.h"
#include "schemas/values/environment.h"
#include "schemas/values/signals.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* A wait for room that is shorter than the first goes unmentioned. */
enum { FIRST_PATIENCE_MS = 1000, LATER_PATIENCE_MS = 20000 };

static void explain_refusal(uint32_t job_id, struct error *error)
{
    if (error->code == ERROR_CODE_JOB_ID || error->code == ERROR_CODE_JOB_DONE)
        error_prefix(error, "Expired or invalid job %u (check SLURM_JOB_ID and --jobid)", job_id);
    else
        error_prefix(error, "Unable to create step for job %u", job_id);
}

const struct grant *step_obtain(struct session *session, const struct submit_request *request,
                                uint32_t job_id, struct step_request *step, struct error *error)
{
    uint32_t seconds = request->immediate_seconds;
    int64_t limit_ms = seconds == 0 ? INT64_MAX : seconds == 1 ? 0 : seconds * INT64_C(1000);
    int64_t began_us = clock_monotonic_us();
    struct step_create create = { .job_id = job_id, .step = step, .untied = !request->job_id };
    for (bool has_waited = false;; has_waited = true) {
        int64_t left_ms = limit_ms - (clock_monotonic_us() - began_us) / 1000;
        int64_t patience_ms = has_waited ? LATER_PATIENCE_MS : FIRST_PATIENCE_MS;
        bool is_last = left_ms <= patience_ms;
        create.patience_ms = (uint32_t)(!is_last ? patience_ms : left_ms > 0 ? left_ms : 0);
        const struct step_granted *granted =
            session_call(session, &step_create_type, &create, error);
        if (granted && has_waited && !request->quiet)
            report_note("Step created for job %u", job_id);
        if (granted)
            return granted->grant;
        if (error->code != ERROR_CODE_BUSY || is_last) {
            explain_refusal(job_id, error);
            return NULL;
        }
        if (!has_waited && !request->quiet)
            report_note("Job %u step creation temporarily disabled, retrying (%s)", job_id,
                        error->message);
    }
}

/* Runs --prolog or --epilog, with the step's command as its arguments. */
static void run_hook(const char *program, const struct launch *launch,
                     const struct credential *credential, const char *cluster)
{
    if (!program || text_equal_nocase(program, "none"))
        return;
    SCOPED_ENVIRONMENT(environment);
    size_t count = 0;
    while (environ[count])
        count++;
    environment_import(&environment, (const char *const *)environ, count);
    if (!launch->request.job_id)
        environment_describe_job(&environment, credential->job, cluster);
    environment_set(&environment, "SLURM_STEP_ID", "%u", credential->step->id);

    FREED const char **argv = xcalloc(launch->words.count + 2, sizeof *argv);
    argv[0] = program;
    for (size_t i = 0; i < launch->words.count; i++)
        argv[i + 1] = launch->words.words[i];
    pid_t pid;
    int status = 0;
    int failure = posix_spawnp(&pid, program, NULL, NULL, (char **)argv, environment.entries);
    if (failure)
        report_error("cannot run %s: %s", program, strerror(failure));
    else if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status != 0)
        report_warning("%s ended with status %d", program, wait_status_exit_code((uint32_t)status));
}

static int prepare(struct session *session, struct launch *launch, struct follow_plan *plan,
                   struct error *error)
{
    const struct submit_request *request = &launch->request;
    plan->credential = credential_read(plan->grant, &session->arena, error);
    if (!plan->credential)
        return -1;
    const struct step *step = plan->credential->step;
    if (request->job_id)
        session_keep_tie(session, step->job_id, step->serial);
    if (programs_check(&request->command, step->task_count, error) < 0 ||
        streams_open(&launch->streams, session, request, plan, error) < 0)
        return -1;
    if (!launch->program_to_copy)
        return 0;
    struct copy_plan copy = { .job = { .id = step->job_id, .has_step = true, .step_id = step->id },
                              .source = launch->program_to_copy,
                              .destination = request->command.argv[0],
                              .force = true };
    return copy_to_nodes(session, &copy, error);
}

struct follow_result step_run(struct session *session, struct launch *launch,
                              const struct grant *grant, const char *cluster)
{
    const struct submit_request *request = &launch->request;
    struct follow_plan plan = {
        .grant = grant,
        .command = buffer_bytes(&launch->command),
        .label = request->command.label,
        .terminal = request->command.terminal,
        .quiet = request->quiet,
        .interrupt = request->quit_on_interrupt   ? INTERRUPT_TERMINATES
                     : request->forward_interrupt ? INTERRUPT_FORWARDS
                                                  : INTERRUPT_ASKS,
        .kill_on_bad_exit = request->kill_on_bad_exit,
        .wait_seconds = request->wait_seconds,
    };
    struct error error;
    if (prepare(session, launch, &plan, &error) < 0)
        return (struct follow_result){ .wait_status = W_EXITCODE(submit_failure(&error), 0) };

    const struct step *step = plan.credential->step;
    if (request->verbosity && step->placement)
        report_note("launching StepId=%u.%u on %s: %u tasks on %u CPUs", step->job_id, step->id,
                    step->placement->nodes, step->task_count, step->cpu_count);
    run_hook(request->prolog ? request->prolog : plan.credential->srun_prolog, launch,
             plan.credential, cluster);
    struct follow_result result = follow(session, &plan);
    run_hook(request->epilog ? request->epilog : plan.credential->srun_epilog, launch,
             plan.credential, cluster);
    return result;
}
