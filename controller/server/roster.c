#include "controller/server/roster.h"

#include "broker/runtime/clock.h"
#include "controller/server/parts.h"
#include "schemas/base/text.h"

#include <sys/param.h>

static bool has_expired(const struct host *host, int64_t now_us)
{
    return host->enrolment && host->enrolment->expires_us && host->enrolment->expires_us <= now_us;
}

struct roster_draft roster_draft(const struct server *server)
{
    const struct directory *roster = server->configuration.roster;
    struct roster_draft draft = { 0 };
    int64_t now_us = clock_steady_us();
    for (size_t i = 0; i < roster->hosts_count; i++)
        if (!has_expired(&roster->hosts[i], now_us))
            APPEND(draft.hosts, draft.host_count, roster->hosts[i]);
    for (size_t i = 0; i < roster->invitations_count; i++)
        if (roster->invitations[i].expires_us > now_us)
            roster_invite(&draft, roster->invitations[i]);
    return draft;
}

void roster_draft_release(struct roster_draft *draft)
{
    arena_release(&draft->arena);
    free(draft->hosts);
    free(draft->invitations);
}

struct host *roster_host(const struct roster_draft *draft, const char *name)
{
    for (size_t i = 0; i < draft->host_count; i++)
        if (text_equal(draft->hosts[i].name, name))
            return &draft->hosts[i];
    return NULL;
}

struct invitation *roster_invitation(const struct roster_draft *draft, struct bytes key)
{
    for (size_t i = 0; i < draft->invitation_count; i++)
        if (bytes_equal(draft->invitations[i].key, key))
            return &draft->invitations[i];
    return NULL;
}

struct enrolment *roster_enrolment(struct roster_draft *draft, struct host *host)
{
    struct enrolment *copy = ARENA_NEW(&draft->arena, struct enrolment, 1);
    *copy = *host->enrolment;
    host->enrolment = copy;
    return copy;
}

int roster_check_new_key(const struct roster_draft *draft, struct bytes key, struct error *error)
{
    if (key.size != KEY_SIZE)
        return fail(error, ERROR_CODE_INVALID, "a key has %d bytes", KEY_SIZE);
    bool is_taken = roster_invitation(draft, key);
    for (const struct host *host = draft->hosts; host < draft->hosts + draft->host_count; host++)
        is_taken |= bytes_equal(host->key, key) || bytes_equal(host->next_key, key);
    return is_taken ? fail(error, ERROR_CODE_INVALID, "that key is in use already; make another")
                    : 0;
}

void roster_put(struct roster_draft *draft, struct host host)
{
    struct host *namesake = roster_host(draft, host.name);
    if (namesake)
        *namesake = host;
    else
        APPEND(draft->hosts, draft->host_count, host);
}

void roster_remove(struct roster_draft *draft, struct host *host)
{
    const struct host *end = draft->hosts + --draft->host_count;
    memmove(host, host + 1, (size_t)(end - host) * sizeof *host);
}

void roster_invite(struct roster_draft *draft, struct invitation invitation)
{
    APPEND(draft->invitations, draft->invitation_count, invitation);
}

void roster_withdraw(struct roster_draft *draft, struct bytes key)
{
    struct invitation *invitation = roster_invitation(draft, key);
    if (invitation)
        *invitation = draft->invitations[--draft->invitation_count];
}

void roster_adopt(struct server *server, const struct roster_draft *draft)
{
    struct configuration *configuration = &server->configuration;
    FREED struct directory *before = configuration->roster;
    struct directory next = { .hosts = draft->hosts,
                              .hosts_count = draft->host_count,
                              .invitations = draft->invitations,
                              .invitations_count = draft->invitation_count,
                              .changed_us = MAX(clock_steady_us(), before->changed_us + 1) };
    configuration->roster = NULL;
    configuration_inherit_roster(configuration, &next);
    server_apply_configuration(server);
    server_stir(server);
}
