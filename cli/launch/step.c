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

static struct step_create describe(struct launch *launches, size_t count, struct arena *arena)
{
    if (count == 1 && !launches->has_group)
        return (struct step_create){ .step = &launches->step };
    struct step_piece *pieces = ARENA_NEW(arena, struct step_piece, count);
    for (size_t i = 0; i < count; i++)
        pieces[i] = (struct step_piece){ .step = &launches[i].step,
                                         .has_group = launches[i].has_group,
                                         .group = launches[i].group };
    return (struct step_create){ .pieces = pieces, .pieces_count = count };
}

const struct step_granted *step_obtain(struct session *session, struct launch *launches,
                                       size_t count, uint32_t job_id, struct error *error)
{
    const struct submit_request *request = &launches->request;
    uint32_t seconds = request->immediate_seconds;
    int64_t limit_ms = seconds == 0 ? INT64_MAX : seconds == 1 ? 0 : seconds * INT64_C(1000);
    int64_t began_us = clock_monotonic_us();
    struct step_create create = describe(launches, count, &session->arena);
    create.job_id = job_id;
    create.untied = !request->job_id;
    for (bool has_waited = false;; has_waited = true) {
        int64_t left_ms = limit_ms - (clock_monotonic_us() - began_us) / 1000;
        /* Pieces wait in one component, and the room may come in another. */
        int64_t patience_ms = has_waited && count == 1 ? LATER_PATIENCE_MS : FIRST_PATIENCE_MS;
        bool is_last = left_ms <= patience_ms;
        create.patience_ms = (uint32_t)(!is_last ? patience_ms : left_ms > 0 ? left_ms : 0);
        const struct step_granted *granted =
            session_call(session, &step_create_type, &create, error);
        if (granted && has_waited && !request->quiet)
            report_note("Step created for job %u", job_id);
        if (granted)
            return granted;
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
    if (text_is_empty(program) || text_equal_nocase(program, "none"))
        return;
    SCOPED_ENVIRONMENT(environment);
    size_t count = 0;
    while (environ[count])
        count++;
    environment_import(&environment, (const char *const *)environ, count);
    if (!launch->request.job_id)
        environment_describe_job(&environment, credential->job, cluster);
    environment_set(&environment, "SLURM_STEP_ID", "%u", credential->step->id);

    FREED const char **argv = xcalloc(launch->request.operands.count + 2, sizeof *argv);
    argv[0] = program;
    for (size_t i = 0; i < launch->request.operands.count; i++)
        argv[i + 1] = launch->request.operands.words[i];
    pid_t pid;
    int status = 0;
    int failure = posix_spawnp(&pid, program, NULL, NULL, (char **)argv, environment.entries);
    if (failure)
        report_error("cannot run %s: %s", program, strerror(failure));
    else if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status != 0)
        report_warning("%s ended with status %d", program, wait_status_exit_code((uint32_t)status));
}

/* Another cluster has no say in what runs on this host. */
static const char *site_hook(struct session *session, const char *setting,
                             const char *in_credential)
{
    struct error error;
    if (client_is_at_home(session->client))
        return in_credential;
    const char *program = session_setting(session, setting, &error);
    if (!program)
        report_warning("cannot learn of any %s: %s", setting, error.message);
    return program;
}

static int copy_program(struct session *session, const struct launch *launch,
                        const struct step *step, struct error *error)
{
    if (!launch->program_to_copy)
        return 0;
    struct copy_plan copy = { .job = { .id = step->job_id, .has_step = true, .step_id = step->id },
                              .source = launch->program_to_copy,
                              .destination = launch->request.command.argv[0],
                              .force = true,
                              .compress = launch->request.compress,
                              .with_libraries = launch->request.send_libraries,
                              .excluded_folders = launch->request.excluded_libraries };
    return copy_to_nodes(session, &copy, error);
}

static int prepare(struct session *session, struct launch *launches,
                   const struct step_granted *granted, struct follow_plan *plan,
                   struct error *error)
{
    const struct submit_request *request = &launches->request;
    size_t count = granted->others_count + 1;
    struct tree_plan *trees = ARENA_NEW(&session->arena, struct tree_plan, count);
    for (size_t i = 0; i < count; i++) {
        trees[i].grant = i ? &granted->others[i - 1] : granted->grant;
        trees[i].command = buffer_bytes(&launches[i].command);
        trees[i].credential = credential_read(trees[i].grant, &session->arena, error);
        if (!trees[i].credential)
            return -1;
    }
    plan->grant = trees->grant;
    plan->credential = trees->credential;
    plan->command = trees->command;
    plan->others = trees + 1;
    plan->other_count = count - 1;
    const struct credential *first = trees->credential;
    plan->kill_on_bad_exit = request->kill_on_bad_exit ? request->kill_on_bad_exit == CHOICE_YES
                                                       : first->kill_on_bad_exit;
    plan->wait_seconds =
        request->wait_seconds.source ? request->wait_seconds.value : first->wait_seconds;
    if (request->job_id)
        session_keep_tie(session, first->step->job_id, first->step->serial);
    if (programs_check(&request->command, first->step->task_count, error) < 0 ||
        streams_open(&launches->streams, session, request, plan, error) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (copy_program(session, &launches[i], trees[i].credential->step, error) < 0)
            return -1;
    return 0;
}

struct follow_result step_run(struct session *session, struct launch *launches,
                              const struct step_granted *granted, const char *cluster)
{
    const struct submit_request *request = &launches->request;
    struct follow_plan plan = {
        .label = request->command.label,
        .terminal = request->command.terminal,
        .quiet = request->quiet,
        .interrupt = request->quit_on_interrupt   ? INTERRUPT_TERMINATES
                     : request->forward_interrupt ? INTERRUPT_FORWARDS
                                                  : INTERRUPT_ASKS,
    };
    struct error error;
    if (prepare(session, launches, granted, &plan, &error) < 0)
        return (struct follow_result){ .wait_status = W_EXITCODE(submit_failure(&error), 0) };

    const struct step *step = followed_step(&plan);
    if (request->verbosity && step->placement)
        report_note("launching StepId=%u.%u on %s: %u tasks on %u CPUs", step->job_id, step->id,
                    step->placement->nodes, step->task_count, step->cpu_count);
    run_hook(request->prolog ? request->prolog
                             : site_hook(session, "SrunProlog", plan.credential->srun_prolog),
             launches, plan.credential, cluster);
    struct follow_result result = follow(session, &plan);
    run_hook(request->epilog ? request->epilog
                             : site_hook(session, "SrunEpilog", plan.credential->srun_epilog),
             launches, plan.credential, cluster);
    return result;
}
