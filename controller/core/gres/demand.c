#include "controller/core/gres/demand.h"

#include "schemas/base/text.h"
#include "schemas/values/devices.h"

#include <inttypes.h>
#include <sys/param.h>

#define FOR_EACH_GPU_WANT(name, demand)                                    \
    for (struct gres_want *name = (demand)->wants.items;                   \
         (name) < (demand)->wants.items + (demand)->wants.count; (name)++) \
        if (want_is_gpu(name))

bool want_is_gpu(const struct gres_want *want)
{
    return text_equal(want->name, GRES_GPU);
}

bool gres_demand_has_gpus(const struct gres_demand *demand)
{
    FOR_EACH_GPU_WANT (want, demand)
        return true;
    return false;
}

uint64_t want_in_all(const struct gres_want *want, uint64_t nodes, uint64_t tasks)
{
    uint64_t amount = MAX(want->per[PER_JOB], gres_times(want->per[PER_NODE], nodes));
    return MAX(amount, gres_times(want->per[PER_TASK], tasks));
}

const char *want_name(const struct gres_want *want, struct arena *arena)
{
    return want->type ? arena_printf(arena, "%s:%s", want->name, want->type) : want->name;
}

static int check_name(const struct settings *settings, const char *name, struct error *error)
{
    if (text_list_has(settings->gres_types, name))
        return 0;
    return fail(error, ERROR_CODE_GRES, "this cluster has no %s; its GresTypes are %s", name,
                text_is_empty(settings->gres_types) ? "not set" : settings->gres_types);
}

/* Each is chosen by itself, so one GPU could be given out both whole and in shares. */
static int check_one_use_of_gpus(const struct gres_demand *demand, struct error *error)
{
    const char *first = NULL;
    for (size_t i = 0; i < demand->wants.count; i++) {
        const char *name = demand->wants.items[i].name;
        if (!gres_uses_gpus(name))
            continue;
        if (first && !text_equal(first, name))
            return fail(error, ERROR_CODE_GRES,
                        "%s and %s cannot be had together; ask for whole GPUs or for shares of one",
                        first, name);
        first = name;
    }
    return 0;
}

/* `what` follows from two options, and may have been given by a third. */
static int imply(uint32_t *count, uint64_t implied, const char *options, const char *what,
                 struct error *error)
{
    if (implied > MAX_TASKS)
        return fail(error, ERROR_CODE_GRES, "%s make more than %d %s", options, MAX_TASKS, what);
    if (*count && *count != implied)
        return fail(error, ERROR_CODE_GRES, "%s make %" PRIu64 " %s, and %u were asked for",
                    options, implied, what, *count);
    *count = (uint32_t)implied;
    return 0;
}

static int check_multiple(const struct gres_want *want, enum gres_scope scope, const char *option,
                          struct error *error)
{
    if (want->per[PER_JOB] % want->per[scope] == 0)
        return 0;
    return fail(error, ERROR_CODE_GRES, "--gpus=%" PRIu64 " is not a multiple of %s=%" PRIu64,
                want->per[PER_JOB], option, want->per[scope]);
}

static int imply_nodes(const struct gres_want *want, struct task_counts *counts,
                       struct error *error)
{
    if (check_multiple(want, PER_NODE, "--gpus-per-node", error) < 0)
        return -1;
    uint64_t nodes = want->per[PER_JOB] / want->per[PER_NODE];
    uint32_t most = counts->max_nodes ? counts->max_nodes : MAX_NODES;
    if (nodes < counts->min_nodes || nodes > most || (counts->tasks && nodes > counts->tasks))
        return fail(error, ERROR_CODE_GRES,
                    "--gpus and the GPUs on each node make %" PRIu64
                    " nodes, which --nodes or --ntasks does not allow",
                    nodes);
    counts->min_nodes = counts->max_nodes = (uint32_t)nodes;
    return 0;
}

static int settle_per_task(const struct gres_want *want, struct task_counts *counts,
                           struct error *error)
{
    const uint64_t *per = want->per;
    if (per[PER_JOB] && (check_multiple(want, PER_TASK, "--gpus-per-task", error) < 0 ||
                         imply(&counts->tasks, per[PER_JOB] / per[PER_TASK],
                               "--gpus and --gpus-per-task", "tasks", error) < 0))
        return -1;
    if (per[PER_NODE] && gres_times(per[PER_TASK], MAX(counts->tasks_per_node, 1)) > per[PER_NODE])
        return fail(error, ERROR_CODE_GRES,
                    "the tasks of a node need more of %s than the %" PRIu64
                    " that are asked for on it",
                    want->name, per[PER_NODE]);
    if (per[PER_NODE] && !counts->tasks_per_node)
        counts->tasks_per_node = (uint32_t)MIN(per[PER_NODE] / per[PER_TASK], MAX_NODE_CPUS);
    if (counts->tasks || counts->tasks_per_node)
        return 0;
    if (want_is_gpu(want) && (!counts->min_nodes || counts->max_nodes > counts->min_nodes))
        return fail(error, ERROR_CODE_GRES,
                    "--gpus-per-task used without either --gpus or -n/--ntasks is not allowed");
    counts->tasks_per_node = 1;
    return 0;
}

