#include "controller/server/users.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "controller/server/name_service.h"
#include "controller/store/workers.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <uthash.h>
#include <utlist.h>

enum {
    /* A dead directory holds a thread for each lookup, so those who are known, and can do without
     * an answer, have threads apart from those who cannot. */
    STRANGER_THREADS = 256,
    REFRESH_THREADS = 16,
    MAX_CACHED = 65536,
    MAX_LOOKUPS = 4096,
    MAX_REFRESHES = MAX_LOOKUPS / 2,
    DOUBT_SECONDS = 3600, /* for which a user keeps groups that the directory has ceased to know */
    FRESH_SECONDS = 60,
    UNKNOWN_SECONDS = 5, /* an account that is missing may be about to be made */
    /* How long a request waits for the directory, with an older answer at hand and without. */
    REFRESH_PATIENCE_SECONDS = 1,
    FIRST_PATIENCE_SECONDS = 20,
};

struct entry {
    char *key;         /* "uid 7" or "user ada", for messages too; then a NUL, and the gid */
    const char *name;  /* in the key, if the user is sought by that */
    uint32_t uid, gid; /* if not */
    struct users *users;
    struct user user; /* owned; its identity is NULL until the first answer */
    int64_t fresh_until_us, doubted_since_us;
    bool looking;
    ev_timer patience; /* once it has run out, nobody waits for this lookup */
    struct user_waiter *waiters;
    UT_hash_handle hh;
};

struct users {
    struct ev_loop *loop;
    struct workers *workers, *refreshers;
    uint32_t fresh_seconds;
    struct entry *entries;
    size_t lookup_count;
};

/* The thread touches nothing else, since it may outlive the cache. */
struct lookup {
    struct task task;
    struct entry *entry;
    const char *name;
    uint32_t uid, gid;
    struct identity *earlier; /* or NULL */
    bool may_doubt, has_doubted;
    struct arena arena;
    struct identity identity;
    const char *group_name;
    int result;
    struct error error;
};

struct users *users_new(struct ev_loop *loop)
{
    struct users *users = xmalloc(sizeof *users);
    *users = (struct users){ .loop = loop,
                             .workers = workers_new(loop, "names", STRANGER_THREADS),
                             .refreshers = workers_new(loop, "refresh", REFRESH_THREADS),
                             .fresh_seconds = FRESH_SECONDS };
    return users;
}

void users_limit_age(struct users *users, uint32_t seconds)
{
    users->fresh_seconds = seconds && seconds < FRESH_SECONDS ? seconds : FRESH_SECONDS;
}

static void resume_all(struct entry *entry, const struct user *user, const struct error *error)
{
    struct user_waiter *waiter = entry->waiters;
    entry->waiters = NULL;
    for (struct user_waiter *next; waiter; waiter = next) {
        next = waiter->next;
        waiter->resume(waiter, user, error);
    }
}

static void set_user(struct entry *entry, const struct identity *identity, const char *group_name)
{
    free((void *)entry->user.identity);
    free((void *)entry->user.group_name);
    entry->user.identity = identity ? wire_clone(&identity_type, identity) : NULL;
    entry->user.group_name = xstrdup(group_name);
}

static void remove_entry(struct users *users, struct entry *entry)
{
    HASH_DEL(users->entries, entry);
    ev_timer_stop(users->loop, &entry->patience);
    resume_all(entry, NULL, NULL);
    set_user(entry, NULL, NULL);
    free(entry->key);
    free(entry);
}

void users_destroy(struct users **pointer)
{
    struct users *users = *pointer;
    if (!users)
        return;
    workers_abandon(&users->workers);
    workers_abandon(&users->refreshers);
    while (users->entries)
        remove_entry(users, users->entries);
    free(users);
    *pointer = NULL;
}

static void resume_with_what_is_known(struct entry *entry, const struct error *error)
{
    if (entry->user.identity)
        resume_all(entry, &entry->user, NULL);
    else
        resume_all(entry, NULL, error);
}

