/* sbatch: queues a script. */
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/submit/allocation.h"
#include "cli/submit/components.h"
#include "cli/submit/paths.h"
#include "cli/submit/surroundings.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

struct script {
    const char *path; /* NULL for --wrap and standard input */
    struct buffer text;
    bool is_wrapped;
};

static void script_release(struct script *script)
{
    buffer_release(&script->text);
}

static int load_script(const char *operand, const char *wrap, struct script *script,
                       struct arena *arena, struct error *error)
{
    if (wrap && operand)
        return fail(error, ERROR_CODE_INVALID,
                    "Script arguments are not permitted with the --wrap option; quote the whole "
                    "command, as in --wrap 'echo hello'");
    if (wrap) {
        script->is_wrapped = true;
        buffer_printf(&script->text, "#!/bin/sh\n# Made by sbatch --wrap.\n\n%s\n", wrap);
        return 0;
    }
    if (!operand) {
        if (isatty(STDIN_FILENO))
            report_note("reading the script from the terminal; end it with Ctrl-D");
        return file_read_fd(STDIN_FILENO, "the script", MAX_SCRIPT, &script->text, error);
    }
    const char *found = access(operand, F_OK) == 0 ? NULL : path_search(operand, R_OK, arena);
    script->path = found ? found : operand;
    if (file_read(script->path, MAX_SCRIPT, &script->text, error) < 0)
        return fail_within(error, "Unable to open file %s", operand);
    return 0;
}

static void warn_of_skipped(const struct directives *directives,
                            const struct submit_request *request)
{
    for (size_t i = 0; i < directives->remarks.count; i++)
        report_warning("%s", directives->remarks.words[i]);
    /* Programs take anything on standard error for a failure, so these are only for people. */
    if (!isatty(STDERR_FILENO))
        return;
    if (directives->indented)
        report_warning("line %zu: this #SBATCH has no effect, because it is indented",
                       directives->indented);
    if (directives->after_code)
        report_warning("line %zu: this #SBATCH has no effect, because it follows a command",
                       directives->after_code);
    for (const struct submit_request *later = request->next; later; later = later->next) {
        const struct job_spec *a = &request->spec, *b = &later->spec;
        if (text_equal(a->input, b->input) && text_equal(a->output, b->output) &&
            text_equal(a->error, b->error))
            continue;
        report_warning("the script runs in the first component, so only that one's --input, "
                       "--output and --error have an effect");
        break;
    }
}

/* The command line names the script but overrides its directives, so it is read twice. */
static struct submit_request *read_request(struct part whole, struct script *script,
                                           struct arena *arena, struct error *error)
{
    struct command_line line;
    struct submit_request typed = { 0 };
    struct option_parser parser = request_parser(SBATCH, &typed, arena);
    if (command_line_split(SBATCH, whole, arena, &line, error) < 0 ||
        component_read(&parser, &line, NULL, 0, &typed.operands, error) < 0 ||
        load_script(typed.operands.words[0], typed.wrap, script, arena, error) < 0)
        return NULL;
    struct directives directives = { 0 };
    if (!script->is_wrapped && (script_check(buffer_bytes(&script->text), error) < 0 ||
                                directives_find(buffer_text(&script->text), !typed.ignore_foreign,
                                                arena, &directives, error) < 0)) {
        if (script->path)
            error_prefix(error, "%s", script->path);
        return NULL;
    }
    directives.path = script->path;
    struct submit_request *request =
        components_read(SBATCH, whole, &line, &directives, arena, error);
    if (request && request->wrap && !script->is_wrapped) {
        error_set(error, ERROR_CODE_INVALID, "--wrap replaces the script, so it cannot be in one");
        return NULL;
    }
    if (request && !request->quiet)
        warn_of_skipped(&directives, request);
    return request;
}

static void describe_script(struct submit_request *request, const struct script *script,
                            struct word_list operands, struct arena *arena)
{
    struct job_spec *spec = &request->spec;
    if (!spec->name)
        spec->name = script->path ? basename(script->path) : script->is_wrapped ? "wrap" : "sbatch";
    const char **streams[] = { &spec->input, &spec->output, &spec->error };
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        if (text_equal_nocase(*streams[i], "none"))
            *streams[i] = "/dev/null";
    if (!script->path)
        return;
    request->command.argv = operands.words + 1;
    size_t count = operands.count;
    request->command.argv_count = count - 1;
    const char *words[] = { path_from(spec->submit_dir, script->path, arena),
                            words_for_display(request->command.argv, count - 1, arena) };
    spec->command = words_for_display(words, count > 1 ? 2 : 1, arena);
}

struct ending {
    bool done;
    int status;
};

static void on_ended(void *context, const struct job_outcome *outcome)
{
    struct ending *ending = context;
    ending->done = true;
    if (!outcome) {
        report_error("the job is no longer known; sacct tells how it ended");
        return;
    }
    int status = (int)outcome->wait_status;
    bool cut_short = outcome->job && outcome->job->state != JOB_STATE_COMPLETED;
    ending->status =
        WIFEXITED(status) && WEXITSTATUS(status) ? WEXITSTATUS(status) : status != 0 || cut_short;
}

static int await_end(struct session *session, uint32_t job_id)
{
    struct ending ending = { .status = failure_status() };
    struct job_await await = { .job_id = job_id, .until = JOB_MILESTONE_ENDED };
    fflush(stdout);
    session_watch(session, &await, 0, on_ended, &ending);
    session_run_until(session, &ending.done);
    return ending.status;
}

static void print_id(const struct submit_request *request, const struct job_submitted *reply)
{
    if (request->quiet)
        return;
    printf("%s%u", request->parsable ? "" : "Submitted batch job ", reply->job_id);
    if (request->clusters.count)
        printf("%s%s", request->parsable ? ";" : " on cluster ", reply->cluster);
    putchar('\n');
}

static int submit(struct submit_request *request, struct job_submit message)
{
    SCOPED_SESSION(session);
    session_open(&session, 0);
    if (request->test_only)
        return submit_test(&session, request, message);
    if (request->verbosity)
        report_note("submitting %s: a script of %zu bytes, to run in %s", request->spec.name,
                    message.script.size, request->spec.work_dir);
    struct error error;
    const struct job_submitted *reply = submit_job(&session, request, message, &error);
    if (!reply) {
        error_prefix(&error, "Batch job submission failed");
        return submit_failure(&error);
    }
    print_id(request, reply);
    return request->wait ? await_end(&session, reply->job_id) : 0;
}

int sbatch_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    SCOPED_ENVIRONMENT(environment);
    SCOPED_BUFFER(command);
    OWNED(script_release) struct script script = { 0 };
    struct error error;
    struct submit_request *request =
        read_request((struct part){ argc, argv }, &script, &arena, &error);
    if (!request)
        return submit_failure(&error);
    for (struct submit_request *component = request; component; component = component->next)
        describe_script(component, &script, request->operands, &arena);
    request->command.login_environment |= surroundings_need_login(request, &arena);
    if (surroundings_of_job(request, &arena, &environment, &error) < 0 ||
        surroundings_encode(request, &environment, &command, &error) < 0)
        return submit_failure(&error);
    return submit(request, (struct job_submit){ .script = buffer_bytes(&script.text),
                                                .command = buffer_bytes(&command) });
}
