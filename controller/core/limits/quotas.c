#include "controller/core/limits/quotas.h"

#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/charges.h"
#include "controller/core/limits/wording.h"
#include "controller/core/output.h"

enum {
    ENDS_IN_A_SLICE = 256,
    /* A quota that is used up can go on falling behind, through jobs whose QOS overrides it. */
    RECHECK_SECONDS = 60,
    FARTHEST_SECONDS = 24 * 60 * 60,
};

/* NULL if it is of one user or account in a QOS, which have no quotas. */
static const struct live_limits *limits_of(struct core *core, const struct tab *tab)
{
    if (tab->association)
        return &tab->association->limits;
    bool is_of_all = tab->qos_name && tab->key >> 32 == SCOPE_ALL;
    const struct live_qos *qos = is_of_all ? qos_find(core, tab->qos_name) : NULL;
    return qos ? &qos->limits : NULL;
}

/* At the present rate. Decay can only make it later. */
static double seconds_to_exhaustion(struct core *core, const struct tab *tab, double once_exhausted)
{
    const struct live_limits *limits = limits_of(core, tab);
    double soonest = FARTHEST_SECONDS;
    for (size_t i = 0; limits && i < limits->count; i++) {
        const struct live_limit *limit = &limits->items[i];
        size_t slot = limit->kind == LIMIT_KIND_GRP_WALL ? job_slot(core) : limit->tres;
        double burn = (double)tab->dials[slot].burn / FACTOR_UNIT;
        if ((limit->kind != LIMIT_KIND_GRP_WALL && limit->kind != LIMIT_KIND_GRP_TRES_MINS) ||
            burn <= 0)
            continue;
        double left = ((double)limit->value - tab_spent(core, tab, slot)) * 60;
        soonest = MIN(soonest, left > 0 ? MAX(left / burn, 1) : once_exhausted);
    }
    return soonest;
}

struct reckoning {
    struct tab *tab;
    const struct charge *charge;
    struct breach breach;
};

static bool is_used_up(struct core *core, const struct bound *bound, void *context)
{
    struct reckoning *reckoning = context;
    struct tab *tab = reckoning->tab;
    const struct live_limits *limits =
        bound->qos ? &bound->qos->limits : &bound->association->limits;
    if (bound->rule->measure != MEASURE_SPENT || limits != limits_of(core, tab) ||
        !charge_holds(reckoning->charge, bound->slot))
        return false;
    reckoning->breach = (struct breach){ *bound, tab, tab_spent(core, tab, bound->slot), 0 };
    return reckoning->breach.used >= bound->value;
}

static bool is_doomed(struct core *core, struct reckoning *reckoning, const struct charge *charge)
{
    reckoning->charge = charge;
    return charge && charge->stint && charge->run->state != JOB_STATE_PENDING &&
           bounds_any(core, &charge->debtor, is_used_up, reckoning);
}

/* Whether there may be more. */
static bool end_jobs(struct core *core, struct tab *tab)
{
    struct reckoning reckoning = { .tab = tab };
    uint64_t serials[ENDS_IN_A_SLICE];
    size_t count = 0;
    for (const struct charge *charge = core->limits.running; charge && count < ENDS_IN_A_SLICE;
         charge = charge->later)
        if (is_doomed(core, &reckoning, charge))
            serials[count++] = charge->run->serial;
    for (size_t i = 0; i < count; i++) {
        SCRATCH_SCOPE(core);
        struct run *run = run_by_serial(core, serials[i]);
        if (!run || !is_doomed(core, &reckoning, run->charge)) /* it ended with its leader */
            continue;
        const struct limit_report report =
            breach_report(core, &reckoning.breach, &run->charge->debtor);
        note(core, "job %u is ended: %s", run->id, limit_report_text(core, &report));
        run_end(core, run, run_load(core, run),
                (struct ending){ .state = JOB_STATE_TIMEOUT, .reason = report.reason });
    }
    return count == ENDS_IN_A_SLICE;
}

static void check(struct core *core, struct timer *timer)
{
    struct tab *tab = CONTAINER_OF(timer, struct tab, exhaustion);
    bool has_more = seconds_to_exhaustion(core, tab, 0) == 0 && end_jobs(core, tab);
    double seconds = has_more ? 0 : seconds_to_exhaustion(core, tab, RECHECK_SECONDS);
    if (tab->dials[job_slot(core)].held)
        timer_set(&core->calendar, timer, core->now.wall_us + SECONDS(seconds), check);
}

static bool has_quota(const struct live_limits *limits)
{
    for (size_t i = 0; limits && i < limits->count; i++)
        if (limits->items[i].kind == LIMIT_KIND_GRP_WALL ||
            limits->items[i].kind == LIMIT_KIND_GRP_TRES_MINS)
            return true;
    return false;
}

/* The check comes a moment later, when the usage has followed the change, and many are one. */
void quotas_watch(struct core *core, struct tab *tab)
{
    if (!limits_are_enforced(core) || quotas_are_safe(core) || !has_quota(limits_of(core, tab)))
        return;
    int64_t at_us = core->now.wall_us + SECONDS(1);
    if (!tab->exhaustion.item.place || at_us < tab->exhaustion.at_us)
        timer_set(&core->calendar, &tab->exhaustion, at_us, check);
}
