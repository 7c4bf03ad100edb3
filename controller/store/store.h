/* The controller's memory, with group commit: writes gather in a batch on the loop's thread while
 * the batch before is being committed on another. */
#pragma once

#include "controller/store/writer.h"

#include <ev.h>

struct store_options {
    const char *folder, *cluster;
    struct retention retention;
    /* From the loop, after each commit, whether it succeeded or not. */
    void (*committed)(void *context);
    void *context;
};

struct store;

struct store *store_open(struct ev_loop *loop, const struct store_options *options,
                         struct error *error);
/* What is not durable by now is lost, as in a crash. Close the readers first. */
void store_close(struct store **store);

/* A connection of its own for reading what is durable, on any one thread. */
struct database *store_open_reader(const struct store *store, struct error *error);

void store_set_retention(struct store *store, struct retention retention);

/* These only add to the batch. */
void store_put(struct store *store, enum table table, uint64_t key, const void *record);
void store_erase(struct store *store, enum table table, uint64_t key);
void store_put_content(struct store *store, struct bytes hash, struct bytes content);
void store_put_event(struct store *store, const struct event *event);
void store_put_reply(struct store *store, const struct stored_reply *reply);

/* Begins to commit the batch, unless it is empty or the one before is not yet durable. */
void store_commit(struct store *store);

/* Writes are counted from 1. A thing that must follow all writes so far notes store_written, and
 * waits until store_durable has reached it. */
uint64_t store_written(const struct store *store);
uint64_t store_durable(const struct store *store);
/* Bytes that are not yet durable. */
size_t store_backlog(const struct store *store);

/* Why the last commit failed, or NULL. Its batch is kept, and tried again until it succeeds. */
const struct error *store_trouble(const struct store *store);
