#include "controller/core/limits/amounts.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/gres/jobs.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/limits/rules.h"
#include "schemas/base/text.h"
#include "schemas/values/devices.h"

/* With MAX_TRES only the dearest of what a node has is billed. */
static bool competes(const struct settings *settings, size_t tres)
{
    uint32_t flags = settings->priority.flags;
    if (!(flags & (PRIORITY_MAX_TRES | PRIORITY_MAX_TRES_GRES)))
        return false;
    if (text_after(settings->tres.names[tres], "gres/"))
        return !(flags & PRIORITY_MAX_TRES_GRES);
    return tres == TRES_CPU || tres == TRES_MEM || tres == TRES_NODE;
}

static double weigh(const struct core *core, const struct partition *partition,
                    const uint64_t *amounts)
{
    static const double most = 0x1p62;
    if (!partition->billing_weights_count)
        return (double)amounts[TRES_CPU];
    double sum = 0, dearest = 0;
    for (size_t tres = 0; tres < partition->billing_weights_count; tres++) {
        double cost = partition->billing_weights[tres] * (double)amounts[tres];
        if (competes(core->settings, tres))
            dearest = MAX(dearest, cost);
        else
            sum += cost;
    }
    return MIN(MAX(sum + dearest, 0), most);
}

static double billing_of(const struct core *core, const struct partition *partition,
                         const struct tres *tres, const char *licenses)
{
    uint64_t amounts[MAX_TRES];
    tres_amounts(&core->settings->tres, tres, licenses, amounts);
    return weigh(core, partition, amounts);
}

void billing_add_up(const struct core *core, struct partition *partition)
{
    const struct tres tres = { .cpus = partition->total_cpus,
                               .memory = partition->total_memory,
                               .nodes = partition->total_nodes,
                               .gres = partition->tres };
    partition->total_billing = (uint64_t)billing_of(core, partition, &tres, NULL);
}

void billing_describe(struct core *core, const struct job *job,
                      const struct live_partition *partition, struct placement *placement)
{
    if (!partition || !partition->declared->billing_weights_count)
        return;
    struct tres tres = tres_placed(placement);
    placement->billing = billing_of(core, partition->declared, &tres, job->spec->licenses);
    placement->is_weighted = true;
}

static uint64_t *amounts_new(const struct core *core, struct arena *arena)
{
    uint64_t *amounts = ARENA_NEW(arena, uint64_t, job_slot(core) + 1);
    amounts[job_slot(core)] = 1;
    return amounts;
}

static bool is_license(const struct core *core, size_t tres)
{
    return text_after(core->settings->tres.names[tres], "license/");
}

/* A job that takes whole nodes, or all of their memory, gets more than it names. */
static void raise_to_smallest_node(const struct core *core, const struct shape *shape,
                                   struct job *job)
{
    const struct demand *demand = &shape->demand;
    uint64_t cpus = INFINITE32, memory = INFINITE64, grain = INFINITE32;
    FOR_EACH_BIT (rank, shape->eligible) {
        const struct live_node *node = core->ranked_nodes[rank];
        cpus = MIN(cpus, (uint64_t)bitmap_count(node->usable_cores) * node->threads);
        grain = MIN(grain, (uint64_t)node->grain * node->threads);
        memory = MIN(memory, fit_node_memory(core, shape, node));
    }
    if (cpus == INFINITE32)
        return;
    cpus = job->request_nodes * (demand->whole_nodes ? cpus : grain);
    job->request_cpus = (uint32_t)MIN(MAX(job->request_cpus, cpus), INFINITE32);
    job->memory_per_node = memory;
    if (demand->cpus.threads_per_core) /* memory goes by the threads that it uses */
        job->memory_per_cpu = job->memory_per_cpu * job->cpu_count / MAX(job->request_cpus, 1);
}

