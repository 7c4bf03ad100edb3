#include "cli/cluster/ports.h"

#include "broker/runtime/clock.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <netinet/in.h>
#include <sys/socket.h>

#define LOOPBACK "tcp://127.0.0.1:"

enum { LOWEST_PORT = 10000, USUAL_FIRST_EPHEMERAL_PORT = 32768, FEWEST_PORTS = 4096 };

static unsigned port_of(const char *endpoint)
{
    const char *digits = text_after(endpoint ? endpoint : "", LOOPBACK);
    uint64_t port;
    return digits && text_scan_u64(&digits, &port) && port <= UINT16_MAX ? (unsigned)port : 0;
}

/* With SO_REUSEADDR, as the daemons bind: only a listener is in the way, and this is in nobody's.
 */
static bool can_bind(unsigned port)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons((uint16_t)port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    OWNED(close_fd) int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return probe >= 0 &&
           setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
           bind(probe, (struct sockaddr *)&address, sizeof address) == 0;
}

bool port_is_free(const char *endpoint)
{
    return port_of(endpoint) && can_bind(port_of(endpoint));
}

static bool claim(struct port_picker *picker, unsigned port)
{
    uint8_t before = picker->claimed[port / 8];
    picker->claimed[port / 8] |= 1U << port % 8;
    return picker->claimed[port / 8] != before;
}

void port_claim(struct port_picker *picker, const char *endpoint)
{
    claim(picker, port_of(endpoint));
}

/* Any outgoing connection could take an ephemeral port while its daemon is away. */
static unsigned first_ephemeral_port(void)
{
    SCOPED_BUFFER(range);
    struct error ignored;
    if (file_read("/proc/sys/net/ipv4/ip_local_port_range", 64, &range, &ignored) == 0) {
        const char *text = buffer_text(&range);
        uint64_t port;
        if (text_scan_u64(&text, &port) && port >= LOWEST_PORT + FEWEST_PORTS && port <= UINT16_MAX)
            return (unsigned)port;
    }
    return USUAL_FIRST_EPHEMERAL_PORT;
}

const char *port_pick(struct port_picker *picker, struct arena *arena, struct error *error)
{
    if (!picker->count) {
        picker->count = first_ephemeral_port() - LOWEST_PORT;
        picker->first = (unsigned)(random_u64() % picker->count);
    }
    while (picker->next < picker->count) {
        unsigned port = LOWEST_PORT + (picker->first + picker->next++) % picker->count;
        if (claim(picker, port) && can_bind(port))
            return arena_printf(arena, LOOPBACK "%u", port);
    }
    error_set(
        error, ERROR_CODE_SYSTEM,
        "no port from %d to %u is free on 127.0.0.1, and each node needs one; is the loopback "
        "interface up, or would fewer nodes do?",
        LOWEST_PORT, LOWEST_PORT + picker->count - 1);
    return NULL;
}
