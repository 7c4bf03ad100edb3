#include "controller/core/limits/bounds.h"

struct search {
    struct core *core;
    const struct debtor *debtor;
    const struct live_qos *first, *second; /* the second may be NULL */
    bool (*test)(struct core *core, const struct bound *bound, void *context);
    void *context;
};

static struct search search_for(struct core *core, const struct debtor *debtor)
{
    const struct live_qos *own = debtor->qos;
    const struct live_qos *other =
        debtor->partition_qos ? qos_find(core, debtor->partition_qos) : NULL;
    struct search search = { .core = core, .debtor = debtor, .first = own };
    if (other && other != own) {
        bool own_first = qos_has_flag(own, QOS_FLAG_OVER_PART_QOS);
        search.first = own_first ? own : other;
        search.second = own_first ? other : own;
    }
    return search;
}

/* Only the job's own QOS has a say in whether it gains age. */
static bool has_say(const struct search *search, const struct live_qos *qos,
                    const struct rule *rule)
{
    return qos && (rule->measure != MEASURE_ACCRUING || qos == search->debtor->qos);
}

static bool sets(const struct search *search, const struct live_qos *qos, const struct rule *rule,
                 size_t tres)
{
    return has_say(search, qos, rule) && limit_value(&qos->limits, rule->kind, tres) != INFINITE64;
}

static bool is_overridden(const struct search *search, const struct bound *bound, size_t tres)
{
    if (bound->qos == search->first)
        return false;
    return sets(search, search->first, bound->rule, tres) ||
           (!bound->qos && sets(search, search->second, bound->rule, tres));
}

static bool applies(const struct search *search, const struct bound *bound)
{
    if (bound->qos)
        return has_say(search, bound->qos, bound->rule);
    /* The Max limits from above are among those of the job's own association. */
    return bound->rule->scope == SCOPE_ALL || bound->association == search->debtor->association;
}

static double factor_for(const struct search *search, const struct bound *bound)
{
    double factor = search->debtor->qos->record->limit_factor;
    enum limit_kind kind = bound->rule->kind;
    bool scales = kind == LIMIT_KIND_GRP_TRES || kind == LIMIT_KIND_MAX_TRES ||
                  kind == LIMIT_KIND_MAX_TRES_PER_NODE;
    return scales && bound->association && factor > 0 ? factor : 1;
}

/* `bound` says whose the limits are. */
static bool search_in(const struct search *search, const struct live_limits *limits,
                      struct bound bound, bool on_tres)
{
    for (size_t i = 0; limits->count && i < limit_rule_count; i++) {
        bound.rule = &limit_rules[i];
        if (bound.rule->is_on_tres != on_tres || !applies(search, &bound))
            continue;
        for (const struct live_limit *limit = limits->items; limit < limits->items + limits->count;
             limit++) {
            if (limit->kind != bound.rule->kind || is_overridden(search, &bound, limit->tres))
                continue;
            bound.slot = on_tres ? limit->tres : job_slot(search->core);
            bound.value = (double)limit->value * factor_for(search, &bound);
            if (search->test(search->core, &bound, search->context))
                return true;
        }
    }
    return false;
}

static bool search_all(const struct search *search, bool on_tres)
{
    const struct live_qos *first = search->first, *second = search->second;
    if (search_in(search, &first->limits, (struct bound){ .qos = first }, on_tres) ||
        (second && search_in(search, &second->limits, (struct bound){ .qos = second }, on_tres)))
        return true;
    for (struct live_association *at = search->debtor->association; at; at = at->parent)
        if (search_in(search, &at->limits, (struct bound){ .association = at }, on_tres))
            return true;
    return false;
}

bool bounds_any(struct core *core, const struct debtor *debtor,
                bool (*test)(struct core *core, const struct bound *bound, void *context),
                void *context)
{
    if (!limits_are_enforced(core))
        return false;
    struct search search = search_for(core, debtor);
    search.test = test;
    search.context = context;
    return search_all(&search, false) || search_all(&search, true);
}

static bool weighs_size(struct core *core, const struct bound *bound, void *context)
{
    return bound->rule->is_on_tres || rule_is_timed(bound->rule);
}

bool bounds_weigh_size(struct core *core, const struct debtor *debtor)
{
    return bounds_any(core, debtor, weighs_size, NULL);
}

uint64_t bounds_value(struct core *core, const struct debtor *debtor, enum limit_kind kind)
{
    if (!limits_are_enforced(core))
        return INFINITE64;
    struct search search = search_for(core, debtor);
    uint64_t value = limit_value(&search.first->limits, kind, 0);
    if (value == INFINITE64 && search.second)
        value = limit_value(&search.second->limits, kind, 0);
    if (value == INFINITE64 && debtor->association)
        value = limit_value(&debtor->association->limits, kind, 0);
    return value;
}

bool debtor_has_flag(struct core *core, const struct debtor *debtor, enum qos_flag flag)
{
    struct search search = search_for(core, debtor);
    return qos_has_flag(search.first, flag) || (search.second && qos_has_flag(search.second, flag));
}

