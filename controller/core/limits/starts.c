/* Whether the limits let a waiting job start. */
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/charges.h"
#include "controller/core/limits/gates.h"
#include "controller/core/limits/wording.h"

void limits_key_lane(const struct core *core, const struct run *run, const struct job *job,
                     const struct shape *shape, struct lane_key *key)
{
    if (!limits_are_enforced(core))
        return;
    key->association = run->association;
    key->uid = job->uid;
    key->minutes = job_shortest_limit(shape->partition->declared, job);
    key->time_waived = job->time_waived;
}

static struct debtor debtor_of(const struct run *run, const struct shape *shape)
{
    return (struct debtor){ run->association, run->qos, shape->partition->declared->qos, run->uid };
}

static struct plea plea_of(struct core *core, const struct seating *seating)
{
    const struct ticket *ticket = seating->ticket;
    return (struct plea){
        .debtor = debtor_of(ticket->run, ticket->shape),
        .amounts = seating->fit ? amounts_of_fit(core, ticket->shape, seating->fit)
                                : ticket->shape->amounts->least,
        .minutes = ticket->lane->key.minutes,
        .time_waived = ticket->lane->key.time_waived,
    };
}

static void count_on_trial(struct core *core, const struct plea *plea, int sign)
{
    struct tab_set set = tab_set_of(core, &plea->debtor, 0);
    struct holding holding = plea_holding(core, plea);
    tabs_count(core, &set, &holding, sign);
}

/* Each component is tried with those before it on the tabs. Their need is then added to its. */
static bool pleas_fail(struct core *core, const struct plea *pleas, size_t count,
                       struct breach *breach, struct debtor *debtor)
{
    size_t passed = 0;
    for (; passed < count; passed++) {
        *debtor = pleas[passed].debtor;
        if (breach_find(core, &pleas[passed], HURDLE_START, breach))
            break;
        if (passed + 1 < count)
            count_on_trial(core, &pleas[passed], 1);
    }
    for (size_t i = 0; i < MIN(passed, count - 1); i++)
        count_on_trial(core, &pleas[i], -1);
    if (passed == count)
        return false;
    if (passed && breach->tab) {
        double used = tab_read(core, breach->tab, breach->bound.rule->measure, breach->bound.slot);
        breach->need += breach->used - used;
        breach->used = used;
    }
    return true;
}

static bool find_breach(struct core *core, const struct seating *seatings, size_t count,
                        struct breach *breach, struct debtor *debtor)
{
    struct plea *pleas = SCRATCH_NEW(core, struct plea, count);
    for (size_t i = 0; i < count; i++)
        pleas[i] = plea_of(core, &seatings[i]);
    return pleas_fail(core, pleas, count, breach, debtor);
}

/* By what it asks for, with any other components. */
static bool asks_too_much(struct core *core, const struct ticket *ticket, struct breach *breach,
                          struct debtor *debtor)
{
    const struct run *run = ticket->run;
    if (!run->het_count) {
        const struct plea plea = plea_of(core, &(struct seating){ ticket, NULL });
        *debtor = plea.debtor;
        return breach_find(core, &plea, HURDLE_START, breach);
    }
    SCRATCH_SCOPE(core);
    struct seating *seatings = SCRATCH_NEW(core, struct seating, run->het_count);
    size_t count = 0;
    for (uint32_t offset = 0; offset < run->het_count; offset++) {
        const struct run *component = component_of(core, run, offset);
        if (component && component->tickets)
            seatings[count++].ticket = component == run ? ticket : component->tickets;
    }
    return find_breach(core, seatings, count, breach, debtor);
}

static bool gets_too_much(struct core *core, const struct ticket *ticket, const struct fit *fit,
                          struct breach *breach)
{
    const struct plea plea = plea_of(core, &(struct seating){ ticket, fit });
    return breach_find(core, &plea, HURDLE_START, breach);
}

/* A fit in a shape that is the ticket's but for how it would like to be laid out. */
static bool fit_within(struct core *core, const struct ticket *ticket, const struct shape *shape,
                       const struct pool *pool, struct fit *out)
{
    struct fit fit;
    struct breach breach;
    if (!fit_find(core, shape, pool, &fit) || gets_too_much(core, ticket, &fit, &breach))
        return false;
    *out = fit;
    return true;
}

/* On as many nodes as the limits allow, for a job that gave a range. */
static bool fit_fewer_nodes(struct core *core, const struct ticket *ticket, const struct pool *pool,
                            uint32_t most, struct fit *out)
{
    struct shape shape = *ticket->shape;
    bool found = false;
    for (uint32_t least = shape.fewest_nodes; least <= most;) {
        shape.nodes.wanted = shape.nodes.most = least + (most - least) / 2;
        if (fit_within(core, ticket, &shape, pool, out)) {
            found = true;
            least = shape.nodes.most + 1;
        } else {
            most = shape.nodes.most - 1;
        }
    }
    return found;
}