void shape_amounts_settle(struct core *core, struct shape *shape, const struct job_spec *spec)
{
    const struct partition *partition = shape->partition->declared;
    struct shape_amounts *amounts = shape->amounts = xcalloc(1, sizeof *amounts);
    struct job job = { .spec = spec };
    shape_describe(shape, &job);
    struct tres tres = tres_requested(&job);
    amounts->billing = (uint64_t)billing_of(core, partition, &tres, spec->licenses);
    if (!limits_are_enforced(core))
        return;
    amounts->licenses = spec->licenses ? arena_strdup(&amounts->arena, spec->licenses) : NULL;
    raise_to_smallest_node(core, shape, &job);
    tres = tres_requested(&job);
    uint64_t *in_all = amounts_new(core, &amounts->arena);
    uint64_t *on_node = amounts_new(core, &amounts->arena);
    tres_amounts(&core->settings->tres, &tres, spec->licenses, in_all);
    for (size_t i = 0; i < job_slot(core); i++)
        on_node[i] = is_license(core, i) ? 0 : divide_up(in_all[i], MAX(tres.nodes, 1));
    in_all[TRES_BILLING] = (uint64_t)weigh(core, partition, in_all);
    on_node[TRES_BILLING] = (uint64_t)weigh(core, partition, on_node);
    amounts->least = (struct amounts){ in_all, on_node, NULL };
}

void shape_amounts_release(struct shape *shape)
{
    if (shape->amounts)
        arena_release(&shape->amounts->arena);
    free(shape->amounts);
}

static void count_pick(struct core *core, const struct pick *pick, uint64_t *out)
{
    struct tres tres = { .cpus = (uint64_t)pick->cores * pick->node->threads,
                         .memory = pick->memory,
                         .nodes = 1 };
    SCOPED_TALLY(tally);
    FOR_EACH_LOT (lot, pick->devices)
        if (!lot->device->no_consume)
            gres_tally_add(&tally, lot->device->name, lot->device->type, lot->total);
    tres.gres = gres_tally_tres(&tally, core->settings->tracked_tres, &core->scratch);
    tres_amounts(&core->settings->tres, &tres, NULL, out);
}

struct amounts amounts_of_fit(struct core *core, const struct shape *shape, const struct fit *fit)
{
    const struct partition *partition = shape->partition->declared;
    uint64_t *in_all = amounts_new(core, &core->scratch);
    uint64_t *on_node = amounts_new(core, &core->scratch);
    uint32_t *ranks = SCRATCH_NEW(core, uint32_t, fit->count);
    tres_amounts(&core->settings->tres, &(struct tres){ 0 }, shape->amounts->licenses, in_all);
    for (uint32_t i = 0; i < fit->count; i++) {
        uint64_t here[MAX_TRES];
        count_pick(core, &fit->picks[i], here);
        here[TRES_BILLING] = (uint64_t)weigh(core, partition, here);
        for (size_t tres = 0; tres < job_slot(core); tres++) {
            in_all[tres] += here[tres];
            on_node[tres] = MAX(on_node[tres], here[tres]);
        }
        ranks[i] = fit->picks[i].node->rank;
    }
    in_all[TRES_BILLING] = (uint64_t)weigh(core, partition, in_all);
    return (struct amounts){ in_all, on_node, ranks };
}

static struct amounts amounts_placed(struct core *core, const struct job *job,
                                     const struct placement *placement, const uint32_t *ranks,
                                     uint32_t count)
{
    uint64_t *in_all = amounts_new(core, &core->scratch);
    struct tres tres = tres_placed(placement);
    tres.nodes = count;
    tres_amounts(&core->settings->tres, &tres, job->spec->licenses, in_all);
    return (struct amounts){ .in_all = in_all, .ranks = ranks };
}

struct amounts amounts_of_run(struct core *core, const struct run *run, const struct job *job)
{
    uint32_t *ranks = SCRATCH_NEW(core, uint32_t, run->allocation->count), count = 0;
    FOR_EACH_SHARE (share, run->allocation)
        ranks[count++] = share->node->rank;
    return amounts_placed(core, job, job->placement, ranks, count);
}

struct amounts amounts_of_promise(struct core *core, const struct job *job)
{
    const struct placement *placement = job->promise->placement;
    const char **names = placement_names(core, placement);
    uint32_t *ranks = SCRATCH_NEW(core, uint32_t, placement->cpus_count), count = 0;
    for (size_t i = 0; i < placement->cpus_count; i++) {
        const struct live_node *node = node_find(core, names[i]);
        if (node)
            ranks[count++] = node->rank;
    }
    return amounts_placed(core, job, placement, ranks, count);
}
