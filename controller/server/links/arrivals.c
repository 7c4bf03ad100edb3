/* A linked cluster says who asks by name, since uids differ from site to site. Here that becomes a
 * user of this cluster, and the request takes the way of any other. */
#include "controller/server/links/parts.h"

#include "schemas/base/text.h"

/* A request that waits for the name service. */
struct arrival {
    struct user_waiter waiter;
    struct liaison *liaison;
    struct incoming *request;
    struct charge charge;
    int (*go_on)(struct liaison *liaison, const struct incoming *request, struct error *error);
};

static void on_looked_up(struct user_waiter *waiter, const struct user *user,
                         const struct error *error)
{
    struct arrival *arrival = CONTAINER_OF(waiter, struct arrival, waiter);
    struct server *server = arrival->liaison->server;
    struct error refusal;
    quota_return(&arrival->charge);
    if (error)
        incoming_refuse(arrival->request, server->hub, error);
    else if (user && !server->finishing &&
             arrival->go_on(arrival->liaison, arrival->request, &refusal) < 0)
        incoming_refuse(arrival->request, server->hub, &refusal);
    free(arrival->request);
    free(arrival);
}

static int await_name(struct arrival plan, const struct incoming *request, const char *name,
                      struct error *error)
{
    if (quota_take(&plan.liaison->arriving, request->host, request->message.body.size, &plan.charge,
                   error) < 0)
        return -1;
    struct arrival *arrival = xmalloc(sizeof *arrival);
    *arrival = plan;
    arrival->waiter.resume = on_looked_up;
    arrival->request = incoming_clone(request);
    users_await_named(plan.liaison->server->users, name, &arrival->waiter);
    return 0;
}

static uint32_t group_of(const struct identity *identity, const char *wanted)
{
    for (size_t i = 0; wanted && i < identity->group_names_count; i++)
        if (text_equal(identity->group_names[i], wanted))
            return identity->groups[i];
    return identity->gid;
}

/* Returns NULL, or why the caller is nobody here. */
static const char *match_user(const struct server *server, const struct link_request *vouched,
                              const struct identity *identity, struct sender *sender,
                              struct arena *arena)
{
    const char *here = server->configuration.settings->cluster_name, *there = sender->host->name;
    bool is_ordinary = vouched->is_ordinary || !sender->host->trusted;
    *sender = (struct sender){ .roles = ROLE_USER,
                               .uid = UID_NOBODY,
                               .gid = UID_NOBODY,
                               .host = sender->host,
                               .hops = (uint8_t)vouched->hops,
                               .is_ordinary = is_ordinary };
    if (!is_ordinary && vouched->rank)
        sender->roles |= ROLE_OPERATOR | (vouched->rank == ADMIN_LEVEL_ADMIN ? ROLE_ADMIN : 0);
    if (!identity)
        return arena_printf(arena, "cluster %s does not vouch for the caller by name", there);
    if (!identity->name)
        return arena_printf(arena, "cluster %s has no user %s; linked clusters match users by name",
                            here, vouched->user);
    bool rules = identity->uid == 0 || identity->uid == server->configuration.operator_uid;
    if (is_ordinary && (rules || vouched->is_root))
        return arena_printf(arena,
                            "%s of cluster %s is not %s on %s; use an ordinary account, or have an "
                            "admin of %s run `sluice link --trust %s`",
                            vouched->user, there, vouched->user, here, here, there);
    sender->uid = identity->uid;
    sender->gid = group_of(identity, vouched->group);
    sender->roles |= rules ? ROLE_OPERATOR | ROLE_ADMIN : 0;
    return NULL;
}

int arrival_take(struct liaison *liaison, const struct incoming *request, struct error *error)
{
    SCOPED_ARENA(arena);
    struct server *server = liaison->server;
    const struct link_request *vouched = message_decode(&request->message, &arena, error);
    if (!vouched)
        return -1;
    const struct wire_type *type = wire_message_by_tag(vouched->type);
    if (!type || !type->reply)
        return fail(error, ERROR_CODE_UNSUPPORTED, "cluster %s takes no request with the tag %u",
                    server->configuration.settings->cluster_name, vouched->type);
    const struct user *user = vouched->user ? users_find_named(server->users, vouched->user) : NULL;
    if (vouched->user && !user)
        return await_name((struct arrival){ .liaison = liaison, .go_on = arrival_take }, request,
                          vouched->user, error);

    const struct envelope *given = &request->message.envelope;
    struct incoming asked = {
        .host = request->host,
        .sender = request->sender,
        .message = { .envelope = { .type = type->tag,
                                   .id = given->id,
                                   .token = given->token,
                                   .ttl_ms = vouched->ttl_ms,
                                   .stream = given->stream,
                                   .door = given->door },
                     .type = type,
                     .body = vouched->body },
    };
    /* Whoever is nobody here may still read what all may. */
    const char *stranger =
        match_user(server, vouched, user ? user->identity : NULL, &asked.sender, &arena);
    server_grant(server, &asked.sender);
    if (stranger && (type->changes || !(type->senders & ROLE_USER)))
        return fail(error, ERROR_CODE_DENIED, "%s", stranger);
    if (access_check(type, asked.sender.roles, ROLE_CONTROLLER, error) < 0)
        return -1;
    server_take_request(server, &asked);
    return 0;
}

/* All lookups are begun at once. It comes through here again when the last of them has ended. */
int uids_ask(struct liaison *liaison, const struct incoming *request, struct error *error)
{
    SCOPED_ARENA(arena);
    const struct uid_query *query = message_decode(&request->message, &arena, error);
    if (!query)
        return -1;
    uint32_t *uids = ARENA_NEW(&arena, uint32_t, query->names_count);
    const char *awaited = NULL;
    for (size_t i = 0; i < query->names_count; i++) {
        const struct user *user = users_find_named(liaison->server->users, query->names[i]);
        uids[i] = user ? user->identity->uid : UID_NOBODY;
        awaited = user ? awaited : query->names[i];
    }
    if (awaited)
        return await_name((struct arrival){ .liaison = liaison, .go_on = uids_ask }, request,
                          awaited, error);
    incoming_answer(request, liaison->server->hub,
                    &(struct uid_list){ .uids = uids, .uids_count = query->names_count });
    return 0;
}
