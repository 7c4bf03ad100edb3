#include "broker/door/feed.h"

#include "broker/door/subscribers.h"
#include "broker/runtime/log.h"

#define RETRY_SECONDS 1.0
#define SILENCE_SECONDS 2.0

struct feed {
    const struct bus *bus;
    const struct passport *passport;
    struct uplink *uplink;
    struct bus_socket *socket;
    struct subscribers *subscribers;
    uint64_t seen;   /* the last sequence number passed on, or INFINITE64 before the first */
    uint64_t replay; /* the open request, if there is one */
    bool in_step;    /* the PUB's last message followed on from `seen` */
    bool is_connected;
    ev_timer retry, silence;
};

static bool is_followed(const struct feed *feed)
{
    return subscribers_count(feed->subscribers) > 0;
}

static void pass_on(struct feed *feed, const struct events *events)
{
    for (size_t i = 0; i < events->events_count; i++) {
        const struct event *event = &events->events[i];
        if (feed->seen != INFINITE64 && event->sequence <= feed->seen)
            continue;
        feed->seen = event->sequence;
        subscribers_publish(feed->subscribers, event);
    }
}

static void on_replay(void *context, const void *reply, const struct error *error);

/* A subscription gives no sign that it is in force, so a request stands in until it has delivered.
 */
static void ask_if_needed(struct feed *feed)
{
    bool needed = feed->socket ? !feed->in_step : is_followed(feed);
    if (!needed) {
        uplink_forget(feed->uplink, feed->replay);
        feed->replay = 0;
    } else if (!feed->replay) {
        struct event_replay request = { .after = feed->seen, .wait = feed->seen != INFINITE64 };
        feed->replay = uplink_call(feed->uplink, &event_replay_type, &request, on_replay, feed);
    }
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, int events)
{
    ev_timer_stop(loop, timer);
    ask_if_needed(CONTAINER_OF(timer, struct feed, retry));
}

static void on_replay(void *context, const void *reply, const struct error *error)
{
    struct feed *feed = context;
    const struct events *events = reply;
    feed->replay = 0;
    if (!events) {
        log_warning("cannot follow the events: %s", error->message);
        ev_timer_again(feed->bus->loop, &feed->retry);
        return;
    }
    pass_on(feed, events);
    if (events->events_count == 0)
        feed->seen = events->newest;
    ask_if_needed(feed);
}

static void on_published(void *owner, const struct frames *frames)
{
    SCOPED_ARENA(arena);
    struct feed *feed = owner;
    struct message message;
    struct error error;
    const struct events *events = NULL;
    if (frames_parse(frames, NULL, &message, &error) == 0)
        events = message_decode_reply(&message, &events_type, &arena, &error);
    if (!events || events->events_count == 0)
        return;
    bool follows_on = !is_followed(feed) || events->events[0].sequence - 1 <= feed->seen;
    feed->in_step = follows_on && feed->is_connected;
    if (follows_on)
        pass_on(feed, events);
    ev_timer_again(feed->bus->loop, &feed->silence);
    ask_if_needed(feed);
}

/* A publication that is lost shows only when another follows, and none may. */
static void on_silence(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct feed *feed = CONTAINER_OF(timer, struct feed, silence);
    ev_timer_stop(loop, timer);
    feed->in_step &= !is_followed(feed);
    ask_if_needed(feed);
}

/* The controller drops all its subscribers when it revokes one. */
static void on_connection(void *owner, const char *endpoint, bool is_up)
{
    struct feed *feed = owner;
    feed->is_connected = is_up;
    feed->in_step = false;
    ask_if_needed(feed);
}

void feed_connected(struct feed *feed)
{
    const struct passport *passport = feed->passport;
    struct error error;
    bool on_standby = uplink_follows_standby(feed->uplink);
    const char *address = on_standby ? passport->standby_events : passport->events;
    bus_socket_destroy(&feed->socket);
    if (!address) {
        ask_if_needed(feed);
        return;
    }
    feed->socket = bus_socket_new(feed->bus, ZMQ_SUB, on_published, feed);
    bus_socket_set_bytes(feed->socket, ZMQ_SUBSCRIBE, bytes_of_text(""));
    bus_socket_watch(feed->socket, on_connection);
    if (bus_socket_connect(feed->socket, address, passport,
                           on_standby ? passport->standby_key : passport->controller_key,
                           &error) < 0)
        log_error("%s", error.message);
    feed->in_step = false;
    ask_if_needed(feed);
}

int feed_subscribe(struct feed *feed, struct link *link, struct bytes prefix, bool wanted)
{
    if (!feed->socket && !is_followed(feed))
        feed->seen = INFINITE64;
    int count = subscribers_change(feed->subscribers, link, prefix, wanted);
    ask_if_needed(feed);
    return count;
}

void feed_forget(struct feed *feed, const struct link *link)
{
    subscribers_forget(feed->subscribers, link);
    if (!feed->socket && !is_followed(feed))
        ask_if_needed(feed);
}

struct feed *feed_new(const struct bus *bus, const struct passport *passport, struct uplink *uplink)
{
    struct feed *feed = xmalloc(sizeof *feed);
    *feed = (struct feed){ .bus = bus, .passport = passport, .uplink = uplink, .seen = INFINITE64 };
    feed->subscribers = subscribers_new(bus->loop);
    ev_timer_init(&feed->retry, on_retry, 0, RETRY_SECONDS);
    ev_timer_init(&feed->silence, on_silence, 0, SILENCE_SECONDS);
    return feed;
}

void feed_destroy(struct feed **pointer)
{
    struct feed *feed = *pointer;
    if (!feed)
        return;
    *pointer = NULL;
    uplink_forget(feed->uplink, feed->replay);
    ev_timer_stop(feed->bus->loop, &feed->retry);
    ev_timer_stop(feed->bus->loop, &feed->silence);
    bus_socket_destroy(&feed->socket);
    subscribers_destroy(&feed->subscribers);
    free(feed);
}
