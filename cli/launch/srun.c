/* srun: runs tasks in parallel, as a step of the current job or in a job of their own. */
#include "broker/keys/credential.h"
#include "broker/runtime/clock.h"
#include "cli/command/clusters.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/launch/libraries.h"
#include "cli/launch/pieces.h"
#include "cli/launch/programs.h"
#include "cli/submit/allocation.h"
#include "cli/submit/destination.h"
#include "cli/submit/paths.h"
#include "cli/submit/shape.h"
#include "cli/submit/surroundings.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/cluster_name.h"
#include "schemas/values/signals.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Hands the command line, less the option that chose the mode, to the command whose work it is. */
static int run_other_mode(const struct other_mode *mode, int argc, char **argv, struct arena *arena)
{
    int last = mode->next_word - 1;
    int first = mode->argument == argv[last] ? last - 1 : last;
    char **words = ARENA_NEW(arena, char *, (size_t)argc + 1);
    int count = 0;
    for (int i = 0; i < argc; i++)
        if (i < first || i > last)
            words[count++] = argv[i];
    if (mode->argument)
        words[count++] = (char *)mode->argument;
    command_name = mode->command;
    return mode->run(count, words);
}

static int read_programs(struct launch *launch, struct arena *arena, struct error *error)
{
    struct submit_request *request = &launch->request;
    const char *path = request->operands.words[0];
    struct word_list extra = { request->operands.words + 1, request->operands.count - 1 };
    SCOPED_BUFFER(text);
    if (file_read(path, MAX_SCRIPT, &text, error) < 0)
        return -1;
    if (programs_parse(buffer_text(&text), extra, arena, &request->command, error) < 0)
        return fail_within(error, "%s", path);
    if (!request->tasks.value)
        request->tasks.value = programs_task_count(&request->command);
    if (request->tasks.value && programs_check(&request->command, request->tasks.value, error) < 0)
        return fail_within(error, "%s", path);
    return 0;
}

static const char *find_program(const char *name, const char *work_dir, struct arena *arena,
                                struct error *error)
{
    const char *path = path_search(name, X_OK, arena);
    if (!path)
        path = path_from(work_dir, name, arena);
    if (access(path, X_OK) == 0)
        return path;
    error_set_errno(error, "Can not execute %s", name);
    return NULL;
}

/* The name is part of what the controller signs, so it cannot hold the ids that come with that. */
static const char *broadcast_path(const struct submit_request *request, struct arena *arena)
{
    const char *path = path_from(request->spec.work_dir, request->broadcast, arena);
    size_t length = strlen(request->broadcast);
    if (length > 0 && request->broadcast[length - 1] != '/')
        return path;
    return arena_printf(arena, "%s%sslurm_bcast_%016" PRIx64, path, length ? "" : "/",
                        random_u64());
}

static int describe_program(struct launch *launch, struct arena *arena, struct error *error)
{
    struct submit_request *request = &launch->request;
    struct step_command *command = &request->command;
    command->work_dir = request->spec.work_dir;
    command->packs_output = true;
    if (!request->broadcast && !request->quiet &&
        (request->compress || request->send_libraries || request->excluded_libraries))
        report_warning(
            "--compress, --send-libs and --bcast-exclude have no effect without --bcast");
    if (request->multi_prog && request->broadcast)
        return fail(error, ERROR_CODE_INVALID, "--bcast copies one program, so not --multi-prog's");
    if (request->multi_prog)
        return 0;
    command->argv_count = request->operands.count;
    const char **argv = ARENA_NEW(arena, const char *, command->argv_count);
    for (size_t i = 0; i < command->argv_count; i++)
        argv[i] = request->operands.words[i];
    command->argv = argv;
    if (!request->broadcast && !getenv("SLURM_TEST_EXEC"))
        return 0;
    const char *program = find_program(command->argv[0], command->work_dir, arena, error);
    if (program && request->broadcast) {
        launch->program_to_copy = program;
        argv[0] = broadcast_path(request, arena);
    }
    return program ? 0 : -1;
}

static void add_library_path(struct environment *environment, const char *folder)
{
    const char *others = environment_get(environment, "LD_LIBRARY_PATH");
    FREED char *path = text_is_empty(others) ? xstrdup(folder) : xasprintf("%s:%s", folder, others);
    environment_set(environment, "LD_LIBRARY_PATH", "%s", path);
}

static int seal_command(struct launch *launch, const struct environment *environment,
                        struct arena *arena, struct error *error)
{
    launch->command.size = 0;
    if (surroundings_encode(&launch->request, environment, &launch->command, error) < 0)
        return -1;
    struct hash hash = hash_of(buffer_bytes(&launch->command));
    launch->step.command_hash = arena_bytes(arena, hash_bytes(&hash));
    return 0;
}

