#include "controller/server/keys.h"

#include "broker/bus/witness.h"
#include "broker/keys/member.h"
#include "broker/keys/token.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "controller/core/rights.h"
#include "controller/server/parts.h"
#include "controller/server/roster.h"
#include "schemas/base/text.h"
#include "schemas/settings/addresses.h"
#include "schemas/values/hostlist.h"

#include <sys/param.h>

enum { MAX_USER_KEYS = 16384 };

struct call {
    struct server *server;
    const struct incoming *request;
    struct roster_draft *roster;
};

static int64_t wall_seconds(void)
{
    return clock_wall_us() / MICROSECONDS_PER_SECOND;
}

static void reply(const struct call *call, const void *body)
{
    struct asker asker = asker_of(call->request);
    call->server->effects.reply(
        call->server, &asker,
        &(struct reply){ .type = call->request->message.type->reply, .body = body });
}

static void add_listener(struct token_created *created, struct listener *listeners,
                         struct listener listener, struct arena *arena)
{
    if (listener.endpoint && created->listeners_count < CONTROLLER_COUNT)
        listeners[created->listeners_count++] =
            (struct listener){ .endpoint = arena_strdup(arena, listener.endpoint),
                               .key = arena_bytes(arena, listener.key) };
}

/* Where a roster file lists the controllers, only this one's passport tells where it listens. */
static void list_controllers(const struct call *call, struct token_created *created,
                             struct listener *listeners)
{
    struct roster_draft *roster = call->roster;
    const struct passport *own = call->server->options.passport;
    for (const struct host *host = roster->hosts; host < roster->hosts + roster->host_count; host++)
        if (host->controller)
            add_listener(
                created, listeners,
                (struct listener){ .endpoint = !host->requests && text_equal(host->name, own->name)
                                                   ? own->listen
                                                   : host->requests,
                                   .key = host->key },
                &roster->arena);
}

static int list_gates(const struct call *call, const char *hosts, struct token_created *created,
                      struct listener *listeners, struct error *error)
{
    struct roster_draft *roster = call->roster;
    struct hostlist names;
    if (hostlist_expand(hosts ? hosts : call->request->sender.host->name, &roster->arena, &names,
                        error) < 0)
        return -1;
    if (names.count == 0 || names.count > CONTROLLER_COUNT)
        return fail(error, ERROR_CODE_INVALID, "a user's token names one or two login hosts");
    for (size_t i = 0; i < names.count; i++) {
        const struct host *host = roster_host(roster, names.names[i]);
        if (!host || !host->enrolment || !host->enrolment->gate)
            return fail(error, ERROR_CODE_INVALID,
                        "%.200s is no login host that has joined; name one with --hosts",
                        names.names[i]);
        add_listener(created, listeners, *host->enrolment->gate, &roster->arena);
    }
    return 0;
}

/* The token's key is the user's first, and sluice join replaces it. */
static int enrol_user(const struct call *call, const struct token_create *create,
                      int64_t expires_us, struct error *error)
{
    struct roster_draft *roster = call->roster;
    if (!create->name || text_is_empty(create->user) || create->uid == 0 ||
        create->uid == UID_NOBODY)
        return fail(error, ERROR_CODE_INVALID, "a user's key needs a name, and is never root's");
    if (member_check_name(create->name, error) < 0)
        return -1;
    const char *name = arena_printf(&roster->arena, "%s/%s", create->user, create->name);
    size_t users = 0;
    for (size_t i = 0; i < roster->host_count; i++)
        users += host_is_users(&roster->hosts[i]);
    if (users >= MAX_USER_KEYS)
        return fail(error, ERROR_CODE_OVERLOADED, "users have %d keys; revoke some", MAX_USER_KEYS);
    if (roster_host(roster, name) && !create->invitation->replaces)
        return fail(error, ERROR_CODE_INVALID,
                    "there is a key %s already; choose another --name, or give --replace", name);
    struct enrolment *enrolment = ARENA_NEW(&roster->arena, struct enrolment, 1);
    *enrolment = (struct enrolment){ .joined = wall_seconds(),
                                     .user = create->user,
                                     .uid = create->uid,
                                     .gid = create->gid,
                                     .expires_us = expires_us };
    roster_put(roster, (struct host){
                           .name = name, .key = create->invitation->key, .enrolment = enrolment });
    return 0;
}

