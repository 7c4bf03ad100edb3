#include "broker/door/feed.h"

#include "broker/runtime/log.h"

#include <inttypes.h>
#include <utlist.h>

#define RETRY_SECONDS 1.0

enum {
    MAX_PREFIXES = 4096,
    MAX_BACKLOG =
        4 << 20, /* beyond it a subscriber misses events, and sees that in their numbers */
};

struct subscriber {
    struct link *link;
    char **prefixes;
    size_t prefix_count;
    struct subscriber *prev, *next;
};

struct feed {
    const struct bus *bus;
    const struct passport *passport;
    struct uplink *uplink;
    struct bus_socket *socket;
    struct subscriber *subscribers;
    uint64_t seen;   /* the last sequence number passed on, or INFINITE64 before the first */
    uint64_t replay; /* the open request, if there is one */
    bool in_step;    /* the PUB's last message followed on from `seen` */
    bool is_connected;
    ev_timer retry;
};

static bool wants(const struct subscriber *subscriber, const char *topic)
{
    for (size_t i = 0; i < subscriber->prefix_count; i++)
        if (strncmp(topic, subscriber->prefixes[i], strlen(subscriber->prefixes[i])) == 0)
            return true;
    return false;
}

static void publish(const struct feed *feed, const struct event *event)
{
    SCOPED_BUFFER(topic);
    SCOPED_BUFFER(body);
    buffer_printf(&topic, "%s.", wire_enum_label(&topic_enum, event->topic));
    if (event->job_id)
        buffer_printf(&topic, "%" PRIu32 ".", event->job_id);
    else if (event->name)
        buffer_printf(&topic, "%s.", event->name);
    wire_encode(&event_type, event, &body);
    for (const struct subscriber *each = feed->subscribers; each; each = each->next)
        if (link_backlog(each->link) < MAX_BACKLOG && wants(each, buffer_text(&topic)))
            link_publish(each->link, buffer_bytes(&topic), buffer_bytes(&body));
}

static void pass_on(struct feed *feed, const struct events *events)
{
    for (size_t i = 0; i < events->events_count; i++) {
        const struct event *event = &events->events[i];
        if (feed->seen != INFINITE64 && event->sequence <= feed->seen)
            continue;
        feed->seen = event->sequence;
        if (feed->subscribers)
            publish(feed, event);
    }
}

static void on_replay(void *context, const void *reply, const struct error *error);

/* A subscription gives no sign that it is in force, so a request stands in until it has delivered.
 */
static void ask_if_needed(struct feed *feed)
{
    bool needed = feed->socket ? !feed->in_step : feed->subscribers != NULL;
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
    bool follows_on = !feed->subscribers || events->events[0].sequence - 1 <= feed->seen;
    feed->in_step = follows_on && feed->is_connected;
    if (follows_on)
        pass_on(feed, events);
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

static struct subscriber *subscriber_on(const struct feed *feed, const struct link *link)
{
    struct subscriber *subscriber;
    DL_SEARCH_SCALAR(feed->subscribers, subscriber, link, link);
    return subscriber;
}

int feed_subscribe(struct feed *feed, struct link *link, struct bytes prefix, bool wanted)
{
    struct subscriber *subscriber = subscriber_on(feed, link);
    if (!subscriber) {
        if (!feed->socket && !feed->subscribers)
            feed->seen = INFINITE64;
        subscriber = xmalloc(sizeof *subscriber);
        *subscriber = (struct subscriber){ .link = link };
        DL_APPEND(feed->subscribers, subscriber);
        ask_if_needed(feed);
    }
    if (wanted && subscriber->prefix_count == MAX_PREFIXES)
        return -1;
    if (wanted) {
        APPEND(subscriber->prefixes, subscriber->prefix_count,
               xstrndup((const char *)prefix.data, prefix.size));
        return (int)subscriber->prefix_count;
    }
    for (size_t i = 0; i < subscriber->prefix_count; i++) {
        if (bytes_equal(bytes_of_text(subscriber->prefixes[i]), prefix)) {
            free(subscriber->prefixes[i]);
            subscriber->prefixes[i] = subscriber->prefixes[--subscriber->prefix_count];
            break;
        }
    }
    return (int)subscriber->prefix_count;
}

void feed_forget(struct feed *feed, const struct link *link)
{
    struct subscriber *subscriber = subscriber_on(feed, link);
    if (!subscriber)
        return;
    DL_DELETE(feed->subscribers, subscriber);
    for (size_t i = 0; i < subscriber->prefix_count; i++)
        free(subscriber->prefixes[i]);
    free(subscriber->prefixes);
    free(subscriber);
    ask_if_needed(feed);
}

struct feed *feed_new(const struct bus *bus, const struct passport *passport, struct uplink *uplink)
{
    struct feed *feed = xmalloc(sizeof *feed);
    *feed = (struct feed){ .bus = bus, .passport = passport, .uplink = uplink, .seen = INFINITE64 };
    ev_timer_init(&feed->retry, on_retry, 0, RETRY_SECONDS);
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
    bus_socket_destroy(&feed->socket);
    free(feed);
}
