/* The hosts and tokens that a running controller admits, and changes to them. */
#pragma once

#include "controller/server/server.h"

/* A copy to edit, which borrows from the roster in force until it is adopted. */
struct roster_draft {
    struct arena arena;
    struct host *hosts;
    struct invitation *invitations;
    size_t host_count, invitation_count;
};

#define SCOPED_ROSTER_DRAFT(name, server) \
    OWNED(roster_draft_release) struct roster_draft name = roster_draft(server)

/* Without the tokens that have expired. */
struct roster_draft roster_draft(const struct server *server);
void roster_draft_release(struct roster_draft *draft);

/* These return NULL if there is none. */
struct host *roster_host(const struct roster_draft *draft, const char *name);
struct invitation *roster_invitation(const struct roster_draft *draft, struct bytes key);
/* The host's own, to change. */
struct enrolment *roster_enrolment(struct roster_draft *draft, struct host *host);

/* Refuses what is no key, and one that a host or token has already. */
int roster_check_new_key(const struct roster_draft *draft, struct bytes key, struct error *error);

/* In the place of any host with its name. */
void roster_put(struct roster_draft *draft, struct host host);
void roster_remove(struct roster_draft *draft, struct host *host);
void roster_invite(struct roster_draft *draft, struct invitation invitation);
void roster_withdraw(struct roster_draft *draft, struct bytes key); /* a token, if it is there */

/* Stores it, and tells every daemon. What the draft borrowed is gone then. */
void roster_adopt(struct server *server, const struct roster_draft *draft);
