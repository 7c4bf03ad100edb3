/* What each run counts for on its tabs. It is worked out from the run's record on every change. */
#pragma once

#include "controller/core/limits/tabs.h"

struct charge {
    struct run *run;
    struct debtor debtor; /* the partition's QOS is that of a job that has started */
    struct tab_set tabs;
    struct tab_set places; /* where it is submitted: more than those, while it has a promise */
    uint32_t jobs;         /* as submitted: each task of an array is one */
    bool is_accruing;
    struct tab *accrues_after;      /* where it waits to, if it does */
    struct stint *stint;            /* while it runs, is suspended or has a promise */
    struct charge *prev, *next;     /* at that tab */
    struct charge *earlier, *later; /* in core->limits.running, while it has a stint */
    struct tab *in_qos[];
};

/* Whether a job that has started holds some of what is in that slot. */
bool charge_holds(const struct charge *charge, size_t slot);

void charges_update(struct core *core, struct run *run, const struct job *job);
/* Until the run's record is stored again. */
void charges_lift_promise(struct core *core, const struct run *run);
void charges_drop(struct core *core, struct run *run);
/* Takes all off the tabs (-1) before accounts move in the tree, and puts them back (1). */
void charges_count_all(struct core *core, int sign);
