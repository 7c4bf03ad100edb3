#include "controller/core/base/index.h"

#include "schemas/base/memory.h"

enum { FIRST_BUCKETS = 16 };

/* Neighbouring hashes, such as job ids, get neighbouring buckets. The upper bits are folded in for
 * those that differ only there. */
static struct index_entry **bucket_of(const struct index *index, uint32_t hash)
{
    return &index->buckets[(hash ^ hash >> 13 ^ hash >> 26) & (index->bucket_count - 1)];
}

static void link_entry(struct index *index, struct index_entry *entry)
{
    struct index_entry **bucket = bucket_of(index, entry->hash);
    entry->next = *bucket;
    *bucket = entry;
}

static void grow(struct index *index)
{
    FREED struct index_entry **old = index->buckets;
    size_t old_count = index->bucket_count;
    index->bucket_count = old_count ? 2 * old_count : FIRST_BUCKETS;
    index->buckets =
        (struct index_entry **)xcalloc(index->bucket_count, sizeof(struct index_entry *));
    for (size_t i = 0; i < old_count; i++)
        for (struct index_entry *entry = old[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(index, entry);
        }
}

void index_add(struct index *index, struct index_entry *entry, uint32_t hash)
{
    if (index->count++ == index->bucket_count)
        grow(index);
    entry->hash = hash;
    link_entry(index, entry);
}

void index_remove(struct index *index, struct index_entry *entry)
{
    struct index_entry **link = bucket_of(index, entry->hash);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    if (--index->count)
        return;
    free((void *)index->buckets);
    *index = (struct index){ 0 };
}

void index_free_items(struct index *index, size_t offset)
{
    for (size_t i = 0; i < index->bucket_count; i++)
        for (struct index_entry *entry = index->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            free((char *)entry - offset);
        }
    free((void *)index->buckets);
    *index = (struct index){ 0 };
}

struct index_entry *index_next(const struct index *index, uint32_t hash,
                               const struct index_entry *last)
{
    struct index_entry *entry = last ? last->next : index->count ? *bucket_of(index, hash) : NULL;
    while (entry && entry->hash != hash)
        entry = entry->next;
    return entry;
}
