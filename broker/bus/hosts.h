/* The directory in force, searchable by name and by key. A zeroed one is empty. */
#pragma once

#include "schemas/base/error.h"

struct hosts {
    struct directory *directory; /* NULL until there is one */
    const struct host **by_name, **by_key;
};

void hosts_replace(struct hosts *hosts, const struct directory *directory);
void hosts_release(struct hosts *hosts);

/* These return NULL if there is none. A host is good until the directory is replaced. */
const struct host *hosts_named(const struct hosts *hosts, const char *name);
const struct host *hosts_with_key(const struct hosts *hosts, struct bytes key);
