#include "broker/local/envoy.h"

#include "broker/keys/token.h"
#include "broker/local/unix_socket.h"
#include "broker/runtime/install.h"
#include "broker/runtime/places.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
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

char *envoy_usual_passport(void)
{
    const char *settings = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (!text_is_empty(settings))
        return xasprintf("%s/" USER_PASSPORT, settings);
    return text_is_empty(home) ? NULL : xasprintf("%s/.config/" USER_PASSPORT, home);
}

bool envoy_is_passport(const char *door)
{
    struct stat status;
    return stat(door, &status) == 0 && S_ISREG(status.st_mode);
}

int envoy_connect(const char *door)
{
    int fd = unix_connect(door), cause = errno, ends[2];
    if (fd >= 0 || !envoy_is_passport(door)) {
        errno = cause;
        return fd;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    struct error error;
    int status = run(ENVOY_CARRY, door, (char *[]){ NULL }, ends[1], ends[1], &error);
    close_fd(&ends[1]);
    if (status > 0)
        errno = EAGAIN;
    if (status != 0)
        close_fd(&ends[0]);
    return ends[0];
}

static bool load(const char *door, struct arena *arena, struct passport *out)
{
    struct error error;
    return envoy_is_passport(door) && passport_load(door, arena, out, &error) == 0 && out->uid;
}

struct persona envoy_persona(const char *door, struct arena *arena)
{
    struct passport passport;
    if (!load(door, arena, &passport))
        return (struct persona){ getuid(), NULL };
    return (struct persona){ (uint32_t)strtoul(passport.uid, NULL, 10),
                             arena_strndup(arena, passport.name, strcspn(passport.name, "/")) };
}

const char *envoy_gate(const char *door, struct arena *arena)
{
    struct passport passport;
    return load(door, arena, &passport) ? passport.controller : NULL;
}
