#include "controller/core/schedule/preferences.h"

#include "controller/core/cluster/switches.h"
#include "controller/core/gres/jobs.h"
#include "controller/core/jobs/runs.h"
#include "schemas/base/text.h"

static void add_alternative(struct constraint *constraint, hwloc_const_bitmap_t nodes,
                            hwloc_const_bitmap_t within)
{
    hwloc_bitmap_t both = bitmap_new();
    hwloc_bitmap_and(both, nodes, within);
    APPEND(constraint->alternatives, constraint->alternative_count, both);
}

/* The alternatives of `from`, or else its nodes as one, each cut down to `within`. */
static void add_alternatives(struct constraint *to, const struct constraint *from,
                             hwloc_const_bitmap_t within)
{
    if (!from->alternative_count)
        add_alternative(to, from->nodes, within);
    for (size_t i = 0; i < from->alternative_count; i++)
        add_alternative(to, from->alternatives[i], within);
}

static void replace_alternatives(struct constraint *constraint, struct constraint *from)
{
    struct constraint old = { .alternatives = constraint->alternatives,
                              .alternative_count = constraint->alternative_count };
    constraint_release(&old);
    constraint->alternatives = from->alternatives;
    constraint->alternative_count = from->alternative_count;
}

/* Alternatives are tried in order, so the preferred nodes become the first. */
static int add_preferred(struct core *core, const char *features, struct constraint *constraint,
                         struct error *error)
{
    OWNED(constraint_release) struct constraint preferred = { 0 };
    if (constraint_parse(core, features, &preferred, error) < 0)
        return fail_within(error, "in --prefer");
    if (preferred.quota_count || constraint->quota_count)
        return fail(error, ERROR_CODE_UNSUPPORTED,
                    "Sluice cannot combine --prefer with counts of features");
    struct constraint both = { 0 };
    add_alternatives(&both, &preferred, preferred.nodes);
    add_alternatives(&both, constraint, constraint->nodes);
    replace_alternatives(constraint, &both);
    hwloc_bitmap_or(constraint->nodes, constraint->nodes, preferred.nodes);
    return 0;
}

static void keep_to_one_network(const struct switches *switches, struct constraint *constraint)
{
    struct constraint parted = { 0 };
    for (size_t i = 0; i < switches->network_count; i++)
        add_alternatives(&parted, constraint, switches->networks[i]);
    replace_alternatives(constraint, &parted);
}

int preferences_constrain(struct core *core, const struct job_spec *spec, struct shape *shape,
                          struct error *error)
{
    const struct demand *demand = &shape->demand;
    bool may_span = demand->max_nodes ? demand->max_nodes > 1
                                      : demand->tasks > 1 ||
                                            gres_spans(shape->gres ? &shape->gres->demand : NULL) ||
                                            bitmap_count(shape->required) > 1;
    if (core->switches && core->switches->network_count > 1 && may_span && !spec->spread)
        keep_to_one_network(core->switches, &shape->constraint);
    if (text_is_empty(spec->preferred))
        return 0;
    return add_preferred(core, spec->preferred, &shape->constraint, error);
}

struct search {
    struct core *core;
    const struct shape *shape;
    struct pool pool;
    hwloc_bitmap_t usable; /* the nodes that could take a task */
    struct fit fit;        /* the best so far */
};

/* A job with a range of nodes keeps as many as it can have. */
static bool try_within(struct search *search, hwloc_const_bitmap_t nodes)
{
    struct pool pool = search->pool;
    pool.nodes = nodes;
    struct fit fit;
    if (!fit_find(search->core, search->shape, &pool, &fit) ||
        fit.count < MIN(search->fit.count, search->shape->nodes.wanted))
        return false;
    search->fit = fit;
    return true;
}

static bool lies_within(const struct fit *fit, hwloc_const_bitmap_t nodes)
{
    for (uint32_t i = 0; i < fit->count; i++)
        if (!hwloc_bitmap_isset(nodes, fit->picks[i].node->rank))
            return false;
    return true;
}

/* It keeps to the alternative that the first fit chose, which may be that of --prefer. */
static void find_usable(struct search *search)
{
    const struct shape *shape = search->shape;
    const struct constraint *constraint = &shape->constraint;
    hwloc_bitmap_and(search->usable, search->pool.nodes, shape->eligible);
    for (size_t i = 0; i < constraint->alternative_count; i++)
        if (lies_within(&search->fit, constraint->alternatives[i])) {
            hwloc_bitmap_and(search->usable, search->usable, constraint->alternatives[i]);
            break;
        }
    FOR_EACH_BIT (rank, search->usable)
        if (!fit_capacity(search->core, shape, &search->pool, search->core->ranked_nodes[rank]))
            hwloc_bitmap_clr(search->usable, rank);
}

/* Adds the nodes that have the most idle CPUs, and then the next most, until the job fits. */
static void choose_least_loaded(struct search *search)
{
    SCOPED_BITMAP(nodes);
    hwloc_bitmap_copy(nodes, search->shape->required);
    for (int64_t level = MAX_NODE_CPUS + 1, next; level >= 0; level = next) {
        next = -1;
        FOR_EACH_BIT (rank, search->usable) {
            int64_t idle =
                (int64_t)search->pool.rooms[rank].cores * search->core->ranked_nodes[rank]->threads;
            if (idle >= level)
                hwloc_bitmap_set(nodes, rank);
            else
                next = MAX(next, idle);
        }
        if (try_within(search, nodes))
            return;
    }
}

