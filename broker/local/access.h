/* The one place that holds a message against its schema's `from` and `to`. */
#pragma once

#include "schemas/base/error.h"

/* No process has this uid. It stands for a user whom a node names, and has no right to speak for.
 */
#define UID_NOBODY UINT32_MAX

/* Who sent a message, as the kernel or a key showed it. */
struct sender {
    unsigned roles;          /* enum role */
    uint32_t uid, gid;       /* with ROLE_USER */
    const struct host *host; /* whose key it came under; NULL on a local socket */
    uint32_t hidden; /* enum privacy: what PrivateData keeps from this user, at the controller */
    /* Of a linked cluster's user. */
    uint8_t hops;
    bool is_ordinary; /* no AdminLevel or coordinator of their name gives them anything */
};

/* The sender of a message that came under a host's key: a user if the envelope is vouched for, else
 * the daemon. Only a controller or login key makes an admin, of root and of `operator_uid`. */
struct sender sender_behind(const struct host *host, const struct envelope *envelope,
                            uint32_t operator_uid);

int access_check(const struct wire_type *type, unsigned sender_roles, unsigned receiver_roles,
                 struct error *error);
