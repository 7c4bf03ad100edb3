#include "broker/local/envoy.h"

#include "broker/keys/token.h"
#include "broker/runtime/install.h"
#include "schemas/base/file.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns its wait status, or -1. */
static int run(const char *verb, const char *argument, char **environment, int input, int output,
               struct error *error)
{
    FREED char *program = install_path(PATH_ENVOY);
    const char *arguments[] = { program, verb, argument, NULL };
    OWNED(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    pid_t child;
    int status = 0;
    errno = posix_spawn(&child, program, &actions, NULL, (char **)arguments, environment);
    if (errno)
        return fail_errno(error, "cannot run %s", program);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static const struct join_accepted *read_answer(int status, struct bytes answer, struct arena *arena,
                                               struct error *error)
{
    if (!WIFEXITED(status) || WEXITSTATUS(status) >= ENVOY_BROKEN) {
        error_set(error, ERROR_CODE_SYSTEM, PATH_ENVOY " has failed");
        return NULL;
    }
    struct message message = {
        .type = WEXITSTATUS(status) == ENVOY_REFUSED ? &failure_type : &join_accepted_type,
        .body = arena_bytes(arena, answer),
    };
    return message_decode_reply(&message, &join_accepted_type, arena, error);
}

const struct join_accepted *envoy_join(const struct join_token *token,
                                       const struct join_request *request, uint32_t ttl_ms,
                                       struct arena *arena, struct error *error)
{
    SCOPED_BUFFER(variable);
    SCOPED_BUFFER(question);
    SCOPED_BUFFER(answer);
    buffer_add_text(&variable, ENVOY_TOKEN "=");
    token_format(token, &variable);
    wire_encode(&join_request_type, request, &question);
    OWNED(close_fd) int input = memfd_create("request", MFD_CLOEXEC);
    OWNED(close_fd) int output = memfd_create("reply", MFD_CLOEXEC);
    if (input < 0 || output < 0 || pwrite(input, question.data, question.size, 0) < 0) {
        error_set_errno(error, "cannot hold the request");
        return NULL;
    }
    signal(SIGCHLD, SIG_DFL); /* if our caller ignores it, there is no status */
    int status = run(ENVOY_JOIN, arena_printf(arena, "%u", ttl_ms),
                     (char *[]){ (char *)buffer_text(&variable), NULL }, input, output, error);
    if (status < 0 || lseek(output, 0, SEEK_SET) < 0 ||
        file_read_fd(output, "the reply", MAX_MESSAGE, &answer, error) < 0)
        return NULL;
    return read_answer(status, buffer_bytes(&answer), arena, error);
}
