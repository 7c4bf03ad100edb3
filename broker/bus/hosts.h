/* The directory in force, searchable by name and by key. A zeroed one is empty. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

struct hosts {
    struct directory *directory; /* NULL until there is one */
    const struct host **by_name, **by_key;
    const struct host **renewing; /* those with a next_key */
    size_t renewing_count;
};

void hosts_replace(struct hosts *hosts, const struct directory *directory);
/* How a directory differs from the one in force, without the versions. It borrows from both. */
struct directory_change hosts_compare(const struct hosts *hosts, const struct directory *next,
                                      struct arena *arena);
/* The directory in force, so changed. It borrows from both. */
struct directory hosts_changed(const struct hosts *hosts, const struct directory_change *change,
                               struct arena *arena);
void hosts_release(struct hosts *hosts);

/* These return NULL if there is none. A host is good until the directory is replaced. */
const struct host *hosts_named(const struct hosts *hosts, const char *name);
const struct host *hosts_with_key(const struct hosts *hosts, struct bytes key);
