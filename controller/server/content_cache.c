#include "controller/server/content_cache.h"

#include "schemas/base/memory.h"

#include <uthash.h>

/* uthash keeps the order of adding, which here is the order of use. */
struct cached_content {
    UT_hash_handle hh;
    size_t hash_size, content_size;
    uint8_t data[]; /* the hash, then the content */
};

static size_t size_of(const struct cached_content *entry)
{
    return sizeof *entry + entry->hash_size + entry->content_size;
}

static void shrink_to(struct content_cache *cache, size_t size)
{
    while (cache->oldest && cache->size > size) {
        struct cached_content *entry = cache->oldest;
        HASH_DEL(cache->oldest, entry);
        cache->size -= size_of(entry);
        free(entry);
    }
}

void content_cache_release(struct content_cache *cache)
{
    shrink_to(cache, 0);
}

bool content_cache_find(struct content_cache *cache, struct bytes hash, struct bytes *out)
{
    *out = bytes_of(NULL, 0);
    if (hash.size == 0)
        return true;
    struct cached_content *entry;
    HASH_FIND(hh, cache->oldest, hash.data, hash.size, entry);
    if (!entry)
        return false;
    if (entry->hh.next) {
        HASH_DEL(cache->oldest, entry);
        HASH_ADD_KEYPTR(hh, cache->oldest, entry->data, entry->hash_size, entry);
    }
    *out = bytes_of(entry->data + entry->hash_size, entry->content_size);
    return true;
}

void content_cache_add(struct content_cache *cache, struct bytes hash, struct bytes content)
{
    struct bytes known;
    if (content_cache_find(cache, hash, &known))
        return;
    struct cached_content *entry = xmalloc(sizeof *entry + hash.size + content.size);
    *entry = (struct cached_content){ .hash_size = hash.size, .content_size = content.size };
    memcpy(entry->data, hash.data, hash.size);
    if (content.size > 0)
        memcpy(entry->data + hash.size, content.data, content.size);
    HASH_ADD_KEYPTR(hh, cache->oldest, entry->data, entry->hash_size, entry);
    cache->size += size_of(entry);
    shrink_to(cache, CONTENT_CACHE_BYTES);
}
