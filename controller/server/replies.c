/* There can be millions. So those that expire in the same half minute share one buffer and one
 * index of offsets, and are all freed at once. */
#include "controller/server/replies.h"

#include "broker/runtime/clock.h"
#include "controller/core/base/fairness.h"

#include <sodium.h>
#include <uthash.h>
#include <utlist.h>

enum { GENERATION_US = 30 * MICROSECONDS_PER_SECOND, FIRST_SLOTS = 64 };

struct entry {
    uint64_t token, tie_step, written;
    uint32_t uid, type, tie_job, size;
    uint8_t body[];
};

struct holding {
    uint32_t uid;
    size_t size;
    UT_hash_handle hh;
};

struct generation {
    struct generation *next;
    int64_t until_us;
    struct buffer entries;
    struct holding *holdings;
    uint32_t *slots; /* open addressing: an offset in words plus one, or zero for a free slot */
    size_t slot_count, entry_count;
};

struct replies {
    struct generation *generations;
    size_t size;
    /* Users choose their tokens, and must not be able to choose their slots. */
    uint8_t secret[crypto_shorthash_KEYBYTES];
};

struct replies *replies_new(void)
{
    struct replies *replies = xcalloc(1, sizeof *replies);
    randombytes_buf(replies->secret, sizeof replies->secret);
    return replies;
}

void replies_destroy(struct replies **replies)
{
    if (*replies)
        replies_forget(*replies, INT64_MAX);
    free(*replies);
    *replies = NULL;
}

static uint64_t hash_name(const struct replies *replies, uint32_t uid, uint64_t token)
{
    uint64_t name[] = { uid, token }, hash;
    crypto_shorthash((uint8_t *)&hash, (const uint8_t *)name, sizeof name, replies->secret);
    return hash;
}

static const struct entry *entry_in(const struct generation *generation, uint32_t slot)
{
    return (const void *)(generation->entries.data + (slot - 1) * sizeof(uint64_t));
}

/* The slot that holds this name, or the free one where it would go. */
static uint32_t *find_slot(const struct generation *generation, uint64_t hash, uint32_t uid,
                           uint64_t token)
{
    for (;; hash++) {
        uint32_t *slot = &generation->slots[hash & (generation->slot_count - 1)];
        const struct entry *entry = *slot ? entry_in(generation, *slot) : NULL;
        if (!entry || (entry->token == token && entry->uid == uid))
            return slot;
    }
}

static void index_entry(const struct replies *replies, struct generation *generation, uint32_t slot)
{
    const struct entry *entry = entry_in(generation, slot);
    *find_slot(generation, hash_name(replies, entry->uid, entry->token), entry->uid, entry->token) =
        slot;
}

static void grow_index(const struct replies *replies, struct generation *generation)
{
    FREED uint32_t *old = generation->slots;
    size_t old_count = generation->slot_count;
    generation->slot_count = old_count ? 2 * old_count : FIRST_SLOTS;
    generation->slots = xcalloc(generation->slot_count, sizeof *generation->slots);
    for (size_t i = 0; i < old_count; i++) {
        if (old[i])
            index_entry(replies, generation, old[i]);
    }
}

static struct generation *generation_for(struct replies *replies, int64_t until_us)
{
    int64_t rounded = (until_us / GENERATION_US + 1) * GENERATION_US;
    struct generation *generation;
    LL_SEARCH_SCALAR(replies->generations, generation, until_us, rounded);
    if (!generation) {
        generation = xcalloc(1, sizeof *generation);
        generation->until_us = rounded;
        LL_PREPEND(replies->generations, generation);
    }
    return generation;
}

static struct holding *holding_in(const struct generation *generation, uint32_t uid)
{
    struct holding *holding;
    HASH_FIND(hh, generation->holdings, &uid, sizeof uid, holding);
    return holding;
}

static void count_entry(struct replies *replies, struct generation *generation, uint32_t uid,
                        size_t size)
{
    struct holding *holding = holding_in(generation, uid);
    if (!holding) {
        holding = xcalloc(1, sizeof *holding);
        holding->uid = uid;
        HASH_ADD(hh, generation->holdings, uid, sizeof uid, holding);
    }
    holding->size += size;
    replies->size += size;
}

void replies_keep(struct replies *replies, uint32_t uid, uint64_t token,
                  const struct kept_reply *reply, int64_t until_us)
{
    struct generation *generation = generation_for(replies, until_us);
    if (2 * ++generation->entry_count > generation->slot_count)
        grow_index(replies, generation);

    const struct message *message = &reply->message;
    struct entry entry = {
        .token = token,
        .tie_step = message->envelope.tie_step,
        .written = reply->written,
        .uid = uid,
        .type = message->envelope.type,
        .tie_job = message->envelope.tie_job,
        .size = (uint32_t)message->body.size,
    };
    size_t offset = generation->entries.size;
    buffer_add(&generation->entries, &entry, sizeof entry);
    buffer_add(&generation->entries, message->body.data, message->body.size);
    buffer_add_repeated(&generation->entries, 0, -message->body.size % sizeof(uint64_t));
    index_entry(replies, generation, (uint32_t)(offset / sizeof(uint64_t) + 1));
    count_entry(replies, generation, uid, generation->entries.size - offset);
}

bool replies_find(const struct replies *replies, uint32_t uid, uint64_t token,
                  struct kept_reply *out)
{
    uint64_t hash = hash_name(replies, uid, token);
    for (const struct generation *generation = replies->generations; generation;
         generation = generation->next) {
        uint32_t slot = *find_slot(generation, hash, uid, token);
        if (!slot)
            continue;
        const struct entry *entry = entry_in(generation, slot);
        *out = (struct kept_reply){
            .message.envelope = { .type = entry->type,
                                  .is_reply = true,
                                  .tie_job = entry->tie_job,
                                  .tie_step = entry->tie_step },
            .message.type = wire_message_by_tag(entry->type),
            .message.body = bytes_of(entry->body, entry->size),
            .written = entry->written,
        };
        return true;
    }
    return false;
}

static void free_holdings(struct generation *generation)
{
    struct holding *next = generation->holdings;
    HASH_CLEAR(hh, generation->holdings);
    while (next) {
        FREED struct holding *holding = next;
        next = holding->hh.next;
    }
}

int64_t replies_forget(struct replies *replies, int64_t now_us)
{
    int64_t next = INT64_MAX;
    for (struct generation **link = &replies->generations; *link;) {
        struct generation *generation = *link;
        if (generation->until_us > now_us) {
            next = generation->until_us < next ? generation->until_us : next;
            link = &generation->next;
            continue;
        }
        *link = generation->next;
        replies->size -= generation->entries.size;
        buffer_release(&generation->entries);
        free_holdings(generation);
        free(generation->slots);
        free(generation);
    }
    return next;
}

bool replies_have_room_for(const struct replies *replies, uint32_t uid)
{
    if (is_fair_share(replies->size, replies->size, REPLY_MEMORY_BYTES))
        return true; /* even if all were that user's */
    size_t own = 0;
    for (const struct generation *each = replies->generations; each; each = each->next) {
        const struct holding *holding = holding_in(each, uid);
        own += holding ? holding->size : 0;
    }
    return is_fair_share(own, replies->size, REPLY_MEMORY_BYTES);
}
