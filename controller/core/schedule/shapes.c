#include "controller/core/schedule/shapes.h"

#include "controller/core/accounts/accounts.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/gres/jobs.h"
#include "controller/core/limits/amounts.h"
#include "controller/core/limits/limits.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/reservations/tenants.h"
#include "controller/core/schedule/fit.h"
#include "controller/core/schedule/preferences.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/schedule/refusal.h"
#include "controller/core/workflow/licenses.h"
#include "schemas/values/hostlist.h"

#include <inttypes.h>

/* Making a shape looks at every node, so some are kept for the next job of their kind. */
enum { UNUSED_SHAPES_KEPT = 512 };

_Static_assert(sizeof(struct demand) == 112, "a demand must have no padding");

static uint64_t first_set(uint64_t preferred, uint64_t otherwise)
{
    return preferred ? preferred : otherwise;
}

static void apply_default_memory(const struct settings *settings, const struct partition *partition,
                                 struct demand *demand)
{
    if (!demand->memory_per_node && !demand->memory_per_cpu) {
        demand->memory_per_node = partition->default_memory_per_node;
        demand->memory_per_cpu = partition->default_memory_per_cpu;
    }
    if (!demand->memory_per_node && !demand->memory_per_cpu) {
        demand->memory_per_node = settings->default_memory_per_node;
        demand->memory_per_cpu = settings->default_memory_per_cpu;
    }
    if (demand->memory_per_cpu)
        demand->memory_per_node = 0;
}

/* A job that wants more than MaxMemPerCPU gets it by taking more CPUs. */
static void apply_max_memory_per_cpu(uint64_t limit, struct demand *demand)
{
    const uint64_t too_many = MAX_NODE_CPUS + 1;
    if (!limit)
        return;
    if (demand->memory_per_cpu > limit) {
        uint64_t factor = MIN(divide_up(demand->memory_per_cpu, limit), too_many);
        demand->memory_per_cpu = divide_up(demand->memory_per_cpu, factor);
        demand->cpus_per_task = (uint32_t)MIN(demand->cpus_per_task * factor, too_many);
        demand->has_more_cpus = true;
    } else if (demand->memory_per_node == INFINITE64) {
        demand->whole_nodes = true;
    } else {
        uint64_t cpus = MIN(divide_up(demand->memory_per_node, limit), too_many);
        demand->has_more_cpus = cpus > MAX(demand->min_cpus, demand->cpus_per_task);
        demand->min_cpus = MAX(demand->min_cpus, (uint32_t)cpus);
    }
}

static struct demand demand_of(const struct core *core, const struct job *job,
                               const struct live_partition *live)
{
    const struct settings *settings = core->settings;
    const struct partition *partition = live->declared;
    const struct job_spec *spec = job->spec;
    struct demand demand = {
        .memory_per_node = spec->memory_per_node,
        .memory_per_cpu = spec->memory_per_cpu,
        .tmp_disk = spec->tmp_disk,
        .cpus = cpu_demand_of(settings, partition, spec),
        .partition = (uint32_t)(live - core->partitions),
        .min_nodes = spec->min_nodes ? spec->min_nodes : spec->max_nodes != 0,
        .max_nodes = MAX(spec->min_nodes, spec->max_nodes),
        .tasks = spec->tasks,
        .tasks_per_node = spec->tasks_per_node,
        .cpus_per_task = MAX(spec->cpus_per_task, 1),
        .min_cpus = MAX(spec->min_cpus, 1),
        .keeper_uid = spec_keeps_nodes(spec, live) ? spec_keeper(spec, job->uid) : 0,
        .whole_nodes = spec->sharing == SHARING_EXCLUSIVE || spec_leaves_cores(spec) ||
                       settings->whole_nodes || partition->oversubscribe == OVERSUBSCRIBE_EXCLUSIVE,
        .keeps_nodes = spec_keeps_nodes(spec, live),
        .contiguous = spec->contiguous,
        .overcommit = spec->overcommit,
        .arbitrary = spec->distribution == DISTRIBUTION_ARBITRARY && spec->required_nodes,
        .waivers = qos_waivers(spec->qos ? qos_find(core, spec->qos) : NULL),
    };
    apply_default_memory(settings, partition, &demand);
    apply_max_memory_per_cpu(first_set(partition->max_memory_per_cpu, settings->max_memory_per_cpu),
                             &demand);
    return demand;
}

