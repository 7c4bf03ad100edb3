#include "controller/core/limits/accrual.h"

#include "controller/core/jobs/runs.h"
#include "controller/core/limits/gates.h"

void accrual_count(struct core *core, const struct charge *charge, int sign)
{
    struct tab_set own = charge->tabs;
    own.count = own.own_count;
    FOR_EACH_TAB (tab, core, &own) {
        tab->accruing += (uint64_t)sign;
        if (sign < 0 && tab->accruers)
            gates_loosen(core, tab);
    }
}

/* NULL if none is. */
static struct tab *full_tab(struct core *core, const struct charge *charge)
{
    struct breach breach;
    const struct plea plea = { .debtor = charge->debtor, .jobs = 1 };
    return breach_find(core, &plea, HURDLE_ACCRUE, &breach) ? breach.tab : NULL;
}

/* With NULL, in none. */
static void stand_in_line(struct charge *charge, struct tab *tab)
{
    if (charge->accrues_after)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a lone one is its own prev
        DL_DELETE(charge->accrues_after->accruers, charge);
    charge->accrues_after = tab;
    if (tab)
        DL_APPEND(tab->accruers, charge);
}

static void set_accruing(struct core *core, struct charge *charge, bool is_accruing)
{
    if (charge->is_accruing != is_accruing)
        accrual_count(core, charge, is_accruing ? 1 : -1);
    charge->is_accruing = is_accruing;
}

void accrual_update(struct core *core, struct charge *charge, bool is_eligible)
{
    if (is_eligible == (charge->is_accruing || charge->accrues_after))
        return;
    stand_in_line(charge, is_eligible ? full_tab(core, charge) : NULL);
    set_accruing(core, charge, is_eligible && !charge->accrues_after);
}

bool accrual_let_in(struct core *core, struct tab *tab, uint32_t most)
{
    for (; tab->accruers && most; most--) {
        SCRATCH_SCOPE(core);
        struct charge *charge = tab->accruers;
        struct tab *full = full_tab(core, charge);
        if (full == tab)
            return false;
        stand_in_line(charge, full);
        if (full)
            continue;
        set_accruing(core, charge, true);
        struct job *job = run_load(core, charge->run);
        job->accrue_time = wall_time(core);
        run_store(core, charge->run, job);
    }
    return tab->accruers;
}
