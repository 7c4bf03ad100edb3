#include "controller/server/invitations.h"

#include "broker/bus/witness.h"
#include "broker/keys/member.h"
#include "broker/keys/token.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "controller/server/parts.h"
#include "schemas/base/text.h"
#include "schemas/settings/addresses.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/timestamp.h"

enum { MAX_USER_KEYS = 16384 };

static void add_listener(struct token_created *created, struct listener *listeners,
                         struct listener listener, struct arena *arena)
{
    if (listener.endpoint && created->listeners_count < CONTROLLER_COUNT)
        listeners[created->listeners_count++] =
            (struct listener){ .endpoint = arena_strdup(arena, listener.endpoint),
                               .key = arena_bytes(arena, listener.key) };
}

/* Where a roster file lists the controllers, only this one's passport tells where it listens. */
static void list_controllers(const struct server *server, struct roster_draft *roster,
                             struct token_created *created, struct listener *listeners)
{
    const struct passport *own = server->options.passport;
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

static int list_gates(struct roster_draft *roster, const char *hosts, struct token_created *created,
                      struct listener *listeners, struct error *error)
{
    struct hostlist names;
    if (hostlist_expand(hosts, &roster->arena, &names, error) < 0)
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
static int enrol_user(struct roster_draft *roster, const struct token_create *create,
                      int64_t expires_us, struct error *error)
{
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
    *enrolment = (struct enrolment){ .joined = timestamp_now(),
                                     .user = create->user,
                                     .uid = create->uid,
                                     .gid = create->gid,
                                     .expires_us = expires_us };
    roster_put(roster, (struct host){
                           .name = name, .key = create->invitation->key, .enrolment = enrolment });
    return 0;
}

static int invite(const struct server *server, struct roster_draft *roster,
                  struct invitation invitation, struct error *error)
{
    struct hostlist hosts;
    if (invitation.role != TOKEN_ROLE_CLUSTER && server->options.paths.roster)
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

int invitation_make(struct server *server, const struct sender *sender,
                    const struct token_create *create, struct roster_draft *roster,
                    struct token_created *created, struct error *error)
{
    struct invitation invitation = *create->invitation;
    invitation.expires_us = clock_steady_us() + (int64_t)create->seconds * MICROSECONDS_PER_SECOND;
    invitation.uses = 0;
    struct listener *listeners = ARENA_NEW(&roster->arena, struct listener, CONTROLLER_COUNT);
    *created = (struct token_created){ .listeners = listeners,
                                       .cluster = server->configuration.settings->cluster_name };
    if (roster_check_new_key(roster, invitation.key, error) < 0)
        return -1;
    if (invitation.role != TOKEN_ROLE_USER) {
        list_controllers(server, roster, created, listeners);
        if (invite(server, roster, invitation, error) < 0)
            return -1;
    } else if (list_gates(roster, invitation.hosts ? invitation.hosts : sender->host->name, created,
                          listeners, error) < 0 ||
               enrol_user(roster, create, invitation.expires_us, error) < 0) {
        return -1;
    }
    char fingerprint[FINGERPRINT_SIZE];
    log_info("uid %u makes the token %s, for a %s", sender->uid,
             key_fingerprint(invitation.key, fingerprint),
             wire_enum_label(&token_role_enum, invitation.role));
    core_tell_change(server->core, instant_now(), sender, "keys", "token for a %s",
                     wire_enum_label(&token_role_enum, invitation.role));
    roster_adopt(server, roster);
    return 0;
}
