#include "broker/keys/member.h"

#include "schemas/base/text.h"
#include "schemas/settings/addresses.h"
#include "schemas/values/timestamp.h"

#include <ctype.h>

enum { MAX_HOST_NAME = 128 };

int member_check_name(const char *name, struct error *error)
{
    bool is_good = isalnum((unsigned char)*name) && strlen(name) <= MAX_HOST_NAME &&
                   !text_equal_nocase(name, "ALL") && !text_equal_nocase(name, "DEFAULT");
    for (const char *at = name; *at; at++)
        is_good &= isalnum((unsigned char)*at) || strchr("-_.", *at);
    if (is_good)
        return 0;
    return fail(error, ERROR_CODE_INVALID,
                "\"%.140s\" cannot be a name: write at most %d letters, digits, and - _ . after "
                "the first",
                name, MAX_HOST_NAME);
}

bool member_is_called(const char *host, const char *in_settings)
{
    const char *rest = in_settings ? text_after(in_settings, host) : NULL;
    return rest && (!*rest || *rest == '.');
}

struct amendment member_creation(const char *const *pair)
{
    return (struct amendment){
        .kind = AMENDMENT_KIND_CREATE, .pairs = pair, .pairs_count = 1, .is_join = true
    };
}

const char *member_controller_name(const char *host, struct arena *arena)
{
    return arena_printf(arena, "%s" CONTROLLER_SUFFIX, host);
}

/* Names are resolved to IPv4 only, so one is no use for a host that came by IPv6. */
static const char *choose_address(const char *declared, const char *joined_with)
{
    return declared && (address_is_number(declared) || !strchr(joined_with, ':')) ? declared
                                                                                  : joined_with;
}

const char *member_endpoint(const struct settings *settings, const struct node_declaration *node,
                            const char *joined_with, struct arena *arena)
{
    /* Without NodeAddr that is only the host's name, which others may be unable to resolve. */
    bool has_address =
        node && (address_is_number(node->address) || !text_equal(node->address, node->hostname));
    const char *declared = has_address ? node->address : NULL;
    return endpoint_to_reach(arena, choose_address(declared, joined_with),
                             node && node->port ? node->port : settings->addresses.node_port);
}

static struct enrolment *enrolment_of(const struct member_plan *plan, struct arena *arena)
{
    struct enrolment *enrolment = ARENA_NEW(arena, struct enrolment, 1);
    *enrolment = (struct enrolment){ .joined = timestamp_now(),
                                     .invitation = plan->invitation,
                                     .address = plan->address };
    return enrolment;
}

int member_door(const struct member_plan *plan, const struct settings *settings,
                struct arena *arena, struct host *out, struct error *error)
{
    struct controller_ports ports;
    if (ports_for_controllers(settings, &ports, error) < 0)
        return -1;
    struct enrolment *enrolment = enrolment_of(plan, arena);
    *out = (struct host){ .name = plan->name,
                          .key = plan->key,
                          .login = plan->is_login,
                          .node = plan->is_node,
                          .enrolment = enrolment };
    if (plan->is_node)
        out->address =
            member_endpoint(settings, node_on_host(settings, plan->name), plan->address, arena);
    if (plan->is_login && plan->gate_key.size == KEY_SIZE) {
        struct listener *gate = ARENA_NEW(arena, struct listener, 1);
        *gate = (struct listener){ .endpoint = endpoint_to_reach(arena, plan->address, ports.gate),
                                   .key = plan->gate_key };
        enrolment->gate = gate;
    }
    return 0;
}

int member_controller(const struct member_plan *plan, const struct settings *settings,
                      struct arena *arena, struct host *out, struct error *error)
{
    struct controller_ports ports;
    if (ports_for_controllers(settings, &ports, error) < 0)
        return -1;
    const char *declared =
        member_is_called(plan->name, settings->controller_host) ? settings->addresses.controller
        : member_is_called(plan->name, settings->standby.host)  ? settings->addresses.standby
                                                                : NULL;
    const char *address = choose_address(declared, plan->address);
    *out = (struct host){ .name = member_controller_name(plan->name, arena),
                          .key = plan->key,
                          .controller = true,
                          .requests = endpoint_to_reach(arena, address, ports.requests),
                          .events = endpoint_to_reach(arena, address, ports.events),
                          .address = endpoint_to_reach(arena, address, ports.replication),
                          .enrolment = enrolment_of(plan, arena) };
    return 0;
}
