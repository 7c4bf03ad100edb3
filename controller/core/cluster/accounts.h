/* Accounts, and the users who may charge them. */
#pragma once

#include "controller/core/state.h"

extern const char root_account[];

struct known_association {
    struct association *record;
    char *key;
    /* Of an account. */
    struct known_association *users, *accounts;
    struct known_association *parent, *prev, *next;
    UT_hash_handle hh;         /* by account and user */
    UT_hash_handle default_hh; /* by user, if it is their default */
};

void accounts_start(struct core *core); /* makes account root and user root */
void accounts_release(struct core *core);

/* Without a user, the account itself. These return NULL if there is none. */
struct known_association *association_find(struct core *core, const char *account,
                                           const char *user);
struct known_association *association_default(struct core *core, const char *user);

void association_restore(struct core *core, const struct association *association);
/* Gives it a serial and stores it. If it is a default, the user's earlier one no longer is. */
void association_create(struct core *core, struct association *association);

const char *account_name(struct core *core, const char *as_typed); /* in lower case */
