/* sluice-session: asks whether a user has a job on this node, for pam_sluice. Given a session,
 * which is its child, it has that adopted and stays as its keeper: the subreaper beneath which the
 * job's supervisor finds all that the session starts. */
#include "broker/local/client.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/process_table.h"
#include "nodes/pam/answer.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORD_UID = 1, WORD_ORIGIN, WORD_DOOR, WORD_SESSION };

enum {
    ASKING_MS = 10000, /* longer than a standby takes to take over */
    PROLOG_SECONDS = 60,
    RETRY_US = 200000,
    ADOPTION_SECONDS = 20,
};

/* The first login may be what starts the site's prolog on this node. */
static int ask(const struct session_admit *admit, uint32_t *job_id, struct error *error)
{
    OWNED(client_destroy) struct client *client = client_new(NULL);
    client_set_ttl(client, ASKING_MS);
    int64_t give_up_us = clock_monotonic_us() + (int64_t)PROLOG_SECONDS * MICROSECONDS_PER_SECOND;
    for (;; usleep(RETRY_US)) {
        SCOPED_ARENA(arena);
        const struct session_admitted *reply =
            client_call(client, &session_admit_type, admit, &arena, error);
        if (reply) {
            *job_id = reply->job_id;
            return 0;
        }
        if (error->code == ERROR_CODE_UNREACHABLE)
            return fail(error, ERROR_CODE_INVALID,
                        "cannot learn whether you have a job here, since the %s does not answer",
                        client_has_found_door(client) ? "controller" : "node's daemon");
        if (error->code != ERROR_CODE_BUSY || clock_monotonic_us() > give_up_us)
            return -1;
    }
}

static int await_adoption(uint32_t job_id, struct error *error)
{
    sigset_t outcomes;
    sigemptyset(&outcomes);
    sigaddset(&outcomes, SIGUSR1);
    sigaddset(&outcomes, SIGUSR2);
    if (sigtimedwait(&outcomes, NULL, &(struct timespec){ .tv_sec = ADOPTION_SECONDS }) == SIGUSR1)
        return 0;
    return fail(error, ERROR_CODE_INVALID,
                "the session could not be made part of job %u; the node's log says why", job_id);
}

static int admit_user(char **words, uint32_t *job_id, struct error *error)
{
    struct process self = { 0 };
    struct session_admit admit = { .origin = strlen(words[WORD_ORIGIN]) <= MAX_NAME
                                                 ? words[WORD_ORIGIN]
                                                 : NULL };
    if (words[WORD_SESSION] && !process_find(getpid(), &self))
        return fail(error, ERROR_CODE_SYSTEM, "cannot read /proc");
    struct session_keeper keeper = { .pid = (uint32_t)self.pid, .start_ticks = self.start_ticks };
    admit.keeper = self.pid ? &keeper : NULL;
    setenv("SLUICE_DOOR", words[WORD_DOOR], true);
    if (text_to_u32(words[WORD_UID], 0, UINT32_MAX, &admit.uid, error) < 0 ||
        ask(&admit, job_id, error) < 0)
        return -1;
    return admit.keeper ? await_adoption(*job_id, error) : 0;
}

/* It ends as the session's own process did, which is what the service above it expects. */
static int keep(pid_t session)
{
    int outcome = EXIT_FAILURE, status;
    for (pid_t child; (child = waitpid(-1, &status, __WALL)) > 0 || errno == EINTR;)
        if (child == session && WIFEXITED(status))
            outcome = WEXITSTATUS(status);
    return outcome;
}

int main(int argc, char **argv)
{
    if (argc != WORD_SESSION && argc != WORD_SESSION + 1) {
        fputs("sluice-session is for pam_sluice to start\n", stderr);
        return 2;
    }
    /* Nothing but SIGKILL may part a session from its keeper. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);

    struct session_answer answer = { 0 };
    struct error error;
    if (admit_user(argv, &answer.job_id, &error) < 0) {
        answer.job_id = 0;
        snprintf(answer.reason, sizeof answer.reason, "%.500s", error.message);
    }
    write_all(STDOUT_FILENO, &answer, sizeof answer);
    close(STDOUT_FILENO);
    return argv[WORD_SESSION] ? keep((pid_t)strtol(argv[WORD_SESSION], NULL, 10)) : 0;
}
