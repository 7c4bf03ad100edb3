#include "broker/door/subscribers.h"

#include "broker/runtime/soon.h"
#include "schemas/base/text.h"

#include <inttypes.h>
#include <sys/param.h>
#include <uthash.h>

#define FIRST_REST_SECONDS_FOR_EACH 0.001
#define LONGEST_REST_SECONDS_FOR_EACH 0.008
#define LONGEST_REST_SECONDS 1.0
#define RETRY_SECONDS 0.5

enum {
    MAX_PREFIXES = 4096,
    BUSY_BATCH = 32, /* events */
    MAX_BATCH = 256 << 10,
    MAX_BACKLOG =
        4 << 20, /* beyond it a subscriber misses events, and sees that in their numbers */
};

struct subscriber {
    struct link *link;
    char **prefixes;
    size_t prefix_count;
    struct buffer last_missed; /* its frames: they show the gap, even if no event follows */
    UT_hash_handle hh;
};

struct publication {
    const char *topic;
    size_t begin, end; /* among the frames */
};

struct subscribers {
    struct ev_loop *loop;
    struct subscriber *by_link;
    struct soon send;
    ev_timer rest;       /* also runs, without being a rest, while anybody is behind */
    double rest_seconds; /* zero after a quiet time */

    /* The batch. */
    struct buffer frames;
    struct publication *publications;
    size_t count;
    struct arena arena;
};

static bool wants(const struct subscriber *subscriber, const char *topic)
{
    for (size_t i = 0; i < subscriber->prefix_count; i++)
        if (text_after(topic, subscriber->prefixes[i]))
            return true;
    return false;
}

static struct bytes frames_of(const struct subscribers *self, const struct publication *one)
{
    return bytes_of(self->frames.data + one->begin, one->end - one->begin);
}

static void pass_over(const struct subscribers *self, struct subscriber *subscriber)
{
    for (size_t i = self->count; i-- > 0;) {
        if (!wants(subscriber, self->publications[i].topic))
            continue;
        struct bytes frames = frames_of(self, &self->publications[i]);
        subscriber->last_missed.size = 0;
        buffer_add(&subscriber->last_missed, frames.data, frames.size);
        return;
    }
}

static void serve(const struct subscribers *self, struct subscriber *subscriber)
{
    if (subscriber->last_missed.size)
        link_send_frames(subscriber->link, buffer_bytes(&subscriber->last_missed));
    buffer_release(&subscriber->last_missed);
    if (self->count && wants(subscriber, "")) {
        link_send_frames(subscriber->link, buffer_bytes(&self->frames));
        return;
    }
    for (size_t i = 0; i < self->count; i++)
        if (wants(subscriber, self->publications[i].topic))
            link_send_frames(subscriber->link, frames_of(self, &self->publications[i]));
}

/* Rests double for as long as events come fast. */
static double next_rest(const struct subscribers *self)
{
    unsigned count = HASH_COUNT(self->by_link);
    double doubled = self->count >= BUSY_BATCH ? 2 * self->rest_seconds : 0;
    double rest = MAX(doubled, count * FIRST_REST_SECONDS_FOR_EACH);
    return MIN(rest, MIN(count * LONGEST_REST_SECONDS_FOR_EACH, LONGEST_REST_SECONDS));
}

static void send_batch(void *context)
{
    struct subscribers *self = context;
    bool is_anybody_behind = false;
    for (struct subscriber *each = self->by_link; each; each = each->hh.next) {
        if (link_backlog(each->link) < MAX_BACKLOG)
            serve(self, each);
        else
            pass_over(self, each);
        is_anybody_behind |= each->last_missed.size > 0;
    }
    self->rest_seconds = self->count ? next_rest(self) : 0;
    self->rest.repeat = !self->count && is_anybody_behind ? RETRY_SECONDS : self->rest_seconds;
    ev_timer_again(self->loop, &self->rest);
    self->frames.size = self->count = 0;
    free(self->publications);
    self->publications = NULL;
    arena_release(&self->arena);
}

static void on_rested(struct ev_loop *loop, ev_timer *timer, int events)
{
    send_batch(CONTAINER_OF(timer, struct subscribers, rest));
}

static const char *topic_of(const struct event *event, struct arena *arena)
{
    const char *topic = wire_enum_label(&topic_enum, event->topic);
    if (event->job_id)
        return arena_printf(arena, "%s.%" PRIu32 ".", topic, event->job_id);
    return arena_printf(arena, event->name ? "%s.%s." : "%s.", topic, event->name);
}

void subscribers_publish(struct subscribers *self, const struct event *event)
{
    if (!self->by_link)
        return;
    SCOPED_BUFFER(body);
    struct publication added = { topic_of(event, &self->arena), .begin = self->frames.size };
    wire_encode(&event_type, event, &body);
    link_frame_publication(&self->frames, bytes_of_text(added.topic), buffer_bytes(&body));
    added.end = self->frames.size;
    APPEND(self->publications, self->count, added);
    if (self->frames.size > MAX_BATCH)
        send_batch(self);
    else if (self->rest_seconds == 0)
        soon_schedule(&self->send);
}

size_t subscribers_count(const struct subscribers *self)
{
    return HASH_COUNT(self->by_link);
}

static struct subscriber *find(const struct subscribers *self, const struct link *link)
{
    struct subscriber *subscriber;
    HASH_FIND_PTR(self->by_link, (const void *)&link, subscriber);
    return subscriber;
}

int subscribers_change(struct subscribers *self, struct link *link, struct bytes prefix,
                       bool wanted)
{
    struct subscriber *subscriber = find(self, link);
    if (!subscriber) {
        subscriber = xmalloc(sizeof *subscriber);
        *subscriber = (struct subscriber){ .link = link };
        HASH_ADD_PTR(self->by_link, link, subscriber);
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

void subscribers_forget(struct subscribers *self, const struct link *link)
{
    struct subscriber *subscriber = find(self, link);
    if (!subscriber)
        return;
    HASH_DEL(self->by_link, subscriber);
    for (size_t i = 0; i < subscriber->prefix_count; i++)
        free(subscriber->prefixes[i]);
    free(subscriber->prefixes);
    buffer_release(&subscriber->last_missed);
    free(subscriber);
}

struct subscribers *subscribers_new(struct ev_loop *loop)
{
    struct subscribers *self = xcalloc(1, sizeof *self);
    self->loop = loop;
    soon_init(&self->send, loop, SOON_GATHER, send_batch, self);
    ev_init(&self->rest, on_rested);
    return self;
}

void subscribers_destroy(struct subscribers **pointer)
{
    struct subscribers *self = *pointer;
    if (!self)
        return;
    while (self->by_link)
        subscribers_forget(self, self->by_link->link);
    soon_cancel(&self->send);
    ev_timer_stop(self->loop, &self->rest);
    buffer_release(&self->frames);
    arena_release(&self->arena);
    free(self->publications);
    free(self);
    *pointer = NULL;
}
