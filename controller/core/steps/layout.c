#include "controller/core/steps/layout.h"

#include "controller/core/cluster/features.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/gres/spread.h"
#include "controller/core/gres/steps.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/schedule/cores.h"
#include "controller/core/schedule/shortlist.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"

#include <inttypes.h>

/* A step's request, settled against its job. Nodes are indices of the job's shares. */
struct plan {
    struct core *core;
    struct allocation *allocation;
    const struct job *job;
    struct step_request asked;
    hwloc_bitmap_t allowed, required;
    uint32_t *listed; /* the nodes of -w, as written */
    size_t listed_count;
    uint32_t *listed_tasks; /* by node, for the arbitrary distribution */
    struct shortlist shortlist;
    struct gres_demand *gres; /* or NULL */
};

static void plan_release(struct plan *plan)
{
    bitmap_destroy(&plan->allowed);
    bitmap_destroy(&plan->required);
    shortlist_release(&plan->shortlist);
}

static int settle_threads(struct plan *plan, struct error *error)
{
    struct step_request *asked = &plan->asked;
    const struct job_spec *spec = plan->job->spec;
    const struct placing_settings *placing = &plan->core->settings->placing;
    if (spec->threads_per_core && asked->threads_per_core > spec->threads_per_core)
        return fail(error, ERROR_CODE_CPU_COUNT,
                    "the step asks for %u threads of each core, and job %u has %u",
                    asked->threads_per_core, plan->job->id, spec->threads_per_core);
    if (!asked->threads_per_core)
        asked->threads_per_core = spec->threads_per_core;
    if (!asked->tasks_per_core)
        asked->tasks_per_core =
            spec->tasks_per_core ? spec->tasks_per_core : placing->one_task_per_core;
    if (!asked->pack)
        asked->pack = spec->pack ? spec->pack : placing->pack_steps ? CHOICE_YES : CHOICE_NO;
    return 0;
}

static int settle_numbers(struct plan *plan, struct error *error)
{
    struct step_request *asked = &plan->asked;
    if (asked->tasks > MAX_TASKS || asked->tasks_per_node > MAX_NODE_CPUS ||
        asked->cpus_per_task > MAX_NODE_CPUS)
        return fail(error, ERROR_CODE_CPU_COUNT,
                    "a step may have %d tasks, and %d tasks or CPUs on a node, at most", MAX_TASKS,
                    MAX_NODE_CPUS);
    if (asked->max_nodes && asked->max_nodes < asked->min_nodes)
        return fail(error, ERROR_CODE_NODE_COUNT, "the range %u-%u runs backwards",
                    asked->min_nodes, asked->max_nodes);
    if (settle_threads(plan, error) < 0)
        return -1;
    asked->exact |= asked->cpus_per_task != 0;
    asked->overcommit |= plan->job->spec->overcommit;
    asked->cpus_per_task = MAX(asked->cpus_per_task, 1);
    if (asked->memory_per_node)
        asked->memory_per_cpu = 0;
    if (asked->memory_per_node == INFINITE64)
        asked->memory_per_node = 0;
    if (asked->external_launcher) {
        asked->overlap = asked->overcommit = true;
        asked->exact = false;
        asked->cpus_per_task = 1;
        asked->memory_per_node = asked->memory_per_cpu = 0;
    }
    return 0;
}

/* Negative if the job does not have the node. */
static int index_of(const struct plan *plan, const char *name)
{
    const struct share *share = share_find(node_find(plan->core, name), plan->job->serial);
    return share ? (int)(share - plan->allocation->shares) : -1;
}

static int allow_nodes(struct plan *plan, struct error *error)
{
    const struct step_request *asked = &plan->asked;
    bool is_jobs_own = text_equal(asked->features, plan->job->spec->features);
    OWNED(constraint_release) struct constraint constraint = { 0 };
    if (constraint_parse(plan->core, is_jobs_own ? NULL : asked->features, &constraint, error) < 0)
        return -1;
    if (constraint.quota_count || constraint.alternative_count)
        return fail(error, ERROR_CODE_UNSUPPORTED,
                    "Sluice takes counts and brackets in --constraint for jobs, not for steps");
    uint32_t position = 0;
    FOR_EACH_SHARE (share, plan->allocation)
        if (++position >= asked->relative &&
            hwloc_bitmap_isset(constraint.nodes, share->node->rank))
            hwloc_bitmap_set(plan->allowed, (unsigned)(share - plan->allocation->shares));
    struct hostlist excluded;
    if (hostlist_expand(asked->excluded_nodes, &plan->core->scratch, &excluded, error) < 0)
        return -1;
    for (size_t i = 0; i < excluded.count; i++) {
        int index = index_of(plan, excluded.names[i]);
        if (index >= 0)
            hwloc_bitmap_clr(plan->allowed, index);
    }
    return 0;
}