struct candidate {
    const struct live_switch *node_switch;
    uint32_t level, usable;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->level != b->level)
        return a->level < b->level ? -1 : 1;
    if (a->usable != b->usable)
        return a->usable < b->usable ? -1 : 1;
    return a->node_switch < b->node_switch ? -1 : 1;
}

/* The switches that have usable nodes: the lowest first, and of those the one with the fewest. */
static size_t list_candidates(struct search *search, struct candidate **out)
{
    const struct switches *switches = search->core->switches;
    SCOPED_BITMAP(below);
    *out = SCRATCH_NEW(search->core, struct candidate, switches->count);
    size_t count = 0;
    for (const struct live_switch *each = switches->all; each < switches->all + switches->count;
         each++) {
        hwloc_bitmap_and(below, each->nodes, search->usable);
        if (!hwloc_bitmap_iszero(below))
            (*out)[count++] = (struct candidate){ each, each->level, bitmap_count(below) };
    }
    qsort(*out, count, sizeof **out, compare_candidates);
    return count;
}

/* Takes the leaves of required nodes, and then whole leaves from the largest. The last is the
 * smallest that completes the job, which keeps the large ones for others. */
static void gather_leaves(struct search *search, const struct candidate *leaves, size_t count)
{
    SCOPED_BITMAP(taken);
    SCOPED_BITMAP(trial);
    for (size_t i = 0; i < count; i++)
        if (hwloc_bitmap_intersects(leaves[i].node_switch->nodes, search->shape->required))
            hwloc_bitmap_or(taken, taken, leaves[i].node_switch->nodes);
    hwloc_bitmap_and(taken, taken, search->usable);
    size_t last = count;
    for (;; hwloc_bitmap_copy(taken, trial)) {
        if (last-- == 0)
            return;
        hwloc_bitmap_or(trial, taken, leaves[last].node_switch->nodes);
        hwloc_bitmap_and(trial, trial, search->usable);
        if (bitmap_count(trial) >= search->shape->fewest_nodes && try_within(search, trial))
            break;
    }
    if (try_within(search, taken))
        return;
    for (size_t i = 0; i < last; i++) {
        hwloc_bitmap_or(trial, taken, leaves[i].node_switch->nodes);
        hwloc_bitmap_and(trial, trial, search->usable);
        if (bitmap_count(trial) >= search->shape->fewest_nodes && try_within(search, trial))
            return;
    }
}

static void pack_under_switches(struct search *search)
{
    SCOPED_BITMAP(below);
    struct candidate *candidates;
    size_t count = list_candidates(search, &candidates), leaves = 0;
    for (size_t i = 0; i < count; i++) {
        leaves += candidates[i].level == 0;
        hwloc_bitmap_and(below, candidates[i].node_switch->nodes, search->usable);
        if (candidates[i].usable < search->shape->fewest_nodes || !try_within(search, below))
            continue;
        hwloc_bitmap_copy(search->usable, below);
        if (candidates[i].level > 0)
            gather_leaves(search, candidates, leaves);
        return;
    }
}

static uint32_t count_leaves(const struct core *core, const struct fit *fit)
{
    SCOPED_BITMAP(left);
    for (uint32_t i = 0; i < fit->count; i++)
        hwloc_bitmap_set(left, fit->picks[i].node->rank);
    return switches_count_leaves(core->switches, left);
}

static void end_switch_wait(struct core *core, struct timer *timer)
{
    timer->at_us = 0;
    core->must_schedule = true;
}

static bool waits_for_switches(struct core *core, struct run *run, const struct cpu_demand *demand,
                               const struct fit *fit)
{
    if (!demand->switches || count_leaves(core, fit) <= demand->switches)
        return false;
    int64_t until = run_load(core, run)->eligible_time + demand->switch_wait;
    if (until <= wall_time(core))
        return false;
    struct timer *timer = &core->switches->patience;
    if (!timer->at_us || SECONDS(until) < timer->at_us)
        timer_set(&core->calendar, timer, SECONDS(until), end_switch_wait);
    return true;
}

static bool find_best(struct core *core, const struct shape *shape, const struct pool *pool,
                      struct fit *out)
{
    const struct cpu_demand *demand = &shape->demand.cpus;
    if (!fit_find(core, shape, pool, out))
        return false;
    bool packs = core->switches && out->count > 1 && !demand->spread;
    if (!packs && !demand->least_loaded)
        return true;
    SCOPED_BITMAP(usable);
    struct search search = { core, shape, *pool, usable, *out };
    find_usable(&search);
    if (demand->least_loaded && !demand->switches)
        choose_least_loaded(&search);
    else if (packs)
        pack_under_switches(&search);
    *out = search.fit;
    return true;
}

bool preferences_fit(struct core *core, struct run *run, const struct shape *shape,
                     const struct pool *pool, struct fit *out)
{
    const struct cpu_demand *demand = &shape->demand.cpus;
    if (demand->jobs_per_core) {
        struct shape alone = *shape;
        alone.demand.cpus.jobs_per_core = 0;
        if (find_best(core, &alone, pool, out) && !waits_for_switches(core, run, demand, out))
            return true;
    }
    return find_best(core, shape, pool, out) && !waits_for_switches(core, run, demand, out);
}
