/* Which resource is short for a job that could run, and on how many nodes. */
#include "controller/core/gres/jobs.h"
#include "controller/core/gres/stock.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/timeline/forecast.h"
#include "controller/core/timeline/plans.h"
#include "controller/core/why/inquest.h"

#include <inttypes.h>

/* Over the nodes that are in service and large enough. */
struct scarcity {
    uint32_t nodes, short_nodes;
    uint64_t most_free, all_free;
};

static uint64_t tasks_on_a_node(const struct shape *shape)
{
    return MAX(divide_up(shape->demand.tasks, MAX(shape->fewest_nodes, 1)),
               MAX(shape->demand.tasks_per_node, 1));
}

static uint64_t cpus_on_a_node(const struct shape *shape)
{
    uint64_t tasks = shape->demand.overcommit ? 1 : tasks_on_a_node(shape);
    return MAX(shape->node_cpus, tasks * shape->demand.cpus_per_task);
}

static uint64_t free_on(const struct core *core, const struct live_node *node, enum shortage kind,
                        const struct gres_want *want)
{
    const struct room *room = &core->rooms[node->rank];
    if (kind == SHORT_OF_CORES)
        return (uint64_t)room->cores * node->threads;
    return kind == SHORT_OF_MEMORY ? room->memory : stock_available(room->stock, want);
}

static struct scarcity measure(struct core *core, const struct wish *wish, enum shortage kind,
                               const struct gres_want *want)
{
    const struct shape *shape = wish->shape;
    const struct pool pool = forecast_pool_short_of(core, wish, kind),
                      idle = { .rooms = core->empty_rooms };
    struct scarcity found = { 0 };
    FOR_EACH_BIT (rank, shape_wanted_nodes(shape)) {
        const struct live_node *node = core->ranked_nodes[rank];
        if (!hwloc_bitmap_isset(core->alive, node->rank))
            continue;
        uint64_t wanted = MIN(tasks_on_a_node(shape), fit_capacity(core, shape, &idle, node));
        found.nodes++;
        found.short_nodes += fit_capacity(core, shape, &pool, node) < wanted;
        found.most_free = MAX(found.most_free, free_on(core, node, kind, want));
        found.all_free += free_on(core, node, kind, want);
    }
    return found;
}

static const char *where(const struct story *story, const struct scarcity *found)
{
    if (found->nodes == 1)
        return " on the one node that could run it";
    if (!found->short_nodes)
        return "";
    if (found->short_nodes == 2 && found->nodes == 2)
        return " on both nodes that could run it";
    if (found->short_nodes == found->nodes)
        return arena_printf(story->arena, " on all %u nodes that could run it", found->nodes);
    return arena_printf(story->arena, " on %u of the %u nodes that could run it",
                        found->short_nodes, found->nodes);
}

/* Where some nodes have enough, it is their number that is short. */
static const char *supply_words(const struct story *story, const struct scarcity *found,
                                const char *most_free)
{
    uint32_t ample = found->nodes - found->short_nodes;
    if (ample)
        return arena_printf(story->arena, "only %u %s that much free", ample,
                            ample == 1 ? "has" : "have");
    return arena_printf(story->arena, "the most that a node has free is %s", most_free);
}

static const char *nodes_words(const struct story *story, const struct shape *shape)
{
    return shape->fewest_nodes == 1
               ? "one node"
               : arena_printf(story->arena, "each of %u nodes", shape->fewest_nodes);
}

static void explain_cpus(const struct inquest *inquest, const struct wish *wish)
{
    struct story *story = inquest->story;
    const struct shape *shape = wish->shape;
    const struct scarcity found = measure(inquest->core, wish, SHORT_OF_CORES, NULL);
    struct job asked = *inquest->job;
    shape_describe(shape, &asked);
    if (shape->demand.whole_nodes)
        narrate(story, WHY_KIND_CAUSE,
                "It needs %s to itself, and %u of the %u that could run it %s in use.",
                count_words(story, shape->fewest_nodes, "node"), found.short_nodes, found.nodes,
                found.short_nodes == 1 ? "is" : "are");
    else if (found.all_free < asked.cpu_count && shape->nodes.most > 1)
        narrate(story, WHY_KIND_CAUSE,
                "CPUs are short%s: it needs %u in all, and %" PRIu64 " %s free.",
                where(story, &found), asked.cpu_count, found.all_free,
                found.all_free == 1 ? "is" : "are");
    else if (found.short_nodes)
        narrate(
            story, WHY_KIND_CAUSE, "CPUs are short%s: it needs %" PRIu64 " on %s, and %s.",
            where(story, &found), cpus_on_a_node(shape), nodes_words(story, shape),
            supply_words(story, &found, arena_printf(story->arena, "%" PRIu64, found.most_free)));
    else
        narrate(story, WHY_KIND_CAUSE,
                "Each thing that it needs is free somewhere, but not on nodes that it may have "
                "together.");
}

static void explain_memory_shortage(const struct inquest *inquest, const struct wish *wish)
{
    struct story *story = inquest->story;
    const struct demand *demand = &wish->shape->demand;
    const struct scarcity found = measure(inquest->core, wish, SHORT_OF_MEMORY, NULL);
    uint64_t per_gpu = wish->shape->gres ? wish->shape->gres->demand.memory_per_gpu : 0;
    const char *need = "all of a node's";
    if (per_gpu)
        need = arena_printf(story->arena, "%s for each GPU", size_words(story, per_gpu));
    else if (demand->memory_per_cpu && demand->whole_nodes)
        need = arena_printf(story->arena, "%s for each CPU of a whole node",
                            size_words(story, demand->memory_per_cpu));
    else if (demand->memory_per_cpu)
        need = arena_printf(story->arena, "%s on %s, at %s a CPU",
                            size_words(story, demand->memory_per_cpu * cpus_on_a_node(wish->shape)),
                            nodes_words(story, wish->shape),
                            size_words(story, demand->memory_per_cpu));
    else if (demand->memory_per_node && demand->memory_per_node != INFINITE64)
        need = arena_printf(story->arena, "%s on %s", size_words(story, demand->memory_per_node),
                            nodes_words(story, wish->shape));
    narrate(story, WHY_KIND_CAUSE, "Memory is short%s: it needs %s, and %s.", where(story, &found),
            need, supply_words(story, &found, size_words(story, found.most_free)));
}