static int require_nodes(struct plan *plan, struct error *error)
{
    struct hostlist list;
    if (hostlist_expand(plan->asked.required_nodes, &plan->core->scratch, &list, error) < 0)
        return -1;
    /* Fewer tasks than named nodes run on some of them. */
    bool is_menu = plan->asked.tasks && plan->asked.tasks < list.count &&
                   plan->asked.distribution != DISTRIBUTION_ARBITRARY;
    plan->listed = SCRATCH_NEW(plan->core, uint32_t, list.count);
    for (size_t i = 0; i < list.count; i++) {
        int index = index_of(plan, list.names[i]);
        if (index >= 0 && hwloc_bitmap_isset(plan->allowed, index)) {
            hwloc_bitmap_set(plan->required, index);
            plan->listed[plan->listed_count++] = (uint32_t)index;
        } else if (!is_menu) {
            return fail(error, ERROR_CODE_NODE_CONFIG,
                        "node %s is not among those that the step may use; job %u has %s",
                        list.names[i], plan->job->id, plan->job->placement->nodes);
        }
    }
    if (is_menu)
        hwloc_bitmap_copy(plan->allowed, plan->required);
    if (is_menu && plan->asked.tasks < bitmap_count(plan->required))
        hwloc_bitmap_zero(plan->required);
    return 0;
}

static int count_listed(struct plan *plan, struct error *error)
{
    uint32_t nodes = bitmap_count(plan->required);
    if (!nodes || (plan->asked.tasks && plan->asked.tasks != plan->listed_count))
        return fail(error, ERROR_CODE_DISTRIBUTION,
                    "the arbitrary distribution needs a node for each task in --nodelist or "
                    "SLURM_HOSTFILE, and %zu are listed",
                    plan->listed_count);
    plan->listed_tasks = SCRATCH_NEW(plan->core, uint32_t, plan->allocation->count);
    for (size_t i = 0; i < plan->listed_count; i++)
        plan->listed_tasks[plan->listed[i]]++;
    plan->asked.tasks_per_node = 0;
    plan->shortlist.tasks = (uint32_t)plan->listed_count;
    plan->shortlist.nodes = (struct node_counts){ nodes, nodes, nodes };
    return 0;
}

static int count_nodes(struct plan *plan, struct error *error)
{
    struct step_request *asked = &plan->asked;
    uint32_t allowed = bitmap_count(plan->allowed), required = bitmap_count(plan->required);
    uint32_t most = MAX(asked->min_nodes, asked->max_nodes);
    struct node_counts nodes = { .least = MAX(asked->min_nodes, 1), .most = most, .wanted = most };
    if (most && required > most)
        return fail(error, ERROR_CODE_NODE_COUNT,
                    "--nodelist names %u nodes, and --nodes allows %u", required, most);
    if (!most) {
        nodes.most = allowed;
        nodes.wanted = required ? required : allowed;
        if (!required && asked->tasks && asked->tasks_per_node)
            nodes.wanted = (uint32_t)divide_up(asked->tasks, asked->tasks_per_node);
        nodes.least = asked->tasks ? 1 : MAX(nodes.wanted, 1);
    }
    uint32_t ceiling = asked->tasks ? asked->tasks : INFINITE32;
    nodes.least = MIN(nodes.least, asked->relative ? MIN(ceiling, MAX(allowed, 1)) : ceiling);
    if (nodes.least > allowed)
        return fail(error, ERROR_CODE_NODE_CONFIG,
                    "the step asks for %u nodes, and may use %u of job %u's nodes, %s", nodes.least,
                    allowed, plan->job->id, plan->job->placement->nodes);
    nodes.most = MIN(nodes.most, MIN(ceiling, allowed));
    nodes.wanted = MIN(nodes.wanted, nodes.most);
    /* --ntasks has the last word: the other is often only inherited from the job. */
    if (asked->tasks > (uint64_t)nodes.most * asked->tasks_per_node)
        asked->tasks_per_node = 0;
    if (!asked->tasks && (uint64_t)nodes.most * asked->tasks_per_node > MAX_TASKS)
        return fail(error, ERROR_CODE_CPU_COUNT, "a step may have %d tasks at most", MAX_TASKS);
    plan->shortlist.nodes = nodes;
    plan->shortlist.tasks = asked->tasks;
    return 0;
}

