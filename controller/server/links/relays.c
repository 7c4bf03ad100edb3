/* A user's request on its way to a linked cluster. Nothing is stored here: the request keeps its
 * token, so that cluster knows a repeat, also one through another controller of ours. */
#include "controller/server/links/parts.h"

#include "broker/runtime/clock.h"
#include "controller/core/rights.h"
#include "schemas/values/cluster_name.h"

#include <uthash.h>

#define LOOK_SECONDS 0.25
#define LEASE_SECONDS 65.0 /* a door that still wants an answer has asked three more times */

/* For how long after a link is lost requests wait for it. A standby needs time to take over. */
enum { QUESTION_PATIENCE_SECONDS = 2, PATIENCE_SECONDS = 10 };

struct relay_key {
    uint64_t id, host;
};

struct relay {
    struct relay_key key;
    struct liaison *liaison;
    struct incoming *request;
    struct charge charge;
    struct user_waiter naming;
    bool is_naming;
    struct partner *partner; /* once it has been asked */
    uint64_t uplink_id;
    int64_t wanted_until_us;
    ev_timer timer;
    UT_hash_handle hh;
};

static void take_back(struct relay *relay)
{
    if (relay->partner)
        uplink_forget(relay->partner->uplink, relay->uplink_id);
    relay->partner = NULL;
}

static void drop(struct relay *relay)
{
    take_back(relay);
    ev_timer_stop(relay->liaison->server->loop, &relay->timer);
    HASH_DEL(relay->liaison->relays, relay);
    quota_return(&relay->charge);
    free(relay->request);
    free(relay);
}

static void give_up(struct relay *relay, const struct error *error)
{
    incoming_refuse(relay->request, relay->liaison->server->hub, error);
    drop(relay);
}

static void on_answer(void *context, const struct message *reply)
{
    struct relay *relay = context;
    const struct envelope *given = &reply->envelope;
    struct message passed = *reply;
    passed.envelope = (struct envelope){
        .type = given->type,
        .id = relay->key.id,
        .is_reply = true,
        .tie_job = given->tie_job,
        .tie_step = given->tie_step,
        .cluster = relay->partner->tag,
    };
    hub_send(relay->liaison->server->hub, relay->request->host, &passed);
    drop(relay);
}

static void explain_absence(const struct partner *partner, bool in_doubt, struct error *error)
{
    error_set(error, ERROR_CODE_UNREACHABLE,
              "cluster %s does not answer at %s; `sluice link` shows since when%s",
              partner->record->name, cluster_link_address(partner->record, 0),
              in_doubt ? ". The change may have been made: look before you repeat it" : "");
}

/* What belongs to a job that runs there waits for as long as it would for our own controller. */
static bool is_hopeless(const struct relay *relay)
{
    const struct partner *partner = relay->partner;
    const struct wire_type *type = relay->request->message.type;
    if (partner->is_up || is_report(type) || type == &step_create_type || type == &stream_open_type)
        return false;
    if (relay->request->message.envelope.controller > partner->record->controllers_count)
        return false; /* the uplink is about to say that there is no standby */
    if (type->changes && uplink_has_sent(partner->uplink, relay->uplink_id))
        return false;
    int64_t seconds = type->changes || partner->record->controllers_count > 1
                          ? PATIENCE_SECONDS
                          : QUESTION_PATIENCE_SECONDS;
    return clock_monotonic_us() - partner->changed.monotonic_us >=
           seconds * MICROSECONDS_PER_SECOND;
}

static void look_again(struct relay *relay)
{
    const struct wire_type *type = relay->request->message.type;
    double left = (double)(relay->wanted_until_us - clock_monotonic_us()) / MICROSECONDS_PER_SECOND;
    bool is_late = left <= 0;
    struct error error;
    if (is_late && type->waits) {
        drop(relay);
    } else if (is_late || is_hopeless(relay)) {
        explain_absence(relay->partner,
                        type->changes && uplink_has_sent(relay->partner->uplink, relay->uplink_id),
                        &error);
        give_up(relay, &error);
    } else {
        relay->timer.repeat = type->waits ? left : MIN(left, LOOK_SECONDS);
        ev_timer_again(relay->liaison->server->loop, &relay->timer);
    }
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    look_again(CONTAINER_OF(timer, struct relay, timer));
}

static struct link_request vouch(const struct incoming *request, const struct user *user)
{
    const struct sender *sender = &request->sender;
    enum admin_level rank = sender->roles & ROLE_OPERATOR ? ADMIN_LEVEL_OPERATOR : ADMIN_LEVEL_NONE;
    return (struct link_request){
        .type = request->message.type->tag,
        .body = request->message.body,
        .user = user ? user->identity->name : NULL,
        .group = user ? user->group_name : NULL,
        .is_root = sender->uid == 0,
        .rank = sender->roles & ROLE_ADMIN ? ADMIN_LEVEL_ADMIN : rank,
        .ttl_ms = request->message.envelope.ttl_ms,
        .hops = sender->hops + 1U,
        .is_ordinary = !may_hold_office(sender),
    };
}

static int check_partner(const struct partner *partner, struct error *error)
{
    if (!partner)
        return fail(error, ERROR_CODE_CLUSTER,
                    "no linked cluster has the name that was asked for (in " WORKING_CLUSTER
                    "?); `sluice link` lists them");
    if (partner->uplink)
        return 0;
    explain_absence(partner, false, error);
    return -1;
}