static void explain_devices(const struct inquest *inquest, const struct wish *wish)
{
    struct story *story = inquest->story;
    const struct shape *shape = wish->shape;
    const struct gres_wants *wants = &shape->gres->demand.wants;
    for (size_t i = 0; i < MIN(wants->count, NAMED_IN_A_STORY); i++) {
        const struct gres_want *want = &wants->items[i];
        const struct scarcity found = measure(inquest->core, wish, SHORT_OF_DEVICES, want);
        uint64_t need =
            want_in_all(want, shape->fewest_nodes, tasks_on_a_node(shape) * shape->fewest_nodes);
        if (wants->count > 1 && found.most_free * shape->fewest_nodes >= need &&
            found.all_free >= need && i + 1 < wants->count)
            continue;
        const char *spread =
            found.most_free == found.all_free
                ? ""
                : arena_printf(story->arena, ", at most %" PRIu64 " on one node", found.most_free);
        narrate(story, WHY_KIND_CAUSE,
                "%s short%s: it needs %" PRIu64 " of %s, and %" PRIu64 " %s free%s.",
                want_is_gpu(want) ? "GPUs are" : "A generic resource is", where(story, &found),
                need, want_name(want, story->arena), found.all_free,
                found.all_free == 1 ? "is" : "are", spread);
    }
}

/* The first booking on its nodes, of a job ahead of it, that it would run into. */
static bool explain_booking(const struct inquest *inquest, const struct ticket *ticket,
                            const struct wish *wish)
{
    struct core *core = inquest->core;
    struct story *story = inquest->story;
    const struct run *first = NULL;
    int64_t start = wish_end(wish, story->now, wish->least_minutes);
    for (const struct plans *plans = core->plans; plans; plans = plans->hh.next) {
        const struct run *run = run_by_serial(core, plans->serial);
        if (!run || run == inquest->run || !run->tickets || !ticket_is_ahead(run->tickets, ticket))
            continue;
        for (const struct plan *plan = plans->first; plan; plan = plan->next) {
            const struct booking *booking = &plan->booking;
            for (uint32_t i = 0;
                 booking->is_placed && booking->start < start && i < booking->fit.count; i++) {
                uint32_t rank = booking->fit.picks[i].node->rank;
                if (hwloc_bitmap_isset(wish->shape->eligible, rank) &&
                    hwloc_bitmap_isset(core->open, rank)) {
                    first = run;
                    start = booking->start;
                }
            }
        }
    }
    if (first)
        narrate(story, WHY_KIND_CAUSE,
                "There is room now, but %s needs it %s, and with %s this one would be in the way.",
                other_job_words(inquest, first),
                start > story->now ? moment_words(story, start) : "any moment",
                time_limit_words(story, wish->least_minutes));
    return first;
}

static void explain_room(const struct inquest *inquest, const struct ticket *ticket,
                         const struct wish *wish, bool has_rivals)
{
    struct core *core = inquest->core;
    const struct job_spec *spec = inquest->job->spec;
    if (explain_booking(inquest, ticket, wish))
        return;
    if (!fit_find(core, wish->shape, &(struct pool){ core->rooms, core->open, .uid = wish->uid },
                  NULL))
        narrate(inquest->story, WHY_KIND_CAUSE,
                "The nodes that have room take no work just now: they are coming back, or are kept "
                "for a job that has preempted others.");
    else if (spec->switches)
        narrate(
            inquest->story, WHY_KIND_CAUSE,
            "There is room now, and it may be waiting for nodes under no more than --switches=%u.",
            spec->switches);
    else if (has_rivals)
        narrate(inquest->story, WHY_KIND_CAUSE,
                "There is room now, but it is kept for the jobs ahead.");
}

void explain_shortages(const struct inquest *inquest, const struct ticket *ticket, bool has_rivals)
{
    const struct wish wish = wish_of(inquest->run, ticket->shape);
    unsigned shortages = forecast_shortages(inquest->core, &wish);
    /* A node that is in use is short of everything for a job that wants all of it. */
    if (ticket->shape->demand.whole_nodes && shortages & SHORT_OF_CORES)
        shortages = SHORT_OF_CORES;
    if (shortages & SHORT_OF_PRIORITY)
        explain_room(inquest, ticket, &wish, has_rivals);
    static const struct {
        enum shortage kind;
        const char *name;
        void (*explain)(const struct inquest *inquest, const struct wish *wish);
    } kinds[] = {
        { SHORT_OF_CORES, "CPUs", explain_cpus },
        { SHORT_OF_MEMORY, "memory", explain_memory_shortage },
        { SHORT_OF_DEVICES, "GPUs or other generic resources", explain_devices },
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!(shortages & kinds[i].kind) ||
            (kinds[i].kind == SHORT_OF_DEVICES && !ticket->shape->gres))
            continue;
        if (is_hidden(inquest, PRIVATE_NODES))
            narrate(inquest->story, WHY_KIND_CAUSE, "The nodes that could run it are short of %s.",
                    kinds[i].name);
        else
            kinds[i].explain(inquest, &wish);
    }
}
