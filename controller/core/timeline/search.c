#include "controller/core/timeline/search.h"

/* A search that has done this much, beyond a few looks at each node, goes on in longer strides. It
 * may then find a later start than the first, and its cost stays bounded. */
enum { WORK_FOR_A_STRIDE = 20000, LOOKS_FOR_A_STRIDE = 3, FIRST_STRIDE = 15, STRIDE_GROWTH = 4 };
static const int64_t longest_stride = INT64_C(10) * 365 * 24 * 60 * 60;

/* A node, until what it offers may change. */
struct prospect {
    struct heap_item item;
    const struct live_node *node;
    int64_t until;
    uint32_t capacity;
};

/* Slides the job's span along the timeline, and looks again only at the nodes that it changes. */
struct sweep_line {
    struct outlook outlook;
    struct prospect *prospects;
    size_t count;
    struct heap changes;
    hwloc_bitmap_t offering;
    uint64_t nodes, capacity; /* of those */
    bool has_grown;
};

static void sweep_line_release(struct sweep_line *line)
{
    free(line->prospects);
    heap_release(&line->changes);
    bitmap_destroy(&line->offering);
}

static bool changes_sooner(const struct heap_item *a, const struct heap_item *b)
{
    return CONTAINER_OF(a, struct prospect, item)->until <
           CONTAINER_OF(b, struct prospect, item)->until;
}

static struct pool seen_pool(const struct sweep_line *line, hwloc_const_bitmap_t nodes)
{
    return (struct pool){ line->outlook.core->timeline->rooms, nodes,
                          .uid = line->outlook.wish->uid };
}

/* No job of the shape could start there sooner, for want of cores. */
static int64_t first_with_cores(const struct outlook *outlook, const struct live_node *node)
{
    const struct shape *shape = outlook->wish->shape;
    uint64_t cores = shape->demand.whole_nodes ? outlook->core->empty_rooms[node->rank].cores
                                               : divide_up(shape->node_cpus, node->threads);
    return profile_first_with(timeline_of_node(outlook->core, node), LEFT_CORES, (int64_t)cores,
                              outlook->start, minutes_in_seconds(outlook->wish->least_minutes));
}

static void review(struct sweep_line *line, struct prospect *prospect)
{
    const struct outlook *outlook = &line->outlook;
    const struct live_node *node = prospect->node;
    uint32_t capacity = 0;
    outlook->core->timeline->work++;
    prospect->until = first_with_cores(outlook, node);
    if (prospect->until == outlook->start) {
        prospect->until = outlook_look(outlook, node);
        const struct pool pool = seen_pool(line, NULL);
        capacity = fit_capacity(outlook->core, outlook->wish->shape, &pool, node);
    }
    line->has_grown |= capacity > 0;
    line->nodes += (uint64_t)(capacity > 0) - (prospect->capacity > 0);
    line->capacity += (uint64_t)capacity - prospect->capacity;
    if (!capacity != !prospect->capacity)
        bitmap_put(line->offering, node->rank, capacity > 0);
    prospect->capacity = capacity;
    if (prospect->until == NEVER)
        heap_remove(&line->changes, &prospect->item);
    else
        heap_put(&line->changes, &prospect->item);
}

static bool might_do(const struct shape *shape, uint64_t nodes, uint64_t capacity)
{
    return nodes >= shape->fewest_nodes && capacity >= shape->demand.tasks;
}

static bool fits_on(const struct sweep_line *line, hwloc_const_bitmap_t nodes, struct fit *out)
{
    const struct pool pool = seen_pool(line, nodes);
    line->outlook.core->timeline->work += line->nodes;
    return fit_find(line->outlook.core, line->outlook.wish->shape, &pool, out);
}

/* A booking spares the nodes that have room now, so that other jobs can use them meanwhile. */
static bool fits_sparingly(const struct sweep_line *line, struct fit *out)
{
    const struct core *core = line->outlook.core;
    const struct shape *shape = line->outlook.wish->shape;
    if (line->outlook.start <= wall_time(core) || !fit_is_indifferent(core, shape))
        return false;
    SCOPED_BITMAP(chosen);
    uint64_t nodes = 0, capacity = 0;
    for (int takes_open = 0; takes_open < 2; takes_open++)
        for (size_t i = 0; i < line->count; i++) {
            const struct prospect *prospect = &line->prospects[i];
            uint32_t rank = prospect->node->rank;
            if (!prospect->capacity || hwloc_bitmap_isset(core->open, rank) != takes_open ||
                (takes_open && might_do(shape, nodes, capacity)))
                continue;
            hwloc_bitmap_set(chosen, rank);
            nodes++;
            capacity += prospect->capacity;
        }
    return nodes < line->nodes && fits_on(line, chosen, out);
}

static bool has_fit(struct sweep_line *line, struct fit *out)
{
    const struct shape *shape = line->outlook.wish->shape;
    bool has_grown = line->has_grown;
    line->has_grown = false;
    return has_grown && might_do(shape, line->nodes, line->capacity) &&
           hwloc_bitmap_isincluded(shape->required, line->offering) &&
           (fits_sparingly(line, out) || fits_on(line, line->offering, out));
}

static struct prospect *next_change(const struct sweep_line *line)
{
    struct heap_item *first = heap_first(&line->changes);
    return first ? CONTAINER_OF(first, struct prospect, item) : NULL;
}

/* To the first start from that time on that the licenses allow. False if that is too late. */
static bool slide(struct sweep_line *line, int64_t time, int64_t before)
{
    struct outlook *outlook = &line->outlook;
    const struct wish *wish = outlook->wish;
    *outlook = outlook_from(outlook->core, wish, time, wish->least_minutes);
    time = outlook_licensed_from(outlook);
    *outlook = outlook_from(outlook->core, wish, time, wish->least_minutes);
    if (time >= before)
        return false;
    for (struct prospect *due; (due = next_change(line)) && due->until <= time;)
        review(line, due);
    return true;
}

static void enlist_nodes(struct sweep_line *line)
{
    struct core *core = line->outlook.core;
    SCOPED_BITMAP(nodes);
    hwloc_bitmap_and(nodes, line->outlook.wish->shape->eligible, core->alive);
    line->prospects = xcalloc(bitmap_count(nodes), sizeof *line->prospects);
    FOR_EACH_BIT (rank, nodes) {
        struct prospect *prospect = &line->prospects[line->count++];
        prospect->node = core->ranked_nodes[rank];
        review(line, prospect);
    }
}

bool search_opening(struct core *core, const struct wish *wish, int64_t from, int64_t before,
                    struct opening *out)
{
    OWNED(sweep_line_release)
    struct sweep_line line = { .outlook = { core, wish },
                               .changes = { .before = changes_sooner },
                               .offering = bitmap_new() };
    if (!slide(&line, from, before))
        return false;
    enlist_nodes(&line);
    const uint64_t allowed = WORK_FOR_A_STRIDE + LOOKS_FOR_A_STRIDE * line.count;
    uint64_t since = core->timeline->work;
    for (int64_t stride = 0; !has_fit(&line, &out->fit);) {
        if (core->timeline->work - since > allowed) {
            stride = stride ? stride * STRIDE_GROWTH : FIRST_STRIDE;
            since = core->timeline->work;
        }
        const struct prospect *next = next_change(&line);
        if (!next || stride > longest_stride ||
            !slide(&line, MAX(next->until, line.outlook.start + stride), before))
            return false;
    }
    out->start = line.outlook.start;
    out->fit.minutes = outlook_stretch(line.outlook, &out->fit);
    out->end = wish_end(wish, out->start, out->fit.minutes);
    return true;
}