static void describe_silence(const struct entry *entry, struct error *error)
{
    error_set(error, ERROR_CODE_OVERLOADED,
              "the controller's name service does not answer for %s; try again, or tell an admin",
              entry->key);
}

static void on_patience_over(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct entry *entry = CONTAINER_OF(timer, struct entry, patience);
    struct error error;
    log_warning("the name service is slow to answer for %s", entry->key);
    describe_silence(entry, &error);
    resume_with_what_is_known(entry, &error);
}

static struct entry *entry_with_key(struct users *users, const char *key, size_t size)
{
    struct entry *entry;
    HASH_FIND(hh, users->entries, key, size, entry);
    if (entry)
        return entry;
    if (HASH_COUNT(users->entries) >= MAX_CACHED) {
        struct entry *oldest = users->entries;
        while (oldest->looking)
            oldest = oldest->hh.next;
        remove_entry(users, oldest);
    }
    entry = xmalloc(sizeof *entry);
    *entry = (struct entry){ .key = memcpy(xmalloc(size), key, size), .users = users };
    ev_init(&entry->patience, on_patience_over);
    HASH_ADD_KEYPTR(hh, users->entries, entry->key, size, entry);
    return entry;
}

static struct entry *entry_for(struct users *users, uint32_t uid, uint32_t gid)
{
    char key[32];
    int size = snprintf(key, sizeof key, "uid %" PRIu32 "%c%" PRIu32, uid, 0, gid);
    struct entry *entry = entry_with_key(users, key, (size_t)size);
    entry->uid = uid;
    entry->gid = gid;
    return entry;
}

static struct entry *entry_named(struct users *users, const char *name)
{
    FREED char *key = xasprintf("user %s", name);
    struct entry *entry = entry_with_key(users, key, strlen(key) + 1);
    entry->name = strchr(entry->key, ' ') + 1;
    return entry;
}

void users_recall(struct users *users, const struct identity *identity)
{
    const char *group_name = identity_group_name(identity, identity->gid);
    if (group_name)
        set_user(entry_for(users, identity->uid, identity->gid), identity, group_name);
}

/* A user who is known stays so after newgrp, and when sought by name. */
static void borrow_identity(const struct users *users, struct entry *entry)
{
    for (const struct entry *other = users->entries; other && !entry->user.identity;
         other = other->hh.next) {
        const struct identity *known = other->user.identity;
        if (known && known->name &&
            (entry->name ? text_equal(known->name, entry->name) : known->uid == entry->uid))
            set_user(entry, known,
                     identity_group_name(known, entry->name ? known->gid : entry->gid));
    }
}

/* NSS says of a directory that is down what it says of a user or group that does not exist. */
static void fill_in_from_earlier(struct lookup *lookup)
{
    if (!lookup->identity.name) {
        lookup->result = fail(&lookup->error, ERROR_CODE_USER,
                              "the name service has ceased to know %s, who goes on from the cache",
                              lookup->earlier->name);
    } else if (lookup->may_doubt) {
        lookup->has_doubted =
            name_service_keep_groups(lookup->earlier, &lookup->arena, &lookup->identity);
        if (!lookup->group_name)
            lookup->group_name = identity_group_name(lookup->earlier, lookup->gid);
    }
}

static void run_lookup(struct task *task)
{
    struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
    struct identity *identity = &lookup->identity;
    if (lookup->name) {
        lookup->result = name_service_named(lookup->name, &lookup->arena, identity, &lookup->error);
        lookup->gid = identity->gid;
    } else {
        lookup->result =
            name_service_identity(lookup->uid, &lookup->arena, identity, &lookup->error);
    }
    if (lookup->result == 0)
        lookup->result =
            name_service_group(lookup->gid, &lookup->arena, &lookup->group_name, &lookup->error);
    /* Left at zero, it would name root's group. */
    if (!lookup->identity.name)
        lookup->identity.gid = lookup->gid;
    if (lookup->result == 0 && lookup->earlier && lookup->earlier->name)
        fill_in_from_earlier(lookup);
}

