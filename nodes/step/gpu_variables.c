#include "nodes/step/gpu_variables.h"

#include "nodes/step/binding.h"
#include "nodes/step/user_process.h"
#include "schemas/base/text.h"
#include "schemas/values/devices.h"
#include "schemas/values/gpu_bind.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

static const struct {
    uint32_t bit;
    const char *name;
} runtimes[] = {
    { GPU_VARIABLE_NVIDIA, "CUDA_VISIBLE_DEVICES" },
    { GPU_VARIABLE_AMD, "ROCR_VISIBLE_DEVICES" },
    { GPU_VARIABLE_INTEL, "ZE_AFFINITY_MASK" },
    { GPU_VARIABLE_OPENCL, "GPU_DEVICE_ORDINAL" },
};

/* The step's GPUs on this node. */
struct gpus {
    struct gpu {
        const struct device *device;
        uint32_t number;       /* as the task's runtime counts */
        bool is_bound;         /* to the task */
        struct cpu_mask *near; /* the host's CPUs; NULL if they are not known */
    } * items;
    size_t count;
    bool are_renumbered; /* from 0, since the step can open no others */
};

static int compare_gpus(const void *left, const void *right)
{
    const struct gpu *a = left, *b = right;
    return (a->device->index > b->device->index) - (a->device->index < b->device->index);
}

/* A GPU that gres.conf leaves out is still counted by the driver. */
static uint32_t driver_number(const struct device *device)
{
    const char *minor = device->files_count == 1 && !device->uuid
                            ? text_after(device->files[0], "/dev/nvidia")
                            : NULL;
    uint64_t number;
    return minor && text_scan_u64(&minor, &number) && !*minor ? (uint32_t)number : device->index;
}

static struct gpus gpus_of(const struct plan *plan, struct arena *arena)
{
    const struct node_settings *settings = plan->launch.settings;
    const struct cgroup_settings *cgroups = plan->containment.cgroups;
    struct gpus gpus = { ARENA_NEW(arena, struct gpu, settings->devices_count), 0,
                         cgroups && cgroups->constrain_devices };
    for (size_t i = 0; i < settings->devices_count; i++) {
        const struct device *device = &settings->devices[i];
        if (!text_equal(device->name, GRES_GPU))
            continue;
        gpus.are_renumbered &= device->files_count > 0;
        if (device_is_given(device, plan->step->placement, plan->launch.node))
            gpus.items[gpus.count++] = (struct gpu){ device, driver_number(device), true, NULL };
    }
    qsort(gpus.items, gpus.count, sizeof *gpus.items, compare_gpus);
    for (uint32_t i = 0; gpus.are_renumbered && i < gpus.count; i++)
        gpus.items[i].number = i;
    return gpus;
}

static void locate(struct gpus *gpus, const struct plan *plan, struct arena *arena)
{
    struct cpu_map map;
    if (!cpu_map_make(plan->launch.host_cpus, plan->launch.settings->hardware, arena, &map))
        return;
    for (struct gpu *gpu = gpus->items; gpu < gpus->items + gpus->count; gpu++) {
        if (!gpu->device->cores)
            continue;
        gpu->near = ARENA_NEW(arena, struct cpu_mask, 1);
        cpu_map_add_cores(&map, gpu->device->cores, gpu->near);
    }
}

/* Where that cannot be told, it is. */
static bool is_near(const struct gpu *gpu, const struct cpu_mask *cpus)
{
    for (size_t word = 0; gpu->near && cpus && word < COUNT_OF(cpus->words); word++)
        if (cpus->words[word] & gpu->near->words[word])
            return true;
    return !gpu->near || !cpus;
}

static void keep_closest(struct gpus *gpus, const struct cpu_mask *cpus)
{
    bool any_is_near = false;
    for (size_t i = 0; i < gpus->count; i++)
        any_is_near |= is_near(&gpus->items[i], cpus);
    for (size_t i = 0; any_is_near && i < gpus->count; i++)
        gpus->items[i].is_bound = is_near(&gpus->items[i], cpus);
}

/* Each task in turn gets the first GPU that has fewer than `each` tasks: a near one if it can. When
 * all are full, it begins again. */
static void keep_single(struct gpus *gpus, const struct plan *plan, uint32_t task, uint32_t each,
                        struct arena *arena)
{
    uint32_t *loads = ARENA_NEW(arena, uint32_t, gpus->count);
    size_t chosen = 0;
    for (uint32_t turn = task - (uint32_t)(task % (gpus->count * each)); turn <= task; turn++) {
        const struct cpu_mask *cpus = binding_cpus_of(plan, turn);
        bool has_near = false;
        for (size_t i = gpus->count; i-- > 0;) {
            if (loads[i] < each && (!has_near || is_near(&gpus->items[i], cpus))) {
                has_near = is_near(&gpus->items[i], cpus);
                chosen = i;
            }
        }
        loads[chosen]++;
    }
    for (size_t i = 0; i < gpus->count; i++)
        gpus->items[i].is_bound = i == chosen;
}

static bool is_chosen(const struct gpu_bind *bind, const struct gpus *gpus, size_t i, uint32_t task)
{
    uint32_t id = gpus->are_renumbered ? (uint32_t)i : gpus->items[i].device->index;
    switch (bind->kind) {
    case GPU_BIND_MAP:
        return gpu_bind_choice(bind, task) == id;
    case GPU_BIND_MASK:
        return id < 64 && gpu_bind_choice(bind, task) >> id & 1;
    case GPU_BIND_PER_TASK:
        return (i + gpus->count - (uint64_t)task * bind->count % gpus->count) % gpus->count <
               bind->count;
    default:
        return gpus->items[i].is_bound;
    }
}

