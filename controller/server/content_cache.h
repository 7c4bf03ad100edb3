/* The scripts and environments that were used last, so that most starts read nothing from disk. */
#pragma once

#include "schemas/base/bytes.h"

enum { CONTENT_CACHE_BYTES = 32 << 20 };

/* A zeroed cache is empty and ready. */
struct content_cache {
    struct cached_content *oldest;
    size_t size;
};

void content_cache_release(struct content_cache *cache);
void content_cache_add(struct content_cache *cache, struct bytes hash, struct bytes content);
/* The content is borrowed until the next add. An empty hash names empty content. */
bool content_cache_find(struct content_cache *cache, struct bytes hash, struct bytes *out);
