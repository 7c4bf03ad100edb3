#include "controller/core/schedule/fit.h"

#include "controller/core/cluster/reserved.h"
#include "controller/core/cluster/vacancies.h"
#include "controller/core/gres/jobs.h"
#include "controller/core/gres/spread.h"
#include "controller/core/reservations/reservation.h"

static bool is_closed_to(const struct demand *demand, const struct pool *pool,
                         const struct live_node *node)
{
    const struct room *room = &pool->rooms[node->rank];
    if (!room->jobs)
        return false;
    bool wants_solitude = demand->whole_nodes && !demand->cpus.jobs_per_core;
    if (wants_solitude || (room->keepers && room->keeper_uid != pool->uid))
        return true;
    for (const struct share *share = node->shares; demand->keeps_nodes && share;
         share = share->next)
        if (share->allocation->run->uid != pool->uid)
            return true;
    return false;
}

/* Where memory is counted, a job that has no size and no default takes all of it, as in Slurm. */
uint64_t fit_node_memory(const struct core *core, const struct shape *shape,
                         const struct live_node *node)
{
    const struct demand *demand = &shape->demand;
    bool unsized = !demand->memory_per_node && !demand->memory_per_cpu &&
                   !(shape->gres && shape->gres->demand.memory_per_gpu);
    if (demand->memory_per_node == INFINITE64 || (unsized && core->settings->count_memory))
        return MIN(reserved_leave_memory(node), shape->max_memory);
    return demand->memory_per_node;
}

/* The cores that MaxCPUsPerNode leaves. A room of the future does not tell whose its busy cores
 * are, so the partition is taken to keep as many of its present ones as it can. */
static uint64_t cores_left_to_partition(const struct shape *shape, const struct room *room,
                                        const struct live_node *node)
{
    uint32_t held = 0, usable = bitmap_count(node->usable_cores);
    for (const struct share *share = node->shares; share; share = share->next)
        if (share->allocation->partition == shape->demand.partition &&
            allocation_holds_cores(share->allocation))
            held += bitmap_count(share->cores);
    held = MIN(held, usable - MIN(room->cores, usable));
    uint32_t most = shape->partition->declared->max_cpus_per_node / node->threads;
    return most >= usable ? usable : most - MIN(held, most);
}

/* The cores that the shape could have there. */
static uint64_t cores_on(const struct shape *shape, const struct room *room,
                         const struct live_node *node)
{
    const struct demand *demand = &shape->demand;
    uint64_t cores = cores_open_to(demand, node, room);
    if (shape->partition->declared->max_cpus_per_node)
        cores = MIN(cores, cores_left_to_partition(shape, room, node));
    if (shape->reservation && shape->reservation->cores && reservation_confines(shape->reservation))
        cores = MIN(cores, shape->reservation->cores[node->rank]);
    uint32_t threads = threads_used(node, demand->cpus.threads_per_core);
    if (demand->memory_per_cpu)
        cores = MIN(cores, MIN(room->memory, shape->max_memory) / demand->memory_per_cpu / threads);
    if (demand->whole_nodes)
        return cores < bitmap_count(node->usable_cores) ? 0 : cores_of_whole(demand, node);
    return cores - cores % node->grain;
}

static struct gres_supply supply_on(const struct shape *shape, const struct room *room,
                                    const struct live_node *node)
{
    const struct demand *demand = &shape->demand;
    uint32_t threads = threads_used(node, demand->cpus.threads_per_core);
    return (struct gres_supply){ room->stock, cores_on(shape, room, node) * threads,
                                 MIN(room->memory, shape->max_memory), threads,
                                 demand->overcommit ? 0 : demand->cpus_per_task };
}

static bool is_as_now(const struct core *core, const struct pool *pool)
{
    return pool->is_now || pool->rooms == core->rooms;
}

uint32_t fit_capacity(const struct core *core, const struct shape *shape, const struct pool *pool,
                      const struct live_node *node)
{
    const struct demand *demand = &shape->demand;
    const struct room *room = &pool->rooms[node->rank];
    if (pool->prepare)
        pool->prepare(pool->context, node);
    bool as_it_is = is_as_now(core, pool);
    uint64_t memory = MIN(room->memory, shape->max_memory);
    if (demand->tmp_disk > node->declared->hardware.tmp_disk ||
        fit_node_memory(core, shape, node) > memory || is_closed_to(demand, pool, node) ||
        !cpu_demand_suits(&demand->cpus, node))
        return 0;
    uint64_t cores = cores_on(shape, room, node);
    uint32_t threads = threads_used(node, demand->cpus.threads_per_core);
    if (cores * threads < shape->node_cpus)
        return 0;
    uint64_t tasks = core->settings->max_tasks_per_node;
    if (!demand->overcommit)
        tasks = MIN(tasks, cores_capacity(demand, node, cores, as_it_is));
    if (shape->gres) {
        struct gres_supply supply = supply_on(shape, room, node);
        tasks = gres_capacity(&shape->gres->demand, &supply, tasks);
    }
    if (!demand->tasks && tasks < demand->tasks_per_node)
        return 0;
    return (uint32_t)(demand->tasks_per_node ? MIN(tasks, demand->tasks_per_node) : tasks);
}

