#include "controller/core/gres/jobs.h"

#include "controller/core/gres/inventory.h"
#include "schemas/values/devices.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>

const struct gres_request *gres_request_amended(struct core *core,
                                                const struct gres_request *earlier,
                                                const struct gres_request *update)
{
    struct gres_request *amended = SCRATCH_NEW(core, struct gres_request, 1);
    if (earlier)
        *amended = *earlier;
    amended->per_node = update ? update->per_node : NULL;
    amended->gpus_per_node = NULL;
    return amended;
}

static bool asks_for_memory(const struct job_spec *spec)
{
    return spec->memory_per_node || spec->memory_per_cpu;
}

void shape_gres_key(const struct job_spec *spec, struct buffer *key)
{
    if (!spec->gres)
        return;
    const uint32_t facts[] = { asks_for_memory(spec), spec->cpus_per_task, spec->sockets_per_node };
    buffer_add(key, facts, sizeof facts);
    wire_encode(&gres_request_type, spec->gres, key);
}

static uint64_t first_set(uint64_t preferred, uint64_t otherwise)
{
    return preferred ? preferred : otherwise;
}

static void apply_defaults(const struct settings *settings, const struct partition *partition,
                           const struct job_spec *spec, struct gres_demand *gres)
{
    if (!gres->cpus_per_gpu && !spec->cpus_per_task)
        gres->cpus_per_gpu =
            (uint32_t)first_set(partition->default_cpus_per_gpu, settings->default_cpus_per_gpu);
    if (!gres->memory_per_gpu)
        gres->memory_per_gpu =
            first_set(partition->default_memory_per_gpu, settings->default_memory_per_gpu);
    if (asks_for_memory(spec))
        gres->memory_per_gpu = 0;
    uint64_t limit = first_set(partition->max_memory_per_cpu, settings->max_memory_per_cpu);
    if (limit) {
        uint64_t cpus = MIN(divide_up(gres->memory_per_gpu, limit), MAX_NODE_CPUS + 1);
        gres->cpus_per_gpu = MAX(gres->cpus_per_gpu, (uint32_t)cpus);
    }
}

int shape_gres_settle(struct core *core, struct shape *shape, const struct job_spec *spec,
                      struct error *error)
{
    if (!spec->gres)
        return 0;
    struct demand *demand = &shape->demand;
    struct task_counts counts = { demand->tasks, demand->tasks_per_node, demand->min_nodes,
                                  demand->max_nodes, spec->sockets_per_node };
    shape->gres = xcalloc(1, sizeof *shape->gres);
    struct gres_demand *gres = &shape->gres->demand;
    if (gres_demand_settle(spec->gres, core->settings, &counts, &shape->gres->arena, gres, error) <
        0)
        return -1;
    if (gres_demand_has_gpus(gres))
        apply_defaults(core->settings, shape->partition->declared, spec, gres);
    else if (gres->memory_per_gpu)
        return fail(error, ERROR_CODE_GRES,
                    "the job has --mem-per-gpu but did not request any GPU; add --gpus");
    if (!gres->wants.count) {
        shape_gres_release(shape);
        return 0;
    }
    if (gres->memory_per_gpu)
        demand->memory_per_node = demand->memory_per_cpu = 0;
    demand->tasks = counts.tasks;
    demand->tasks_per_node = counts.tasks_per_node;
    demand->min_nodes = counts.min_nodes;
    demand->max_nodes = counts.max_nodes;
    return 0;
}

int shape_gres_limit_nodes(struct shape *shape, struct error *error)
{
    struct gres_demand *gres = shape->gres ? &shape->gres->demand : NULL;
    if (!gres_spans(gres))
        return 0;
    if (!shape->demand.max_nodes && !shape->demand.tasks)
        shape->nodes.most = MAX_TASKS / MAX(shape->demand.tasks_per_node, MAX_TASKS / MAX_NODES);
    if (gres_demand_limit_nodes(gres, &shape->nodes, error) < 0)
        return -1;
    if (gres_spans(gres) && shape->demand.contiguous)
        return fail(error, ERROR_CODE_UNSUPPORTED,
                    "Sluice cannot combine --contiguous with --gpus; use --gpus-per-node");
    return 0;
}

static const struct stock *stock_at(const struct core *core, int rank)
{
    return core->empty_rooms[rank].stock;
}

