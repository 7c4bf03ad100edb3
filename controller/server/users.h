/* Users and groups, from a cache that other threads fill, so that a slow directory holds up only
 * those whom the controller has never seen. */
#pragma once

#include "schemas/base/error.h"

#include <ev.h>

/* Borrowed until control returns to the loop. */
struct user {
    const struct identity *identity;
    const char *group_name;
};

/* Embed it in what waits. `resume` is called once: with the user, or NULL and why. */
struct user_waiter {
    void (*resume)(struct user_waiter *waiter, const struct user *user, const struct error *error);
    struct user_waiter *prev, *next;
};

struct users;

struct users *users_new(struct ev_loop *loop);
/* Those that still wait are resumed with neither a user nor an error. */
void users_destroy(struct users **users);

/* From the store: good enough for as long as the directory does not answer. */
void users_recall(struct users *users, const struct identity *identity);

/* An answer is trusted for a minute, or for so many seconds if that is less and not zero. */
void users_limit_age(struct users *users, uint32_t seconds);

/* The user as a member of that group, or NULL if that must be awaited. */
const struct user *users_find(struct users *users, uint32_t uid, uint32_t gid);
/* After users_find has returned NULL. It may resume the waiter at once. */
void users_await(struct users *users, uint32_t uid, uint32_t gid, struct user_waiter *waiter);

/* The same two for a linked cluster's user, in their primary group. If this cluster has no such
 * user, the identity has no name. */
const struct user *users_find_named(struct users *users, const char *name);
void users_await_named(struct users *users, const char *name, struct user_waiter *waiter);