/* What to look at: the job as it is, as if it had no steps, or that without regard to memory. */
enum view { AS_IT_IS, WHEN_IDLE, CPUS_ALONE };

/* Those of a share's CPUs that tasks run on, when they leave some threads of each core idle. */
static uint64_t usable(const struct plan *plan, const struct share *share, uint64_t cpus)
{
    return cpus * threads_used(share->node, plan->asked.threads_per_core) / share->node->threads;
}

/* The CPUs that tasks keep from other steps. */
static uint64_t cpus_for(const struct plan *plan, const struct share *share, uint64_t tasks)
{
    const struct step_request *asked = &plan->asked;
    uint32_t threads = share->node->threads;
    uint32_t used = threads_used(share->node, asked->threads_per_core);
    if (asked->tasks_per_core == 1)
        return tasks * divide_up(asked->cpus_per_task, used) * threads;
    uint64_t cpus = tasks * asked->cpus_per_task;
    return used < threads ? divide_up(cpus, used) * threads : cpus;
}

static uint64_t memory_for(const struct plan *plan, const struct share *share, uint32_t cpus)
{
    uint64_t per_cpu = plan->asked.memory_per_cpu;
    if (plan->asked.memory_per_node)
        return plan->asked.memory_per_node;
    if (!per_cpu && plan->asked.exact)
        per_cpu = plan->job->memory_per_cpu;
    cpus = (uint32_t)usable(plan, share, cpus);
    if (!per_cpu || per_cpu > share->memory / MAX(cpus, 1))
        return share->memory;
    return per_cpu * cpus;
}

struct outlook {
    const struct plan *plan;
    enum view view;
};

static struct gres_supply supply_at(const void *context, uint32_t index)
{
    const struct outlook *outlook = context;
    const struct plan *plan = outlook->plan;
    return step_gres_supply(&plan->allocation->shares[index],
                            outlook->view != AS_IT_IS || plan->asked.overlap);
}

static uint32_t capacity_of(const struct plan *plan, uint32_t index, enum view view)
{
    const struct step_request *asked = &plan->asked;
    const struct share *share = &plan->allocation->shares[index];
    bool sees_all = view != AS_IT_IS || asked->overlap;
    uint64_t cpus = sees_all ? share->cpus : share->idle_cpus;
    uint64_t memory = sees_all ? share->memory : share->idle_memory;
    if (!asked->exact && cpus < share->cpus)
        return 0;
    cpus = usable(plan, share, cpus);
    if (share->memory && view != CPUS_ALONE) {
        bool takes_all_cpus = asked->memory_per_cpu && !asked->exact;
        if (asked->memory_per_node > memory ||
            (takes_all_cpus && memory_for(plan, share, share->cpus) > memory))
            return 0;
        if (asked->memory_per_cpu)
            cpus = MIN(cpus, memory / asked->memory_per_cpu);
    }
    uint64_t tasks = plan->core->settings->max_tasks_per_node;
    if (!asked->overcommit || !cpus)
        tasks = MIN(tasks, cpus / asked->cpus_per_task);
    if (plan->gres) {
        struct gres_supply supply = supply_at(&(struct outlook){ plan, view }, index);
        tasks = gres_capacity(plan->gres, &supply, tasks);
    }
    uint32_t fixed = plan->listed_tasks ? plan->listed_tasks[index] : 0;
    if (!fixed && !plan->shortlist.tasks)
        fixed = MAX(asked->tasks_per_node, 1);
    if (fixed)
        return tasks >= fixed ? fixed : 0;
    return (uint32_t)(asked->tasks_per_node ? MIN(tasks, asked->tasks_per_node) : tasks);
}