struct search {
    struct core *core;
    const struct shape *shape;
    const struct pool *pool;
    hwloc_bitmap_t left;        /* the nodes yet to be looked at */
    struct shortlist shortlist; /* whose indices are the nodes' order */
    struct spread spread;
};

static struct gres_supply supply_at(const void *context, uint32_t order)
{
    const struct search *search = context;
    const struct live_node *node = &search->core->nodes[order];
    return supply_on(search->shape, &search->pool->rooms[node->rank], node);
}

static uint32_t capacity_of(const struct search *search, const struct live_node *node)
{
    if (!hwloc_bitmap_isset(search->left, node->rank))
        return 0;
    return fit_capacity(search->core, search->shape, search->pool, node);
}

static bool pin_required(struct search *search)
{
    const uint32_t *listed_tasks = search->shape->listed_tasks;
    FOR_EACH_BIT (rank, search->shape->required) {
        const struct live_node *node = search->core->ranked_nodes[rank];
        uint32_t capacity = capacity_of(search, node);
        uint32_t tasks = listed_tasks ? listed_tasks[search->shortlist.count] : 1;
        if (capacity < tasks)
            return false;
        shortlist_pin(&search->shortlist, node->order, listed_tasks ? tasks : capacity);
        hwloc_bitmap_clr(search->left, rank);
    }
    return true;
}

static bool pin_quota(struct search *search, const struct quota *quota)
{
    uint32_t have = 0;
    for (size_t i = 0; i < search->shortlist.count; i++)
        have += hwloc_bitmap_isset(quota->nodes,
                                   search->core->nodes[search->shortlist.offers[i].index].rank);
    FOR_EACH_BIT (rank, quota->nodes) {
        const struct live_node *node = search->core->ranked_nodes[rank];
        if (have >= quota->count)
            break;
        uint32_t capacity = capacity_of(search, node);
        if (!capacity)
            continue;
        shortlist_pin(&search->shortlist, node->order, capacity);
        hwloc_bitmap_clr(search->left, rank);
        have++;
    }
    return have >= quota->count;
}

static bool search_for_gpus(struct search *search)
{
    FOR_EACH_BIT (rank, search->left) {
        const struct live_node *node = search->core->ranked_nodes[rank];
        if (spread_offer(&search->spread, &search->shortlist, node->order,
                         capacity_of(search, node)))
            break;
    }
    return spread_choose(&search->spread, &search->shortlist);
}

static bool search_anywhere(struct search *search)
{
    const struct constraint *constraint = &search->shape->constraint;
    if (!pin_required(search))
        return false;
    for (size_t i = 0; i < constraint->quota_count; i++)
        if (!pin_quota(search, &constraint->quotas[i]))
            return false;
    if (gres_spans(search->spread.demand))
        return search_for_gpus(search);
    FOR_EACH_BIT (rank, search->left) {
        if (shortlist_is_complete(&search->shortlist))
            break;
        const struct live_node *node = search->core->ranked_nodes[rank];
        shortlist_offer(&search->shortlist, node->order, capacity_of(search, node));
    }
    return shortlist_suffices(&search->shortlist);
}

/* Neighbours in the order of the settings, from `first` to before `end`. */
struct window {
    uint32_t first, end, required;
    uint64_t capacity;
};

static void window_shrink(struct search *search, struct window *window)
{
    const struct live_node *node = &search->core->nodes[window->first++];
    window->capacity -= capacity_of(search, node);
    window->required -= hwloc_bitmap_isset(search->shape->required, node->rank);
}

static bool window_holds(const struct search *search, const struct window *window,
                         uint32_t required, uint32_t nodes)
{
    return window->end - window->first >= nodes && window->required == required &&
           window->capacity >= search->shortlist.tasks;
}