static const struct live_node *greediest_node(struct core *core, const struct shape *shape,
                                              const struct fit *fit, size_t slot)
{
    const struct pick *worst = fit->picks;
    uint64_t most = 0;
    for (struct pick *pick = fit->picks; pick < fit->picks + fit->count; pick++) {
        SCRATCH_SCOPE(core);
        uint64_t amount =
            amounts_of_fit(core, shape, &(struct fit){ pick, .count = 1 }).in_all[slot];
        worst = amount > most ? pick : worst;
        most = MAX(most, amount);
    }
    return worst->node;
}

static bool are_alike(const struct live_node *a, const struct live_node *b)
{
    return a->cores == b->cores && a->threads == b->threads &&
           a->declared->hardware.memory == b->declared->hardware.memory &&
           a->declared->device_count == b->declared->device_count;
}

/* A job can get more than it asks for on some kinds of node only, so those are left out in turn. */
static bool fit_smaller_nodes(struct core *core, const struct ticket *ticket, struct pool pool,
                              struct fit *out)
{
    enum { MOST_KINDS = 8 };
    const struct shape *shape = ticket->shape;
    SCOPED_BITMAP(nodes);
    hwloc_bitmap_and(nodes, pool.nodes, shape->eligible);
    pool.nodes = nodes;
    struct fit fit;
    struct breach breach;
    for (int kinds = 0; kinds <= MOST_KINDS && fit_find(core, shape, &pool, &fit); kinds++) {
        if (!gets_too_much(core, ticket, &fit, &breach)) {
            *out = fit;
            return true;
        }
        const struct live_node *kind = greediest_node(core, shape, &fit, breach.bound.slot);
        FOR_EACH_BIT (rank, shape->eligible)
            if (are_alike(core->ranked_nodes[rank], kind))
                hwloc_bitmap_clr(nodes, (unsigned)rank);
    }
    return false;
}

/* Looks for a fit without what made another one too large. */
static bool fit_otherwise(struct core *core, const struct ticket *ticket, const struct pool *pool,
                          const struct breach *breach, struct fit *out)
{
    uint32_t most = MIN(ticket->shape->nodes.most, (uint32_t)core->node_count);
    if (breach->bound.rule->measure == MEASURE_NODE) {
        struct shape even = *ticket->shape;
        even.demand.cpus.spread = true;
        return fit_within(core, ticket, &even, pool, out);
    }
    if (fit_fewer_nodes(core, ticket, pool, most, out))
        return true;
    if (breach->bound.rule->measure != MEASURE_HELD || breach->bound.slot != TRES_NODE)
        return false;
    SCOPED_BITMAP(counted);
    tab_nodes(breach->tab, counted);
    hwloc_bitmap_and(counted, counted, pool->nodes);
    struct pool narrower = *pool;
    narrower.nodes = counted;
    return fit_fewer_nodes(core, ticket, &narrower, most, out);
}

/* At a limit on nodes a job goes on only if it can start at once, on those that count already. */
static bool can_share_nodes(struct core *core, const struct ticket *ticket,
                            const struct breach *breach)
{
    SCRATCH_SCOPE(core);
    struct fit fit;
    const struct pool pool = { .rooms = core->rooms, .nodes = core->open, .uid = ticket->run->uid };
    return breach_is_of_nodes(breach) && !ticket->run->het_count &&
           fit_otherwise(core, ticket, &pool, breach, &fit);
}

static bool is_under_threshold(const struct run *run)
{
    double threshold = run->qos->record->usage_threshold;
    return threshold > 0 && run->association &&
           qos_has_flag(run->qos, QOS_FLAG_ENFORCE_USAGE_THRESHOLD) &&
           run->association->fair_share.factor < threshold;
}

bool limits_hold_back(struct core *core, const struct ticket *ticket)
{
    struct breach breach;
    struct debtor debtor;
    if (!limits_are_enforced(core))
        return false;
    if (ticket->lane->list)
        return true;
    if (is_under_threshold(ticket->run))
        gate_hold_briefly(core, ticket->lane, JOB_REASON_USAGE_THRESHOLD);
    else if (asks_too_much(core, ticket, &breach, &debtor) &&
             !can_share_nodes(core, ticket, &breach))
        gate_hold(core, ticket->lane, &breach);
    return ticket->lane->list;
}

/* What the job asks for is within the limit, so other nodes may yet give a fit that is. */
static void hold_for_fit(struct core *core, const struct ticket *ticket,
                         const struct breach *breach)
{
    if (!ticket->lane->list)
        gate_hold_for_other_fit(core, ticket->lane, breach);
}

bool limits_allow_fit(struct core *core, const struct ticket *ticket, const struct fit *fit)
{
    struct breach breach;
    return !limits_are_enforced(core) || !gets_too_much(core, ticket, fit, &breach);
}

bool limits_settle_fit(struct core *core, const struct ticket *ticket, const struct pool *pool,
                       struct fit *fit)
{
    struct breach breach;
    if (!limits_are_enforced(core) || !gets_too_much(core, ticket, fit, &breach) ||
        fit_otherwise(core, ticket, pool, &breach, fit) ||
        fit_smaller_nodes(core, ticket, *pool, fit))
        return true;
    hold_for_fit(core, ticket, &breach);
    return false;
}

