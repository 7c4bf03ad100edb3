/* A table of texts by name, of at most MAX_MPI_EXCHANGE bytes. A zeroed one is empty. */
#pragma once

#include "schemas/base/bytes.h"

struct keys {
    struct key_entry *entries;
    size_t size;
};

void keys_release(struct keys *keys);
/* Replaces any earlier value. False if the table is full. */
bool keys_put(struct keys *keys, const char *key, const char *value);
const char *keys_get(const struct keys *keys, const char *key); /* or NULL */

/* Puts pairs of texts that each end in a NUL. False if they do not, or the table is full. */
bool keys_put_all(struct keys *keys, struct bytes pairs);
