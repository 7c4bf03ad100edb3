/* A request's way from the hub to whoever answers it. */
#include "controller/server/parts.h"

#include "broker/runtime/clock.h"
#include "controller/server/keys.h"

/* A request whose user is being looked up. */
struct parked {
    struct user_waiter waiter;
    struct server *server;
    struct incoming *request;
    struct charge charge;
    int64_t give_up_us;
};

static int repeat_reply(struct server *server, const struct incoming *request,
                        struct kept_reply kept, struct error *error)
{
    if (kept.message.type != request->message.type->reply)
        return fail(error, ERROR_CODE_INVALID,
                    "this token was used for another kind of request; choose one at random for "
                    "each change");
    kept.message.envelope.id = request->message.envelope.id;
    if (!store_trouble(server->store))
        outbox_add(server->outbox, request->host, &kept.message);
    else if (kept.written <= store_durable(server->store))
        hub_send(server->hub, request->host, &kept.message);
    /* Otherwise the change waits for the disk: it is neither done nor refused. */
    return 0;
}

bool is_report(const struct wire_type *type)
{
    return (type->senders & ROLE_NODE) || type->waits || type == &client_gone_type ||
           type == &job_release_type;
}

/* While the store fails, the core is ahead of what is durable and can show nobody its state. */
static int check_room(const struct server *server, const struct incoming *request,
                      struct error *error)
{
    const struct wire_type *type = request->message.type;
    const struct error *trouble = store_trouble(server->store);
    if (trouble && !is_report(type)) {
        *error = *trouble;
        return -1;
    }
    if (type->changes && !replies_have_room_for(server->replies, request->sender.uid))
        return fail(error, ERROR_CODE_OVERLOADED,
                    "the controller can keep the replies to no more of your changes of the last "
                    "minutes; try again in a minute");
    return 0;
}

static int ask_core(struct server *server, const struct incoming *request, const struct user *user,
                    const struct recall *recall, struct error *error);

static void resume(struct user_waiter *waiter, const struct user *user, const struct error *error)
{
    struct parked *parked = CONTAINER_OF(waiter, struct parked, waiter);
    struct server *server = parked->server;
    struct error refusal;
    /* An asker that has given up must not find the job queued after all. */
    bool is_wanted = !server->finishing && clock_monotonic_us() < parked->give_up_us;
    if (error)
        incoming_refuse(parked->request, server->hub, error);
    else if (user && is_wanted && ask_core(server, parked->request, user, NULL, &refusal) < 0)
        incoming_refuse(parked->request, server->hub, &refusal);
    quota_return(&parked->charge);
    free(parked->request);
    free(parked);
}

static void on_recalled(void *context, const struct incoming *request, const struct recall *recall)
{
    struct server *server = context;
    struct error error;
    if (!server->finishing && ask_core(server, request, NULL, recall, &error) < 0)
        incoming_refuse(request, server->hub, &error);
    server_stir(server);
}

void requests_resume(struct server *server, const struct incoming *request)
{
    on_recalled(server, request, NULL);
}

static int park(struct server *server, const struct incoming *request, struct run_as who,
                struct error *error)
{
    struct charge charge;
    if (quota_take(&server->awaiting_users, request->sender.uid, request->message.body.size,
                   &charge, error) < 0)
        return -1;
    struct parked *parked = xmalloc(sizeof *parked);
    *parked = (struct parked){
        .waiter.resume = resume,
        .server = server,
        .request = incoming_clone(request),
        .charge = charge,
        .give_up_us = clock_monotonic_us() + incoming_life_us(request),
    };
    users_await(server->users, who.uid, who.gid, &parked->waiter);
    return 0;
}

struct asker asker_of(const struct incoming *request)
{
    return (struct asker){ .host = request->host,
                           .uid = request->sender.uid,
                           .id = request->message.envelope.id,
                           .token = request->message.envelope.token,
                           .changes = request->message.type->changes };
}

static void hand_to_core(struct server *server, const struct incoming *request, const void *body,
                         const struct user *user, const struct recall *recall)
{
    const struct message *message = &request->message;
    struct request handed = {
        .type = message->type,
        .body = body,
        .sender = request->sender,
        .asker = asker_of(request),
        .identity = user ? user->identity : NULL,
        .group_name = user ? user->group_name : NULL,
        .recall = recall,
        .is_vetted = request->is_vetted,
    };
    const struct vetting *vetting = request_vetting(&handed);
    server->handling = request;
    server->notice = vetting ? vetting->notice : NULL;
    core_handle(server->core, instant_now(), &handed);
    server->handling = NULL;
    outbox_flush(server->outbox);
}

/* Whether the answer depends on the asker's name or groups. */
static bool needs_identity(const struct server *server, const struct incoming *request,
                           const void *body)
{
    const struct settings *settings = server->configuration.settings;
    if (request->message.type == &node_update_type)
        return request->sender.uid != 0 && (request->sender.roles & ROLE_ADMIN);
    if (request->message.type == &reservation_change_type ||
        request->message.type == &trigger_set_type)
        return true;
    if (request->message.type == &reservation_query_type ||
        request->message.type == &why_query_type)
        return settings->accounting.private_data & PRIVATE_RESERVATIONS;
    if (request->message.type != &node_query_type || request->sender.uid == 0 ||
        ((const struct node_query *)body)->hidden)
        return false;
    for (size_t i = 0; i < settings->partition_count; i++)
        if (settings->partitions[i].allow_groups)
            return true;
    return false;
}

