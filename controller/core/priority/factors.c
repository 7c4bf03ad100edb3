#include "controller/core/priority/factors.h"

#include "controller/core/limits/limits.h"
#include "schemas/base/text.h"

#include <math.h>

enum { MINUTES_IN_A_YEAR = 365 * 24 * 60 };

/* What there is to ask for. */
struct supply {
    double nodes, cpus;
    uint32_t highest_partition_factor;
    double tres[]; /* for each partition: of each TRES that has a weight */
};

int64_t job_accrue_time(const struct core *core, const struct run *run, const struct job *job)
{
    if (core->settings->priority.flags & PRIORITY_ACCRUE_ALWAYS)
        return job->submit_time;
    if (!job->eligible_time || limits_defer_age(run))
        return 0;
    return MAX(job->eligible_time, job->accrue_time);
}

static double normalized(const struct core *core, double value, double highest, uint32_t unless)
{
    if (core->settings->priority.flags & unless)
        return value;
    return highest > 0 ? value / highest : 0;
}

void factors_review_accounts(struct core *core)
{
    struct priorities *own = &core->priority;
    own->highest_of_associations = own->highest_of_qos = 0;
    for (const struct live_association *at = core->accounts.root; at; at = association_next(at))
        own->highest_of_associations = MAX(own->highest_of_associations, at->priority);
    for (size_t i = 0; i < core->accounts.qos_count; i++)
        if (!core->accounts.qos[i]->record->deleted)
            own->highest_of_qos = MAX(own->highest_of_qos, core->accounts.qos[i]->priority);
}

void factors_of_owner(const struct core *core, const struct live_association *association,
                      const struct live_qos *qos, struct factors *out)
{
    const struct factors *weights = &core->settings->priority.weights;
    if (association && weights->association != 0)
        out->association =
            normalized(core, association->priority, core->priority.highest_of_associations,
                       PRIORITY_NO_NORMAL_ASSOC);
    if (association && weights->fair_share != 0)
        out->fair_share = association->fair_share.factor;
    if (qos && weights->qos != 0)
        out->qos =
            normalized(core, qos->priority, core->priority.highest_of_qos, PRIORITY_NO_NORMAL_QOS);
}

double factor_of_age(const struct core *core, int64_t seconds)
{
    const struct priority_settings *settings = &core->settings->priority;
    if (settings->weights.age == 0 || seconds < 0)
        return 0;
    return seconds < settings->max_age ? (double)seconds / settings->max_age : 1;
}

/* `name` is as in gpu or gpu:a100. */
static uint64_t count_devices(const struct node_declaration *node, const char *name)
{
    uint64_t count = 0;
    for (size_t i = 0; i < node->device_count; i++) {
        const struct device *device = &node->devices[i];
        const char *rest = text_after(name, device->name);
        if (rest && (!*rest || (*rest == ':' && text_equal_nocase(rest + 1, device->type))))
            count += device->count;
    }
    return count;
}

static uint64_t count_on_node(const struct core *core, const struct live_node *node, size_t tres)
{
    const char *device = text_after(core->settings->tres.names[tres], "gres/");
    if (device)
        return count_devices(node->declared, device);
    if (tres == TRES_CPU || tres == TRES_BILLING)
        return (uint64_t)node->cores * node->threads;
    return tres == TRES_MEM ? node->declared->hardware.memory : tres == TRES_NODE;
}

static double count_in_partition(const struct core *core, const struct live_partition *partition,
                                 size_t tres)
{
    const struct workflow_settings *workflow = &core->settings->workflow;
    const char *license = text_after(core->settings->tres.names[tres], "license/");
    for (size_t i = 0; license && i < workflow->license_count; i++)
        if (text_equal_nocase(workflow->licenses[i].name, license))
            return workflow->licenses[i].count;
    double count = 0;
    FOR_EACH_BIT (rank, partition->nodes)
        count += (double)count_on_node(core, core->ranked_nodes[rank], tres);
    return count;
}

static const struct supply *supply_of(struct core *core)
{
    const struct priority_settings *settings = &core->settings->priority;
    struct supply *supply = core->priority.supply;
    if (supply)
        return supply;
    size_t kinds = settings->weights.tres_count;
    supply = xcalloc(1, sizeof *supply + core->partition_count * kinds * sizeof(double));
    supply->nodes = (double)core->node_count;
    for (size_t i = 0; i < core->node_count; i++)
        supply->cpus += (double)count_on_node(core, &core->nodes[i], TRES_CPU);
    for (size_t i = 0; i < core->partition_count; i++) {
        const struct live_partition *partition = &core->partitions[i];
        supply->highest_partition_factor =
            MAX(supply->highest_partition_factor, partition->declared->priority_factor);
        for (size_t kind = 0; kind < kinds; kind++)
            supply->tres[i * kinds + kind] =
                count_in_partition(core, partition, settings->tres_indices[kind]);
    }
    return core->priority.supply = supply;
}