static void on_looked_up(struct task *task)
{
    struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
    struct entry *entry = lookup->entry;
    entry->looking = false;
    entry->users->lookup_count--;
    ev_timer_stop(entry->users->loop, &entry->patience);
    if (lookup->result == 0)
        set_user(entry, &lookup->identity, lookup->group_name);
    else
        log_warning("%s", lookup->error.message);
    if (lookup->result == 0 && !lookup->has_doubted)
        entry->doubted_since_us = 0;
    else if (lookup->has_doubted && !entry->doubted_since_us)
        entry->doubted_since_us = clock_monotonic_us();
    int64_t seconds = entry->users->fresh_seconds;
    if (lookup->result < 0 || !lookup->identity.name)
        seconds = MIN(seconds, UNKNOWN_SECONDS);
    entry->fresh_until_us = clock_monotonic_us() + seconds * MICROSECONDS_PER_SECOND;
    resume_with_what_is_known(entry, &lookup->error);
}

static void release_lookup(struct task *task)
{
    struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
    arena_release(&lookup->arena);
    free(lookup->earlier);
    free(lookup);
}

static void start_lookup(struct users *users, struct entry *entry)
{
    borrow_identity(users, entry);
    const struct identity *earlier = entry->user.identity;
    int64_t doubted_us =
        entry->doubted_since_us ? clock_monotonic_us() - entry->doubted_since_us : 0;
    struct lookup *lookup = xmalloc(sizeof *lookup);
    *lookup = (struct lookup){
        .task = { run_lookup, on_looked_up, release_lookup,
                  .owner = entry->name ? entry->hh.hashv : entry->uid },
        .entry = entry,
        .uid = entry->uid,
        .gid = entry->gid,
        .earlier = earlier ? wire_clone(&identity_type, earlier) : NULL,
        .may_doubt = doubted_us / MICROSECONDS_PER_SECOND < DOUBT_SECONDS,
    };
    lookup->name = entry->name ? arena_strdup(&lookup->arena, entry->name) : NULL;
    entry->looking = true;
    users->lookup_count++;
    ev_timer_set(&entry->patience,
                 entry->user.identity ? REFRESH_PATIENCE_SECONDS : FIRST_PATIENCE_SECONDS, 0);
    ev_timer_start(users->loop, &entry->patience);
    workers_add(earlier ? users->refreshers : users->workers, &lookup->task);
}

static bool is_worth_waiting(const struct entry *entry)
{
    return ev_is_active(&entry->patience) || ev_is_pending(&entry->patience);
}

static const struct user *find(struct users *users, struct entry *entry)
{
    bool fresh = entry->user.identity && clock_monotonic_us() < entry->fresh_until_us;
    if (!fresh && !entry->looking &&
        users->lookup_count < (entry->user.identity ? MAX_REFRESHES : MAX_LOOKUPS))
        start_lookup(users, entry);
    return entry->user.identity && !is_worth_waiting(entry) ? &entry->user : NULL;
}

static void await(struct entry *entry, struct user_waiter *waiter)
{
    if (is_worth_waiting(entry)) {
        DL_APPEND(entry->waiters, waiter);
        return;
    }
    struct error error;
    describe_silence(entry, &error);
    waiter->resume(waiter, NULL, &error);
}

const struct user *users_find(struct users *users, uint32_t uid, uint32_t gid)
{
    return find(users, entry_for(users, uid, gid));
}

void users_await(struct users *users, uint32_t uid, uint32_t gid, struct user_waiter *waiter)
{
    await(entry_for(users, uid, gid), waiter);
}

const struct user *users_find_named(struct users *users, const char *name)
{
    return find(users, entry_named(users, name));
}

void users_await_named(struct users *users, const char *name, struct user_waiter *waiter)
{
    await(entry_named(users, name), waiter);
}
