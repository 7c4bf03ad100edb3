#include "nodes/step/confinement.h"

#include "broker/runtime/log.h"
#include "nodes/cgroups/device_filter.h"
#include "nodes/processes/host_cpus.h"
#include "schemas/base/text.h"
#include "schemas/settings/settings.h"
#include "schemas/values/devices.h"
#include "schemas/values/hostlist.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static int write_bytes(const char *group, const char *file, uint64_t bytes, struct error *error)
{
    FREED char *text = xasprintf("%" PRIu64, bytes);
    return cgroup_write(group, file, text, error);
}

static int limit_memory(const char *group, const struct cgroup_settings *settings,
                        uint64_t mebibytes, struct error *error)
{
    uint64_t host_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    struct memory_limits limits = cgroup_memory_limits(settings, mebibytes, host_bytes);
    if (write_bytes(group, "memory.max", limits.ram, error) < 0)
        return -1;
    return settings->constrain_swap ? write_bytes(group, "memory.swap.max", limits.swap, error) : 0;
}

static int limit_cores(const char *group, const struct plan *plan, const char *cores,
                       struct error *error)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(list);
    struct cpu_map map;
    struct cpu_mask mask = { 0 };
    if (!cpu_map_make(plan->launch.host_cpus, plan->launch.settings->hardware, &arena, &map))
        return fail(error, ERROR_CODE_SYSTEM,
                    "the host has fewer CPUs than its node is declared with");
    cpu_map_add_cores(&map, cores, &mask);
    cpu_mask_add_list(&mask, &list);
    return cgroup_write(group, "cpuset.cpus", buffer_text(&list), error);
}

/* Makes a group that keeps to what the placement has on its node of that index. */
static int make_group(const char *group, const struct plan *plan, const struct placement *placement,
                      size_t node, struct error *error)
{
    const struct cgroup_settings *settings = plan->containment.cgroups;
    if (cgroup_make(group, error) < 0)
        return -1;
    if (settings->constrain_cores && node < placement->cores_count &&
        limit_cores(group, plan, placement->cores[node], error) < 0)
        return -1;
    uint64_t mebibytes = node < placement->memory_count ? placement->memory[node] : 0;
    return cgroup_limits_memory(settings) ? limit_memory(group, settings, mebibytes, error) : 0;
}

static int make_run_group(const char *group, const struct plan *plan, struct error *error)
{
    SCOPED_ARENA(arena);
    struct hostlist nodes;
    if (hostlist_expand(plan->job->placement->nodes, &arena, &nodes, error) < 0)
        return -1;
    size_t node = 0;
    while (node < nodes.count && !text_equal(nodes.names[node], plan->launch.node_name))
        node++;
    if (make_group(group, plan, plan->job->placement, node, error) < 0)
        return -1;
    return cgroup_hand_down(group, plan->containment.cgroups, error);
}

struct device_numbers {
    struct device_number *items;
    size_t count;
};

static bool is_among(const struct device_numbers *numbers, struct device_number wanted)
{
    for (size_t i = 0; i < numbers->count; i++)
        if (numbers->items[i].number == wanted.number &&
            numbers->items[i].is_block == wanted.is_block)
            return true;
    return false;
}

/* Adds the files of the devices that the step was given, or of the others, without repeats. */
static void add_devices(const struct plan *plan, bool given, struct device_numbers *numbers)
{
    const struct node_settings *settings = plan->launch.settings;
    for (size_t i = 0; i < settings->devices_count; i++) {
        const struct device *device = &settings->devices[i];
        if (device_is_given(device, plan->step->placement, plan->launch.node) != given)
            continue;
        for (size_t j = 0; j < device->files_count; j++) {
            struct stat file;
            if (stat(device->files[j], &file) < 0 ||
                !(S_ISCHR(file.st_mode) || S_ISBLK(file.st_mode))) {
                log_warning("job %u: %s is no device file, so it is not constrained", plan->job->id,
                            device->files[j]);
                continue;
            }
            struct device_number number = { file.st_rdev, S_ISBLK(file.st_mode) };
            if (!is_among(numbers, number))
                APPEND(numbers->items, numbers->count, number);
        }
    }
}

/* Devices may have a file in common, as the MIG instances of one GPU do. That stays open to a step
 * that has any of them. */
static int limit_devices(const char *group, const struct plan *plan, struct error *error)
{
    struct device_numbers numbers = { 0 };
    add_devices(plan, true, &numbers);
    size_t given = numbers.count;
    add_devices(plan, false, &numbers);
    FREED struct device_number *items = numbers.items;
    if (numbers.count == given)
        return 0;
    return device_filter_attach(group, items + given, numbers.count - given, error);
}

static int make_groups(const struct confinement *confinement, const struct plan *plan,
                       struct error *error)
{
    const char *step = confinement->step.text;
    if (make_run_group(confinement->run.text, plan, error) < 0 ||
        make_group(step, plan, plan->step->placement, plan->launch.node, error) < 0)
        return -1;
    if (confinement->limits_memory && plan_oom_kills_step(plan) &&
        cgroup_write(step, "memory.oom.group", "1", error) < 0)
        return -1;
    if (plan->containment.cgroups->constrain_devices && limit_devices(step, plan, error) < 0)
        return -1;
    return cgroup_make(confinement->tasks.text, error);
}

int confinement_begin(struct confinement *confinement, const struct plan *plan, struct error *error)
{
    if (!plan->containment.cgroups || plan->kind == PLAN_COPY)
        return 0;
    uint64_t run = plan->job->serial;
    *confinement = (struct confinement){
        .active = true,
        .limits_memory = cgroup_limits_memory(plan->containment.cgroups),
        .run = cgroup_of_run(run),
        .step = cgroup_of_step(run, plan->serial),
        .tasks = cgroup_of_tasks(run, plan->serial),
    };
    if (make_groups(confinement, plan, error) == 0)
        return 0;
    confinement_end(confinement);
    return containment_constrains(&plan->containment)
               ? fail_within(error, "cannot enforce cgroup.conf from the spool %s",
                             plan->launch.spool)
               : 0;
}

void confinement_kill(const struct confinement *confinement, bool epilogs_too)
{
    if (confinement->active)
        cgroup_kill(epilogs_too ? confinement->step.text : confinement->tasks.text);
}

void confinement_end(struct confinement *confinement)
{
    confinement_kill(confinement, true); /* any that were put there from outside */
    if (confinement->active)
        cgroup_remove(confinement->step.text);
    *confinement = (struct confinement){ 0 };
}
