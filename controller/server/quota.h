/* Limits the memory of requests that wait, in all and for each user, so that one who floods the
 * controller is refused while the others are still served. */
#pragma once

#include "schemas/base/error.h"

/* Set `what`, `limit` and `share`, and leave the rest zero. */
struct quota {
    const char *what; /* as in "too many ..." */
    size_t limit, share;
    size_t used;
    struct quota_user *users;
};

/* Give it back, or the quota leaks. */
struct charge {
    struct quota *quota;
    struct quota_user *user;
    size_t size;
};

/* For a request with a body of this size. A user's first may exceed their share. */
int quota_take(struct quota *quota, uint32_t uid, size_t body_size, struct charge *out,
               struct error *error);
void quota_return(struct charge *charge);
