#include "nodes/step/meter.h"

#include "broker/runtime/clock.h"
#include "nodes/step/children.h"

#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES_PER_BLOCK = 512, KIBIBYTE = 1024, MICROSECONDS_PER_MILLISECOND = 1000 };

void meter_finish(struct meter *meter)
{
    free(meter->pids);
    free(meter->owners);
}

/* Of a child of the supervisor: a task, or an orphan in a task's group. The first task stands for
 * an orphan that has left its group. */
static uint32_t task_of_child(const struct supervisor *supervisor, pid_t pid, pid_t group)
{
    for (uint32_t task = 0; task < supervisor->plan.task_count; task++)
        if (supervisor->tasks[task].pid == pid || supervisor->tasks[task].pid == group)
            return task;
    return 0;
}

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * MICROSECONDS_PER_SECOND + (uint64_t)time.tv_usec;
}

static void raise_peaks(struct task_meter *task, const uint64_t *amounts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        task->peak[i] = MAX(task->peak[i], amounts[i]);
}

/* wait4 counts only the blocks that reached a disk. A zombie still tells of all that it read and
 * wrote, which a step that asks for no samples does not stop to read. */
void meter_reap(struct supervisor *supervisor, pid_t pid, int *status)
{
    struct meter *meter = &supervisor->meter;
    uint32_t owner =
        supervisor->plan.task_count > 1 ? task_of_child(supervisor, pid, getpgid(pid)) : 0;
    struct task_meter *task = &supervisor->tasks[owner].meter;
    uint64_t read = 0, written = 0;
    if (meter->samples)
        process_transfers(&(struct process){ .pid = pid }, &read, &written);
    struct rusage used = { 0 };
    wait4(pid, status, __WALL, &used);
    uint64_t user_us = microseconds(used.ru_utime), system_us = microseconds(used.ru_stime);
    meter->user_us += user_us;
    meter->system_us += system_us;
    task->reaped[GAUGE_CPU] += (user_us + system_us) / MICROSECONDS_PER_MILLISECOND;
    task->reaped[GAUGE_PAGES] += (uint64_t)used.ru_majflt;
    task->reaped[GAUGE_READ] += MAX(read, (uint64_t)used.ru_inblock * BYTES_PER_BLOCK);
    task->reaped[GAUGE_WRITTEN] += MAX(written, (uint64_t)used.ru_oublock * BYTES_PER_BLOCK);
    raise_peaks(task, task->reaped, GAUGES_WITHOUT_GPUS);
    task->peak[GAUGE_MEMORY] = MAX(task->peak[GAUGE_MEMORY], (uint64_t)used.ru_maxrss * KIBIBYTE);
}

static uint64_t add_process(struct task_meter *task, const struct process *process,
                            enum memory_measure measure)
{
    uint64_t memory = process_memory(process, measure), read, written;
    process_transfers(process, &read, &written);
    task->now[GAUGE_CPU] += process->cpu_ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
    task->now[GAUGE_MEMORY] += memory;
    task->now[GAUGE_VIRTUAL_MEMORY] += process->virtual_bytes;
    task->now[GAUGE_PAGES] += process->major_faults;
    task->now[GAUGE_READ] += read;
    task->now[GAUGE_WRITTEN] += written;
    return memory;
}

/* The kernel's own peak, which comes with each exit, is of one process. A sample adds up those of a
 * task. */