/* With the arbitrary distribution, a node gets one task for each time that it is named. */
static int count_listed_tasks(struct core *core, struct shape *shape, const char *required,
                              struct error *error)
{
    SCOPED_ARENA(arena);
    struct hostlist list;
    if (hostlist_expand(required, &arena, &list, error) < 0)
        return -1;
    if (list.count == 0 || (shape->demand.tasks && shape->demand.tasks != list.count))
        return fail(error, ERROR_CODE_DISTRIBUTION,
                    "%u tasks were asked for and the node list places %zu", shape->demand.tasks,
                    list.count);
    uint32_t *by_rank = ARENA_NEW(&arena, uint32_t, core->node_count);
    for (size_t i = 0; i < list.count; i++)
        by_rank[node_find(core, list.names[i])->rank]++;
    uint32_t count = 0;
    shape->listed_tasks = xcalloc(list.count, sizeof *shape->listed_tasks);
    FOR_EACH_BIT (rank, shape->required)
        shape->listed_tasks[count++] = by_rank[rank];
    shape->demand.tasks = (uint32_t)list.count;
    shape->demand.tasks_per_node = 0;
    shape->demand.min_nodes = shape->demand.max_nodes = count;
    shape->demand.contiguous = false;
    return 0;
}

static int resolve_nodes(struct core *core, struct shape *shape, const struct job_spec *spec,
                         struct error *error)
{
    SCOPED_BITMAP(excluded);
    if (nodes_parse(core, spec->required_nodes, shape->required, error) < 0 ||
        nodes_parse(core, spec->excluded_nodes, excluded, error) < 0 ||
        constraint_parse(core, spec->features, &shape->constraint, error) < 0 ||
        preferences_constrain(core, spec, shape, error) < 0)
        return -1;
    if (hwloc_bitmap_intersects(shape->required, excluded))
        return fail(error, ERROR_CODE_NODE_CONFIG, "--nodelist and --exclude name the same node");
    if (shape->demand.contiguous && shape->constraint.quota_count)
        return fail(error, ERROR_CODE_UNSUPPORTED,
                    "Sluice cannot combine --contiguous with counts in --constraint");
    if (shape->demand.arbitrary && count_listed_tasks(core, shape, spec->required_nodes, error) < 0)
        return -1;
    hwloc_bitmap_and(shape->eligible, shape->partition->nodes, shape->constraint.nodes);
    hwloc_bitmap_andnot(shape->eligible, shape->eligible, excluded);
    if (shape->reservation && reservation_confines(shape->reservation))
        hwloc_bitmap_and(shape->eligible, shape->eligible, shape->reservation->nodes);
    /* Fewer tasks than named nodes run on some of them. */
    if (shape->demand.tasks && shape->demand.tasks < bitmap_count(shape->required)) {
        hwloc_bitmap_and(shape->eligible, shape->eligible, shape->required);
        hwloc_bitmap_zero(shape->required);
        shape->demand.min_nodes = shape->demand.max_nodes = shape->demand.tasks;
    }
    return 0;
}

static uint32_t min_nodes_for(const struct shape *shape)
{
    return shape->demand.waivers & WAIVES_MIN_NODES ? 0 : shape->partition->declared->min_nodes;
}

static uint32_t fewest_allowed(const struct shape *shape)
{
    const struct demand *demand = &shape->demand;
    uint64_t least = first_set(demand->min_nodes, MAX(min_nodes_for(shape), 1));
    uint64_t in_quotas = 0;
    for (size_t i = 0; !demand->min_nodes && i < shape->constraint.quota_count; i++)
        in_quotas += shape->constraint.quotas[i].count;
    least = MAX(least, in_quotas);
    least = MAX(least, bitmap_count(shape->required));
    if (demand->tasks && demand->tasks_per_node)
        least = MAX(least, divide_up(demand->tasks, demand->tasks_per_node));
    return (uint32_t)(demand->tasks ? MIN(least, demand->tasks) : least);
}