static int invite(const struct call *call, struct invitation invitation, struct error *error)
{
    struct roster_draft *roster = call->roster;
    struct hostlist hosts;
    if (invitation.role != TOKEN_ROLE_CLUSTER && call->server->options.paths.roster)
        return fail(error, ERROR_CODE_UNSUPPORTED,
                    "hosts join only a cluster that sluice init made; sluice up adds local nodes");
    if (roster->invitation_count >= MAX_INVITATIONS)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "there are %d tokens; one is good for many nodes, and sluice keys revokes them",
                    MAX_INVITATIONS);
    if (hostlist_expand(invitation.hosts, &roster->arena, &hosts, error) < 0)
        return -1;
    if (invitation.replaces && !hosts.count)
        return fail(error, ERROR_CODE_INVALID, "say with --hosts which may be replaced");
    roster_invite(roster, invitation);
    return 0;
}

static int create_token(const struct call *call, const void *body, struct error *error)
{
    const struct token_create *create = body;
    struct invitation invitation = *create->invitation;
    invitation.expires_us = clock_steady_us() + (int64_t)create->seconds * MICROSECONDS_PER_SECOND;
    invitation.uses = 0;
    struct listener listeners[CONTROLLER_COUNT];
    struct token_created created = { .listeners = listeners,
                                     .cluster =
                                         call->server->configuration.settings->cluster_name };
    if (roster_check_new_key(call->roster, invitation.key, error) < 0)
        return -1;
    if (invitation.role != TOKEN_ROLE_USER) {
        list_controllers(call, &created, listeners);
        if (invite(call, invitation, error) < 0)
            return -1;
    } else if (list_gates(call, invitation.hosts, &created, listeners, error) < 0 ||
               enrol_user(call, create, invitation.expires_us, error) < 0) {
        return -1;
    }
    char fingerprint[FINGERPRINT_SIZE];
    log_info("uid %u makes the token %s, for a %s", call->request->sender.uid,
             key_fingerprint(invitation.key, fingerprint),
             wire_enum_label(&token_role_enum, invitation.role));
    core_tell_change(call->server->core, instant_now(), &call->request->sender, "keys",
                     "token for a %s", wire_enum_label(&token_role_enum, invitation.role));
    roster_adopt(call->server, call->roster);
    reply(call, &created);
    return 0;
}

static bool is_silent(const struct server *server, const struct host *host)
{
    return (host->login || host->node) && !hub_hears(server->hub, host->name);
}

static int list_keys(const struct call *call, const void *body, struct error *error)
{
    struct roster_draft *roster = call->roster;
    const char **silent = ARENA_NEW(&roster->arena, const char *, roster->host_count);
    struct keys_list list = { .hosts = roster->hosts,
                              .hosts_count = roster->host_count,
                              .invitations = roster->invitations,
                              .invitations_count = roster->invitation_count,
                              .steady_us = clock_steady_us(),
                              .silent = silent };
    for (size_t i = 0; i < roster->host_count; i++)
        if (is_silent(call->server, &roster->hosts[i]))
            silent[list.silent_count++] = roster->hosts[i].name;
    reply(call, &list);
    return 0;
}

static struct host *find_member(const struct call *call, const char *name, struct error *error)
{
    struct host *host = roster_host(call->roster, name);
    if (!host)
        error_set(error, ERROR_CODE_INVALID, "there is no key %.200s; sluice keys lists them",
                  name);
    else if (!host->enrolment)
        error_set(error, ERROR_CODE_UNSUPPORTED,
                  "%s did not join by a token; sluice up keeps the keys of a local cluster", name);
    return host && host->enrolment ? host : NULL;
}

static bool withdraw_token(const struct call *call, const char *name)
{
    char fingerprint[FINGERPRINT_SIZE];
    for (size_t i = 0; i < call->roster->invitation_count; i++) {
        struct bytes key = call->roster->invitations[i].key;
        if (text_equal(key_fingerprint(key, fingerprint), name)) {
            roster_withdraw(call->roster, key);
            return true;
        }
    }
    return false;
}

