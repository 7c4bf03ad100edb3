#include "cli/monitor/web/http.h"

#include "cli/monitor/web/answer.h"
#include "schemas/base/text.h"

#include <sys/socket.h>

enum {
    MAX_CONNECTIONS = 768,      /* within the usual limit of 1024 open files */
    MAX_FROM_ONE_ADDRESS = 128, /* not on loopback, where a proxy speaks for everybody */
    MAX_REQUEST_BYTES = 16384,
    EXCHANGE_SECONDS = 30,
};

struct http {
    struct ev_loop *loop;
    const struct web_listener *listener;
    const struct word_list *names;
    struct routes *routes;
    struct MHD_Daemon *daemon;
    ev_io activity;
    ev_timer due;
    ev_prepare before_sleep;
};

/* The library's own timeout is for silence, which a client that sends a byte at a time escapes.
 * This one runs from each response that is complete until the next. */
struct deadline {
    ev_timer timer;
    int fd;
};

static void on_deadline(struct ev_loop *loop, ev_timer *timer, int events)
{
    shutdown(CONTAINER_OF(timer, struct deadline, timer)->fd, SHUT_RDWR);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **own,
                          enum MHD_ConnectionNotificationCode what)
{
    const struct http *http = context;
    struct deadline *deadline = *own;
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        ev_timer_stop(http->loop, &deadline->timer);
        free(deadline);
        return;
    }
    *own = deadline = xmalloc(sizeof *deadline);
    deadline->fd =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    ev_timer_init(&deadline->timer, on_deadline, 0, EXCHANGE_SECONDS);
    ev_timer_again(http->loop, &deadline->timer);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode how)
{
    const struct http *http = context;
    struct deadline *deadline =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (how == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        ev_timer_again(http->loop, &deadline->timer);
}

static const char *header_of(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool has_body(struct MHD_Connection *connection)
{
    const char *length = header_of(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return header_of(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING) ||
           (length && !text_equal(length, "0"));
}

/* Called with the headers, and again at the end of the request. A response to the first call closes
 * the connection, without reading more. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body, size_t *body_size, void **state)
{
    struct http *http = context;
    if (*state)
        return routes_serve(http->routes, connection, path);
    if (!listener_answers_to(http->listener, http->names,
                             header_of(connection, MHD_HTTP_HEADER_HOST)))
        return answer_refuse(
            connection, MHD_HTTP_MISDIRECTED_REQUEST,
            "This server does not go by that name. To allow it: sluice web --name=NAME\n");
    if (!text_equal(method, MHD_HTTP_METHOD_GET) && !text_equal(method, MHD_HTTP_METHOD_HEAD))
        return answer_refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
                             "This server is read-only.\n");
    if (has_body(connection))
        return answer_refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE,
                             "A request may have no body.\n");
    *state = http;
    return MHD_YES;
}

/* These only wake the loop. */
static void on_activity(struct ev_loop *loop, ev_io *watcher, int events)
{
}

static void on_due(struct ev_loop *loop, ev_timer *timer, int events)
{
}

/* In every turn, since a connection that was resumed gives no sign of its own. */
static void run_daemon(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    struct http *http = CONTAINER_OF(watcher, struct http, before_sleep);
    MHD_UNSIGNED_LONG_LONG milliseconds;
    MHD_run(http->daemon);
    ev_timer_stop(loop, &http->due);
    if (MHD_get_timeout(http->daemon, &milliseconds) != MHD_YES)
        return;
    ev_timer_set(&http->due, (double)milliseconds / 1000, 0);
    ev_timer_start(loop, &http->due);
}

struct http *http_new(struct ev_loop *loop, const struct web_listener *listener,
                      const struct word_list *names, struct routes *routes, struct error *error)
{
    struct http *http = xmalloc(sizeof *http);
    *http = (struct http){ .loop = loop, .listener = listener, .names = names, .routes = routes };
    // clang-format off
    http->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, http,
        MHD_OPTION_LISTEN_SOCKET, listener->fd,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, listener->is_loopback ? 0U : MAX_FROM_ONE_ADDRESS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_REQUEST_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, http,
        MHD_OPTION_END);
    // clang-format on
    if (!http->daemon) {
        error_set_errno(error, "cannot start the web server");
        free(http);
        return NULL;
    }
    int fd = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    ev_io_init(&http->activity, on_activity, fd, EV_READ);
    ev_init(&http->due, on_due);
    ev_prepare_init(&http->before_sleep, run_daemon);
    ev_io_start(loop, &http->activity);
    ev_prepare_start(loop, &http->before_sleep);
    return http;
}

void http_destroy(struct http **pointer)
{
    struct http *http = *pointer;
    if (!http)
        return;
    *pointer = NULL;
    ev_io_stop(http->loop, &http->activity);
    ev_timer_stop(http->loop, &http->due);
    ev_prepare_stop(http->loop, &http->before_sleep);
    MHD_stop_daemon(http->daemon);
    free(http);
}