static int count_nodes(struct shape *shape, struct error *error)
{
    const struct demand *demand = &shape->demand;
    uint32_t least = fewest_allowed(shape);
    if (demand->max_nodes && least > demand->max_nodes)
        return fail(error, ERROR_CODE_NODE_COUNT,
                    "--nodelist or --ntasks-per-node needs %u nodes, and --nodes allows %u", least,
                    demand->max_nodes);
    bool is_free = demand->tasks && !demand->tasks_per_node;
    uint32_t most = (uint32_t)first_set(demand->max_nodes, is_free ? demand->tasks : least);
    if (demand->tasks)
        most = MIN(most, demand->tasks);
    if (!demand->tasks && (uint64_t)most * demand->tasks_per_node > MAX_TASKS)
        return fail(error, ERROR_CODE_INVALID, "a job may have %d tasks at most", MAX_TASKS);
    bool wants_most = demand->cpus.spread || (demand->max_nodes && !demand->cpus.use_min_nodes);
    shape->nodes = (struct node_counts){ least, most, wants_most ? most : least };

    uint64_t tasks = MAX(demand->tasks_per_node, 1);
    if (demand->tasks && most == 1)
        tasks = demand->tasks;
    else if (demand->tasks && demand->max_nodes)
        tasks = 1;
    shape->node_cpus = (demand->overcommit ? 1 : tasks) * demand->cpus_per_task;
    shape->node_cpus = MAX(shape->node_cpus, demand->min_cpus);
    return 0;
}

static bool fits_idle(struct core *core, const struct shape *shape, hwloc_const_bitmap_t nodes)
{
    return fit_find(core, shape, &(struct pool){ .rooms = core->empty_rooms, .nodes = nodes },
                    NULL);
}

static void drop_small_nodes(struct core *core, struct shape *shape)
{
    const struct pool idle = { .rooms = core->empty_rooms };
    uint32_t largest = 1;
    FOR_EACH_BIT (rank, shape->eligible) {
        uint32_t capacity = fit_capacity(core, shape, &idle, core->ranked_nodes[rank]);
        largest = MAX(largest, capacity);
        if (!capacity)
            hwloc_bitmap_clr(shape->eligible, rank);
    }
    shape->fewest_nodes =
        MAX(shape->nodes.least, (uint32_t)divide_up(shape->demand.tasks, largest));
    shape_gres_count_fewest(core, shape);
}

static bool meets_node_limits(struct core *core, struct shape *shape, struct error *error)
{
    const struct partition *partition = shape->partition->declared;
    struct node_counts *nodes = &shape->nodes;
    if (nodes->most < min_nodes_for(shape)) {
        error_set(error, ERROR_CODE_NODE_COUNT,
                  "the job would use %u, and partition %s has MinNodes=%u", nodes->most,
                  partition->name, partition->min_nodes);
        return false;
    }
    nodes->least = MAX(nodes->least, min_nodes_for(shape));
    if (!(shape->demand.waivers & WAIVES_MAX_NODES))
        nodes->most = MIN(nodes->most, partition->max_nodes);
    nodes->wanted = MIN(MAX(nodes->wanted, nodes->least), nodes->most);
    shape->fewest_nodes = MAX(shape->fewest_nodes, nodes->least);
    shape_gres_count_fewest(core, shape);
    if (fits_idle(core, shape, shape->eligible))
        return true;
    error_set(error, ERROR_CODE_NODE_COUNT,
              "the job needs %u nodes or more, and partition %s has MaxNodes=%u",
              shape->fewest_nodes, partition->name, partition->max_nodes);
    return false;
}

