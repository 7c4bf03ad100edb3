/* sluice-envoy: speaks CURVE for a command, so that the command need not load libzmq. */
#include "broker/bus/guest.h"
#include "broker/envoy/carry.h"
#include "broker/keys/token.h"
#include "broker/local/envoy.h"
#include "broker/runtime/log.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <sodium.h>
#include <unistd.h>

static int write_answer(const struct wire_type *type, const void *body)
{
    SCOPED_BUFFER(encoded);
    wire_encode(type, body, &encoded);
    return write_all(STDOUT_FILENO, encoded.data, encoded.size) < 0 ? ENVOY_BROKEN
           : type == &failure_type                                  ? ENVOY_REFUSED
                                                                    : ENVOY_ANSWERED;
}

static int write_failure(const struct error *error)
{
    return write_answer(&failure_type,
                        &(struct failure){ .code = error->code, .message = error->message });
}

static void on_reply(void *status, const void *reply, const struct error *error)
{
    *(int *)status = reply ? write_answer(&join_accepted_type, reply) : write_failure(error);
    ev_break(EV_DEFAULT, EVBREAK_ALL);
}

static int ask_to_join(const char *text, const char *ttl_text)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(input);
    struct join_token token;
    struct join_request request;
    struct error error;
    uint32_t ttl_ms;
    if (token_parse(text, &arena, &token, &error) < 0 ||
        text_to_u32(ttl_text, 1, MAX_TTL_MS, &ttl_ms, &error) < 0 ||
        file_read_fd(STDIN_FILENO, "the request", MAX_MESSAGE, &input, &error) < 0 ||
        wire_decode(&join_request_type, buffer_bytes(&input), &arena, &request, &error) < 0)
        return write_failure(&error);
    int status = ENVOY_BROKEN;
    OWNED(guest_call_destroy)
    struct guest_call *call =
        guest_call(EV_DEFAULT, &token, &join_request_type, &request, ttl_ms, on_reply, &status);
    ev_run(EV_DEFAULT, 0);
    return status;
}

/* The command must not have to wait for this process, nor a terminal's signals reach it. */
static int carry_apart(const char *passport)
{
    pid_t child = fork();
    if (child != 0)
        return child < 0 ? ENVOY_BROKEN : ENVOY_ANSWERED;
    setsid();
    OWNED(close_fd) int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nothing, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    envoy_carry(STDIN_FILENO, passport);
    return ENVOY_ANSWERED;
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    if (sodium_init() < 0)
        return ENVOY_BROKEN;
    if (argc == 3 && text_equal(argv[1], ENVOY_CARRY))
        return carry_apart(argv[2]);
    if (argc == 3 && text_equal(argv[1], ENVOY_JOIN) && getenv(ENVOY_TOKEN))
        return ask_to_join(getenv(ENVOY_TOKEN), argv[2]);
    log_error("the commands run this program by themselves; see sluice join --help");
    return ENVOY_BROKEN;
}