bool limits_allow_together(struct core *core, const struct seating *seatings, size_t count)
{
    struct breach breach;
    struct debtor debtor;
    if (!limits_are_enforced(core) || !find_breach(core, seatings, count, &breach, &debtor))
        return true;
    for (size_t i = 0; i < count; i++)
        hold_for_fit(core, seatings[i].ticket, &breach);
    return false;
}

bool limits_redeem(struct core *core, const struct redemption *parts, size_t count)
{
    if (!limits_are_enforced(core))
        return true;
    struct plea *pleas = SCRATCH_NEW(core, struct plea, count);
    for (size_t i = 0; i < count; i++) {
        const struct shape *shape = parts[i].shape;
        const struct job *job = run_load(core, parts[i].run);
        charges_lift_promise(core, parts[i].run);
        pleas[i] = (struct plea){ .debtor = debtor_of(parts[i].run, shape),
                                  .amounts = amounts_of_fit(core, shape, parts[i].fit),
                                  .minutes = job_shortest_limit(shape->partition->declared, job),
                                  .time_waived = job->time_waived };
    }
    return !pleas_fail(core, pleas, count, &(struct breach){ 0 }, &(struct debtor){ 0 });
}

void limits_fit_time(struct core *core, const struct run *run, const struct shape *shape,
                     const struct fit *fit, struct job *job)
{
    if (!job->spec->time_min || !limits_are_enforced(core))
        return;
    struct plea plea = { .debtor = debtor_of(run, shape),
                         .amounts = amounts_of_fit(core, shape, fit),
                         .minutes = job->time_limit,
                         .time_waived = job->time_waived };
    struct breach breach;
    uint32_t allowed = MIN(job_shortest_limit(shape->partition->declared, job), job->time_limit);
    /* The other components may need what this one could have. */
    if (!(run->het_count && bounds_weigh_size(core, &plea.debtor)) &&
        !breach_find(core, &plea, HURDLE_START, &breach))
        return;
    for (uint32_t refused = job->time_limit; !run->het_count && refused - allowed > 1;) {
        plea.minutes = allowed + (refused - allowed) / 2;
        *(breach_find(core, &plea, HURDLE_START, &breach) ? &refused : &allowed) = plea.minutes;
    }
    job->time_limit = allowed;
    job->end_time = job_limit_time(job);
}

bool limits_may_reserve(struct core *core, const struct ticket *ticket)
{
    const struct debtor debtor = debtor_of(ticket->run, ticket->shape);
    if (qos_has_flag(debtor.qos, QOS_FLAG_NO_RESERVE))
        return false;
    uint64_t threshold = bounds_value(core, &debtor, LIMIT_KIND_MIN_PRIO_THRESHOLD);
    return threshold == INFINITE64 || ticket->lane->level + ticket->merit >= (double)threshold;
}

enum job_reason limits_reason(struct core *core, const struct ticket *ticket)
{
    struct breach breach;
    struct debtor debtor;
    if (!limits_are_enforced(core))
        return JOB_REASON_NONE;
    if (is_under_threshold(ticket->run))
        return JOB_REASON_USAGE_THRESHOLD;
    return asks_too_much(core, ticket, &breach, &debtor) ? breach_reason(core, &breach)
                                                         : JOB_REASON_NONE;
}

static struct limit_report threshold_report(struct core *core, const struct run *run)
{
    struct arena *arena = &core->scratch;
    return (struct limit_report){
        .reason = JOB_REASON_USAGE_THRESHOLD,
        .name = "UsageThreshold",
        .owner = arena_printf(arena, "QOS %s", run->qos->record->name),
        .value = arena_printf(arena, "%g", run->qos->record->usage_threshold),
        .need = arena_printf(arena, "%.3g", run->association->fair_share.factor),
    };
}

/* What the job would get, of the nodes that are free or else of an idle cluster. */
static bool would_get_too_much(struct core *core, const struct ticket *ticket,
                               struct breach *breach)
{
    const struct pool now = { .rooms = core->rooms, .nodes = core->open, .uid = ticket->run->uid };
    const struct pool idle = { .rooms = core->empty_rooms, .nodes = core->alive };
    struct fit fit;
    return (fit_find(core, ticket->shape, &now, &fit) ||
            fit_find(core, ticket->shape, &idle, &fit)) &&
           gets_too_much(core, ticket, &fit, breach);
}

bool limits_explain(struct core *core, const struct ticket *ticket, struct limit_report *out)
{
    struct breach breach;
    struct debtor debtor;
    if (!limits_are_enforced(core))
        return false;
    if (is_under_threshold(ticket->run))
        *out = threshold_report(core, ticket->run);
    else if (asks_too_much(core, ticket, &breach, &debtor) ||
             (ticket->lane->list && would_get_too_much(core, ticket, &breach)))
        *out = breach_report(core, &breach, &debtor);
    else
        return false;
    return true;
}
