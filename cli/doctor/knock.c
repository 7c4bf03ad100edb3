#include "cli/doctor/knock.h"

#include "broker/runtime/clock.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* Well within the kernel's default table of neighbours, and the usual limit on open files. */
enum { AT_ONCE = 500, POLL_MS = 50 };
enum { ZMTP_FIRST_BYTE = 0xff };

const char KNOCK_UNTRIED[] = "untried";

struct knocks {
    struct pollfd sockets[AT_ONCE];
    struct {
        const char **outcome;
        int64_t give_up_us;
    } visits[AT_ONCE];
    size_t count;
};

/* Of tcp://HOST:PORT. Names are resolved to IPv4, as the daemons do. */
static struct addrinfo *resolve(const char *endpoint)
{
    const char *host = text_after(endpoint, "tcp://"), *colon = host ? strrchr(host, ':') : NULL;
    if (!colon)
        return NULL;
    bool is_v6 = *host == '[' && colon[-1] == ']';
    FREED char *name = xstrndup(host + is_v6, (size_t)(colon - host) - 2 * (size_t)is_v6);
    struct addrinfo *found, hints = { .ai_family = is_v6 ? AF_INET6 : AF_INET,
                                      .ai_socktype = SOCK_STREAM,
                                      .ai_flags = AI_NUMERICSERV };
    return getaddrinfo(name, colon + 1, &hints, &found) == 0 ? found : NULL;
}

/* Returns false if it has to wait for a descriptor. */
static bool begin(struct knocks *knocks, const char *endpoint, const char **outcome,
                  uint32_t patience_ms)
{
    struct addrinfo *address = resolve(endpoint);
    if (!address) {
        *outcome = "its address is not known here";
        return true;
    }
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int cause = fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) < 0 ? errno : 0;
    freeaddrinfo(address);
    if (cause == EMFILE && knocks->count)
        return false;
    if (cause && cause != EINPROGRESS) {
        *outcome = strerror(cause);
        close_fd(&fd);
        return true;
    }
    knocks->sockets[knocks->count] = (struct pollfd){ .fd = fd, .events = POLLIN };
    knocks->visits[knocks->count].outcome = outcome;
    knocks->visits[knocks->count++].give_up_us = clock_monotonic_us() + patience_ms * 1000LL;
    return true;
}

/* A daemon greets first. */
static const char *hear_greeting(int fd)
{
    uint8_t byte;
    ssize_t size = recv(fd, &byte, 1, 0);
    if (size < 0)
        return strerror(errno);
    return size == 1 && byte == ZMTP_FIRST_BYTE ? NULL : "another program answers there";
}

static void collect(struct knocks *knocks)
{
    int64_t now_us = clock_monotonic_us();
    if (poll(knocks->sockets, knocks->count, POLL_MS) < 0)
        return;
    for (size_t i = knocks->count; i-- > 0;) {
        struct pollfd *polled = &knocks->sockets[i];
        if (!polled->revents && now_us < knocks->visits[i].give_up_us)
            continue;
        *knocks->visits[i].outcome = polled->revents ? hear_greeting(polled->fd) : "no answer";
        close(polled->fd);
        *polled = knocks->sockets[--knocks->count];
        knocks->visits[i] = knocks->visits[knocks->count];
    }
}

const char **knock_at_nodes(const struct checkup *checkup, uint32_t patience_ms,
                            struct arena *arena)
{
    const char **outcomes = ARENA_NEW(arena, const char *, checkup->hosts_count);
    struct knocks *knocks = ARENA_NEW(arena, struct knocks, 1);
    int64_t until_us = clock_monotonic_us() + 2000LL * patience_ms;
    for (size_t i = 0; i < checkup->hosts_count; i++) {
        const struct examined_host *host = &checkup->hosts[i];
        if (!host->is_node || !host->report || !host->address)
            continue;
        while (knocks->count == AT_ONCE)
            collect(knocks);
        if (clock_monotonic_us() > until_us)
            outcomes[i] = KNOCK_UNTRIED;
        else
            while (!begin(knocks, host->address, &outcomes[i], patience_ms))
                collect(knocks);
    }
    while (knocks->count)
        collect(knocks);
    return outcomes;
}
