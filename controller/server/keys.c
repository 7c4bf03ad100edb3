#include "controller/server/keys.h"

#include "broker/keys/member.h"
#include "broker/keys/token.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "controller/core/rights.h"
#include "controller/server/invitations.h"
#include "controller/server/parts.h"
#include "controller/server/roster.h"
#include "schemas/base/text.h"
#include "schemas/values/timestamp.h"

#include <sys/param.h>

struct call {
    struct server *server;
    const struct incoming *request;
    struct roster_draft *roster;
};

static void reply(const struct call *call, const void *body)
{
    struct asker asker = asker_of(call->request);
    call->server->effects.reply(
        call->server, &asker,
        &(struct reply){ .type = call->request->message.type->reply, .body = body });
}

static int create_token(const struct call *call, const void *body, struct error *error)
{
    struct token_created created;
    if (invitation_make(call->server, &call->request->sender, body, call->roster, &created, error) <
        0)
        return -1;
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
    enrolment->renewed = enrolment->expires_us ? 0 : timestamp_now();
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