/* For a shape that does not fit: whether MaxMemPerNode or MaxMemPerCPU is the cause. */
static bool exceeds_max_memory(struct core *core, const struct shape *shape, hwloc_bitmap_t allowed)
{
    if (shape->demand.has_more_cpus && refusal_is_for_raised_cpus(core, shape))
        return true;
    struct shape unlimited = *shape;
    unlimited.max_memory = INFINITE64;
    unlimited.eligible = allowed;
    return shape->max_memory != INFINITE64 && fits_idle(core, &unlimited, allowed);
}

static void judge(struct core *core, struct shape *shape)
{
    SCOPED_BITMAP(allowed);
    hwloc_bitmap_copy(allowed, shape->eligible);
    drop_small_nodes(core, shape);
    struct error error;
    if (!fits_idle(core, shape, shape->eligible)) {
        shape->obstacle = exceeds_max_memory(core, shape, allowed) ? JOB_REASON_MAX_MEMORY
                                                                   : JOB_REASON_PARTITION_CONFIG;
        refusal_explain(core, shape, allowed, &error);
        if (shape->reservation && reservation_confines(shape->reservation))
            error_set(&error, ERROR_CODE_NODE_CONFIG,
                      "the job does not fit in what reservation %s has of partition %s",
                      shape->reservation->record->name, shape->partition->declared->name);
    } else if (!meets_node_limits(core, shape, &error)) {
        shape->obstacle = JOB_REASON_PARTITION_NODE_LIMIT;
    } else {
        shape->needs_only_required = fits_idle(core, shape, shape->required);
        return;
    }
    shape->refusal = xmalloc(sizeof error);
    *shape->refusal = error;
}

static void shape_destroy(struct shape *shape)
{
    constraint_release(&shape->constraint);
    licenses_destroy(&shape->licenses);
    bitmap_destroy(&shape->eligible);
    bitmap_destroy(&shape->required);
    heap_release(&shape->lanes);
    shape_gres_release(shape);
    shape_amounts_release(shape);
    free(shape->listed_tasks);
    free(shape->refusal);
    free(shape);
}

static struct shape *shape_new(struct core *core, const struct demand *demand,
                               const struct job_spec *spec, struct live_reservation *reservation,
                               struct bytes key, struct error *error)
{
    struct live_partition *partition = &core->partitions[demand->partition];
    uint64_t max_memory =
        first_set(partition->declared->max_memory_per_node, core->settings->max_memory_per_node);
    struct shape *shape = xmalloc(sizeof *shape + key.size);
    *shape =
        (struct shape){ .serial = ++core->shapes_made,
                        .demand = *demand,
                        .partition = partition,
                        .reservation = reservation,
                        .notice_seconds = spec->warn_reservation ? MAX(spec->warn_seconds, 1) : 0,
                        .max_memory = first_set(max_memory, INFINITE64),
                        .eligible = bitmap_new(),
                        .required = bitmap_new(),
                        .lanes = queue_heap_of_lanes() };
    shape->key = bytes_of(memcpy(shape + 1, key.data, key.size), key.size);
    if (shape_gres_settle(core, shape, spec, error) < 0 ||
        resolve_nodes(core, shape, spec, error) < 0 || count_nodes(shape, error) < 0 ||
        shape_gres_limit_nodes(shape, error) < 0 ||
        licenses_demand(core, shape, spec->licenses, error) < 0) {
        shape_destroy(shape);
        return NULL;
    }
    judge(core, shape);
    shape_amounts_settle(core, shape, spec);
    HASH_ADD_KEYPTR(hh, core->shapes_by_key, shape->key.data, shape->key.size, shape);
    return shape;
}