static int settle_want(struct gres_want *want, struct task_counts *counts, struct error *error)
{
    uint64_t *per = want->per;
    if (per[PER_SOCKET] && !counts->sockets_per_node)
        return fail(error, ERROR_CODE_GRES,
                    "--gpus-per-socket option requires --sockets-per-node specification");
    per[PER_NODE] = MAX(per[PER_NODE], gres_times(per[PER_SOCKET], counts->sockets_per_node));
    if ((per[PER_TASK] && settle_per_task(want, counts, error) < 0) ||
        (per[PER_JOB] && per[PER_NODE] && imply_nodes(want, counts, error) < 0))
        return -1;
    if (per[PER_NODE] || per[PER_TASK])
        per[PER_JOB] = 0;
    return 0;
}

static uint64_t gpus_in_scope(const struct gres_demand *demand, enum gres_scope scope)
{
    uint64_t gpus = 0;
    FOR_EACH_GPU_WANT (want, demand)
        gpus = gres_plus(gpus, want->per[scope]);
    return gpus;
}

/* Either the tasks follow from the GPUs, or the GPUs from the tasks. */
static int settle_tasks_per_gpu(struct gres_demand *demand, struct task_counts *counts,
                                struct error *error)
{
    static const char options[] = "--ntasks-per-gpu and the GPUs";
    uint32_t each = demand->tasks_per_gpu;
    if (gpus_in_scope(demand, PER_TASK) || gpus_in_scope(demand, PER_SOCKET) ||
        counts->tasks_per_node || counts->max_nodes > MAX(counts->min_nodes, 1))
        return fail(error, ERROR_CODE_GRES,
                    "--ntasks-per-gpu is mutually exclusive with --gpus-per-task, "
                    "--gpus-per-socket, --ntasks-per-node and a range of nodes");
    uint64_t on_node = gpus_in_scope(demand, PER_NODE), in_all = gpus_in_scope(demand, PER_JOB);
    if (on_node)
        return imply(&counts->tasks_per_node, gres_times(on_node, each), options, "tasks", error);
    if (in_all)
        return imply(&counts->tasks, gres_times(in_all, each), options, "tasks", error);
    if (!counts->tasks || counts->tasks % each)
        return fail(error, ERROR_CODE_GRES,
                    "--ntasks-per-gpu needs a count of GPUs, or -n/--ntasks has to be a multiple "
                    "of it");
    demand->wants.items[demand->wants.count++] =
        (struct gres_want){ .name = GRES_GPU, .per[PER_JOB] = counts->tasks / each };
    return 0;
}

int gres_demand_settle(const struct gres_request *request, const struct settings *settings,
                       struct task_counts *counts, struct arena *arena, struct gres_demand *out,
                       struct error *error)
{
    *out = (struct gres_demand){ .cpus_per_gpu = request->cpus_per_gpu,
                                 .tasks_per_gpu = request->tasks_per_gpu,
                                 .memory_per_gpu = request->memory_per_gpu,
                                 .binding = request->binding };
    if (!out->binding && settings->enforce_gres_binding)
        out->binding = GRES_BINDING_ENFORCE;
    if (gres_wants_of(request, arena, &out->wants, error) < 0)
        return -1;
    for (size_t i = 0; i < out->wants.count; i++)
        if (settle_want(&out->wants.items[i], counts, error) < 0)
            return -1;
    if (out->tasks_per_gpu && settle_tasks_per_gpu(out, counts, error) < 0)
        return -1;
    for (size_t i = 0; i < out->wants.count; i++)
        if (check_name(settings, out->wants.items[i].name, error) < 0)
            return -1;
    if (check_one_use_of_gpus(out, error) < 0)
        return -1;
    out->spanning_gpus = gpus_in_scope(out, PER_JOB);
    if (out->spanning_gpus && (gpus_in_scope(out, PER_NODE) || gpus_in_scope(out, PER_TASK)))
        return fail(error, ERROR_CODE_GRES,
                    "--gpus names other types than the GPUs for each node or task do");
    return 0;
}

int gres_demand_limit_nodes(struct gres_demand *demand, struct node_counts *nodes,
                            struct error *error)
{
    if (!gres_spans(demand))
        return 0;
    if (nodes->least > demand->spanning_gpus)
        return fail(error, ERROR_CODE_GRES,
                    "%u nodes cannot each have one of %" PRIu64
                    " GPUs; lower --nodes, or use --gpus-per-node",
                    nodes->least, demand->spanning_gpus);
    nodes->most = (uint32_t)MIN(nodes->most, demand->spanning_gpus);
    nodes->wanted = MIN(nodes->wanted, nodes->most);
    if (nodes->most > 1)
        return 0;
    FOR_EACH_GPU_WANT (want, demand) {
        want->per[PER_NODE] = want->per[PER_JOB];
        want->per[PER_JOB] = 0;
    }
    demand->spanning_gpus = 0;
    return 0;
}
