/* Changes to a copy of the accounts, from the words of a command. It asks no controller. */
#pragma once

#include "cli/control/keywords.h"
#include "schemas/accounts/book.h"
#include "schemas/values/tres_catalog.h"

/* Bits, so that an attribute can name those that have it. */
enum entity {
    ENTITY_ACCOUNT = 1 << 0,
    ENTITY_USER = 1 << 1,
    ENTITY_ASSOCIATION = 1 << 2,
    ENTITY_CLUSTER = 1 << 3,
    ENTITY_QOS = 1 << 4,
    ENTITY_WCKEY = 1 << 5,
    ENTITY_COORDINATOR = 1 << 6,
    ENTITY_TRES = 1 << 7,
    ENTITY_TRANSACTION = 1 << 8,
    ENTITY_PROBLEM = 1 << 9,
    ENTITY_EVENT = 1 << 10,
    ENTITY_RESERVATION = 1 << 11,
    ENTITY_FEDERATION = 1 << 12,
    ENTITY_ANY = (1 << 13) - 1,
};

struct edit {
    struct book book;
    const struct accounts_state *state;
    struct tres_catalog tres;
    const struct roll *clusters; /* or NULL */
    struct buffer report;        /* lines that say what it does */
    const char *nothing;         /* or what to say because it does nothing */
    struct name_list warnings;
    uint32_t *reset_associations, *reset_qos;
    size_t reset_association_count, reset_qos_count;
};

#define SCOPED_EDIT(name) OWNED(edit_release) struct edit name = { 0 }
int edit_open(struct edit *edit, const struct accounts_state *state, struct error *error);
void edit_release(struct edit *edit);
void edit_say(struct edit *edit, const char *format, ...) PRINTF_LIKE(2, 3);
void edit_warn(struct edit *edit, const char *format, ...) PRINTF_LIKE(2, 3);
struct accounts_change edit_changes(struct edit *edit); /* it points into the edit */

/* The words follow the entity. */
typedef int edit_verb(struct edit *edit, enum entity entity, struct words words,
                      struct error *error);
edit_verb edit_add, edit_modify, edit_delete;

/* The text of a dump. `cluster` stands in for the one that it names, unless it is NULL. */
int edit_load(struct edit *edit, const char *text, const char *cluster, bool clean,
              struct error *error);
void edit_dump(struct edit *edit, struct buffer *out);

/* These return the row that there is, or else add one. */
struct entry *ensure_account(struct edit *edit, const char *name, const char *parent);
struct entry *ensure_user(struct edit *edit, const char *name);
struct entry *ensure_member(struct edit *edit, struct entry *user, const char *account,
                            const char *partition);
struct entry *ensure_qos(struct edit *edit, const char *name);
void ensure_wckey(struct edit *edit, const char *name, const char *user);

int require_cluster(const struct edit *edit, const char *name, struct error *error);

/* In lower case, as in Slurm, unless a user or a login is spelled just so. */
const char *user_name_for(struct edit *edit, const char *typed);

bool lacks_default_qos(const struct entry *association);
/* Warns of the associations that the edit leaves without access to their default QOS, or fails. */
int review_default_qos(struct edit *edit, bool refuses, struct error *error);