/* With its token, by which it could otherwise come straight back. */
static int cut_off(const struct call *call, struct host *host, struct error *error)
{
    if (text_equal(host->name, call->server->options.passport->name))
        return fail(error, ERROR_CODE_INVALID,
                    "%s is in control; rotate its key, or let the other take over first",
                    host->name);
    if (text_equal(host->name, call->request->sender.host->name))
        return fail(error, ERROR_CODE_INVALID,
                    "this command speaks through %s; revoke that from another login host",
                    host->name);
    roster_withdraw(call->roster, host->enrolment->invitation);
    roster_remove(call->roster, host);
    return 0;
}

/* A daemon that does not hear of a controller's new key could never reach that again. */
static int check_all_listen(const struct server *server, struct error *error)
{
    const struct directory *roster = server->configuration.roster;
    for (size_t i = 0; i < roster->hosts_count; i++)
        if ((roster->hosts[i].login || roster->hosts[i].node) &&
            !hub_reaches(server->hub, roster->hosts[i].name))
            return fail(error, ERROR_CODE_UNREACHABLE,
                        "%s is silent, and would not learn the controller's new key; start it, or "
                        "revoke it",
                        roster->hosts[i].name);
    const char *absent = liaison_find_absent(server->liaison);
    if (absent)
        return fail(
            error, ERROR_CODE_UNREACHABLE,
            "cluster %s is down, and would not learn the controller's new key; wait for it, "
            "or unlink it",
            absent);
    if (!server->host.is_in_step(server->host.context))
        return fail(error, ERROR_CODE_UNREACHABLE,
                    "the other controller is not in step, and would not learn this one's new key");
    return 0;
}

static int ask_to_renew(const struct call *call, struct host *host, struct error *error)
{
    if (host_is_users(host))
        return fail(error, ERROR_CODE_INVALID,
                    "%s is a user's; revoke it, or have them join with a token from --replace",
                    host->name);
    if (host->controller && !text_equal(host->name, call->server->options.passport->name))
        return fail(error, ERROR_CODE_INVALID,
                    "%s is not in control; hand it that with scontrol takeover first", host->name);
    if (host->controller && check_all_listen(call->server, error) < 0)
        return -1;
    roster_enrolment(call->roster, host)->must_renew = true;
    return 0;
}

static int change_keys(const struct call *call, const void *body, struct error *error)
{
    const struct keys_change *change = body;
    struct server *server = call->server;
    bool *was_node = ARENA_NEW(&call->roster->arena, bool, change->names_count);
    bool *is_token = ARENA_NEW(&call->roster->arena, bool, change->names_count);
    for (size_t i = 0; change->revoke && i < change->names_count; i++)
        is_token[i] = withdraw_token(call, change->names[i]);
    for (size_t i = 0; i < change->names_count; i++) {
        if (is_token[i])
            continue;
        struct host *host = find_member(call, change->names[i], error);
        was_node[i] = host && host->node && change->revoke;
        if (!host || (change->revoke ? cut_off : ask_to_renew)(call, host, error) < 0)
            return -1;
    }
    roster_adopt(server, call->roster);
    for (size_t i = 0; i < change->names_count; i++) {
        log_info("uid %u %s the key %s", call->request->sender.uid,
                 change->revoke ? "revokes" : "rotates", change->names[i]);
        core_tell_change(server->core, instant_now(), &call->request->sender, "keys", "%s %s",
                         change->revoke ? "revoke" : "rotate", change->names[i]);
        if (was_node[i])
            core_node_revoked(server->core, instant_now(), change->names[i]);
    }
    reply(call, &(struct ack){ 0 });
    return 0;
}

static bool is_holder(const struct sender *sender, const struct host *host)
{
    if (!(sender->roles & ROLE_USER))
        return text_equal(sender->host->name, host->name);
    return host_is_users(host) && host->enrolment->uid == sender->uid && may_hold_office(sender);
}

static void complete_renewal(struct roster_draft *roster, struct host *host, struct bytes key)
{
    struct enrolment *enrolment = roster_enrolment(roster, host);
    log_info("%s has a new key", host->name);
    host->key = key;
    host->next_key = (struct bytes){ 0 };
    enrolment->renewed = enrolment->expires_us ? 0 : wall_seconds();
    enrolment->must_renew = false;
    enrolment->expires_us = 0;
}

