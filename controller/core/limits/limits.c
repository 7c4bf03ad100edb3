#include "controller/core/limits/limits.h"

#include "controller/core/jobs/runs.h"
#include "controller/core/limits/charges.h"
#include "controller/core/limits/gates.h"
#include "controller/core/limits/quotas.h"
#include "controller/core/output.h"
#include "schemas/accounts/advice.h"

bool limits_defer_age(const struct run *run)
{
    return run->charge && run->charge->accrues_after;
}

struct policy_in_force limits_enforcement(const struct core *core)
{
    const struct preempt_settings *preempt = &core->settings->preempt;
    return (struct policy_in_force){ .limits = limits_are_enforced(core),
                                     .preempts_by_partition = preempt->type == PREEMPT_BY_PARTITION,
                                     .preempts_by_qos = preempt->type == PREEMPT_BY_QOS,
                                     .preempts_within = preempt->rule.within,
                                     .has_preempt_mode =
                                         preempt->rule.action != PREEMPT_ACTION_OFF };
}

void limits_start(struct core *core)
{
    SCRATCH_SCOPE(core);
    const struct policy_in_force enforcement = limits_enforcement(core);
    struct advice_list list = book_advice(&core->accounts.book, &enforcement, NULL, &core->scratch);
    for (size_t i = 0; i < list.count; i++)
        note(core, "%s", list.items[i].text);
    free(list.items);
    for (size_t i = 0; i < core->partition_count; i++) {
        const struct partition *partition = core->partitions[i].declared;
        if (partition->qos && !qos_find(core, partition->qos))
            note(core, "partition %s has no limits of a QOS until sacctmgr adds QOS %s",
                 partition->name, partition->qos);
    }
}

void limits_usage_was_added(struct core *core)
{
    tabs_visit(core, quotas_watch);
}

void limits_usage_was_reset(struct core *core)
{
    gates_open_all(core);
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
