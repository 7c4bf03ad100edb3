#include "controller/server/quota.h"

#include <uthash.h>

enum { REQUEST_OVERHEAD = 1024 };

struct quota_user {
    uint32_t uid;
    size_t used;
    UT_hash_handle hh;
};

int quota_take(struct quota *quota, uint32_t uid, size_t body_size, struct charge *out,
               struct error *error)
{
    size_t size = body_size + REQUEST_OVERHEAD;
    struct quota_user *user;
    HASH_FIND(hh, quota->users, &uid, sizeof uid, user);
    if (user && user->used + size > quota->share)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "you have too many %s; try again when they have been answered", quota->what);
    if (quota->used + size > quota->limit)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "the controller has too many %s; try again in a moment", quota->what);
    if (!user) {
        user = xcalloc(1, sizeof *user);
        user->uid = uid;
        HASH_ADD(hh, quota->users, uid, sizeof uid, user);
    }
    user->used += size;
    quota->used += size;
    *out = (struct charge){ quota, user, size };
    return 0;
}

void quota_return(struct charge *charge)
{
    charge->quota->used -= charge->size;
    charge->user->used -= charge->size;
    if (charge->user->used == 0) {
        HASH_DEL(charge->quota->users, charge->user);
        free(charge->user);
    }
}
