#include "controller/server/group_updates.h"

#include "broker/runtime/clock.h"
#include "controller/server/parts.h"

struct update {
    struct user_waiter waiter;
    struct server *server;
};

static bool takes_changes(const struct server *server)
{
    return !server->paused && !server->finishing && !store_trouble(server->store);
}

static void on_found(struct user_waiter *waiter, const struct user *user, const struct error *error)
{
    FREED struct update *update = CONTAINER_OF(waiter, struct update, waiter);
    if (!user || !takes_changes(update->server))
        return;
    core_learn_user(update->server->core, user->identity);
    server_stir(update->server);
}

int64_t group_updates_advance(struct server *server, int64_t now_us)
{
    uint32_t seconds = server->configuration.settings->group_update_seconds;
    int64_t period_us = (int64_t)seconds * MICROSECONDS_PER_SECOND;
    users_limit_age(server->users, seconds);
    if (!seconds || !takes_changes(server))
        return INT64_MAX;
    if (!server->groups_updated_us)
        server->groups_updated_us = now_us;
    if (now_us < server->groups_updated_us + period_us)
        return server->groups_updated_us + period_us;

    size_t count;
    FREED struct run_as *owners = core_job_owners(server->core, &count);
    for (const struct run_as *owner = owners; owner < owners + count; owner++) {
        struct update *update = xmalloc(sizeof *update);
        *update = (struct update){ .waiter.resume = on_found, .server = server };
        const struct user *user = users_find(server->users, owner->uid, owner->gid);
        if (user)
            on_found(&update->waiter, user, NULL);
        else
            users_await(server->users, owner->uid, owner->gid, &update->waiter);
    }
    server->groups_updated_us = now_us;
    return now_us + period_us;
}
