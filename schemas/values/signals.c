#include "schemas/values/signals.h"

#include "schemas/base/text.h"

#include <signal.h>
#include <strings.h>
#include <sys/wait.h>

enum { MAX_SIGNAL = 64 };

static const struct {
    const char *name;
    uint32_t number;
} signals[] = {
    { "HUP", SIGHUP },   { "INT", SIGINT },       { "QUIT", SIGQUIT }, { "ILL", SIGILL },
    { "TRAP", SIGTRAP }, { "ABRT", SIGABRT },     { "BUS", SIGBUS },   { "FPE", SIGFPE },
    { "KILL", SIGKILL }, { "USR1", SIGUSR1 },     { "SEGV", SIGSEGV }, { "USR2", SIGUSR2 },
    { "PIPE", SIGPIPE }, { "ALRM", SIGALRM },     { "TERM", SIGTERM }, { "CHLD", SIGCHLD },
    { "CONT", SIGCONT }, { "STOP", SIGSTOP },     { "TSTP", SIGTSTP }, { "TTIN", SIGTTIN },
    { "TTOU", SIGTTOU }, { "URG", SIGURG },       { "XCPU", SIGXCPU }, { "XFSZ", SIGXFSZ },
    { "PROF", SIGPROF }, { "VTALRM", SIGVTALRM }, { "IO", SIGIO },     { "WINCH", SIGWINCH },
    { "PWR", SIGPWR },   { "SYS", SIGSYS },
};

int signal_parse(const char *text, uint32_t *signal, struct error *error)
{
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (text_equal_nocase(name, signals[i].name)) {
            *signal = signals[i].number;
            return 0;
        }
    if (text_to_u32(text, 1, MAX_SIGNAL, signal, error) == 0)
        return 0;
    return fail(error, ERROR_CODE_INVALID,
                "Unknown job signal: %s; write a name such as USR1, or a number from 1 to %d", text,
                MAX_SIGNAL);
}

void wait_status_format(uint32_t status, struct buffer *out)
{
    buffer_add_number(out, WIFSIGNALED(status) ? 0 : WEXITSTATUS(status));
    buffer_add_char(out, ':');
    buffer_add_number(out, WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

int wait_status_exit_code(uint32_t status)
{
    if (status == WAIT_OUT_OF_MEMORY)
        return EXIT_FAILURE;
    return (int)(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

uint32_t wait_status_highest(uint32_t a, uint32_t b)
{
    if (a == WAIT_OUT_OF_MEMORY || b == WAIT_OUT_OF_MEMORY)
        return WAIT_OUT_OF_MEMORY;
    return wait_status_exit_code(b) > wait_status_exit_code(a) ? b : a;
}