static bool choose_for_gpus(struct plan *plan, enum view view)
{
    struct spread spread = { plan->gres, &plan->core->scratch, supply_at,
                             .context = &(struct outlook){ plan, view } };
    FOR_EACH_BIT (index, plan->allowed)
        if (!hwloc_bitmap_isset(plan->required, index) &&
            spread_offer(&spread, &plan->shortlist, index, capacity_of(plan, index, view)))
            break;
    return spread_choose(&spread, &plan->shortlist);
}

static bool choose(struct plan *plan, enum view view)
{
    struct shortlist *shortlist = &plan->shortlist;
    shortlist_release(shortlist);
    FOR_EACH_BIT (index, plan->required) {
        uint32_t capacity = capacity_of(plan, index, view);
        if (!capacity)
            return false;
        shortlist_pin(shortlist, index, capacity);
    }
    if (gres_spans(plan->gres))
        return choose_for_gpus(plan, view);
    FOR_EACH_BIT (index, plan->allowed) {
        if (shortlist_is_complete(shortlist))
            break;
        if (!hwloc_bitmap_isset(plan->required, index))
            shortlist_offer(shortlist, index, capacity_of(plan, index, view));
    }
    return shortlist_suffices(shortlist);
}

static int explain(struct plan *plan, struct error *error)
{
    const struct step_request *asked = &plan->asked;
    if (choose(plan, WHEN_IDLE))
        return fail(error, ERROR_CODE_BUSY,
                    "other steps of job %u hold the CPUs, memory or GPUs; --overlap shares them",
                    plan->job->id);
    const struct gres_demand *gres = plan->gres;
    plan->gres = NULL;
    if (gres && choose(plan, WHEN_IDLE))
        return step_gres_refuse(plan->core, plan->allocation, gres, asked->tasks, error);
    uint64_t cpus = 0, memory = 0;
    FOR_EACH_BIT (index, plan->allowed) {
        cpus = MAX(cpus, plan->allocation->shares[index].cpus);
        memory = MAX(memory, plan->allocation->shares[index].memory);
    }
    if (choose(plan, CPUS_ALONE))
        return fail(error, ERROR_CODE_MEMORY,
                    "Memory required by task is not available: the step asks for %" PRIu64
                    "M for each %s, and job %u has %" PRIu64 "M at most on a node",
                    MAX(asked->memory_per_node, asked->memory_per_cpu),
                    asked->memory_per_node ? "node" : "CPU", plan->job->id, memory);
    uint64_t tasks = plan->shortlist.tasks;
    if (!tasks)
        tasks = (uint64_t)plan->shortlist.nodes.least * MAX(asked->tasks_per_node, 1);
    return fail(error, ERROR_CODE_CPU_COUNT,
                "the step asks for %" PRIu64 " tasks of %u CPUs on up to %u nodes, and job %u has "
                "%u CPUs, %" PRIu64
                " at most on a node; --overcommit allows up to %u tasks on each",
                tasks, asked->cpus_per_task, plan->shortlist.nodes.most, plan->job->id,
                plan->job->cpu_count, cpus, plan->core->settings->max_tasks_per_node);
}

static struct site site_for(const struct plan *plan, const struct offer *offer,
                            const struct stock *devices)
{
    const struct step_request *asked = &plan->asked;
    struct share *share = &plan->allocation->shares[offer->index];
    struct site site = { share, plan->shortlist.tasks ? offer->tasks : offer->capacity, share->cpus,
                         0, asked->external_launcher ? share->devices : devices };
    uint64_t gpus = stock_gpus(devices);
    if (asked->exact)
        site.cpus = (uint32_t)MIN(
            MAX(cpus_for(plan, share, site.tasks), gpus ? gpus * plan->gres->cpus_per_gpu : 0),
            asked->overlap ? share->cpus : share->idle_cpus);
    site.memory = memory_for(plan, share, site.cpus);
    if (gpus && plan->gres->memory_per_gpu)
        site.memory = gpus * plan->gres->memory_per_gpu;
    return site;
}

/* `stride` ranks to each node in turn, until it has its tasks. */
static void deal_ranks(struct core *core, struct layout *layout, uint32_t stride)
{
    struct hand {
        uint32_t node, left;
    } *round = SCRATCH_NEW(core, struct hand, layout->site_count);
    uint32_t in_round = layout->site_count, rank = 0;
    for (uint32_t i = 0; i < in_round; i++)
        round[i] = (struct hand){ i, layout->sites[i].tasks };
    while (in_round) {
        uint32_t kept = 0;
        for (uint32_t i = 0; i < in_round; i++) {
            for (uint32_t dealt = 0; dealt < stride && round[i].left; dealt++, round[i].left--)
                layout->task_nodes[rank++] = round[i].node;
            if (round[i].left)
                round[kept++] = round[i];
        }
        in_round = kept;
    }
}

