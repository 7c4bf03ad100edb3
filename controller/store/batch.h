/* The writes that one transaction will make. */
#pragma once

#include "controller/store/layout.h"

/* A zeroed batch is empty and ready. */
struct batch {
    struct row_write *rows;
    struct content_write *contents;
    struct numbered_write *events, *replies;
    size_t event_count, reply_count;
    size_t size; /* about how much memory it holds */
    struct arena arena;
};

void batch_release(struct batch *batch); /* and it is empty and ready again */

/* Takes the place of any earlier write to that row. A NULL record erases it. */
void batch_put(struct batch *batch, enum table table, uint64_t key, const void *record);
void batch_put_content(struct batch *batch, struct bytes hash, struct bytes content);
void batch_put_event(struct batch *batch, const struct event *event);
void batch_put_reply(struct batch *batch, const struct stored_reply *reply);

/* Within a transaction. It may be done again, should that fail. */
void batch_write(const struct batch *batch, struct database *database, int64_t now);
