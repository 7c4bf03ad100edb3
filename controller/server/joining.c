#include "controller/server/joining.h"

#include "broker/bus/witness.h"
#include "broker/keys/member.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "controller/server/parts.h"
#include "schemas/base/text.h"
#include "schemas/settings/addresses.h"
#include "schemas/settings/amendments.h"
#include "schemas/values/hostlist.h"

#include <sodium.h>

/* So that one bad name cannot spoil the change that it would share with others. */
static int check_can_be_declared(const struct visit *visit, const char *name, struct error *error)
{
    const char *pair = arena_printf(&visit->roster->arena, "NodeName=%s", name);
    struct amendment creation = member_creation(&pair);
    OWNED(settings_destroy)
    struct settings *trial =
        settings_amend(visit->server->configuration.settings, &creation, error);
    return trial ? 0 : -1;
}

void joining_advance(struct server *server)
{
    SCOPED_ARENA(arena);
    struct buffer *names = &server->guests.new_nodes;
    if (!names->size || server->reconfigurations)
        return;
    SCOPED_BUFFER(pair);
    struct error error;
    size_t count;
    const char **each = text_split(&arena, buffer_text(names), ',', &count);
    for (size_t i = 0; i < count; i++)
        if (!node_on_host(server->configuration.settings, each[i]))
            buffer_printf(&pair, "%s%s", pair.size ? "," : "NodeName=", each[i]);
    names->size = 0;
    const char *text = buffer_text(&pair);
    struct amendment creation = member_creation(&text);
    if (pair.size && reconfiguration_amend(server, &creation, &error) < 0)
        log_error("%s", error.message);
}

static int check_invited(const struct visit *visit, const char *name, struct error *error)
{
    struct hostlist invited;
    if (!visit->invitation->hosts)
        return 0;
    if (hostlist_expand(visit->invitation->hosts, &visit->roster->arena, &invited, error) < 0)
        return -1;
    for (size_t i = 0; i < invited.count; i++)
        if (text_equal(invited.names[i], name))
            return 0;
    return fail(error, ERROR_CODE_DENIED,
                "the token is for %.200s, and this host is %s; give it another name with --name",
                visit->invitation->hosts, name);
}

static int check_place(const struct visit *visit, const struct host *host, struct error *error)
{
    const struct roster_draft *roster = visit->roster;
    const struct host *namesake = roster_host(roster, host->name);
    if (namesake &&
        (!namesake->enrolment || !visit->invitation->replaces || namesake->login > host->login ||
         text_equal(host->name, visit->server->options.passport->name)))
        return fail(error, ERROR_CODE_DENIED,
                    "%s has joined already; if this host takes its place, run sluice keys revoke "
                    "%s and get a new token, or get one with --replace",
                    host->name, host->name);
    size_t controllers = host->controller;
    for (const struct host *other = roster->hosts; other < roster->hosts + roster->host_count;
         other++) {
        if (other == namesake)
            continue;
        controllers += other->controller;
        if (host->address && text_equal(host->address, other->address))
            return fail(error, ERROR_CODE_INVALID,
                        "%s listens at %s already; revoke that host, or give this one's --address",
                        other->name, host->address);
    }
    if (controllers > CONTROLLER_COUNT)
        return fail(error, ERROR_CODE_INVALID,
                    "there are two controllers already; revoke one with sluice keys revoke");
    return roster_check_new_key(roster, host->key, error);
}

static int put(const struct visit *visit, struct host host, struct error *error)
{
    if (check_place(visit, &host, error) < 0)
        return -1;
    roster_put(visit->roster, host);
    return 0;
}

