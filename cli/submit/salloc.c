/* salloc: gets nodes, and keeps them while a command or a shell runs here. */
#include "broker/runtime/login.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/submit/allocation.h"
#include "cli/submit/components.h"
#include "cli/submit/destination.h"
#include "cli/submit/surroundings.h"
#include "cli/submit/traps.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/signals.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { BELL_AFTER_SECONDS = 10, CANNOT_RUN = 126, NOT_FOUND = 127 };

/* The command stays in our process group, so Ctrl-C, Ctrl-Z and pipelines work as they would
 * without salloc. An interactive shell leaves the group and takes the terminal by itself. */
struct child {
    const struct submit_request *request;
    uint32_t job_id;
    pid_t pid;
    bool had_terminal, done, hung_up;
    struct termios modes;
    int status;
};

static void give_terminal(pid_t group)
{
    sighandler_t before = signal(SIGTTOU, SIG_IGN);
    tcsetpgrp(STDIN_FILENO, group);
    signal(SIGTTOU, before);
}

static bool in_foreground(void)
{
    return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

/* A shell that suspends itself takes us along, so that the outer shell gets its prompt back. */
static void follow_stop(const struct child *child)
{
    pid_t group = getpgid(child->pid);
    if (!child->had_terminal || group == getpgrp())
        return;
    give_terminal(getpgrp());
    raise(SIGSTOP);
    if (in_foreground())
        give_terminal(group);
    killpg(group, SIGCONT);
}

/* A shell that was killed has left the terminal to a group that no longer exists. */
static void reclaim_terminal(const struct child *child)
{
    pid_t owner = tcgetpgrp(STDIN_FILENO);
    if (!child->had_terminal || owner <= 0 || (owner != child->pid && killpg(owner, 0) == 0))
        return;
    give_terminal(getpgrp());
    tcsetattr(STDIN_FILENO, TCSANOW, &child->modes);
}

static void signal_child(const struct child *child, int signal)
{
    if (child->done)
        return;
    kill(child->pid, signal);
    kill(child->pid, SIGCONT);
}

static void on_signal(void *context, int signal)
{
    struct child *child = context;
    if (signal == SIGTERM || signal == SIGHUP)
        signal_child(child, signal);
    if (signal == SIGHUP) {
        child->done = child->hung_up = true;
        child->status = SIGHUP;
    }
    while (!child->done && waitpid(child->pid, &child->status, WNOHANG | WUNTRACED) > 0) {
        if (WIFSTOPPED(child->status))
            follow_stop(child);
        else
            child->done = true;
    }
}

static void on_revoked(void *context, const struct job_outcome *outcome)
{
    const struct child *child = context;
    const struct job *job = outcome ? outcome->job : NULL;
    if (job && job->state == JOB_STATE_TIMEOUT)
        report_note("Job %u has exceeded its time limit and its allocation has been revoked.",
                    child->job_id);
    else
        report_note("Job allocation %u has been revoked.", child->job_id);
    if (job && job->failed_node)
        report_error("Node failure on %s", job->failed_node);
    int signal = (int)child->request->kill_signal;
    if (signal == USUAL_SIGNAL)
        signal = child->had_terminal ? SIGHUP : SIGTERM;
    if (signal)
        signal_child(child, signal);
}

static int add_login_environment(unsigned seconds, struct environment *environment,
                                 struct error *error)
{
    const struct passwd *user = getpwuid(getuid());
    if (!user)
        return fail(error, ERROR_CODE_USER, "this host does not know uid %u", getuid());
    struct identity self = { .name = user->pw_name, .home = user->pw_dir, .shell = user->pw_shell };
    return login_add_variables(environment, &self, seconds, error);
}

static _Noreturn void become_command(const struct allocation *allocation,
                                     const struct submit_request *request, char **argv,
                                     struct environment *environment)
{
    struct error error;
    if (allocation_become_owner(allocation, request, &error) < 0) {
        report_failure(&error);
        _exit(CANNOT_RUN);
    }
    if (!text_equal(request->spec.work_dir, request->spec.submit_dir) &&
        chdir(request->spec.work_dir) < 0) {
        report_error("cannot change to %s: %s", request->spec.work_dir, strerror(errno));
        _exit(CANNOT_RUN);
    }
    if (request->command.login_environment &&
        add_login_environment(request->command.login_seconds, environment, &error) < 0)
        report_warning("going on without the login environment: %s", error.message);
    execvpe(argv[0], argv, environment->entries);
    int status = errno == ENOENT ? NOT_FOUND : CANNOT_RUN;
    report_error("Unable to exec command \"%s\": %s", argv[0], strerror(errno));
    _exit(status);
}

static int run_command(struct allocation *allocation, const struct submit_request *request,
                       char **argv, struct environment *environment)
{
    static const int signals[] = { SIGCHLD, SIGHUP, SIGTERM, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, 0 };
    struct child child = { .request = request, .job_id = allocation->id };
    child.had_terminal = in_foreground() && tcgetattr(STDIN_FILENO, &child.modes) == 0;
    struct traps traps;
    signal(SIGCHLD, SIG_DFL);
    traps_start(&traps, allocation->session->loop, signals, on_signal, &child);
    child.pid = fork();
    if (child.pid == 0)
        become_command(allocation, request, argv, environment);
    if (child.pid < 0) {
        report_error("cannot start %s: %s", argv[0], strerror(errno));
        child.status = W_EXITCODE(failure_status(), 0);
        child.done = true;
    }
    allocation->on_revoked = on_revoked;
    allocation->context = &child;
    session_run_until(allocation->session, &child.done);
    allocation->on_revoked = NULL;
    allocation->context = NULL;
    traps_stop(&traps);
    reclaim_terminal(&child);

    if (!request->quiet && !allocation->revoked)
        report_note("Relinquishing job allocation %u", allocation->id);
    allocation_release(allocation, (uint32_t)child.status, child.hung_up);
    return wait_status_exit_code((uint32_t)child.status);
}

static char *users_shell(struct arena *arena)
{
    const char *shell = getenv("SHELL");
    const struct passwd *user = text_is_empty(shell) ? getpwuid(getuid()) : NULL;
    if (user)
        shell = user->pw_shell;
    return arena_strdup(arena, text_is_empty(shell) ? "/bin/sh" : shell);
}

static void announce(const struct allocation *allocation, const struct submit_request *request)
{
    const struct job *job = allocation->job;
    bool waited_long = job->start_time - job->submit_time > BELL_AFTER_SECONDS;
    if ((request->bell == CHOICE_YES || (request->bell == CHOICE_DEFAULT && waited_long)) &&
        isatty(STDOUT_FILENO))
        write_all(STDOUT_FILENO, "\a", 1);
    if (!request->quiet)
        report_note("Granted job allocation %u", allocation->id);
    if (request->verbosity && job->placement)
        report_note("Nodes %s are ready for job", job->placement->nodes);
}

/* With LaunchParameters=use_interactive_step the shell is a step on the job's first node. */
static char **default_command(struct session *session, struct environment *environment,
                              struct arena *arena, struct error *error)
{
    const char *parameters = session_setting(session, "LaunchParameters", error);
    if (!parameters)
        return NULL;
    char **argv = ARENA_NEW(arena, char *, 5);
    argv[0] = users_shell(arena);
    if (!strcasestr(parameters, "use_interactive_step"))
        return argv;
    environment_set(environment, "SHELL", "%s", argv[0]);
    argv[0] = arena_strdup(arena, "/bin/sh");
    argv[1] = arena_strdup(arena, "-c");
    argv[2] = arena_printf(arena, "exec \"$0\" srun %s",
                           session_setting(session, "InteractiveStepOptions", error));
    FREED char *self = realpath("/proc/self/exe", NULL);
    argv[3] = arena_strdup(arena, self ? self : "sluice");
    return argv;
}

static int describe_job(const struct allocation *allocation, struct environment *environment,
                        struct error *error)
{
    environment_describe_job(environment, allocation->job, allocation->cluster);
    if (destination_describe(allocation->session, allocation->cluster, environment, error) < 0)
        return -1;
    if (!allocation->job->het_count)
        return 0;
    struct job_filter filter = { .jobs = &(struct job_ref){ .id = allocation->id },
                                 .jobs_count = 1 };
    struct job_query query = { .filter = &filter, .ended = true, .hidden = true };
    do {
        const struct job_page *page =
            session_call(allocation->session, &job_query_type, &query, error);
        if (!page)
            return fail_within(error, "cannot learn the components of job %u", allocation->id);
        environment_describe_components(environment, page->jobs, page->jobs_count, page->cluster);
        query.after = page->next;
    } while (query.after);
    return 0;
}

static struct submit_request *read_request(struct part whole, struct arena *arena,
                                           struct error *error)
{
    struct command_line line;
    if (command_line_split(SALLOC, whole, arena, &line, error) < 0)
        return NULL;
    struct submit_request *first = components_read(SALLOC, whole, &line, NULL, arena, error);
    for (struct submit_request *request = first; request; request = request->next) {
        const char *program = request->operands.words[0];
        if (program && request->no_shell) {
            error_set(error, ERROR_CODE_INVALID,
                      "--no-shell runs nothing, so \"%s\" would not be run; drop one", program);
            return NULL;
        }
        request->spec.kind = request->no_shell ? JOB_KIND_DETACHED : JOB_KIND_INTERACTIVE;
        request->spec.command = program;
        if (!request->spec.name)
            request->spec.name = request->no_shell ? "no-shell" : "interactive";
    }
    return first;
}

int salloc_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    SCOPED_ENVIRONMENT(environment);
    struct error error;
    struct submit_request *request = read_request((struct part){ argc, argv }, &arena, &error);
    if (!request || surroundings_of_job(request, &arena, &environment, &error) < 0)
        return submit_failure(&error);

    SCOPED_SESSION(session);
    SCOPED_ALLOCATION(allocation);
    session_open(&session, 0);
    char **command = (char **)request->operands.words;
    if (!*command && !request->no_shell)
        command = default_command(&session, &environment, &arena, &error);
    if (!command || allocation_obtain(&allocation, &session, request, NULL, &error) < 0)
        return submit_failure(&error);
    announce(&allocation, request);
    if (request->no_shell)
        return 0;
    if (describe_job(&allocation, &environment, &error) < 0)
        return submit_failure(&error);
    return run_command(&allocation, request, command, &environment);
}
