/* A hash table for what there may be millions of: an entry takes 16 bytes, and one of uthash's 56.
 * The caller hashes and compares. A zeroed index is empty and ready. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct index_entry {
    struct index_entry *next;
    uint32_t hash;
};

struct index {
    struct index_entry **buckets;
    size_t bucket_count, count;
};

/* In no useful order, and `break` does not leave it. */
#define FOR_EACH_INDEXED(entry, index)                                   \
    for (size_t bucket_ = 0; bucket_ < (index)->bucket_count; bucket_++) \
        for (struct index_entry *entry = (index)->buckets[bucket_]; entry; (entry) = (entry)->next)

void index_add(struct index *index, struct index_entry *entry, uint32_t hash);
void index_remove(struct index *index, struct index_entry *entry); /* the last frees the buckets */
/* Frees each block that has its entry at that offset, and leaves the index empty. */
void index_free_items(struct index *index, size_t offset);
/* The entries with that hash, one after another: pass NULL, and then the last that was returned. */
struct index_entry *index_next(const struct index *index, uint32_t hash,
                               const struct index_entry *last);