void shape_gres_count_fewest(const struct core *core, struct shape *shape)
{
    struct shape_gres *gres = shape->gres;
    if (!gres)
        return;
    const struct gres_wants *wants = &gres->demand.wants;
    uint64_t largest = 0;
    FOR_EACH_BIT (rank, shape->eligible) {
        uint64_t gpus = 0;
        for (size_t i = 0; gres->demand.spanning_gpus && i < wants->count; i++)
            if (wants->items[i].per[PER_JOB])
                gpus += stock_total(stock_at(core, rank), &wants->items[i]);
        largest = MAX(largest, gpus);
    }
    if (largest) {
        uint64_t nodes = MIN(divide_up(gres->demand.spanning_gpus, largest), shape->nodes.most);
        shape->fewest_nodes = MAX(shape->fewest_nodes, (uint32_t)nodes);
    }
    uint64_t nodes = shape->fewest_nodes;
    uint64_t tasks = first_set(shape->demand.tasks, nodes * MAX(shape->demand.tasks_per_node, 1));
    SCOPED_TALLY(tally);
    gres->gpus = 0;
    for (const struct gres_want *want = wants->items; want < wants->items + wants->count; want++) {
        uint64_t amount = want_in_all(want, nodes, tasks);
        gres_tally_add(&tally, want->name, want->type, amount);
        gres->gpus = gres_plus(gres->gpus, want_is_gpu(want) ? amount : 0);
    }
    gres->tres = gres_tally_tres(&tally, core->settings->tracked_tres, &gres->arena);
}

void shape_gres_release(struct shape *shape)
{
    if (shape->gres)
        arena_release(&shape->gres->arena);
    free(shape->gres);
    shape->gres = NULL;
}

uint64_t shape_gres_cpus(const struct shape *shape, const struct stock *devices)
{
    return shape->gres ? stock_gpus(devices) * shape->gres->demand.cpus_per_gpu : 0;
}

uint64_t shape_gres_memory(const struct shape *shape, const struct stock *devices)
{
    return shape->gres ? gres_times(stock_gpus(devices), shape->gres->demand.memory_per_gpu) : 0;
}

/* One core near each device in turn. A job that says how to use sockets has its way instead. */
void shape_gres_choose_cores(const struct shape *shape, const struct pick *pick, hwloc_bitmap_t out)
{
    const struct cpu_demand *cpus = &shape->demand.cpus;
    if (!shape->gres || shape->gres->demand.binding == GRES_BINDING_DISABLE || !pick->devices ||
        !pick->devices->has_near_cores || cpus->tasks_per_socket || cpus->across_sockets)
        return;
    SCOPED_BITMAP(near);
    uint32_t left = pick->cores, before = 0;
    while (left && left != before) {
        before = left;
        FOR_EACH_LOT (lot, pick->devices) {
            if (!left || !lot->near)
                continue;
            hwloc_bitmap_and(near, lot->near, pick->node->free_cores);
            hwloc_bitmap_andnot(near, near, out);
            bitmap_move_lowest(near, MIN(pick->node->grain, left), out);
            left = pick->cores - bitmap_count(out);
        }
    }
}

void shape_gres_describe(const struct shape *shape, struct job *job)
{
    static const struct shape_gres none;
    const struct shape_gres *gres = shape->gres ? shape->gres : &none;
    job->request_tres = gres->tres;
    job->request_gpus = (uint32_t)MIN(gres->gpus, INFINITE32);
    job->memory_per_gpu = gres->demand.memory_per_gpu;
    uint64_t cpus = MIN((uint64_t)job->request_gpus * gres->demand.cpus_per_gpu, INFINITE32);
    job->cpu_count = job->request_cpus = MAX(job->request_cpus, (uint32_t)cpus);
}

/* The least that any of the job's nodes has of it. */
static uint64_t least_on_node(const struct shape *shape, const struct gres_want *want)
{
    uint64_t tasks = MAX(shape->demand.tasks_per_node, 1);
    if (shape->demand.tasks)
        tasks = shape->nodes.most == 1 ? shape->demand.tasks : 1;
    return want->per[PER_JOB] ? 0 : want_in_all(want, 1, tasks);
}

static const char *what_there_is(struct core *core, hwloc_const_bitmap_t nodes)
{
    SCOPED_TALLY(tally);
    FOR_EACH_BIT (rank, nodes)
        FOR_EACH_LOT (lot, stock_at(core, rank))
            gres_tally_add(&tally, lot->device->name, lot->device->type, lot->total);
    const char *text = gres_tally_text(&tally, &core->scratch);
    return text ? text : "no generic resources; sinfo -o \"%P %G\" shows where they are";
}

