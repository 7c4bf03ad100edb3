#include "nodes/step/user/hooks.h"

#include "broker/runtime/clock.h"
#include "nodes/step/variables.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_HOOK_OUTPUT = MAX_COMMAND };

struct hook {
    const char *program;
    const char *const *argv; /* NULL for no arguments */
    const struct environment *environment;
    const char *folder; /* NULL to stay here */
    unsigned seconds;   /* zero for no limit */
    bool quiet;         /* its errors go nowhere */
};

static _Noreturn void execute(const struct hook *hook, int output, const sigset_t *mask)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    setpgid(0, 0);
    dup2(null, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    if (hook->quiet)
        dup2(null, STDERR_FILENO);
    if (hook->folder)
        (void)!chdir(hook->folder);
    sigprocmask(SIG_SETMASK, mask, NULL);
    const char *bare[] = { hook->program, NULL };
    execve(hook->program, (char *const *)(hook->argv ? hook->argv : bare),
           hook->environment->entries);
    dprintf(STDERR_FILENO, "%s: %s\n", hook->program, strerror(errno));
    _exit(127);
}

static int await(const struct hook *hook, pid_t pid, const sigset_t *child_signal,
                 struct error *error)
{
    int status = 0;
    int64_t deadline_us = clock_monotonic_us() + (int64_t)hook->seconds * MICROSECONDS_PER_SECOND;
    while (waitpid(pid, &status, hook->seconds ? WNOHANG : 0) == 0) {
        int64_t left_us = deadline_us - clock_monotonic_us();
        if (left_us <= 0) {
            kill(-pid, SIGKILL);
            waitpid(pid, NULL, 0);
            return fail(error, ERROR_CODE_SYSTEM, "%s took more than %u s", hook->program,
                        hook->seconds);
        }
        sigtimedwait(child_signal, NULL,
                     &(struct timespec){ .tv_sec = left_us / MICROSECONDS_PER_SECOND,
                                         .tv_nsec = left_us % MICROSECONDS_PER_SECOND * 1000 });
    }
    return status == 0 ? 0
                       : fail(error, ERROR_CODE_SYSTEM, "status=%d from %s",
                              wait_status_exit_code((uint32_t)status), hook->program);
}

/* The output goes to a file: a pipe would stay open in whatever the program leaves running. */
static int run(const struct hook *hook, struct buffer *output, struct error *error)
{
    sigset_t child_signal, mask;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, &mask);

    OWNED(close_fd) int file = memfd_create("output", MFD_CLOEXEC);
    pid_t pid = file < 0 ? -1 : fork();
    if (pid == 0)
        execute(hook, file, &mask);
    int result = pid < 0 ? fail_errno(error, "cannot start %s", hook->program)
                         : await(hook, pid, &child_signal, error);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (result < 0 || !output)
        return result;
    lseek(file, 0, SEEK_SET);
    return file_read_fd(file, "its output", MAX_HOOK_OUTPUT, output, error);
}

static const char *after_word(const char *line, const char *word)
{
    const char *rest = text_after(line + strspn(line, " \t"), word);
    return rest && (*rest == ' ' || *rest == '\t') ? rest + strspn(rest, " \t") : NULL;
}

static void obey(const char *line, struct environment *environment)
{
    const char *text = after_word(line, "print");
    const char *assignment = after_word(line, "export"), *unwanted = after_word(line, "unset");
    if (text) {
        dprintf(STDOUT_FILENO, "%s\n", text);
    } else if (assignment && *assignment != '=' && strchr(assignment, '=')) {
        FREED char *name = xstrndup(assignment, strcspn(assignment, "= \t"));
        environment_set(environment, name, "%s", strchr(assignment, '=') + 1);
    } else if (unwanted) {
        FREED char *name = xstrndup(unwanted, strcspn(unwanted, " \t"));
        environment_unset(environment, name);
    }
}

int hooks_run_prolog(const char *program, struct environment *environment, struct error *error)
{
    SCOPED_BUFFER(output);
    SCOPED_ARENA(arena);
    struct hook hook = { .program = program, .environment = environment };
    if (run(&hook, &output, error) < 0)
        return -1;
    size_t count;
    const char **lines = text_split(&arena, buffer_text(&output), '\n', &count);
    for (size_t i = 0; i < count; i++)
        obey(lines[i], environment);
    return 0;
}

void hooks_run_epilog(const char *program, const struct environment *environment, unsigned seconds)
{
    struct error ignored;
    run(&(struct hook){ .program = program, .environment = environment, .seconds = seconds }, NULL,
        &ignored);
}

int hooks_add_login_environment(const struct identity *identity, unsigned seconds,
                                struct environment *environment, struct error *error)
{
    SCOPED_ENVIRONMENT(login);
    SCOPED_BUFFER(output);
    variables_add_defaults(&login, identity);
    const char *shell = text_is_empty(identity->shell) ? "/bin/sh" : identity->shell;
    if (text_list_has("nologin,false", basename(shell)))
        return 0; /* an account that cannot log in has no such variables */
    FREED char *login_name = xasprintf("-%s", basename(shell));
    struct hook hook = { .program = shell,
                         .argv = (const char *[]){ login_name, "-c", LOGIN_LISTING, NULL },
                         .environment = &login,
                         .folder = identity->home,
                         .seconds = seconds ? seconds : LOGIN_SECONDS,
                         .quiet = true };
    if (run(&hook, &output, error) < 0)
        return -1;
    return environment_add_login(environment, &output, error);
}