uint64_t meter_sample(struct supervisor *supervisor)
{
    struct meter *meter = &supervisor->meter;
    SCOPED_PROCESS_TABLE(table);
    children_find(supervisor, false, &table);
    meter->process_count = table.count;
    meter->pids = xreallocarray(meter->pids, table.count + 1, sizeof *meter->pids);
    meter->owners = xreallocarray(meter->owners, table.count + 1, sizeof *meter->owners);
    for (uint32_t i = 0; i < supervisor->plan.task_count; i++) {
        struct task_meter *task = &supervisor->tasks[i].meter;
        memcpy(task->now, task->reaped, sizeof task->reaped);
    }
    uint64_t total = 0;
    pid_t self = getpid();
    /* The table has our children first, and then the others in the order of their parents. */
    for (size_t i = 0, parent = 0; i < table.count; i++) {
        const struct process *process = &table.items[i];
        while (process->parent != self && table.items[parent].pid != process->parent)
            parent++;
        meter->pids[i] = (uint32_t)process->pid;
        meter->owners[i] = process->parent == self
                               ? task_of_child(supervisor, process->pid, process->group)
                               : meter->owners[parent];
        total += add_process(&supervisor->tasks[meter->owners[i]].meter, process,
                             supervisor->plan.containment.measure);
    }
    for (uint32_t i = 0; i < supervisor->plan.task_count; i++) {
        struct task_meter *task = &supervisor->tasks[i].meter;
        raise_peaks(task, task->now, GAUGES_WITHOUT_GPUS);
    }
    return total;
}

void meter_begin_gpus(struct supervisor *supervisor)
{
    for (uint32_t i = 0; i < supervisor->plan.task_count; i++) {
        struct task_meter *task = &supervisor->tasks[i].meter;
        task->now[GAUGE_GPU_MEMORY] = task->now[GAUGE_GPU_UTILIZATION] = 0;
    }
}

void meter_add_gpu_use(struct supervisor *supervisor, uint32_t pid, uint64_t bytes,
                       uint32_t percent)
{
    const struct meter *meter = &supervisor->meter;
    for (size_t i = 0; i < meter->process_count; i++) {
        if (meter->pids[i] != pid)
            continue;
        struct task_meter *task = &supervisor->tasks[meter->owners[i]].meter;
        task->now[GAUGE_GPU_MEMORY] += bytes;
        task->now[GAUGE_GPU_UTILIZATION] += percent;
    }
}

void meter_end_gpus(struct supervisor *supervisor)
{
    supervisor->meter.gpu_samples++;
    for (uint32_t i = 0; i < supervisor->plan.task_count; i++) {
        struct task_meter *task = &supervisor->tasks[i].meter;
        task->gpu_utilization_sum += task->now[GAUGE_GPU_UTILIZATION];
        raise_peaks(task, task->now, GAUGE_COUNT);
    }
}

static uint64_t amount_of(const struct supervisor *supervisor, const struct task_meter *task,
                          enum gauge measure)
{
    uint32_t samples = supervisor->meter.gpu_samples;
    if (!supervisor->ended)
        return task->now[measure];
    if (measure == GAUGE_GPU_UTILIZATION && samples)
        return (task->gpu_utilization_sum + samples / 2) / samples;
    return task->peak[measure];
}

const struct usage *meter_usage(struct supervisor *supervisor)
{
    struct meter *meter = &supervisor->meter;
    uint32_t node = supervisor->plan.launch.node;
    size_t count = meter->gpu_samples ? GAUGE_COUNT : GAUGES_WITHOUT_GPUS;
    meter->sum = (struct usage_sum){ .user_us = meter->user_us, .system_us = meter->system_us };
    for (uint32_t i = 0; i < supervisor->plan.task_count; i++) {
        const struct task_meter *task = &supervisor->tasks[i].meter;
        uint32_t rank = supervisor->plan.ranks[i];
        struct task_spread spreads[GAUGE_COUNT];
        for (size_t measure = 0; measure < count; measure++)
            spreads[measure] = (struct task_spread){ .total = amount_of(supervisor, task, measure),
                                                     .most = task->peak[measure],
                                                     .most_task = rank,
                                                     .most_node = node,
                                                     .least = task->peak[measure],
                                                     .least_task = rank,
                                                     .least_node = node };
        usage_add(&meter->sum,
                  &(struct usage){ .tasks = 1, .spreads = spreads, .spreads_count = count });
    }
    meter->usage = usage_of_sum(&meter->sum);
    return &meter->usage;
}