static bool is_tried(const struct plea *plea, enum hurdle hurdle, const struct rule *rule)
{
    switch (rule->measure) {
    case MEASURE_SUBMITTED:
        return hurdle == HURDLE_SUBMIT;
    case MEASURE_ACCRUING:
        return hurdle == HURDLE_ACCRUE;
    default:
        if (rule->measure == MEASURE_JOB_MINUTES && plea->time_waived)
            return false;
        /* GrpJobs=0 is how a site pauses a group, whose jobs should wait. */
        if (hurdle == HURDLE_ALONE)
            return rule->is_on_tres || rule->measure != MEASURE_HELD;
        return hurdle == HURDLE_START;
    }
}

/* A factor above one counts in advance only with UsageFactorSafe. */
static double foreseen_factor(const struct live_qos *qos)
{
    double factor = (double)qos_factor(qos) / FACTOR_UNIT;
    return qos_has_flag(qos, QOS_FLAG_USAGE_FACTOR_SAFE) ? factor : MIN(factor, 1);
}

static double need_of(const struct core *core, const struct plea *plea, enum hurdle hurdle,
                      const struct bound *bound, const struct tab *tab)
{
    enum measure measure = bound->rule->measure;
    if (measure == MEASURE_SUBMITTED || measure == MEASURE_ACCRUING)
        return plea->jobs;
    double amount = (double)plea->amounts.in_all[bound->slot];
    bool is_alone = hurdle == HURDLE_ALONE;
    switch (measure) {
    case MEASURE_HELD:
        return bound->slot == TRES_NODE ? tab_new_nodes(tab, &plea->amounts) : amount;
    case MEASURE_NODE:
        return (double)plea->amounts.on_node[bound->slot];
    case MEASURE_JOB_MINUTES:
        return amount * plea->minutes;
    case MEASURE_SPENT:
    case MEASURE_LEFT:
        if (measure == MEASURE_SPENT && !is_alone && !quotas_are_safe(core))
            return amount / 60; /* enough for its first second */
        return amount * counted_minutes(plea->minutes) *
               (bound->rule->is_on_tres ? foreseen_factor(plea->debtor.qos) : 1);
    default:
        return amount;
    }
}

/* What a QOS with NoDecay has spent is gone for good. */
static bool is_lasting(const struct bound *bound)
{
    return bound->rule->measure == MEASURE_SPENT && bound->qos &&
           qos_has_flag(bound->qos, QOS_FLAG_NO_DECAY);
}

bool bound_is_broken(struct core *core, const struct bound *bound, const struct plea *plea,
                     enum hurdle hurdle, struct breach *out)
{
    const struct rule *rule = bound->rule;
    if (!is_tried(plea, hurdle, rule))
        return false;
    struct breach breach = { .bound = *bound };
    if (rule_is_on_tab(rule)) {
        breach.tab = bound->qos
                         ? tab_in_qos(core, bound->qos->record->name, rule->scope, &plea->debtor)
                         : tab_of_association(core, bound->association);
        if (!breach.tab)
            return false;
        if (hurdle != HURDLE_ALONE)
            breach.used = tab_read(core, breach.tab, rule->measure, bound->slot);
        else if (is_lasting(bound) && tab_spent(core, breach.tab, bound->slot) >= bound->value)
            breach.used = tab_spent(core, breach.tab, bound->slot);
    }
    breach.need = need_of(core, plea, hurdle, bound, breach.tab);
    *out = breach;
    if (rule->measure == MEASURE_LEAST)
        return breach.need < bound->value;
    return breach.need > 0 && breach.used + breach.need > bound->value;
}

struct inquiry {
    const struct plea *plea;
    enum hurdle hurdle;
    struct breach *breach;
};

static bool is_broken(struct core *core, const struct bound *bound, void *context)
{
    const struct inquiry *inquiry = context;
    return bound_is_broken(core, bound, inquiry->plea, inquiry->hurdle, inquiry->breach);
}

bool breach_find(struct core *core, const struct plea *plea, enum hurdle hurdle, struct breach *out)
{
    return bounds_any(core, &plea->debtor, is_broken, &(struct inquiry){ plea, hurdle, out });
}

enum job_reason breach_reason(const struct core *core, const struct breach *breach)
{
    return rule_reason(core, breach->bound.rule, breach->bound.qos, breach->bound.slot);
}

bool breach_is_of_nodes(const struct breach *breach)
{
    return breach->bound.rule->measure == MEASURE_HELD && breach->bound.slot == TRES_NODE &&
           breach->need <= breach->bound.value;
}

struct holding plea_holding(const struct core *core, const struct plea *plea)
{
    return (struct holding){
        .amounts = plea->amounts,
        .factor = qos_factor(plea->debtor.qos),
        .is_running = true,
        .end = wall_time(core) + (int64_t)counted_minutes(plea->minutes) * 60,
    };
}
