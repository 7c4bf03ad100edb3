#include "nodes/step/mpi/keys.h"

#include "schemas/base/memory.h"
#include "schemas/messages.h"

#include <uthash.h>

struct key_entry {
    UT_hash_handle hh;
    char *value;
    char key[];
};

void keys_release(struct keys *keys)
{
    struct key_entry *entry = keys->entries, *next;
    HASH_CLEAR(hh, keys->entries);
    for (; entry; entry = next) {
        next = entry->hh.next;
        free(entry->value);
        free(entry);
    }
    keys->size = 0;
}

static struct key_entry *find(const struct keys *keys, const char *key)
{
    struct key_entry *entry;
    HASH_FIND_STR(keys->entries, key, entry);
    return entry;
}

bool keys_put(struct keys *keys, const char *key, const char *value)
{
    struct key_entry *entry = find(keys, key);
    size_t entry_size = sizeof *entry + strlen(key) + 1;
    size_t others = entry ? keys->size - strlen(entry->value) : keys->size + entry_size;
    if (others + strlen(value) > MAX_MPI_EXCHANGE)
        return false;
    if (!entry) {
        entry = xcalloc(1, entry_size);
        memcpy(entry->key, key, strlen(key) + 1);
        HASH_ADD_STR(keys->entries, key, entry);
    }
    free(entry->value);
    entry->value = xstrdup(value);
    keys->size = others + strlen(value);
    return true;
}

const char *keys_get(const struct keys *keys, const char *key)
{
    const struct key_entry *entry = find(keys, key);
    return entry ? entry->value : NULL;
}

static const char *take_text(struct bytes *rest)
{
    const uint8_t *text = rest->data, *end = memchr(text, '\0', rest->size);
    if (!end)
        return NULL;
    *rest = bytes_of(end + 1, rest->size - (size_t)(end + 1 - text));
    return (const char *)text;
}

bool keys_put_all(struct keys *keys, struct bytes pairs)
{
    while (pairs.size > 0) {
        const char *key = take_text(&pairs), *value = take_text(&pairs);
        if (!key || !value || !keys_put(keys, key, value))
            return false;
    }
    return true;
}