struct shape *shape_get_in(struct core *core, const struct job *job,
                           struct live_partition *partition, struct live_reservation *reservation,
                           struct error *error)
{
    const struct job_spec *spec = job->spec;
    struct demand demand = demand_of(core, job, partition);
    SCOPED_BUFFER(key);
    buffer_add(&key, &demand, sizeof demand);
    const char *texts[] = { spec->features, spec->licenses, spec->preferred, spec->required_nodes,
                            spec->excluded_nodes };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_add_text(&key, texts[i] ? texts[i] : "");
        buffer_add_char(&key, '\0');
    }
    if (spec->mcs_label)
        buffer_printf(&key, "%d%s%c", spec->mcs_exclusive, spec->mcs_label, 0);
    if (reservation || spec->warn_reservation)
        buffer_printf(&key, "R%" PRIu64 ":%d:%u%c", reservation ? reservation->version : 0,
                      spec->warn_reservation, spec->warn_reservation ? spec->warn_seconds : 0, 0);
    if (job->het_job_id)
        buffer_add(&key, &job->id, sizeof job->id); /* see together.h */
    shape_gres_key(spec, &key);
    struct shape *shape;
    HASH_FIND(hh, core->shapes_by_key, key.data, key.size, shape);
    if (!shape)
        shape = shape_new(core, &demand, spec, reservation, buffer_bytes(&key), error);
    if (shape && !shape->lane_count)
        shape_move(core, shape, &core->unused_shapes);
    return shape;
}

struct shape *shape_get(struct core *core, const struct job *job, struct live_partition *partition,
                        struct error *error)
{
    const struct reservation_list named =
        job->spec->reservation ? tenants_choices(core, job) : (struct reservation_list){ 0 };
    FOR_EACH_RESERVATION (reservation, &named) {
        struct shape *shape = shape_get_in(core, job, partition, reservation, error);
        if (!shape || !shape->obstacle)
            return shape;
    }
    return shape_get_in(core, job, partition, named.count ? named.items[0] : NULL, error);
}

void shape_move(struct core *core, struct shape *shape, struct shape **list)
{
    if (shape->list)
        DL_DELETE(*shape->list, shape);
    core->unused_shape_count -= shape->list == &core->unused_shapes;
    shape->list = list;
    core->unused_shape_count += shape->list == &core->unused_shapes;
    if (list) {
        DL_APPEND(*list, shape);
        heap_remove(&shape->partition->shapes, &shape->item);
    }
}

bool shape_fits_alive(struct core *core, struct shape *shape)
{
    if (shape->fits_alive_version != core->alive_version) {
        shape->fits_alive = fits_idle(core, shape, core->alive);
        shape->fits_alive_version = core->alive_version;
    }
    return shape->fits_alive;
}

void shape_describe(const struct shape *shape, struct job *job)
{
    const struct demand *demand = &shape->demand;
    const struct partition *partition = shape->partition->declared;
    uint64_t nodes = shape->fewest_nodes;
    uint64_t tasks = first_set(demand->tasks, nodes * MAX(demand->tasks_per_node, 1));
    uint64_t cpus = (demand->overcommit ? nodes : tasks) * demand->cpus_per_task;
    cpus = MAX(cpus, nodes * demand->min_cpus);
    job->node_count = job->request_nodes = (uint32_t)nodes;
    job->cpu_count = job->request_cpus = (uint32_t)MIN(cpus, INFINITE32);
    job->task_count = (uint32_t)MIN(tasks, MAX_TASKS);
    job->memory_per_node = demand->memory_per_node;
    job->memory_per_cpu = demand->memory_per_cpu;
    shape_gres_describe(shape, job);
    job->is_weighted = partition->billing_weights_count;
    job->request_billing = job->is_weighted ? shape->amounts->billing : 0;
    job->time_limit = (uint32_t)first_set(job->spec->time_limit,
                                          first_set(partition->default_time, partition->max_time));
}

void shapes_trim(struct core *core)
{
    while (core->shapes_by_key && core->unused_shape_count > UNUSED_SHAPES_KEPT) {
        struct shape *oldest = core->unused_shapes;
        shape_move(core, oldest, NULL);
        HASH_DELETE(hh, core->shapes_by_key, oldest);
        shape_destroy(oldest);
    }
}

void shapes_release(struct core *core)
{
    HASH_DESTROY(core->shapes_by_key, shape_destroy);
}
