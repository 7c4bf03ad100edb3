/* The work of the store's threads: commits, purges and checkpoints. */
#pragma once

#include "controller/store/batch.h"

struct retention {
    uint64_t events;             /* how many are kept */
    int64_t environment_seconds; /* for how long after the last job that could use one */
};

/* For one thread at a time. */
struct writer {
    struct database *database;
    struct retention retention;
    int log_pages;      /* in the write-ahead log after the last commit */
    size_t added;       /* rows that will need purging, since the last purge */
    bool more_to_purge; /* the last purge stopped at its limit */
};

/* Borrows the connection, and takes over its checkpoints. */
void writer_init(struct writer *writer, struct database *database, struct retention retention);

/* All of the batch is durable, or none of it. Purges a little, when it is asked to or is due. */
int writer_commit(struct writer *writer, const struct batch *batch, bool purge,
                  struct error *error);

/* A checkpoint has two parts. The long one runs beside the commits, on another connection. The log
 * can begin again only once all of it is copied, so the writer then copies what came meanwhile. */
void checkpoint_most(struct database *database);
void checkpoint_rest(struct writer *writer);
/* Copies the log and gives its space back, which on a full disk may be enough to go on. */
void checkpoint_and_shrink(struct writer *writer);