/* The first window that has the wanted nodes, or else the widest that will do. */
static bool search_contiguous(struct search *search)
{
    const struct node_counts *nodes = &search->shortlist.nodes;
    uint32_t required = bitmap_count(search->shape->required);
    struct window window = { 0 }, best = { 0 };
    while (window.end < search->core->node_count && best.end - best.first < nodes->wanted) {
        const struct live_node *node = &search->core->nodes[window.end++];
        uint32_t capacity = capacity_of(search, node);
        if (!capacity) {
            window = (struct window){ .first = window.end, .end = window.end };
            continue;
        }
        window.capacity += capacity;
        window.required += hwloc_bitmap_isset(search->shape->required, node->rank);
        if (window.end - window.first > nodes->most)
            window_shrink(search, &window);
        if (window_holds(search, &window, required, MAX(nodes->least, best.end - best.first + 1)))
            best = window;
    }
    for (window = best; window_holds(search, &window, required, nodes->wanted);
         window_shrink(search, &window))
        best = window;
    for (uint32_t order = best.first; order < best.end; order++)
        shortlist_pin(&search->shortlist, order, capacity_of(search, &search->core->nodes[order]));
    return shortlist_suffices(&search->shortlist);
}

static struct pick pick_for(const struct search *search, const struct offer *offer,
                            const struct stock *devices)
{
    const struct demand *demand = &search->shape->demand;
    struct live_node *node = &search->core->nodes[offer->index];
    uint64_t tasks = demand->tasks ? offer->tasks : MAX(demand->tasks_per_node, 1);
    uint32_t threads = threads_used(node, demand->cpus.threads_per_core);
    uint64_t least = MAX(demand->min_cpus, shape_gres_cpus(search->shape, devices));
    uint64_t cores = divide_up(divide_up(least, threads), node->grain) * node->grain;
    cores = MAX(cores, cores_needed(demand, node, demand->overcommit ? 1 : tasks));
    if (demand->whole_nodes)
        cores = cores_of_whole(demand, node);
    uint64_t cpus = cores * threads;
    if (!demand->tasks && !demand->tasks_per_node)
        tasks = cores_capacity(demand, node, cores, false); /* as many as its CPUs allow */
    uint64_t memory =
        demand->memory_per_cpu * cpus + fit_node_memory(search->core, search->shape, node);
    const struct room *room = &search->pool->rooms[node->rank];
    if (demand->whole_nodes && !demand->cpus.jobs_per_core && stock_is_untouched(room->stock))
        devices = room->stock;
    memory += MIN(shape_gres_memory(search->shape, devices),
                  MIN(room->memory, search->shape->max_memory));
    return (struct pick){ node, (uint32_t)tasks, (uint32_t)cores, memory, devices };
}

static struct fit make_fit(struct search *search)
{
    const struct demand *demand = &search->shape->demand;
    /* Tasks fill one node after another, unless that would spare no CPUs or part them from GPUs. */
    bool evenly = demand->whole_nodes || demand->overcommit || demand->cpus.spread ||
                  gres_spans(search->spread.demand);
    shortlist_deal(&search->shortlist, evenly ? 1 : MAX_TASKS);
    const struct stock **devices =
        spread_deal(&search->spread, &search->shortlist, MAX(demand->tasks_per_node, 1));
    struct fit fit = { .count = (uint32_t)search->shortlist.count };
    fit.picks = SCRATCH_NEW(search->core, struct pick, fit.count);
    for (size_t i = 0; i < fit.count; i++)
        fit.picks[i] = pick_for(search, &search->shortlist.offers[i], devices ? devices[i] : NULL);
    return fit;
}

bool fit_is_indifferent(const struct core *core, const struct shape *shape)
{
    return shape->nodes.wanted == shape->nodes.least && !shape->constraint.alternative_count &&
           !shape->demand.cpus.least_loaded && (!core->switches || shape->nodes.most == 1);
}

bool fit_find(struct core *core, const struct shape *shape, const struct pool *pool,
              struct fit *out)
{
    const struct constraint *constraint = &shape->constraint;
    SCOPED_BITMAP(left);
    struct search search = { core, shape, pool, left,
                             .shortlist = { .nodes = shape->nodes, .tasks = shape->demand.tasks } };
    if (shape->gres)
        search.spread =
            (struct spread){ &shape->gres->demand, &core->scratch, supply_at, .context = &search };
    bool found = false;
    for (size_t i = 0; !found && i < MAX(constraint->alternative_count, 1); i++) {
        hwloc_bitmap_and(left, shape->eligible, pool->nodes);
        if (is_as_now(core, pool) && !shape->demand.cpus.jobs_per_core)
            vacancies_narrow(core, shape->node_cpus, left);
        if (constraint->alternative_count)
            hwloc_bitmap_and(left, left, constraint->alternatives[i]);
        found = shape->demand.contiguous ? search_contiguous(&search) : search_anywhere(&search);
        if (found && out)
            *out = make_fit(&search);
        shortlist_release(&search.shortlist);
    }
    return found;
}
