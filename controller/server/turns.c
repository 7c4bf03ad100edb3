#include "controller/server/turns.h"

#include "controller/core/base/heap.h"

#include <sys/param.h>
#include <uthash.h>
#include <utlist.h>

enum {
    QUEUED_BYTES = 1 << 30,
    QUEUED_BYTES_PER_USER = 288 << 20, /* all that one door lets a user have open */
    /* With so much on its way to the disk a user waits, or everybody's commit would be long. */
    UNDURABLE_BYTES_PER_USER = 2 << 20,
    KEPT_LANES = 4096,
};

struct queued {
    struct incoming *request;
    struct charge charge;
    int64_t give_up_us;
    struct queued *prev, *next;
};

struct lane {
    uint32_t uid;
    int64_t served_us;
    size_t undurable;
    uint64_t written; /* when the store has got this far, nothing is undurable */
    struct queued *queue;
    /* While it has a queue, it is either among the ready or among the stalled. */
    uint64_t arrival;
    struct heap_item item;
    struct lane *prev, *next;
    UT_hash_handle hh;
};

struct turns {
    struct lane *by_uid, *stalled;
    struct heap ready;
    uint64_t arrivals;
    struct quota quota;
    /* The served_us of the lane that went last. None counts as less, so nobody saves up time. */
    int64_t level_us;
    unsigned iteration;
    int64_t spent_us, slice_us; /* in it */
    uint64_t durable;
};

static bool goes_first(const struct heap_item *left, const struct heap_item *right)
{
    const struct lane *a = CONTAINER_OF(left, struct lane, item),
                      *b = CONTAINER_OF(right, struct lane, item);
    return a->served_us != b->served_us ? a->served_us < b->served_us : a->arrival < b->arrival;
}

static bool is_ready(const struct turns *turns, const struct lane *lane)
{
    return lane->undurable < UNDURABLE_BYTES_PER_USER || lane->written <= turns->durable;
}

/* After any change to the lane. */
static void place(struct turns *turns, struct lane *lane)
{
    if (lane->prev)
        DL_DELETE(turns->stalled, lane);
    lane->prev = NULL;
    if (lane->queue && is_ready(turns, lane)) {
        heap_put(&turns->ready, &lane->item);
        return;
    }
    heap_remove(&turns->ready, &lane->item);
    if (lane->queue)
        DL_PREPEND(turns->stalled, lane);
}

struct turns *turns_new(void)
{
    struct turns *turns = xmalloc(sizeof *turns);
    *turns = (struct turns){
        .quota = { "requests waiting for their turn", QUEUED_BYTES, QUEUED_BYTES_PER_USER },
        .slice_us = SLICE_US,
        .ready.before = goes_first,
    };
    return turns;
}

static struct queued take_first(struct turns *turns, struct lane *lane)
{
    FREED struct queued *first = lane->queue;
    DL_DELETE(lane->queue, first);
    if (!lane->queue)
        place(turns, lane);
    quota_return(&first->charge);
    return *first;
}

static void remove_lane(struct turns *turns, struct lane *lane)
{
    while (lane->queue)
        free(take_first(turns, lane).request);
    HASH_DEL(turns->by_uid, lane);
    free(lane);
}

void turns_destroy(struct turns **turns)
{
    while (*turns && (*turns)->by_uid)
        remove_lane(*turns, (*turns)->by_uid);
    if (*turns)
        heap_release(&(*turns)->ready);
    free(*turns);
    *turns = NULL;
}

void turns_follow(struct turns *turns, unsigned iteration, uint64_t durable)
{
    if (iteration != turns->iteration)
        turns->spent_us = 0;
    turns->iteration = iteration;
    if (durable == turns->durable)
        return;
    turns->durable = durable;
    struct lane *lane, *next;
    DL_FOREACH_SAFE (turns->stalled, lane, next)
        place(turns, lane);
}

void turns_match(struct turns *turns, int64_t scheduled_us)
{
    turns->slice_us = MIN(MAX(scheduled_us, SLICE_US), LONGEST_SLICE_US);
}

static struct lane *lane_of(struct turns *turns, uint32_t uid)
{
    struct lane *lane;
    HASH_FIND(hh, turns->by_uid, &uid, sizeof uid, lane);
    if (!lane) {
        struct lane *oldest = HASH_COUNT(turns->by_uid) >= KEPT_LANES ? turns->by_uid : NULL;
        while (oldest && oldest->queue)
            oldest = oldest->hh.next;
        if (oldest)
            remove_lane(turns, oldest);
        lane = xcalloc(1, sizeof *lane);
        lane->uid = uid;
        HASH_ADD(hh, turns->by_uid, uid, sizeof uid, lane);
    }
    return lane;
}

static struct lane *next_lane(const struct turns *turns)
{
    struct heap_item *first = heap_first(&turns->ready);
    return first ? CONTAINER_OF(first, struct lane, item) : NULL;
}

bool turns_is_free_for(struct turns *turns, uint32_t uid)
{
    return !turns->ready.count && !turns->stalled && turns->spent_us < turns->slice_us &&
           is_ready(turns, lane_of(turns, uid));
}

int turns_add(struct turns *turns, const struct incoming *request, int64_t give_up_us,
              struct error *error)
{
    struct charge charge;
    if (quota_take(&turns->quota, request->sender.uid, request->message.body.size, &charge, error) <
        0)
        return -1;
    struct lane *lane = lane_of(turns, request->sender.uid);
    struct queued *queued = xmalloc(sizeof *queued);
    *queued = (struct queued){ .request = incoming_clone(request),
                               .charge = charge,
                               .give_up_us = give_up_us };
    if (!lane->queue)
        lane->arrival = turns->arrivals++;
    DL_APPEND(lane->queue, queued);
    place(turns, lane);
    return 0;
}

/* An asker that has given up must not find its change made after all. */
struct incoming *turns_take(struct turns *turns, int64_t now_us)
{
    for (struct lane *lane; turns->spent_us < turns->slice_us && (lane = next_lane(turns));) {
        struct queued first = take_first(turns, lane);
        if (now_us < first.give_up_us)
            return first.request;
        free(first.request);
    }
    return NULL;
}

bool turns_has_work(const struct turns *turns)
{
    return next_lane(turns) != NULL;
}

void turns_charge(struct turns *turns, uint32_t uid, int64_t duration_us, size_t bytes,
                  uint64_t written)
{
    struct lane *lane = lane_of(turns, uid);
    if (lane->served_us > turns->level_us)
        turns->level_us = lane->served_us;
    lane->served_us = turns->level_us + duration_us + 1;
    turns->spent_us += duration_us;
    if (lane->written <= turns->durable)
        lane->undurable = 0;
    /* If the mark moved on with each write, the store would never catch up with a steady user. */
    if (bytes && (!lane->undurable || lane->undurable + bytes >= UNDURABLE_BYTES_PER_USER))
        lane->written = written;
    lane->undurable += bytes;
    place(turns, lane);
}
