/* The accounts of a cluster, indexed, with their tree and what is inherited along it. The
 * controller keeps one. sacctmgr fetches a copy, edits it, and sends back the rows that changed. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

#include <uthash.h>

extern const char root_account[], root_user[], normal_qos[];

enum shelf {
    SHELF_ACCOUNTS,
    SHELF_USERS,
    SHELF_ASSOCIATIONS,
    SHELF_QOS,
    SHELF_WCKEYS,
    SHELF_COUNT
};

struct limit_list {
    const struct limit *items;
    size_t count;
};

struct name_list {
    const char *const *items;
    size_t count;
};

struct entry {
    union {
        void *record;
        struct account *account;
        struct account_user *user;
        struct association *association;
        struct qos *qos;
        struct wckey *wckey;
    };
    enum shelf shelf;
    uint32_t id;
    bool changed; /* whoever edits the record sets this */
    UT_hash_handle hh;

    /* Of an association, from book_link. Among children, users come first, and then by name. */
    struct entry *parent, *children, *next;
    uint32_t depth, order;        /* how many come before it, depth first */
    struct limit_list limits;     /* its own, and the inherited ones that it does not override */
    struct name_list allowed_qos; /* in order of name */
    const char *default_qos;
};

struct book {
    struct arena arena;
    struct {
        struct entry **by_id; /* at id - 1; NULL for a row that the reader may not see */
        size_t count;
        struct entry *by_name;
    } shelves[SHELF_COUNT];
};

#define SCOPED_BOOK(name) OWNED(book_release) struct book name = { 0 }
void book_release(struct book *book);

/* Each entry of a shelf that is not deleted, in order of id. */
#define FOR_EACH_ENTRY(each, book, shelf)                       \
    for (struct entry *each = book_after(book, shelf, 0); each; \
         each = book_after(book, shelf, each->id))
struct entry *book_after(const struct book *book, enum shelf shelf, uint32_t id);
struct entry *book_at(const struct book *book, enum shelf shelf, uint32_t id); /* or NULL */

/* Copies a row in, in place of any with its id. */
struct entry *book_put(struct book *book, enum shelf shelf, const void *record);
/* Likewise many. An id may lie beyond those in use by no more than the rows could fill. */
int book_put_rows(struct book *book, const struct account_rows *rows, bool are_changes,
                  struct error *error);
/* A new row, which takes the id of a deleted one of its name if there is one. */
struct entry *book_add(struct book *book, enum shelf shelf, const void *record);
void book_delete(struct entry *entry);
bool entry_is_deleted(const struct entry *entry);
const char *entry_name(const struct entry *entry); /* of an association, its account */
void book_seed(struct book *book);                 /* account root, user root and QOS normal */

/* The rows that `wanted` accepts, or all for NULL. They point into the book. */
typedef bool entry_test(const struct entry *entry, const void *context);
entry_test entry_has_changed;
struct account_rows book_rows(const struct book *book, entry_test *wanted, const void *context,
                              struct arena *arena);

/* These return NULL if there is none, or it is deleted. */
struct entry *book_account(const struct book *book, const char *name);
struct entry *book_user(const struct book *book, const char *name);
struct entry *book_qos(const struct book *book, const char *name);
struct entry *book_wckey(const struct book *book, const char *name, const char *user);
struct entry *book_association(const struct book *book, const char *account, const char *user,
                               const char *partition);
struct entry *book_find_row(const struct book *book, enum shelf shelf, const void *record);
struct entry *book_find_even_deleted(const struct book *book, enum shelf shelf, const void *record);

/* Builds the tree and what is inherited, again after any edit. Returns its root. What does not
 * hang from the root is left without a parent. */
struct entry *book_link(struct book *book);
/* Depth first, within the subtree of `top`. */
struct entry *entry_next(const struct entry *entry, const struct entry *top);
/* Its LFT: that and RGT number the ways into and out of each association on a walk of the tree. */
uint32_t entry_left(const struct entry *entry);

/* Whether the user coordinates the account or one above it. The book must be linked. */
bool book_coordinates(const struct book *book, const struct account_user *user,
                      const char *account);

bool names_have(struct name_list names, const char *name);
/* Copies, in order of name and with each once. */
struct name_list names_with(struct name_list names, const char *name, struct arena *arena);
struct name_list names_without(struct name_list names, const char *name, struct arena *arena);
#define NAMES_OF(record, field) ((struct name_list){ (record)->field, (record)->field##_count })
#define LIMITS_OF(record) ((struct limit_list){ (record)->limits, (record)->limits_count })

bool limit_is_on_tres(enum limit_kind kind);
bool limit_is_inherited(enum limit_kind kind);
const struct limit *limit_find(struct limit_list limits, enum limit_kind kind, const char *tres);
