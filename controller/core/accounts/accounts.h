/* The live associations and QOS. None is freed or moved while the core lasts; a deleted one only
 * leaves the tree. What they point to is replaced by each change. */
#pragma once

#include "controller/core/priority/fair_share.h"
#include "controller/core/state.h"

struct live_limit {
    enum limit_kind kind;
    uint32_t tres; /* its index in settings->tres, or zero if the kind has none */
    uint64_t value;
};

/* Only those that are set, without the priority. */
struct live_limits {
    const struct live_limit *items;
    size_t count;
};

uint64_t limit_value(const struct live_limits *limits, enum limit_kind kind,
                     size_t tres); /* INFINITE64 if it is not set */

struct live_association {
    const struct association *record;
    const struct entry *entry;                         /* with the QOS that it may use */
    struct live_association *parent, *children, *next; /* users first, and then by name */
    struct live_limits limits; /* its own Grp limits, and the Max limits in effect */
    uint32_t priority;         /* in effect */
    uint32_t open_runs;        /* its own that are not over */
    struct ledger *ledger;
    struct fair_share fair_share;
    struct tab *tab; /* what counts against its limits; NULL until needed */
};

struct live_qos {
    const struct qos *record;
    struct live_limits limits;
    uint32_t priority;
    uint32_t open_runs;
    uint64_t preempts[MAX_QOS / 64]; /* a bit for each id - 1 */
    struct ledger *ledger;
    uint8_t earlier_waivers; /* during a change: see qos_waivers */
};

/* A restart: each row, then accounts_link before anything that names them. */
void accounts_restore(struct core *core, enum table table, const void *record);
void accounts_link(struct core *core);
void accounts_start(struct core *core); /* gives a new cluster account root and QOS normal */
void accounts_release(struct core *core);

/* A linked copy of the book with the rows put in. */
int accounts_draft(struct core *core, const struct account_rows *rows, struct book *draft,
                   struct error *error);
/* Stores what has changed in the draft, and takes it for the book. */
void accounts_adopt(struct core *core, struct book *draft);

/* By name these return NULL for a deleted one too. Without a user, the account's own. */
struct live_association *association_find(const struct core *core, const char *account,
                                          const char *user, const char *partition);
struct live_association *association_by_id(const struct core *core, uint32_t id);
struct live_qos *qos_find(const struct core *core, const char *name);
struct live_qos *qos_by_id(const struct core *core, uint32_t id);

/* The user as whom a uid acts, or NULL. */
const struct account_user *account_user_of(struct core *core, uint32_t uid);

/* Depth first, from core->accounts.root. */
struct live_association *association_next(const struct live_association *association);

bool qos_has_flag(const struct live_qos *qos, enum qos_flag flag);
bool qos_preempts(const struct live_qos *qos, const struct live_qos *victim); /* by its list */

/* Sets the run's association and QOS from its record. Without a job, lets go of them. */
void accounts_attach(struct core *core, struct run *run, const struct job *job);
