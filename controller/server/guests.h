/* Requests that come under the key of a token. */
#pragma once

#include "controller/server/roster.h"

/* What a handler gets, for the call. */
struct visit {
    struct server *server;
    const struct guest_request *guest;
    struct roster_draft *roster;   /* to change, and then to adopt */
    struct invitation *invitation; /* the token, in that draft */
};

/* A guest repeats its request until it is answered, so a handler may also return 0 without a reply
 * while it is not ready. */
typedef int guest_handler(const struct visit *visit, const void *body, struct error *error);

/* For a request that is no repeat. Counts it in the draft. */
int guest_use_token(const struct visit *visit, struct error *error);
/* It leaves once all that has been written is durable. */
void guest_reply(const struct visit *visit, const void *reply);

void guests_advance(struct server *server); /* in each round */
void guests_release(struct server *server);
