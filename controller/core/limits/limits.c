#include "controller/core/limits/limits.h"

#include "controller/core/jobs/runs.h"
#include "controller/core/limits/charges.h"
#include "controller/core/limits/gates.h"
#include "controller/core/limits/quotas.h"

bool limits_defer_age(const struct run *run)
{
    return run->charge && run->charge->accrues_after;
}

/* A waiver is part of a shape, so the jobs of a QOS whose waivers have changed need new tickets. */
static void review_waivers(struct core *core)
{
    bool has_changed[MAX_QOS] = { false }, any = false;
    for (size_t i = 0; i < core->accounts.qos_count; i++) {
        struct live_qos *qos = core->accounts.qos[i];
        any |= has_changed[i] = qos->earlier_waivers != qos_waivers(qos);
    }
    for (size_t i = 0; any && i < core->slot_count; i++) {
        struct run *run = core->slots[i].run;
        if (run && run->state == JOB_STATE_PENDING && has_changed[run->qos->record->id - 1])
            run_reconsider(core, run);
    }
}

void limits_will_change(struct core *core, bool accounts_move)
{
    for (size_t i = 0; i < core->accounts.qos_count; i++)
        core->accounts.qos[i]->earlier_waivers = qos_waivers(core->accounts.qos[i]);
    if (accounts_move)
        charges_count_all(core, -1);
}

void limits_have_changed(struct core *core, bool accounts_moved)
{
    if (accounts_moved)
        charges_count_all(core, 1);
    review_waivers(core);
    tabs_visit(core, quotas_watch);
    gates_open_all(core);
}
