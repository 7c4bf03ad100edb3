/* The controller's memory, with group commit: writes gather in a batch on the loop's thread while
 * the batch before is being committed on another. */
#pragma once

#include "controller/store/writer.h"
#include "schemas/values/histogram.h"

#include <ev.h>

struct store_options {
    const char *folder, *cluster;
    const char *holder; /* the controller's name */
    struct retention retention;
    /* From the loop, after each commit, whether it succeeded or not. */
    void (*committed)(void *context);
    void *context;
};

struct commit_totals {
    struct histogram durations;
    uint64_t failures;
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
void store_put_encoded(struct store *store, enum table table, uint64_t key, struct bytes record);
void store_erase(struct store *store, enum table table, uint64_t key);
void store_put_content(struct store *store, struct bytes hash, struct bytes content);
/* Returns its encoding, which is borrowed until the loop runs. */
struct bytes store_put_event(struct store *store, const struct event *event);
void store_put_reply(struct store *store, const struct stored_reply *reply);

/* Begins to commit the batch, unless it is empty or the one before is not yet durable. */
void store_commit(struct store *store);

/* Writes are counted from 1. A thing that must follow all writes so far notes store_written, and
 * waits until store_durable has reached it. */
uint64_t store_written(const struct store *store);
uint64_t store_durable(const struct store *store);
struct commit_counts *store_commit_counts(struct store *store); /* for sdiag, which resets them */
const struct commit_totals *store_commit_totals(const struct store *store);
/* Bytes that are not yet durable. */
size_t store_backlog(const struct store *store);

/* Why the last commit failed, or NULL. Its batch is kept, and tried again until it succeeds. */
const struct error *store_trouble(const struct store *store);

/* The rest is for a store that is one of a pair. */

/* Both as they are on the disk. The reign is borrowed until the loop runs again. */
struct position store_position(const struct store *store);
const struct reign *store_reign(const struct store *store);
/* It comes with the next commit, and is no write for store_written. */
void store_set_reign(struct store *store, const struct reign *reign);
bool store_reign_is_changing(const struct store *store);
bool store_is_idle(const struct store *store); /* all that it was given is on its disk */

/* Takes the encoding of each commit as that begins, so that both stores write at once. */
typedef void commit_shipper(void *context, struct bytes encoded, struct position position);
/* The store writes commits of its own from now on, or with NULL only those that it is given. */
void store_set_shipper(struct store *store, commit_shipper *ship, void *context);
/* No write beyond this count is durable, whatever the disk has. UINT64_MAX lifts that. */
void store_hold_back(struct store *store, uint64_t written);

/* Adds the other store's next commit to the batch. The result is borrowed until the loop runs. */
const struct shipped_commit *store_absorb(struct store *store, struct bytes encoded,
                                          struct error *error);
/* For an idle store: the next commit makes it a copy of this snapshot, and removes that. A snapshot
 * that cannot be used changes nothing. */
void store_replace(struct store *store, const char *snapshot);