void factors_forget_supply(struct core *core)
{
    free(core->priority.supply);
    core->priority.supply = NULL;
}

static double limit_minutes(const struct job *job, const struct live_partition *partition)
{
    const struct partition *declared = partition->declared;
    if (job->spec->time_limit)
        return job->spec->time_limit;
    return MAX(declared->default_time ? declared->default_time : declared->max_time, 1);
}

/* As in Slurm, the nodes that its tasks happen to need do not count. */
static uint32_t nodes_asked(const struct job_spec *spec)
{
    uint64_t implied = spec->tasks_per_node ? divide_up(spec->tasks, spec->tasks_per_node) : 0;
    return (uint32_t)MAX(MAX(spec->min_nodes, implied), 1);
}

static double size_factor(struct core *core, const struct job *job, const struct tres *asked,
                          const struct live_partition *partition)
{
    const struct priority_settings *settings = &core->settings->priority;
    const struct supply *supply = supply_of(core);
    if (supply->cpus == 0)
        return 0;
    double of_nodes = (double)asked->nodes / supply->nodes;
    double of_cpus = (double)asked->cpus / supply->cpus;
    double size = settings->flags & PRIORITY_SMALL_RELATIVE_TO_TIME
                      ? fmax(of_nodes, of_cpus) / limit_minutes(job, partition)
                      : (of_nodes + of_cpus) / 2;
    size = fmin(size, 1);
    return settings->favor_small ? 1 - size : size;
}

static void add_tres_factors(struct core *core, const struct job *job, const struct tres *asked,
                             const struct live_partition *partition, struct factors *out)
{
    const struct priority_settings *settings = &core->settings->priority;
    size_t kinds = settings->weights.tres_count;
    const double *there = supply_of(core)->tres + (size_t)(partition - core->partitions) * kinds;
    uint64_t amounts[MAX_TRES];
    tres_amounts(&core->settings->tres, asked, job->spec->licenses, amounts);
    struct tres_real *items = SCRATCH_NEW(core, struct tres_real, kinds);
    for (size_t kind = 0; kind < kinds; kind++) {
        double amount = (double)amounts[settings->tres_indices[kind]];
        items[kind] = (struct tres_real){
            settings->weights.tres[kind].tres,
            normalized(core, amount, there[kind] > 0 ? fmax(there[kind], amount) : 0,
                       PRIORITY_NO_NORMAL_TRES),
        };
    }
    out->tres = items;
    out->tres_count = kinds;
}

void factors_of_request(struct core *core, const struct job *job,
                        const struct live_partition *partition, struct factors *out)
{
    const struct factors *weights = &core->settings->priority.weights;
    if (weights->partition != 0)
        out->partition =
            normalized(core, partition->declared->priority_factor,
                       supply_of(core)->highest_partition_factor, PRIORITY_NO_NORMAL_PART);
    if (weights->size == 0 && !weights->tres_count)
        return;
    struct tres asked = tres_requested(job);
    asked.nodes = nodes_asked(job->spec);
    if (weights->size != 0)
        out->size = size_factor(core, job, &asked, partition);
    if (weights->tres_count)
        add_tres_factors(core, job, &asked, partition, out);
}

double factors_weighted(const struct core *core, const struct factors *factors)
{
    const struct factors *weights = &core->settings->priority.weights;
    double sum = weights->age * factors->age + weights->association * factors->association +
                 weights->fair_share * factors->fair_share + weights->size * factors->size +
                 weights->partition * factors->partition + weights->qos * factors->qos;
    for (size_t i = 0; i < factors->tres_count; i++)
        sum += weights->tres[i].value * factors->tres[i].value;
    return sum;
}

double site_points(const struct core *core, const struct job *job,
                   const struct live_partition *partition)
{
    const struct priority_settings *settings = &core->settings->priority;
    if (!settings->shortest_first)
        return job->spec->site_factor;
    double part = settings->learns_run_times && job->expected_part > 0 ? job->expected_part : 1;
    return job->spec->site_factor +
           fmax(MINUTES_IN_A_YEAR - part * limit_minutes(job, partition), 0);
}