/* Returns whether the user wants to hear of it. */
static bool bind_task(struct gpus *gpus, const struct plan *plan, uint32_t task,
                      struct arena *arena)
{
    struct gpu_bind bind;
    struct error ignored;
    if (gpu_bind_parse(gpu_bind_of(plan->step->gres, arena), arena, &bind, &ignored) < 0 ||
        plan->step->task_count == 1)
        return false;
    if (bind.kind == GPU_BIND_CLOSEST || bind.kind == GPU_BIND_SINGLE)
        locate(gpus, plan, arena);
    if (bind.kind == GPU_BIND_CLOSEST)
        keep_closest(gpus, binding_cpus_of(plan, task));
    if (bind.kind == GPU_BIND_SINGLE)
        keep_single(gpus, plan, task, bind.count, arena);
    bool has_any = false;
    for (size_t i = 0; i < gpus->count; i++)
        has_any |= gpus->items[i].is_bound = is_chosen(&bind, gpus, i, task);
    if (!has_any) {
        user_process_complain("--gpu-bind gives task %u none of the step's GPUs on %s, so it has "
                              "the first of them",
                              plan->ranks[task], plan->launch.node_name);
        gpus->items[0].is_bound = true;
    }
    return bind.verbose;
}

/* CUDA knows a MIG instance only by its UUID. */
static const char *list_for(const struct gpus *gpus, uint32_t runtime, struct arena *arena)
{
    SCOPED_BUFFER(list);
    for (const struct gpu *gpu = gpus->items; gpu < gpus->items + gpus->count; gpu++) {
        const struct device *device = gpu->device;
        if (!gpu->is_bound || (runtime && device->variables && !(device->variables & runtime)))
            continue;
        buffer_add_text(&list, list.size ? "," : "");
        if (runtime == GPU_VARIABLE_NVIDIA && device->uuid && text_after(device->uuid, "MIG-"))
            buffer_add_text(&list, device->uuid);
        else
            buffer_add_number(&list, runtime ? gpu->number : device->index);
    }
    return arena_strdup(arena, buffer_text(&list));
}

static uint64_t amount_of(const struct plan *plan, const char *name)
{
    const struct placement *placement = plan->step->placement;
    uint64_t amount = 0;
    for (size_t i = 0; i < placement->devices_count; i++)
        if (placement->devices[i].node == plan->launch.node &&
            text_equal(placement->devices[i].name, name))
            amount += placement->devices[i].count;
    return amount;
}

static void set_amount(struct environment *environment, const char *name, uint64_t amount)
{
    if (amount)
        environment_set(environment, name, "%" PRIu64, amount);
    else
        environment_unset(environment, name);
}

static void describe_amounts(struct environment *environment, const struct plan *plan)
{
    const struct node_settings *settings = plan->launch.settings;
    uint64_t whole = amount_of(plan, GRES_GPU), mps = whole ? 0 : amount_of(plan, "mps");
    set_amount(environment, "SLURM_GPUS_ON_NODE", whole);
    set_amount(environment, "SLURM_SHARDS_ON_NODE", whole ? 0 : amount_of(plan, "shard"));
    for (size_t i = 0; i < settings->devices_count; i++) {
        const struct device *device = &settings->devices[i];
        if (!text_equal(device->name, "mps"))
            continue;
        bool is_given = mps && device_is_given(device, plan->step->placement, plan->launch.node);
        set_amount(environment, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
                   is_given ? MAX(mps * 100 / device->count, 1) : 0);
        if (is_given)
            return;
    }
}

/* What the submitter had, on another host perhaps, would name the GPUs of other jobs. */
static void clear_runtimes(struct environment *environment, const struct node_settings *settings)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < settings->devices_count; i++)
        if (text_equal(settings->devices[i].name, GRES_GPU))
            bits |= settings->devices[i].variables ? settings->devices[i].variables : UINT32_MAX;
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (bits & runtimes[i].bit)
            environment_unset(environment, runtimes[i].name);
}

void gpu_variables_add(struct environment *environment, const struct plan *plan, uint32_t task)
{
    describe_amounts(environment, plan);
    if (!plan->launch.settings->devices_count)
        return;
    clear_runtimes(environment, plan->launch.settings);
    SCOPED_ARENA(arena);
    struct gpus gpus = gpus_of(plan, &arena);
    if (!gpus.count)
        return;
    bool is_verbose = bind_task(&gpus, plan, task, &arena);
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        const char *list = list_for(&gpus, runtimes[i].bit, &arena);
        if (*list)
            environment_set(environment, runtimes[i].name, "%s", list);
    }
    bool is_whole_job = plan->kind == PLAN_BATCH || plan->step->id == STEP_INTERACTIVE;
    const char *indices = list_for(&gpus, 0, &arena);
    environment_set(environment, is_whole_job ? "SLURM_JOB_GPUS" : "SLURM_STEP_GPUS", "%s",
                    indices);
    if (is_verbose)
        dprintf(STDERR_FILENO, "gpu-bind: task %u on %s has GPUs %s\n", plan->ranks[task],
                plan->launch.node_name, indices);
}
