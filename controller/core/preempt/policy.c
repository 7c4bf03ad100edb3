#include "controller/core/preempt/policy.h"

#include "controller/core/accounts/accounts.h"

/* OFF on a partition shields its jobs, whatever their QOS says. */
static bool is_shielded(struct footing footing)
{
    if (!footing.partition)
        return true;
    const struct preempt_rule *own = footing.partition->declared->preempt_rule;
    return own && !own->action && !own->gang;
}

static enum preempt_action action_of_qos(const struct settings *settings, const struct qos *qos)
{
    static const enum preempt_action actions[] = {
        [QOS_PREEMPT_MODE_CANCEL] = PREEMPT_ACTION_CANCEL,
        [QOS_PREEMPT_MODE_REQUEUE] = PREEMPT_ACTION_REQUEUE,
        [QOS_PREEMPT_MODE_CHECKPOINT] = PREEMPT_ACTION_CHECKPOINT,
        [QOS_PREEMPT_MODE_SUSPEND] = PREEMPT_ACTION_SUSPEND,
    };
    return qos->preempt_mode ? actions[qos->preempt_mode] : settings->preempt.rule.action;
}

/* In the order of the limits: the partition's QOS comes first, unless the job's has OverPartQOS. */
static uint32_t exempt_seconds_of(const struct core *core, struct footing footing)
{
    const char *name = footing.partition->declared->qos;
    const struct live_qos *other = name ? qos_find(core, name) : NULL;
    const struct qos *own = footing.qos->record;
    bool own_wins = own->has_exempt_time && qos_has_flag(footing.qos, QOS_FLAG_OVER_PART_QOS);
    if (other && other->record->has_exempt_time && !own_wins)
        return other->record->exempt_time;
    return own->has_exempt_time ? own->exempt_time : core->settings->preempt.exempt_seconds;
}

struct terms terms_of(const struct core *core, struct footing footing)
{
    const struct settings *settings = core->settings;
    if (!settings->preempt.type || is_shielded(footing))
        return (struct terms){ 0 };
    const struct partition *partition = footing.partition->declared;
    const struct qos *qos = footing.qos->record;
    struct terms terms = { preempt_rule_of(settings, partition).action, partition->priority_tier,
                           .grace_seconds = partition->grace_time };
    if (settings->preempt.type == PREEMPT_BY_QOS)
        terms = (struct terms){ action_of_qos(settings, qos), footing.qos->priority,
                                .grace_seconds = qos->grace_time };
    if (terms.action != PREEMPT_ACTION_SUSPEND)
        terms.exempt_seconds = exempt_seconds_of(core, footing);
    if (terms.action == PREEMPT_ACTION_CHECKPOINT && !terms.grace_seconds)
        terms.grace_seconds = settings->preempt.checkpoint_grace;
    return terms;
}

bool footing_has_gang(const struct core *core, struct footing footing)
{
    const struct settings *settings = core->settings;
    if (is_shielded(footing))
        return false;
    return settings->preempt.rule.gang ||
           preempt_rule_of(settings, footing.partition->declared).gang ||
           (settings->preempt.type == PREEMPT_BY_QOS && footing.qos->record->preempt_gang);
}

bool footing_outranks(const struct core *core, struct footing first, struct footing second)
{
    const struct preempt_settings *settings = &core->settings->preempt;
    if (!first.partition || !terms_of(core, second).action)
        return false;
    if (settings->type == PREEMPT_BY_PARTITION)
        return first.partition->declared->priority_tier > second.partition->declared->priority_tier;
    if (first.qos == second.qos)
        return settings->rule.within || first.qos->record->preempt_within;
    return qos_preempts(first.qos, second.qos);
}

bool may_preempt(const struct core *core, struct footing preemptor, uint32_t preemptor_priority,
                 struct footing victim, uint32_t victim_priority)
{
    const struct preempt_settings *settings = &core->settings->preempt;
    if (settings->min_exempt_priority && victim_priority > settings->min_exempt_priority)
        return false;
    bool is_within = settings->type == PREEMPT_BY_QOS && preemptor.qos == victim.qos;
    return footing_outranks(core, preemptor, victim) &&
           (!is_within || preemptor_priority > victim_priority);
}
