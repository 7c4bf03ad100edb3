#include "controller/server/herald.h"
#include "controller/server/withholding.h"

#include "broker/runtime/clock.h"
#include "controller/server/quota.h"
#include "controller/store/history.h"

#include <assert.h>
#include <uthash.h>

enum {
    /* A publication wakes two threads on every login host, so in a busy cluster events gather. */
    PUBLICATION_GAP_US = 10000,
    WAITING_BYTES = 32 << 20,
    WAITING_BYTES_PER_USER = 4 << 20,
    FORGET_WAIT_US = 90 * MICROSECONDS_PER_SECOND,
};

struct unpublished {
    struct unpublished *next;
    uint64_t written;
    size_t size;
    char encoded[];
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

struct herald {
    struct store *store;
    struct hub *hub;
    replayer *replay;
    void *context;
    uint64_t numbered, published;
    int64_t quiet_until_us;
    struct unpublished *unpublished, *last_unpublished;
    struct wait *waits;
    struct quota quota;
};

struct herald *herald_new(struct store *store, struct hub *hub, replayer *replay, void *context,
                          uint64_t newest)
{
    struct herald *herald = xmalloc(sizeof *herald);
    *herald = (struct herald){
        .store = store,
        .hub = hub,
        .replay = replay,
        .context = context,
        .numbered = newest,
        .published = newest,
        .quota = { "requests waiting for events", WAITING_BYTES, WAITING_BYTES_PER_USER },
    };
    return herald;
}

static void remove_wait(struct herald *herald, struct wait *wait)
{
    HASH_DEL(herald->waits, wait);
    quota_return(&wait->charge);
    free(wait);
}

static void drop_unpublished(struct herald *herald, size_t count)
{
    for (; count > 0 && herald->unpublished; count--) {
        struct unpublished *first = herald->unpublished;
        herald->unpublished = first->next;
        free(first);
    }
}

void herald_destroy(struct herald **pointer)
{
    struct herald *herald = *pointer;
    if (!herald)
        return;
    while (herald->waits)
        remove_wait(herald, herald->waits);
    drop_unpublished(herald, SIZE_MAX);
    free(herald);
    *pointer = NULL;
}

void herald_add(struct herald *herald, const struct event *event)
{
    struct event numbered = *event;
    numbered.sequence = ++herald->numbered;
    if (!numbered.time_us)
        numbered.time_us = clock_wall_us();
    struct bytes encoded = store_put_event(herald->store, &numbered);
    struct unpublished *added = xmalloc(sizeof *added + encoded.size);
    *added = (struct unpublished){ .written = store_written(herald->store), .size = encoded.size };
    memcpy(added->encoded, encoded.data, encoded.size);
    if (herald->unpublished)
        herald->last_unpublished->next = added;
    else
        herald->unpublished = added;
    herald->last_unpublished = added;
}

static void add_public_part(struct bytes encoded, uint32_t private_data, struct buffer *out)
{
    if (!private_data) {
        buffer_add(out, encoded.data, encoded.size);
        return;
    }
    SCOPED_ARENA(arena);
    struct event event;
    int decoded = wire_decode_own(&event_type, encoded, &arena, &event, &(struct error){ 0 });
    assert(decoded == 0);
    events_withhold(&event, 1, &(struct audience){ .hidden = private_data, .uid = UID_NOBODY });
    wire_encode(&event_type, &event, out);
}

static bool publish_page(struct herald *herald, uint32_t private_data)
{
    struct wire_items events = { .tag = WIRE_TAG(events, events) };
    for (const struct unpublished *item = herald->unpublished;
         item && item->written <= store_durable(herald->store) && events.count < MAX_PAGE &&
         events.encodings.size < HISTORY_PAGE_BYTES;
         item = item->next, events.count++)
        add_public_part(bytes_of(item->encoded, item->size), private_data, &events.encodings);
    if (events.count == 0)
        return false;
    SCOPED_BUFFER(page);
    herald->published += events.count;
    wire_encode_with(&events_type, &(struct events){ .newest = herald->published }, &events, &page);
    hub_publish(herald->hub, buffer_bytes(&page));
    drop_unpublished(herald, events.count);
    buffer_release(&events.encodings);
    return true;
}

static int replay_after(struct herald *herald, struct incoming request, uint64_t after,
                        struct error *error)
{
    SCOPED_BUFFER(body);
    wire_encode(&event_replay_type, &(struct event_replay){ .after = after }, &body);
    request.message.body = buffer_bytes(&body);
    return herald->replay(herald->context, &request, error);
}

static void forget_stale_waits(struct herald *herald)
{
    while (herald->waits && clock_monotonic_us() - herald->waits->repeated_us > FORGET_WAIT_US)
        remove_wait(herald, herald->waits);
}

int64_t herald_advance(struct herald *herald, int64_t now_us, uint32_t private_data)
{
    if (!herald->unpublished || herald->unpublished->written > store_durable(herald->store))
        return INT64_MAX;
    if (now_us < herald->quiet_until_us)
        return herald->quiet_until_us;
    herald->quiet_until_us = now_us + PUBLICATION_GAP_US;
    while (publish_page(herald, private_data))
        continue;
    forget_stale_waits(herald);
    /* One that the archive has no room for stays, until the next event or its next repeat. */
    struct wait *wait, *next;
    HASH_ITER (hh, herald->waits, wait, next) {
        struct error error;
        if (wait->after < herald->published &&
            replay_after(herald, wait->request, wait->after, &error) == 0)
            remove_wait(herald, wait);
    }
    return INT64_MAX;
}

int herald_replay(struct herald *herald, const struct incoming *request, struct error *error)
{
    SCOPED_ARENA(arena);
    const struct event_replay *replay = message_decode(&request->message, &arena, error);
    if (!replay)
        return -1;
    if (replay->job_id && replay->wait)
        return fail(error, ERROR_CODE_INVALID,
                    "one job's events cannot be waited for; subscribe to job.%u.", replay->job_id);
    if (replay->job_id)
        return herald->replay(herald->context, request, error);
    const struct envelope *envelope = &request->message.envelope;
    struct wait_name name;
    memset(&name, 0, sizeof name); /* it is hashed as bytes */
    name.host = request->host;
    name.uid = request->sender.uid;
    name.token = envelope->token ? envelope->token : envelope->id;

    /* In a repeat, "the newest" still means what was newest at first. */
    uint64_t after = replay->after;
    struct wait *wait;
    HASH_FIND(hh, herald->waits, &name, sizeof name, wait);
    if (replay->wait && after == INFINITE64)
        after = wait ? wait->after : herald->numbered;
    if (wait)
        remove_wait(herald, wait);
    if (!replay->wait || after < herald->published || after > herald->numbered)
        return replay_after(herald, *request, after, error);

    struct charge charge;
    forget_stale_waits(herald);
    if (quota_take(&herald->quota, name.uid, 0, &charge, error) < 0)
        return -1;
    wait = xmalloc(sizeof *wait);
    *wait = (struct wait){ name, *request, after, clock_monotonic_us(), .charge = charge };
    wait->request.message.body = bytes_of(NULL, 0);
    HASH_ADD(hh, herald->waits, name, sizeof name, wait);
    return 0;
}