static int enrol(const struct visit *visit, const struct join_request *request, const char *name,
                 struct error *error)
{
    struct server *server = visit->server;
    const struct settings *settings = server->configuration.settings;
    const struct invitation *invitation = visit->invitation;
    bool is_declared = node_on_host(settings, name);
    bool is_standby = invitation->role == TOKEN_ROLE_STANDBY;
    struct member_plan plan = {
        .name = name,
        .address = request->address,
        .key = is_standby ? request->door_key : request->key,
        .gate_key = request->gate_key,
        .invitation = invitation->key,
        .is_node = is_declared || invitation->role == TOKEN_ROLE_NODE,
        .is_login = invitation->as_login || invitation->role != TOKEN_ROLE_NODE,
    };
    struct host door, controller;
    struct arena *arena = &visit->roster->arena;
    if (member_check_name(name, error) < 0 || address_check(request->address, error) < 0 ||
        check_invited(visit, name, error) < 0 || guest_use_token(visit, error) < 0 ||
        (plan.is_node && !is_declared && check_can_be_declared(visit, name, error) < 0) ||
        member_door(&plan, settings, arena, &door, error) < 0 || put(visit, door, error) < 0)
        return -1;
    plan.key = request->key;
    if (is_standby && (member_controller(&plan, settings, arena, &controller, error) < 0 ||
                       put(visit, controller, error) < 0))
        return -1;
    log_info("%s joins from %s, as a %s", name, request->address,
             wire_enum_label(&token_role_enum, invitation->role));
    roster_adopt(server, visit->roster);
    return 0;
}

static const char *partitions_of(const struct settings *settings, const char *node,
                                 struct arena *arena)
{
    SCOPED_BUFFER(names);
    for (size_t i = 0; i < settings->partition_count; i++) {
        SCOPED_ARENA(scratch);
        struct hostlist nodes = { 0 };
        struct error ignored;
        hostlist_expand(settings->partitions[i].nodes, &scratch, &nodes, &ignored);
        for (size_t j = 0; j < nodes.count; j++)
            if (text_equal(nodes.names[j], node))
                buffer_printf(&names, "%s%s", names.size ? "," : "", settings->partitions[i].name);
    }
    return names.size ? arena_strdup(arena, buffer_text(&names)) : NULL;
}

/* It is sealed to the standby's own key, which whoever repeats its request may not hold. */
static struct bytes sealed_secret(const struct visit *visit, struct bytes key)
{
    enum { SIZE = KEY_SIZE + crypto_box_SEALBYTES };
    uint8_t *sealed = ARENA_NEW(&visit->roster->arena, uint8_t, SIZE);
    const uint8_t *secret = visit->server->options.passport->signing_secret;
    return bytes_of(sealed, crypto_box_seal(sealed, secret, KEY_SIZE, key.data) == 0 ? SIZE : 0);
}

static void welcome(const struct visit *visit, const struct join_request *request, const char *name,
                    bool is_standby)
{
    struct server *server = visit->server;
    const struct settings *settings = server->configuration.settings;
    const struct directory *roster = server->configuration.roster;
    struct host hosts[CONTROLLER_COUNT + 1];
    struct join_accepted reply = { .hosts = hosts };
    for (const struct host *host = roster->hosts; host < roster->hosts + roster->hosts_count;
         host++) {
        bool is_own = text_equal(host->name, name);
        if (is_own && host->node && !node_on_host(settings, name)) {
            if (!text_list_has(buffer_text(&server->guests.new_nodes), name))
                buffer_printf(&server->guests.new_nodes, ",%s", name);
            return;
        }
        if ((is_own || host->controller) && reply.hosts_count < COUNT_OF(hosts))
            hosts[reply.hosts_count++] = *host;
    }
    struct settings_version version = settings->version;
    version.roster = roster;
    reply.partitions = partitions_of(settings, name, &visit->roster->arena);
    if (is_standby) {
        reply.settings = &version;
        reply.signing_secret = sealed_secret(visit, request->key);
        reply.slurm_user = settings->slurm_user;
    }
    guest_reply(visit, &reply);
}

int joining_admit(const struct visit *visit, const void *body, struct error *error)
{
    const struct join_request *request = body;
    struct arena *arena = &visit->roster->arena;
    const struct node_declaration *node =
        node_on_host(visit->server->configuration.settings, request->name);
    const char *name = node ? node->name : request->name;
    bool is_standby = visit->invitation->role == TOKEN_ROLE_STANDBY;
    const struct host *known =
        roster_host(visit->roster, is_standby ? member_controller_name(name, arena) : name);
    bool is_repeat = known && known->enrolment && bytes_equal(known->key, request->key);
    if (!is_repeat && enrol(visit, request, name, error) < 0)
        return -1;
    welcome(visit, request, name, is_standby);
    return 0;
}