static void list_ranks(const struct plan *plan, struct layout *layout)
{
    uint32_t *site_of = SCRATCH_NEW(plan->core, uint32_t, plan->allocation->count);
    for (uint32_t i = 0; i < layout->site_count; i++)
        site_of[plan->shortlist.offers[i].index] = i;
    for (size_t rank = 0; rank < plan->listed_count; rank++)
        layout->task_nodes[rank] = site_of[plan->listed[rank]];
}

static enum cpu_unit site_binding(const struct plan *plan, const struct layout *layout)
{
    enum cpu_unit unit = layout->sites[0].share->node->declared->cpu_bind;
    for (uint32_t i = 1; unit && i < layout->site_count; i++)
        if (layout->sites[i].share->node->declared->cpu_bind != unit)
            unit = CPU_UNIT_DEFAULT;
    const struct live_partition *partition = partition_find(plan->core, plan->job->partition);
    return unit || !partition ? unit : partition->declared->cpu_bind;
}

static struct layout make_layout(struct plan *plan)
{
    const struct step_request *asked = &plan->asked;
    uint32_t plane = asked->distribution == DISTRIBUTION_PLANE ? MAX(asked->plane_size, 1) : 1;
    bool packs = asked->pack == CHOICE_YES && asked->distribution <= DISTRIBUTION_BLOCK &&
                 !asked->overcommit;
    shortlist_deal(&plan->shortlist, packs ? MAX_TASKS : plane);
    const struct spread spread = { plan->gres, &plan->core->scratch, supply_at,
                                   .context = &(struct outlook){ plan, AS_IT_IS } };
    const struct stock **devices =
        spread_deal(&spread, &plan->shortlist, MAX(asked->tasks_per_node, 1));
    struct layout layout = {
        .gres = asked->gres,
        .sites = SCRATCH_NEW(plan->core, struct site, plan->shortlist.count),
        .site_count = (uint32_t)plan->shortlist.count,
        .overlaps = asked->overlap,
        .threads_per_core = asked->threads_per_core,
        .tasks_per_core = asked->tasks_per_core == INFINITE32 ? 0 : asked->tasks_per_core,
        .takes_memory = plan->core->settings->count_memory && !asked->overlap &&
                        (asked->memory_per_node || asked->memory_per_cpu ||
                         (plan->gres && plan->gres->memory_per_gpu)),
    };
    for (uint32_t i = 0; i < layout.site_count; i++) {
        layout.sites[i] = site_for(plan, &plan->shortlist.offers[i], devices ? devices[i] : NULL);
        layout.task_count += layout.sites[i].tasks;
    }
    layout.cpu_bind = site_binding(plan, &layout);
    layout.task_nodes = SCRATCH_NEW(plan->core, uint32_t, layout.task_count);
    if (plan->listed_tasks)
        list_ranks(plan, &layout);
    else
        deal_ranks(plan->core, &layout,
                   asked->distribution <= DISTRIBUTION_BLOCK ? MAX_TASKS : plane);
    return layout;
}

int layout_step(struct core *core, struct allocation *allocation, const struct job *job,
                const struct step_request *request, struct layout *out, struct error *error)
{
    OWNED(plan_release)
    struct plan plan = {
        core, allocation, job, *request, .allowed = bitmap_new(), .required = bitmap_new()
    };
    bool is_arbitrary = request->distribution == DISTRIBUTION_ARBITRARY;
    if (settle_numbers(&plan, error) < 0 ||
        step_gres_settle(core, job, &plan.asked, &plan.gres, error) < 0 ||
        allow_nodes(&plan, error) < 0 || require_nodes(&plan, error) < 0 ||
        (is_arbitrary ? count_listed : count_nodes)(&plan, error) < 0 ||
        step_gres_limit_nodes(plan.gres, &plan.asked, &plan.shortlist.nodes, error) < 0)
        return -1;
    if (!choose(&plan, AS_IT_IS))
        return explain(&plan, error);
    *out = make_layout(&plan);
    return 0;
}
