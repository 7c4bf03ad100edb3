#include "broker/plugins/service.h"

#include "broker/local/link.h"
#include "broker/plugins/helper.h"
#include "broker/plugins/plugin.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum { MAX_LOG_BACKLOG = 1 << 20 };

static struct {
    struct ev_loop *loop;
    struct link *link;
    struct arena *arena; /* for the message that is awaited */
    struct message received;
    uint64_t awaited_id; /* of a reply; zero while a request is awaited */
    struct buffer notice;
} service;

static void on_message(void *owner, const struct message *message)
{
    if (message->envelope.is_reply ? message->envelope.id != service.awaited_id
                                   : service.awaited_id != 0)
        return;
    service.received = *message;
    service.received.body = arena_bytes(service.arena, message->body);
}

static void on_closed(void *owner, const struct error *error)
{
    link_destroy(&service.link);
}

/* Returns whether the daemon is still there. */
static bool await(uint64_t id, struct arena *arena)
{
    service.arena = arena;
    service.awaited_id = id;
    service.received.type = NULL;
    while (service.link && !service.received.type)
        ev_run(service.loop, EVRUN_ONCE);
    service.arena = NULL;
    return service.link != NULL;
}

const void *service_ask(const struct wire_type *type, const void *request, bool as_caller,
                        struct arena *arena, struct error *error)
{
    SCOPED_BUFFER(storage);
    struct message message = message_of(type, request, &storage);
    message.envelope.id = random_u64();
    message.envelope.vouched = as_caller;
    if (service.link)
        link_send_message(service.link, &message);
    if (await(message.envelope.id, arena))
        return message_decode_reply(&service.received, type->reply, arena, error);
    error_set(error, ERROR_CODE_UNREACHABLE, "the daemon has gone");
    return NULL;
}

/* At once, since the plugin may be about to crash. */
static void tell_daemon(enum sluice_log_level level, const char *line)
{
    if (!service.link)
        return;
    FREED char *cut = xstrndup(line, strnlen(line, MAX_TEXT));
    if (link_backlog(service.link) < MAX_LOG_BACKLOG)
        link_send(service.link, &plugin_log_type,
                  &(struct plugin_log){ .level = level, .line = cut });
    link_flush(service.link);
}

void service_tell(const char *line)
{
    struct buffer *notice = &service.notice;
    if (notice->size + strlen(line) + 1 <= MAX_NOTICE)
        buffer_printf(notice, "%s\n", line);
    else
        tell_daemon(SLUICE_LOG_WARNING, "a plugin has too much to tell a user; a line is dropped");
}

const char *service_notice(void)
{
    return service.notice.size ? buffer_text(&service.notice) : NULL;
}

static void serve(struct message request, const struct service_row *row, struct arena *arena)
{
    SCOPED_BUFFER(storage);
    struct error error;
    const struct wire_type *type = request.type->reply;
    const void *body = message_decode_own(&request, arena, &error);
    void *reply = arena_alloc(arena, 1, type->size);
    struct failure failure = { .message = error.message };
    if (!body || row->serve(body, reply, arena, &error) < 0) {
        failure.code = error.code;
        failure.notice = service_notice();
        type = &failure_type;
        reply = &failure;
    }
    struct message answer = message_reply(request.envelope.id, type, reply, &storage);
    if (service.link)
        link_send_message(service.link, &answer);
    service.notice.size = 0;
}

int service_run(const struct service_row *rows, size_t count)
{
    static const struct link_handlers handlers = { .message = on_message, .closed = on_closed };
    struct stat status;
    if (fstat(HELPER_LINK_FD, &status) < 0 || !S_ISSOCK(status.st_mode)) {
        log_error("only Sluice's daemons start this program");
        return 2;
    }
    plugin_teller = tell_daemon;
    setvbuf(stdout, NULL, _IOLBF, 0);
    fcntl(HELPER_LINK_FD, F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* a plugin that hangs would never see the link close */
    service.loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
    service.link = link_new(service.loop, HELPER_LINK_FD, LINK_SERVER, &handlers, NULL);
    for (;;) {
        SCOPED_ARENA(arena);
        if (!await(0, &arena))
            return 0;
        const struct wire_type *type = service.received.type;
        for (size_t i = 0; i < count; i++)
            if (rows[i].type == type)
                serve(service.received, &rows[i], &arena);
    }
}
