/* The writes that one transaction will make. */
#pragma once

#include "controller/store/layout.h"

/* A zeroed batch is empty and ready. */
struct batch {
    struct row_write *rows;
    struct content_write *contents;
    struct numbered_write *events, *replies;
    size_t event_count, reply_count;
    const struct shipped_commit **copies; /* another store's commits, which are written first */
    size_t copy_count, copied_to_purge;
    int64_t now_us;           /* on the clock of whoever made the writes */
    int64_t steady_us;        /* likewise */
    struct position position; /* the store's after it; zero to leave that as it is */
    struct reign *reign;      /* likewise NULL */
    size_t size;              /* about how much memory it holds */
    struct arena arena;
    struct buffer encoding; /* of the last record, kept for its room */
};

void batch_release(struct batch *batch); /* and it is empty and ready again */

/* Takes the place of any earlier write to that row. A NULL record erases it. */
void batch_put(struct batch *batch, enum table table, uint64_t key, const void *record);
void batch_put_encoded(struct batch *batch, enum table table, uint64_t key, struct bytes record);
void batch_put_content(struct batch *batch, struct bytes hash, struct bytes content);
struct bytes batch_put_event(struct batch *batch, const struct event *event); /* its encoding */
void batch_put_reply(struct batch *batch, const struct stored_reply *reply);

/* Adds the encoding of a commit that has this header and the batch's writes. */
void batch_encode(const struct batch *batch, struct shipped_commit header, struct buffer *out);
/* Decodes a copy of such an encoding, which lasts as long as the batch, and adds it if it follows
 * on from that position. Returns NULL if it does not. */
const struct shipped_commit *batch_absorb(struct batch *batch, struct bytes encoded,
                                          struct position after, struct error *error);

/* Within a transaction. It may be done again, should that fail. */
void batch_write(const struct batch *batch, struct database *database, int64_t now);
