#include "controller/core/gres/steps.h"

#include "schemas/base/text.h"
#include "schemas/values/devices.h"

#include <inttypes.h>

static bool repeats(const char *of_step, const char *of_job)
{
    return !of_step || text_equal(of_step, of_job);
}

static bool inherits(const struct gres_request *step, const struct gres_request *job)
{
    return repeats(step->per_node, job->per_node) && repeats(step->per_task, job->per_task) &&
           repeats(step->gpus, job->gpus) && repeats(step->gpus_per_node, job->gpus_per_node) &&
           repeats(step->gpus_per_socket, job->gpus_per_socket) &&
           repeats(step->gpus_per_task, job->gpus_per_task);
}

/* The job's counts were settled against its own tasks and nodes, and the step may use fewer. */
static int inherit(struct core *core, const struct job *job, struct step_request *asked,
                   struct gres_request *request, struct gres_demand *demand, struct error *error)
{
    const struct job_spec *spec = job->spec;
    struct task_counts counts = { spec->tasks, spec->tasks_per_node, spec->min_nodes,
                                  spec->max_nodes, spec->sockets_per_node };
    struct gres_request own = *request;
    *request = *spec->gres;
    if (gres_demand_settle(request, core->settings, &counts, &core->scratch, demand, error) < 0)
        return -1;
    request->cpus_per_gpu = own.cpus_per_gpu;
    request->memory_per_gpu = own.memory_per_gpu;
    request->tasks_per_gpu = own.tasks_per_gpu ? own.tasks_per_gpu : request->tasks_per_gpu;
    request->gpu_bind = own.gpu_bind ? own.gpu_bind : request->gpu_bind;
    if (!asked->tasks && !asked->tasks_per_node && !spec->tasks && !spec->tasks_per_node) {
        asked->tasks = asked->min_nodes ? 0 : counts.tasks;
        asked->tasks_per_node = counts.tasks_per_node;
    }
    demand->tasks_per_gpu = 0;
    demand->spans_all = job->node_count > 1;
    return 0;
}

static int settle_own(struct core *core, const struct job *job, struct step_request *asked,
                      struct gres_demand *demand, struct error *error)
{
    struct task_counts counts = { asked->tasks, asked->tasks_per_node, asked->min_nodes,
                                  MAX(asked->min_nodes, asked->max_nodes),
                                  job->spec->sockets_per_node };
    if (!counts.tasks && !counts.min_nodes && !asked->gres->gpus)
        counts.min_nodes = counts.max_nodes = job->node_count;
    bool counted_nodes = asked->min_nodes || asked->gres->gpus;
    if (gres_demand_settle(asked->gres, core->settings, &counts, &core->scratch, demand, error) < 0)
        return -1;
    asked->tasks = counts.tasks;
    asked->tasks_per_node = counts.tasks_per_node;
    if (counted_nodes) {
        asked->min_nodes = counts.min_nodes;
        asked->max_nodes = counts.max_nodes;
    }
    return 0;
}

int step_gres_settle(struct core *core, const struct job *job, struct step_request *asked,
                     struct gres_demand **out, struct error *error)
{
    *out = NULL;
    if (asked->external_launcher)
        asked->gres = NULL;
    if (asked->external_launcher || (!asked->gres && !job->spec->gres))
        return 0;
    struct gres_request *request = SCRATCH_NEW(core, struct gres_request, 1);
    struct gres_demand *demand = SCRATCH_NEW(core, struct gres_demand, 1);
    if (asked->gres)
        *request = *asked->gres;
    asked->gres = request;
    if (job->spec->gres && inherits(request, job->spec->gres)
            ? inherit(core, job, asked, request, demand, error) < 0
            : settle_own(core, job, asked, demand, error) < 0)
        return -1;
    bool has_gpus = gres_demand_has_gpus(demand);
    bool asks_for_memory = asked->memory_per_node || asked->memory_per_cpu;
    demand->cpus_per_gpu = asked->exact ? request->cpus_per_gpu : 0;
    demand->memory_per_gpu = has_gpus && !asks_for_memory ? request->memory_per_gpu : 0;
    demand->binding = GRES_BINDING_DISABLE; /* its job's cores have been chosen already */
    if (demand->wants.count)
        *out = demand;
    return 0;
}

int step_gres_limit_nodes(struct gres_demand *demand, const struct step_request *asked,
                          struct node_counts *nodes, struct error *error)
{
    if (gres_spans(demand) && !asked->min_nodes)
        nodes->least = (uint32_t)MIN(nodes->least, demand->spanning_gpus);
    return gres_demand_limit_nodes(demand, nodes, error);
}

struct gres_supply step_gres_supply(const struct share *share, bool sees_all)
{
    uint64_t memory = sees_all ? share->memory : share->idle_memory;
    return (struct gres_supply){ .stock = sees_all ? share->devices : share->idle_devices,
                                 .cpus = sees_all ? share->cpus : share->idle_cpus,
                                 .memory = share->memory ? memory : UINT64_MAX,
                                 .threads = 1 };
}

int step_gres_refuse(struct core *core, const struct allocation *allocation,
                     const struct gres_demand *demand, uint32_t tasks, struct error *error)
{
    static const char *const scopes[] = { "in all", "on each node", "on each socket",
                                          "for each task" };
    SCOPED_BUFFER(asked);
    for (size_t i = 0; i < demand->wants.count; i++)
        for (size_t scope = 0; scope < GRES_SCOPES; scope++)
            if (demand->wants.items[i].per[scope])
                buffer_printf(&asked, "%s:%" PRIu64 " %s, ",
                              want_name(&demand->wants.items[i], &core->scratch),
                              demand->wants.items[i].per[scope], scopes[scope]);
    if (demand->cpus_per_gpu)
        buffer_printf(&asked, "%u CPUs for each GPU, ", demand->cpus_per_gpu);
    if (demand->memory_per_gpu)
        buffer_printf(&asked, "%" PRIu64 "M for each GPU, ", demand->memory_per_gpu);
    if (tasks)
        buffer_printf(&asked, "with --ntasks=%u, ", tasks);
    SCOPED_TALLY(tally);
    for (const struct share *share = allocation->shares;
         share < allocation->shares + allocation->count; share++)
        FOR_EACH_LOT (lot, share->devices)
            gres_tally_add(&tally, lot->device->name, lot->device->type, lot->total);
    const char *held = gres_tally_text(&tally, &core->scratch);
    return fail(error, ERROR_CODE_GRES, "the step asks for %sand job %u has %s on its %u node%s",
                buffer_text(&asked), allocation->run->id, held ? held : "none", allocation->held,
                allocation->held == 1 ? "" : "s");
}
