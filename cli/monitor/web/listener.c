#include "cli/monitor/web/listener.h"

#include "schemas/base/text.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>

#define DIGITS "0123456789"

struct place {
    const char *host, *port;
};

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, DIGITS)];
}

/* The host is NULL if the text is malformed, and the port if there is none. */
static struct place split_place(const char *text, struct arena *arena)
{
    bool is_bracketed = *text == '[';
    const char *host = text + is_bracketed;
    size_t length = strcspn(host, is_bracketed ? "]" : ":");
    if (!length || (is_bracketed && !host[length]))
        return (struct place){ 0 };
    const char *rest = host + length + is_bracketed;
    if (*rest && (*rest != ':' || !is_number(rest + 1)))
        return (struct place){ 0 };
    return (struct place){ arena_strndup(arena, host, length), *rest ? rest + 1 : NULL };
}

static void describe(struct web_listener *listener, struct arena *arena)
{
    struct sockaddr_storage address = { 0 };
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    if (getsockname(listener->fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    listener->is_loopback = text_after(host, "127.") || text_equal(host, "::1");
    listener->url =
        arena_printf(arena, strchr(host, ':') ? "http://[%s]:%s/" : "http://%s:%s/", host, port);
}

static int listen_at(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 &&
        (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
         bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0))
        close_fd(&fd);
    return fd;
}

int listener_open(const char *where, struct arena *arena, struct web_listener *out,
                  struct error *error)
{
    struct place place =
        is_number(where) ? (struct place){ "127.0.0.1", where } : split_place(where, arena);
    const char *port = place.port ? place.port : DEFAULT_WEB_PORT;
    if (!place.host || text_to_u32(port, 0, UINT16_MAX, &(uint32_t){ 0 }, error) < 0)
        return fail(error, ERROR_CODE_INVALID,
                    "cannot listen at \"%s\": write 8080, 0.0.0.0:8080 or [::]:8080", where);
    struct addrinfo *found;
    int failure =
        getaddrinfo(place.host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (failure)
        return fail(error, ERROR_CODE_INVALID, "cannot listen at %s: %s", place.host,
                    gai_strerror(failure));
    *out = (struct web_listener){ .fd = -1, .host = place.host };
    for (const struct addrinfo *address = found; address && out->fd < 0; address = address->ai_next)
        if ((out->fd = listen_at(address)) < 0)
            error_set_errno(error, "cannot listen at port %s of %s; --listen names another", port,
                            place.host);
    freeaddrinfo(found);
    if (out->fd < 0)
        return -1;
    describe(out, arena);
    return 0;
}

bool listener_answers_to(const struct web_listener *listener, const struct word_list *names,
                         const char *host_header)
{
    SCOPED_ARENA(arena);
    struct in6_addr address;
    const char *host = host_header ? split_place(host_header, &arena).host : NULL;
    return host &&
           (inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1 ||
            text_equal_nocase(host, "localhost") || text_equal_nocase(host, listener->host) ||
            (names->count && words_allow(names, host)));
}
