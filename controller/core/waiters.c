#include "controller/core/waiters.h"

#include "controller/core/burdens.h"
#include "schemas/wire/wire.h"

#include <sodium.h>

static struct waiter_key key_of(const struct asker *asker)
{
    return (struct waiter_key){ asker->token, asker->uid };
}

/* Clients choose their tokens, and must not be able to choose their buckets. */
static unsigned hash_of_key(const struct core *core, struct waiter_key key)
{
    uint64_t hash;
    crypto_shorthash((uint8_t *)&hash, (const uint8_t *)&key, sizeof key, core->hash_key.bytes);
    return (unsigned)hash;
}

struct waiter *waiter_repeated(struct core *core, const struct request *request)
{
    struct waiter_key key = key_of(&request->asker);
    struct waiter *waiter;
    HASH_FIND_BYHASHVALUE(hh, core->waiters_by_token, &key, sizeof key, hash_of_key(core, key),
                          waiter);
    if (!waiter || !key.token || waiter->type != request->type)
        return NULL;
    waiter->asker = request->asker;
    return waiter;
}

int waiter_park(struct core *core, struct waiter **list, const struct request *request,
                int64_t delay_us, void (*ring)(struct core *core, struct timer *timer),
                struct error *error)
{
    size_t size = burden_of_request(request);
    if (burden_check(core, request->asker.uid, BURDEN_WAITERS, size, error) < 0)
        return -1;
    burden_change(core, request->asker.uid, BURDEN_WAITERS, (int64_t)size);
    struct waiter *waiter = xmalloc(sizeof *waiter);
    *waiter = (struct waiter){
        .key = key_of(&request->asker),
        .asker = request->asker,
        .type = request->type,
        .body = wire_clone(request->type, request->body),
        .host = xstrdup(request->sender.host ? request->sender.host->name : NULL),
        .size = size,
        .list = list,
    };
    DL_APPEND(*list, waiter);
    HASH_ADD_BYHASHVALUE(hh, core->waiters_by_token, key, sizeof waiter->key,
                         hash_of_key(core, waiter->key), waiter);
    timer_set(&core->timeouts, &waiter->timer, core->now.monotonic_us + delay_us, ring);
    return 0;
}

void waiter_drop(struct core *core, struct waiter *waiter)
{
    timer_cancel(&core->timeouts, &waiter->timer);
    HASH_DELETE(hh, core->waiters_by_token, waiter);
    DL_DELETE(*waiter->list, waiter);
    burden_change(core, waiter->asker.uid, BURDEN_WAITERS, -(int64_t)waiter->size);
    free(waiter->body);
    free(waiter->host);
    free(waiter);
}

void waiters_drop(struct core *core, struct waiter **list)
{
    struct waiter *waiter, *next;
    DL_FOREACH_SAFE (*list, waiter, next)
        waiter_drop(core, waiter);
}

void waiters_move(struct waiter **from, struct waiter **to)
{
    struct waiter *waiter;
    DL_FOREACH (*from, waiter)
        waiter->list = to;
    DL_CONCAT(*to, *from);
    *from = NULL;
}