/* What a controller answers for itself needs no user, and so a standby can answer it too. */
static void send_as(struct relay *relay, const struct user *user)
{
    SCOPED_BUFFER(storage);
    const struct incoming *request = relay->request;
    const struct envelope *given = &request->message.envelope;
    struct partner *partner = partner_with_tag(relay->liaison, given->cluster);
    struct link_request vouched = vouch(request, user);
    bool is_bare = request->message.type->senders & ROLE_PEER;
    struct message message =
        is_bare ? request->message : message_of(&link_request_type, &vouched, &storage);
    message.envelope = (struct envelope){ .type = message.type->tag,
                                          .token = given->token,
                                          .controller = is_bare ? given->controller : 0,
                                          .stream = given->stream,
                                          .door = given->stream ? request->host : 0 };
    struct error error;
    if (check_partner(partner, &error) < 0) {
        give_up(relay, &error);
        return;
    }
    relay->partner = partner;
    relay->uplink_id = uplink_ask(partner->uplink, &message, on_answer, relay);
    look_again(relay);
}

static void on_named(struct user_waiter *waiter, const struct user *user, const struct error *error)
{
    struct relay *relay = CONTAINER_OF(waiter, struct relay, naming);
    relay->is_naming = false;
    if (error)
        give_up(relay, error);
    else if (user && clock_monotonic_us() < relay->wanted_until_us)
        send_as(relay, user);
    else
        drop(relay);
}

static void start(struct relay *relay)
{
    struct users *users = relay->liaison->server->users;
    const struct sender *sender = &relay->request->sender;
    const struct user *user = NULL;
    if (sender->uid == UID_NOBODY || (user = users_find(users, sender->uid, sender->gid))) {
        send_as(relay, user);
        return;
    }
    relay->is_naming = true;
    users_await(users, sender->uid, sender->gid, &relay->naming);
}

static int64_t lease_end_us(void)
{
    return clock_monotonic_us() + (int64_t)(LEASE_SECONDS * MICROSECONDS_PER_SECOND);
}

int relay_ask(struct liaison *liaison, const struct incoming *request, struct error *error)
{
    const struct message *message = &request->message;
    struct relay_key key = { message->envelope.id, request->host };
    struct relay *relay;
    HASH_FIND(hh, liaison->relays, &key, sizeof key, relay);
    if (relay && message->type->waits)
        relay->wanted_until_us = lease_end_us();
    if (relay && (relay->is_naming || relay->partner->tag == message->envelope.cluster))
        return 0;
    if (relay)
        drop(relay);

    struct charge charge;
    if (!(request->sender.roles & ROLE_USER) || !message->type->reply)
        return fail(error, ERROR_CODE_DENIED, "only a user's request can go to another cluster");
    if (request->sender.hops >= MAX_HOPS)
        return fail(error, ERROR_CODE_STALE,
                    "%d clusters have passed this request on, so its job is moving; try again",
                    MAX_HOPS);
    if (message->body.size > MAX_MESSAGE - 4 * MAX_NAME)
        return fail(error, ERROR_CODE_OVERLOADED, "the request is too large for another cluster");
    if (quota_take(&liaison->relayed, request->sender.uid, message->body.size, &charge, error) < 0)
        return -1;
    relay = xmalloc(sizeof *relay);
    *relay = (struct relay){
        .key = key,
        .liaison = liaison,
        .request = incoming_clone(request),
        .charge = charge,
        .naming.resume = on_named,
        /* A little before the door would, whose words could not name the cluster. */
        .wanted_until_us = message->type->waits
                               ? lease_end_us()
                               : clock_monotonic_us() + incoming_life_us(request) * 9 / 10,
    };
    ev_init(&relay->timer, on_timer);
    HASH_ADD(hh, liaison->relays, key, sizeof key, relay);
    start(relay);
    return 0;
}

void liaison_forward(void *context, const char *cluster, const struct request *request)
{
    SCOPED_BUFFER(storage);
    struct server *server = context;
    const struct incoming *handled = server->handling;
    struct incoming onward = { request->asker.host, request->sender,
                               .message = message_of(request->type, request->body, &storage) };
    /* A request that the core has kept may come with made-up rights, and its door repeats it. */
    if (!handled || handled->host != onward.host ||
        handled->message.envelope.id != request->asker.id)
        return;
    struct error error;
    onward.sender = handled->sender;
    onward.message.envelope.id = request->asker.id;
    onward.message.envelope.token = request->asker.token;
    onward.message.envelope.ttl_ms = handled->message.envelope.ttl_ms;
    onward.message.envelope.cluster = cluster_tag(cluster);
    if (relay_ask(server->liaison, &onward, &error) < 0)
        incoming_refuse(&onward, server->hub, &error);
}

void relays_start_over(const struct partner *partner)
{
    struct liaison *liaison = partner->liaison;
    struct relay *relay, *next;
    HASH_ITER (hh, liaison->relays, relay, next) {
        if (relay->partner != partner)
            continue;
        take_back(relay);
        ev_timer_stop(liaison->server->loop, &relay->timer);
        start(relay);
    }
}

void relays_release(struct liaison *liaison)
{
    while (liaison->relays)
        drop(liaison->relays);
}