static int check_want(struct core *core, const struct shape *shape, const struct gres_want *want,
                      hwloc_const_bitmap_t nodes, const char *which, struct error *error)
{
    uint64_t largest = 0, total = 0;
    FOR_EACH_BIT (rank, nodes) {
        uint64_t amount = stock_total(stock_at(core, rank), want);
        largest = MAX(largest, amount);
        total = gres_plus(total, amount);
    }
    const char *name = want_name(want, &core->scratch);
    if (!largest)
        return fail(error, ERROR_CODE_NODE_CONFIG, "the job asks for %s, and the nodes %s have %s",
                    name, which, what_there_is(core, nodes));
    if (least_on_node(shape, want) > largest)
        return fail(error, ERROR_CODE_NODE_CONFIG,
                    "the job asks for %" PRIu64 " of %s on a node, and the most%s %s is %" PRIu64,
                    least_on_node(shape, want), name,
                    gres_is_shared(want->name) ? " on one GPU" : "", which, largest);
    uint64_t in_all = want_in_all(want, shape->nodes.least, shape->demand.tasks);
    uint32_t count = MIN(shape->nodes.most, bitmap_count(nodes));
    total = MIN(total, gres_times(largest, count));
    if (in_all > total && bitmap_count(nodes) >= shape->nodes.least)
        return fail(error, ERROR_CODE_NODE_CONFIG,
                    "the job asks for %" PRIu64 " of %s, and %u nodes %s have %" PRIu64 " at most",
                    in_all, name, count, which, total);
    return 0;
}

/* CPUs and memory for the GPUs of one node. */
static int check_companions(struct core *core, const struct shape *shape,
                            hwloc_const_bitmap_t nodes, const char *which, struct error *error)
{
    const struct gres_demand *gres = &shape->gres->demand;
    uint64_t gpus = gres_spans(gres), cpus = 0, memory = 0;
    for (size_t i = 0; i < gres->wants.count; i++)
        if (want_is_gpu(&gres->wants.items[i]))
            gpus += least_on_node(shape, &gres->wants.items[i]);
    bool has_near_cores = false;
    FOR_EACH_BIT (rank, nodes) {
        const struct live_node *node = core->ranked_nodes[rank];
        if (!stock_gpus(stock_at(core, rank)))
            continue;
        cpus = MAX(cpus, (uint64_t)node->cores * node->threads);
        memory = MAX(memory, MIN(core->empty_rooms[rank].memory, shape->max_memory));
        has_near_cores |= stock_at(core, rank)->has_near_cores;
    }
    if (gpus * gres->cpus_per_gpu > cpus)
        return fail(error, ERROR_CODE_NODE_CONFIG,
                    "%" PRIu64 " GPUs with %u CPUs each (--cpus-per-gpu or DefCpuPerGPU) are asked "
                    "for on a node, and the most CPUs %s is %" PRIu64,
                    gpus, gres->cpus_per_gpu, which, cpus);
    if (gres_times(gpus, gres->memory_per_gpu) > memory)
        return fail(error, ERROR_CODE_MEMORY,
                    "%" PRIu64 " GPUs with %" PRIu64 "M each (--mem-per-gpu or DefMemPerGPU) are "
                    "asked for on a node, and the most %s is %" PRIu64 "M",
                    gpus, gres->memory_per_gpu, which, memory);
    if (gres->binding == GRES_BINDING_ENFORCE && has_near_cores &&
        hwloc_bitmap_iszero(shape->eligible) && shape->node_cpus <= cpus && shape->node_cpus > 1)
        return fail(error, ERROR_CODE_NODE_CONFIG,
                    "no node %s holds the job with its %" PRIu64 " CPUs near its GPUs; ask for "
                    "less, or for --gres-flags=disable-binding",
                    which, shape->node_cpus);
    return 0;
}

int shape_gres_check(struct core *core, const struct shape *shape, hwloc_const_bitmap_t nodes,
                     const char *which, struct error *error)
{
    if (!shape->gres)
        return 0;
    const struct gres_wants *wants = &shape->gres->demand.wants;
    for (size_t i = 0; i < wants->count; i++)
        if (check_want(core, shape, &wants->items[i], nodes, which, error) < 0)
            return -1;
    return check_companions(core, shape, nodes, which, error);
}
