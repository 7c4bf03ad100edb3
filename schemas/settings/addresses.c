#include "schemas/settings/addresses.h"

#include "schemas/base/text.h"

#include <arpa/inet.h>
#include <ctype.h>

static int read_ports(const char *text, struct ranges *out, struct error *error)
{
    if (ranges_parse(text, UINT16_MAX, out, error) < 0 || ranges_contain(out, 0))
        return fail(error, ERROR_CODE_INVALID,
                    "write a port from 1 to %d, or a range such as 6820-6829", UINT16_MAX);
    return 0;
}

static int parse_ports(const struct assignment *assignment, struct error *error)
{
    SCOPED_RANGES(ports);
    if (*assignment->value && read_ports(assignment->value, &ports, error) < 0)
        return -1;
    return text_value.parse(assignment, error);
}

const struct value_type ports_value = { parse_ports, NULL };

int ports_for_controllers(const struct settings *settings, struct controller_ports *out,
                          struct error *error)
{
    SCOPED_RANGES(listed);
    if (read_ports(settings->addresses.controller_ports, &listed, error) < 0)
        return -1;
    uint32_t *const uses[] = { &out->requests, &out->events, &out->replication, &out->gate };
    uint32_t port = 0;
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        do
            port = listed.count ? ranges_take_first(&listed) : port + 1;
        while (port == settings->addresses.node_port);
        *uses[i] = port;
    }
    if (port > UINT16_MAX)
        return fail(error, ERROR_CODE_INVALID,
                    "a site needs four ports from SlurmctldPort on; choose a lower one");
    return 0;
}

int ports_for_nodes(const char *text, size_t node_count, struct ranges *out, struct error *error)
{
    if (read_ports(text, out, error) < 0)
        return -1;
    size_t count = ranges_size(out);
    if (count > 1 && count != node_count)
        return fail(error, ERROR_CODE_INVALID,
                    "Port lists %zu ports for %zu nodes; give one for each, or one for all", count,
                    node_count);
    return 0;
}

const char *endpoint_to_reach(struct arena *arena, const char *address, uint32_t port)
{
    return arena_printf(arena, strchr(address, ':') ? "tcp://[%s]:%u" : "tcp://%s:%u", address,
                        port);
}

static const char *endpoint_to_listen(struct arena *arena, const char *address, uint32_t port)
{
    struct in_addr old;
    struct in6_addr new;
    const char *bound = "0.0.0.0";
    if (text_equal_nocase(address, "localhost"))
        bound = "127.0.0.1";
    else if (inet_pton(AF_INET, address, &old) == 1 && ntohl(old.s_addr) >> 24 == IN_LOOPBACKNET)
        bound = address;
    else if (inet_pton(AF_INET6, address, &new) == 1)
        bound = IN6_IS_ADDR_LOOPBACK(&new) ? address : "::";
    return endpoint_to_reach(arena, bound, port);
}

const char *endpoint_address(struct arena *arena, const char *endpoint, uint32_t *port)
{
    const char *start = text_after(endpoint, "tcp://"), *end = strrchr(endpoint, ':');
    *port = 0;
    if (!start || end < start)
        return "";
    *port = (uint32_t)strtoul(end + 1, NULL, 10);
    bool has_brackets = *start == '[' && end[-1] == ']';
    return arena_strndup(arena, start + has_brackets,
                         (size_t)(end - start) - (has_brackets ? 2 : 0));
}

const char *endpoint_behind(struct arena *arena, const char *endpoint)
{
    uint32_t port;
    const char *address = endpoint ? endpoint_address(arena, endpoint, &port) : NULL;
    return address ? endpoint_to_listen(arena, address, port) : NULL;
}

bool address_is_number(const char *address)
{
    struct in6_addr number;
    return inet_pton(strchr(address, ':') ? AF_INET6 : AF_INET, address, &number) == 1;
}

int address_check(const char *address, struct error *error)
{
    enum { MAX_DOMAIN_NAME = 253 };
    bool is_name = isalnum((unsigned char)*address) && strlen(address) <= MAX_DOMAIN_NAME;
    for (const char *at = address; *at; at++)
        is_name &= isalnum((unsigned char)*at) || strchr("-_.", *at);
    if (is_name || address_is_number(address))
        return 0;
    return fail(error, ERROR_CODE_INVALID,
                "\"%.260s\" is no address; write a host's name, or an IPv4 or IPv6 number "
                "without a port",
                address);
}

const struct node_declaration *node_on_host(const struct settings *settings, const char *host)
{
    const struct node_declaration *found = NULL;
    size_t length = strlen(host);
    for (const struct node_declaration *node = settings->nodes;
         node < settings->nodes + settings->node_count; node++) {
        if (text_equal(node->name, host))
            return node;
        if (!found && strncmp(node->hostname, host, length) == 0 &&
            (!node->hostname[length] || node->hostname[length] == '.'))
            found = node;
    }
    return found;
}
