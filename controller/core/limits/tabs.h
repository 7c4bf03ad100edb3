/* A tab counts what a set of jobs has: those of an association and all beneath it, those of a
 * QOS, or those of one user or account in a QOS. It follows from the jobs' records. */
#pragma once

#include "controller/core/accounts/accounts.h"
#include "controller/core/limits/amounts.h"
#include "controller/core/limits/rules.h"

/* Sums of amounts times seconds must come back to exactly zero. */
__extension__ typedef __int128 wide;

enum { FACTOR_UNIT = 1000 }; /* a UsageFactor is kept in thousandths */

/* One slot of a tab. What its jobs have left at a time is `owed - pace * time`. */
struct dial {
    wide owed, pace;
    wide burn; /* as pace, with the jobs that are past their limits */
    uint64_t held;
};

struct tab {
    uint64_t key;                         /* within a QOS: its scope, and the uid or account */
    struct live_association *association; /* whose it is, if it is not in a QOS */
    const char *qos_name;
    uint64_t submitted, accruing;
    struct node_use *nodes; /* each counts once, however many of the jobs are on it */

    /* gates.c */
    struct gate *gates;
    uint64_t epoch; /* how often it has been loosened */
    uint32_t batch; /* how many lanes the next round wakes; zero unless it is on the list */
    struct timer retry;
    struct tab *prev, *next;

    struct charge *accruers; /* the jobs that wait to gain age, oldest first */
    struct timer exhaustion;
    UT_hash_handle hh;
    struct dial dials[];
};

/* Whose a job is, in one partition. */
struct debtor {
    struct live_association *association; /* may be NULL */
    struct live_qos *qos;
    const char *partition_qos; /* may be NULL, or name one that is yet to be added */
    uint32_t uid;
};

/* What a running job adds to its tabs. */
struct holding {
    struct amounts amounts;
    uint32_t factor;      /* UsageFactor, which wall time goes without */
    bool is_running;      /* not suspended */
    int64_t end;          /* zero if its time is not running down */
    int64_t seconds_left; /* in that case */
};

struct tab *tab_of_nothing(struct core *core); /* for the gates that no other has */
struct tab *tab_of_association(struct core *core, struct live_association *association);
/* NULL for the account of a debtor that has no association. */
struct tab *tab_in_qos(struct core *core, const char *qos_name, enum scope scope,
                       const struct debtor *debtor);
void tabs_visit(struct core *core, void (*visit)(struct core *core, struct tab *tab));
void tabs_release(struct core *core);

/* The tabs that a job counts on, apart from those of its association and all above it. Those of
 * its own QOS come first. */
struct tab_set {
    struct live_association *association;
    struct tab **in_qos;
    uint32_t count, own_count;
};

/* In the scratch arena, with room for the QOS of so many more partitions. */
struct tab_set tab_set_of(struct core *core, const struct debtor *debtor, size_t more);
void tab_set_add_qos(struct core *core, struct tab_set *set, const char *qos_name,
                     const struct debtor *debtor);

struct tab_walk {
    const struct tab_set *set;
    struct live_association *association;
    uint32_t index;
};

struct tab *tab_walk_next(struct core *core, struct tab_walk *walk);

#define FOR_EACH_TAB(name, core, tabs)                                                            \
    for (struct tab_walk walk_ = { (tabs), (tabs)->association, 0 }; walk_.set; walk_.set = NULL) \
        for (struct tab *name = tab_walk_next(core, &walk_); name;                                \
             name = tab_walk_next(core, &walk_))

/* `sign` is 1 or -1. */
void tabs_count(struct core *core, const struct tab_set *set, const struct holding *holding,
                int sign);

/* In minutes, where time is measured. */
double tab_read(struct core *core, const struct tab *tab, enum measure measure, size_t slot);
double tab_spent(struct core *core, const struct tab *tab, size_t slot);
uint32_t tab_new_nodes(const struct tab *tab, const struct amounts *amounts);
void tab_nodes(const struct tab *tab, hwloc_bitmap_t ranks);

/* A job without a time limit counts as one of a year, as in Slurm. */
uint32_t counted_minutes(uint32_t time_limit);
uint32_t qos_factor(const struct live_qos *qos);