/* A parked request comes through here twice, since its repeats may have been parked with it. */
static int ask_core(struct server *server, const struct incoming *request, const struct user *user,
                    const struct recall *recall, struct error *error)
{
    const struct message *message = &request->message;
    struct kept_reply kept;
    if (message->type->changes &&
        replies_find(server->replies, request->sender.uid, message->envelope.token, &kept))
        return repeat_reply(server, request, kept, error);
    if (check_room(server, request, error) < 0)
        return -1;

    SCOPED_ARENA(arena);
    const void *body = message_decode(message, &arena, error);
    if (!body)
        return -1;
    if (message->type == &why_query_type && core_leaves_to_history(server->core, body))
        return ask_archive(server, request, error);
    if (reconfiguration_takes(message->type))
        return reconfiguration_ask(server, request, body, error);
    if (keys_takes(message->type))
        return keys_ask(server, request, body, error);
    bool submits = message->type == &job_submit_type;
    bool is_for_plugins = vetting_is_due(server, request);
    if (!user && (submits || is_for_plugins || needs_identity(server, request, body))) {
        /* Anybody else is refused, and must not be able to fill the cache with strangers. */
        const struct run_as *other = submits && (request->sender.roles & ROLE_OPERATOR)
                                         ? ((const struct job_submit *)body)->run_as
                                         : NULL;
        struct run_as who =
            other ? *other : (struct run_as){ request->sender.uid, request->sender.gid };
        user = users_find(server->users, who.uid, who.gid);
        if (!user)
            return park(server, request, who, error);
    }
    if (is_for_plugins)
        return vetting_ask(server, request, body, user, error);
    struct recall forgotten = { 0 };
    if (!recall && (forgotten = core_forgotten_targets(server->core, message->type, body)).count)
        return archive_recall(server->archive, request, forgotten, on_recalled, server, error);
    hand_to_core(server, request, body, user, recall);
    if (message->type == &cluster_shutdown_type) {
        server->is_shut_down = true;
        server->shut_down_by = request->host;
        ev_break(server->loop, EVBREAK_ALL);
    }
    return 0;
}

int ask_archive(void *context, const struct incoming *request, struct error *error)
{
    struct server *server = context;
    SCOPED_ARENA(arena);
    const struct sender *sender = &request->sender;
    struct audience audience = { .hidden = sender->hidden,
                                 .uid = sender->roles & ROLE_USER ? sender->uid : UID_NOBODY };
    if (audience.hidden && sender->roles & ROLE_USER)
        audience.accounts = core_coordinated_accounts(server->core, sender, &arena);
    return archive_ask(server->archive, request, &audience, error);
}

static int route(struct server *server, const struct incoming *request, struct error *error)
{
    const struct wire_type *type = request->message.type;
    if (liaison_takes(request))
        return liaison_ask(server->liaison, request, error);
    if (statistics_takes(type))
        return statistics_ask(server, request, error);
    if (checkups_takes(type))
        return checkups_ask(server, request, error);
    if (type == &event_replay_type)
        return herald_replay(server->herald, request, error);
    if (keeper_takes(type))
        return keeper_ask(server->keeper, request, error);
    if (archive_takes(type))
        return ask_archive(server, request, error);
    if (core_handles(type) || reconfiguration_takes(type) || keys_takes(type))
        return ask_core(server, request, NULL, NULL, error);
    return fail(error, ERROR_CODE_UNSUPPORTED, "this controller does not take %s", type->name);
}

void server_grant(struct server *server, struct sender *sender)
{
    core_grant(server->core, sender);
}

static void serve(struct server *server, const struct incoming *request)
{
    struct error error;
    struct instant began = instant_now();
    size_t backlog = store_backlog(server->store);
    statistics_advance(server, began);
    if (route(server, request, &error) < 0)
        incoming_refuse(request, server->hub, &error);
    int64_t duration_us = clock_monotonic_us() - began.monotonic_us;
    statistics_count_request(&server->statistics, request, duration_us);
    size_t after = store_backlog(server->store);
    if (request->sender.roles & ROLE_USER)
        turns_charge(server->turns, request->sender.uid, duration_us,
                     after > backlog ? after - backlog : 0, store_written(server->store));
}

/* While the store fails nobody waits for it, since they are to be refused in words. */
static void follow_the_loop(struct server *server)
{
    turns_follow(server->turns, ev_iteration(server->loop),
                 store_trouble(server->store) ? UINT64_MAX : store_durable(server->store));
}

bool requests_advance(struct server *server)
{
    follow_the_loop(server);
    while (!server->paused && !server->is_shut_down) {
        FREED struct incoming *request = turns_take(server->turns, clock_monotonic_us());
        if (!request)
            return turns_has_work(server->turns);
        serve(server, request);
    }
    return false;
}

/* What daemons say for themselves never waits behind users. */
void server_take_request(struct server *server, const struct incoming *given)
{
    struct incoming request = *given;
    struct error error;
    core_vet_sender(server->core, request.message.type, &request.sender);
    follow_the_loop(server);
    if (!(request.sender.roles & ROLE_USER) || turns_is_free_for(server->turns, request.sender.uid))
        serve(server, &request);
    else if (turns_add(server->turns, &request, clock_monotonic_us() + incoming_life_us(&request),
                       &error) < 0)
        incoming_refuse(&request, server->hub, &error);
    server_stir(server);
}