static int take_offer(const struct call *call, const void *body, struct error *error)
{
    const struct key_offer *offer = body;
    struct host *host = roster_host(call->roster, offer->name);
    if (!host || !host->enrolment || !is_holder(&call->request->sender, host))
        return fail(error, ERROR_CODE_DENIED, "the caller does not hold the key %s", offer->name);
    bool is_done = bytes_equal(host->key, offer->key);
    bool is_next = bytes_equal(host->next_key, offer->key);
    if (!is_done && !host->enrolment->must_renew && !host->enrolment->expires_us)
        return fail(error, ERROR_CODE_DENIED, "nobody has asked for a new key of %s", offer->name);
    if (!is_done && !is_next && offer->in_use)
        return fail(error, ERROR_CODE_DENIED, "another key has been offered since");
    if (!is_done && !is_next && roster_check_new_key(call->roster, offer->key, error) < 0)
        return -1;
    if (is_next && offer->in_use)
        complete_renewal(call->roster, host, offer->key);
    else if (!is_done)
        host->next_key = offer->key;
    if (!is_done)
        roster_adopt(call->server, call->roster);
    reply(call, &(struct ack){ 0 });
    return 0;
}

static const struct row {
    const struct wire_type *type;
    int (*handle)(const struct call *call, const void *body, struct error *error);
} rows[] = {
    { &token_create_type, create_token },
    { &keys_query_type, list_keys },
    { &keys_change_type, change_keys },
    { &key_offer_type, take_offer },
};

static const struct row *row_for(const struct wire_type *type)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].type == type)
            return &rows[i];
    return NULL;
}

bool keys_takes(const struct wire_type *type)
{
    return row_for(type);
}

int keys_ask(struct server *server, const struct incoming *request, const void *body,
             struct error *error)
{
    SCOPED_ROSTER_DRAFT(roster, server);
    return row_for(request->message.type)
        ->handle(&(struct call){ server, request, &roster }, body, error);
}

/* The passport holds both secrets before the roster changes, and a controller starts with the one
 * that its roster names. So it may die at any point. */
static void renew_own_key(struct server *server, struct roster_draft *roster, struct host *self)
{
    struct passport fresh = { 0 }, both = *server->options.passport;
    struct error error;
    passport_make_keys(&fresh);
    memcpy(both.next_secret_key, fresh.secret_key, KEY_SIZE);
    if (check_all_listen(server, &error) == 0 && passport_keep(&both, &error) == 0) {
        complete_renewal(roster, self,
                         arena_bytes(&roster->arena, bytes_of(fresh.public_key, KEY_SIZE)));
        return;
    }
    log_error("this controller keeps its key: %s", error.message);
    roster_enrolment(roster, self)->must_renew = false;
}

/* What the roster holds for later is looked for only when it has changed. */
static void review(struct server *server)
{
    const struct directory *roster = server->configuration.roster;
    server->keys.reviewed_us = roster->changed_us;
    server->keys.due_us = INT64_MAX;
    for (const struct host *host = roster->hosts; host < roster->hosts + roster->hosts_count;
         host++) {
        if (host->enrolment && host->enrolment->expires_us)
            server->keys.due_us = MIN(server->keys.due_us, host->enrolment->expires_us);
        if (host->enrolment && host->enrolment->must_renew &&
            text_equal(host->name, server->options.passport->name))
            server->keys.due_us = 0;
    }
}

int64_t keys_advance(struct server *server)
{
    if (!server->keys.due_us ||
        server->keys.reviewed_us != server->configuration.roster->changed_us)
        review(server);
    if (server->keys.due_us == INT64_MAX)
        return INT64_MAX;
    int64_t wait_us = server->keys.due_us - clock_steady_us();
    if (wait_us > 0)
        return clock_monotonic_us() + wait_us;
    /* The asker of a rotation has its answer first. A commit is under way, and a round follows. */
    if (server->finishing || !server_is_drained(server))
        return INT64_MAX;
    SCOPED_ROSTER_DRAFT(roster, server);
    struct host *self = roster_host(&roster, server->options.passport->name);
    if (self && self->enrolment && self->enrolment->must_renew)
        renew_own_key(server, &roster, self);
    roster_adopt(server, &roster);
    return INT64_MAX;
}