static int prepare(struct launch *launch, struct part whole, struct arena *arena,
                   struct error *error)
{
    struct submit_request *request = &launch->request;
    struct job_spec *spec = &request->spec;
    const char *program = request->operands.words[0];
    if (!program && !request->test_only)
        return fail(error, ERROR_CODE_INVALID, "No command given to execute; try srun hostname");
    if (request->job_id && (request->user || request->group))
        return fail(error, ERROR_CODE_INVALID,
                    "a step runs as its job's owner, so --uid and --gid go only with a new job");
    if (request->multi_prog && request->is_piece)
        return fail(error, ERROR_CODE_INVALID,
                    "--multi-prog cannot span components; give each its own command");
    shape_yield_to_options(request, arena);
    if (request->test_only)
        request->job_id = 0;
    if ((program && request->multi_prog && read_programs(launch, arena, error) < 0) ||
        request_settle(request, whole.argc, whole.argv, arena, error) < 0)
        return -1;
    spec->kind = JOB_KIND_INTERACTIVE;
    spec->command = program;
    if (!spec->name && request->step.interactive)
        spec->name = "interactive";
    if (!spec->name && !request->job_id)
        spec->name = getenv("SLURM_JOB_NAME");
    if (!spec->name)
        spec->name = program ? basename(program) : "srun";
    if (request->test_only)
        return 0;

    if (request->step.external_launcher && !request->command.mpi)
        request->command.mpi = MPI_TYPE_NONE; /* mpirun's daemons serve their ranks themselves */
    SCOPED_ENVIRONMENT(environment);
    if (describe_program(launch, arena, error) < 0 ||
        streams_route(&launch->streams, request, arena, error) < 0 ||
        (launch != launch->first &&
         streams_follow(&launch->streams, request, &launch->first->streams, &launch->first->request,
                        arena, error) < 0) ||
        surroundings_of_step(request, arena, &environment, error) < 0)
        return -1;
    spec->input = spec->output = spec->error = NULL; /* a job has these only for its script */
    if (request->broadcast && request->send_libraries)
        add_library_path(&environment, libraries_folder(request->command.argv[0], arena));
    if (!request->job_id)
        environment_unset(&environment, WORKING_CLUSTER); /* the new job may be somewhere else */
    launch->step = shape_of_step(request);
    return seal_command(launch, &environment, arena, error);
}

/* The credential covers the environment, so this must come before the step is asked for. */
static int tell_of_cluster(const struct allocation *allocation, const struct launches *launches,
                           struct error *error)
{
    struct session *session = allocation->session;
    for (size_t i = 0; !client_is_at_home(session->client) && i < launches->count; i++) {
        SCOPED_ARENA(arena);
        SCOPED_ENVIRONMENT(environment);
        struct launch *launch = &launches->items[i];
        struct step_command sealed;
        if (wire_decode(&step_command_type, buffer_bytes(&launch->command), &arena, &sealed,
                        error) < 0)
            return -1;
        environment_import(&environment, sealed.environment, sealed.environment_count);
        if (destination_describe(session, allocation->cluster, &environment, error) < 0 ||
            seal_command(launch, &environment, &session->arena, error) < 0)
            return -1;
    }
    return 0;
}

/* Within a job, -M is left over from the choice of its cluster. */
static bool names_other_job(const struct submit_request *request)
{
    char id[16];
    snprintf(id, sizeof id, "%" PRIu32, request->job_id);
    return !text_equal(getenv("SLURM_JOB_ID"), id) && !text_equal(getenv("SLURM_JOBID"), id);
}

static int run_in_job(struct session *session, const struct launches *launches)
{
    struct error error;
    const struct submit_request *request = &launches->items->request;
    if (names_other_job(request) && clusters_enter(session->client, &request->clusters, &error) < 0)
        return submit_failure(&error);
    const struct step_granted *granted =
        step_obtain(session, launches->items, launches->count, request->job_id, &error);
    if (!granted)
        return submit_failure(&error);
    struct follow_result result = step_run(session, launches->items, granted, NULL);
    if (result.finished)
        session_untie(session); /* otherwise the door ends what is left of the step */
    return wait_status_exit_code(result.wait_status);
}

static int run_alone(struct session *session, const struct launches *launches)
{
    SCOPED_ALLOCATION(allocation);
    struct launch *first = launches->items;
    struct error error;
    if (allocation_obtain(&allocation, session, &first->request, &first->step, &error) < 0 ||
        allocation_become_owner(&allocation, &first->request, &error) < 0)
        return submit_failure(&error);
    const struct step_granted *granted = &(struct step_granted){ .grant = allocation.grant };
    if (!allocation.grant)
        granted = tell_of_cluster(&allocation, launches, &error) < 0
                      ? NULL
                      : step_obtain(session, first, launches->count, allocation.id, &error);
    struct follow_result result = { 0 };
    if (granted)
        result = step_run(session, first, granted, allocation.cluster);
    else
        result.wait_status = W_EXITCODE(submit_failure(&error), 0);
    if (allocation.revoked && result.wait_status != 0 && !first->request.quiet)
        report_note("Force Terminated job %u", allocation.id);
    allocation_release(&allocation, result.wait_status, result.interrupted);
    return wait_status_exit_code(result.wait_status);
}

int srun_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    OWNED(launches_release) struct launches launches = { 0 };
    struct error error;
    int result = launches_read((struct part){ argc, argv }, prepare, &arena, &launches, &error);
    if (launches.mode.command)
        return run_other_mode(&launches.mode, argc, argv, &arena);
    if (launches.count && launches.items->request.list_mpi) {
        puts("MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix");
        return 0;
    }
    if (result < 0)
        return submit_failure(&error);
    struct submit_request *request = &launches.items->request;

    SCOPED_SESSION(session);
    session_open(&session, request->timeout_seconds);
    if (request->test_only)
        return submit_test(&session, request, (struct job_submit){ 0 });
    return request->job_id ? run_in_job(&session, &launches) : run_alone(&session, &launches);
}
