#include "controller/server/feed.h"
#include "controller/server/withholding.h"

#include "broker/runtime/clock.h"
#include "controller/server/quota.h"
#include "controller/store/history.h"

#include <uthash.h>

enum {
    WAITING_BYTES = 32 << 20,
    WAITING_BYTES_PER_USER = 4 << 20,
    FORGET_WAIT_US = 90 * MICROSECONDS_PER_SECOND,
};

struct unpublished {
    struct unpublished *next;
    uint64_t written;
    struct event *event;
};

struct wait_name {
    uint32_t host, uid;
    uint64_t token;
};

/* In the order of their last repeat. */
struct wait {
    struct wait_name name;
    struct incoming request; /* without a body */
    uint64_t after;
    int64_t repeated_us;
    struct charge charge;
    UT_hash_handle hh;
};

struct feed {
    struct store *store;
    struct hub *hub;
    struct archive *archive;
    uint64_t numbered, published;
    struct unpublished *unpublished, *last_unpublished;
    struct wait *waits;
    struct quota quota;
};

struct feed *feed_new(struct store *store, struct hub *hub, struct archive *archive,
                      uint64_t newest)
{
    struct feed *feed = xmalloc(sizeof *feed);
    *feed = (struct feed){
        .store = store,
        .hub = hub,
        .archive = archive,
        .numbered = newest,
        .published = newest,
        .quota = { "requests waiting for events", WAITING_BYTES, WAITING_BYTES_PER_USER },
    };
    return feed;
}

static void remove_wait(struct feed *feed, struct wait *wait)
{
    HASH_DEL(feed->waits, wait);
    quota_return(&wait->charge);
    free(wait);
}

static void drop_unpublished(struct feed *feed, size_t count)
{
    for (; count > 0 && feed->unpublished; count--) {
        struct unpublished *first = feed->unpublished;
        feed->unpublished = first->next;
        free(first->event);
        free(first);
    }
}

void feed_destroy(struct feed **pointer)
{
    struct feed *feed = *pointer;
    if (!feed)
        return;
    while (feed->waits)
        remove_wait(feed, feed->waits);
    drop_unpublished(feed, SIZE_MAX);
    free(feed);
    *pointer = NULL;
}

void feed_add(struct feed *feed, const struct event *event)
{
    struct unpublished *added = xcalloc(1, sizeof *added);
    added->event = wire_clone(&event_type, event);
    added->event->sequence = ++feed->numbered;
    if (!added->event->time_us)
        added->event->time_us = clock_wall_us();
    store_put_event(feed->store, added->event);
    added->written = store_written(feed->store);
    if (feed->unpublished)
        feed->last_unpublished->next = added;
    else
        feed->unpublished = added;
    feed->last_unpublished = added;
}

static size_t text_size(const char *text)
{
    return text ? strlen(text) : 0;
}

static bool publish_page(struct feed *feed, uint32_t private_data)
{
    FREED struct event *events = NULL;
    size_t count = 0, size = 0;
    for (const struct unpublished *item = feed->unpublished;
         item && item->written <= store_durable(feed->store) && count < MAX_PAGE &&
         size < HISTORY_PAGE_BYTES;
         item = item->next) {
        APPEND(events, count, *item->event);
        size += text_size(item->event->nodes) + text_size(item->event->detail);
    }
    if (count == 0)
        return false;
    feed->published = events[count - 1].sequence;
    events_withhold(events, count, &(struct sender){ .hidden = private_data });
    hub_publish(
        feed->hub,
        &(struct events){ .events = events, .events_count = count, .newest = feed->published });
    drop_unpublished(feed, count);
    return true;
}

static int replay_after(struct feed *feed, struct incoming request, uint64_t after,
                        struct error *error)
{
    SCOPED_BUFFER(body);
    wire_encode(&event_replay_type, &(struct event_replay){ .after = after }, &body);
    request.message.body = buffer_bytes(&body);
    return archive_ask(feed->archive, &request, &(struct audience){ 0 }, error);
}

static void forget_stale_waits(struct feed *feed)
{
    while (feed->waits && clock_monotonic_us() - feed->waits->repeated_us > FORGET_WAIT_US)
        remove_wait(feed, feed->waits);
}

void feed_publish(struct feed *feed, uint32_t private_data)
{
    uint64_t before = feed->published;
    while (publish_page(feed, private_data))
        continue;
    forget_stale_waits(feed);
    if (feed->published == before)
        return;
    /* One that the archive has no room for stays, until the next event or its next repeat. */
    struct wait *wait, *next;
    HASH_ITER (hh, feed->waits, wait, next) {
        struct error error;
        if (wait->after < feed->published &&
            replay_after(feed, wait->request, wait->after, &error) == 0)
            remove_wait(feed, wait);
    }
}

int feed_replay(struct feed *feed, const struct incoming *request, struct error *error)
{
    SCOPED_ARENA(arena);
    const struct event_replay *replay = message_decode(&request->message, &arena, error);
    if (!replay)
        return -1;
    const struct envelope *envelope = &request->message.envelope;
    struct wait_name name;
    memset(&name, 0, sizeof name); /* it is hashed as bytes */
    name.host = request->host;
    name.uid = request->sender.uid;
    name.token = envelope->token ? envelope->token : envelope->id;

    /* In a repeat, "the newest" still means what was newest at first. */
    uint64_t after = replay->after;
    struct wait *wait;
    HASH_FIND(hh, feed->waits, &name, sizeof name, wait);
    if (replay->wait && after == INFINITE64)
        after = wait ? wait->after : feed->published;
    if (wait)
        remove_wait(feed, wait);
    if (!replay->wait || after < feed->published || after > feed->numbered)
        return replay_after(feed, *request, after, error);

    struct charge charge;
    forget_stale_waits(feed);
    if (quota_take(&feed->quota, name.uid, 0, &charge, error) < 0)
        return -1;
    wait = xmalloc(sizeof *wait);
    *wait = (struct wait){ name, *request, after, clock_monotonic_us(), .charge = charge };
    wait->request.message.body = bytes_of(NULL, 0);
    HASH_ADD(hh, feed->waits, name, sizeof name, wait);
    return 0;
}
