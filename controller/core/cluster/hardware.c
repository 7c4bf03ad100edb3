#include "controller/core/cluster/hardware.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/cluster/outage.h"
#include "controller/core/gres/detection.h"
#include "controller/core/gres/inventory.h"
#include "controller/core/history/periods.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/priority/factors.h"
#include "controller/core/schedule/queue.h"

#include <inttypes.h>

static const struct node_declaration *line_of(const struct core *core, const struct live_node *node)
{
    return &core->settings->nodes[node->order];
}

static bool has_cpus(const struct hardware *written)
{
    return written->cpus || written->sockets || written->cores_per_socket ||
           written->threads_per_core;
}

static bool is_trusted(const struct core *core, const struct node_register *report)
{
    return report->trusted || core->settings->trust_hardware;
}

bool hardware_is_wanted(const struct core *core, const struct live_node *node,
                        const struct node_register *report)
{
    const struct hardware *written = &line_of(core, node)->written;
    return !is_trusted(core, report) || !has_cpus(written) || !written->memory;
}

static uint32_t either(uint32_t first, uint32_t second)
{
    return first ? first : MAX(second, 1);
}

/* Leaves `out` as the settings have it if the line's CPUs do not fit what was found. */
static void complete_cpus(const struct hardware *written, const struct hardware *found,
                          struct hardware *out)
{
    uint64_t all_cores = (uint64_t)found->sockets * found->cores_per_socket;
    uint32_t sockets = written->sockets;
    if (!sockets && written->cores_per_socket)
        sockets = (uint32_t)(all_cores / written->cores_per_socket);
    sockets = either(sockets, written->cores_per_socket ? 1 : found->sockets);
    uint32_t cores = either(written->cores_per_socket, (uint32_t)(all_cores / sockets));
    /* A line may have counted the threads as cores already. */
    uint32_t threads = either(written->threads_per_core,
                              MIN(found->threads_per_core, found->cpus / sockets / cores));
    if (written->cpus == (uint64_t)sockets * cores)
        threads = 1;
    uint64_t cpus = (uint64_t)sockets * cores;
    if (cpus > MAX_NODE_CPUS || (cpus *= threads) > MAX_NODE_CPUS ||
        (written->cpus && written->cpus != cpus))
        return;
    out->cpus = (uint32_t)cpus;
    out->sockets = sockets;
    out->cores_per_socket = cores;
    out->threads_per_core = threads;
}

static struct hardware completed(const struct node_declaration *line, const struct hardware *found)
{
    struct hardware hardware = line->hardware;
    if (!found)
        return hardware;
    if (found->cpus)
        complete_cpus(&line->written, found, &hardware);
    if (!line->written.memory && found->memory)
        hardware.memory = found->memory;
    if (!line->written.tmp_disk)
        hardware.tmp_disk = found->tmp_disk;
    return hardware;
}

static bool is_same(const struct hardware *a, const struct hardware *b)
{
    if (!a || !b)
        return a == b;
    return a->cpus == b->cpus && a->sockets == b->sockets &&
           a->cores_per_socket == b->cores_per_socket &&
           a->threads_per_core == b->threads_per_core && a->memory == b->memory &&
           a->tmp_disk == b->tmp_disk;
}

/* A shape knows which nodes are large enough for it, so all of them are made anew. */
static void judge_queue_again(struct core *core, struct timer *timer)
{
    for (size_t i = 0; i < core->slot_count; i++)
        if (core->slots[i].run && core->slots[i].run->state == JOB_STATE_PENDING)
            queue_remove(core, core->slots[i].run);
    shapes_release(core);
    core->unused_shapes = NULL;
    core->unused_shape_count = 0;
    for (size_t i = 0; i < core->slot_count; i++)
        if (core->slots[i].run && core->slots[i].run->state == JOB_STATE_PENDING)
            run_reconsider(core, core->slots[i].run);
    core->rejudged_us = core->now.monotonic_us;
}

/* The nodes of a new cluster come all at once, so a long queue is not judged for each. */
static void judge_queue_soon(struct core *core)
{
    enum { PAUSE_US_FOR_EACH_RUN = 100 };
    timer_set(&core->timeouts, &core->rejudge,
              core->rejudged_us + (int64_t)core->slot_count * PAUSE_US_FOR_EACH_RUN,
              judge_queue_again);
}

void hardware_restore(struct core *core, struct live_node *node)
{
    factors_forget_supply(core);
    struct hardware hardware = completed(line_of(core, node), node->memory->hardware);
    if (is_same(&hardware, &node->declared->hardware)) {
        inventory_build(core, node);
        return;
    }
    if (!node->completed)
        node->completed = xmalloc(sizeof *node->completed);
    *node->completed = *line_of(core, node);
    node->completed->hardware = hardware;
    node->declared = node->completed;
    core->has_found_hardware = true;
    node_resize(core, node);
    periods_review_size(core);
}

bool hardware_follow(struct core *core, uint64_t key, const struct node_memory *memory)
{
    struct live_node *node = node_find(core, memory->name);
    if (!node)
        return true;
    if (!is_same(memory->hardware, node->memory->hardware) ||
        detection_differs(memory, node->memory))
        return false;
    node_remember(node, key, memory);
    return true;
}

/* The part of a report that counts. */
static const struct hardware *found_by(struct core *core, const struct live_node *node,
                                       const struct node_register *report)
{
    if (!hardware_is_wanted(core, node, report))
        return NULL;
    if (!report->hardware)
        return node->memory->hardware;
    if (!is_trusted(core, report) || !has_cpus(&line_of(core, node)->written))
        return report->hardware;
    struct hardware *rest = SCRATCH_NEW(core, struct hardware, 1);
    rest->memory = report->hardware->memory;
    rest->tmp_disk = report->hardware->tmp_disk;
    return rest;
}

/* The nodes of a local cluster share one host's GPUs, so only one that is left to find its CPUs
 * finds those. Returns whether they differ from those that it had. */
static bool take_gpus(const struct core *core, const struct live_node *node,
                      const struct node_register *report, struct node_memory *memory)
{
    const struct node_declaration *line = line_of(core, node);
    bool counts = line->detects_gpus && (!is_trusted(core, report) || !has_cpus(&line->written));
    if (counts && !report->hardware)
        return false;
    memory->devices = report->devices;
    memory->devices_count = counts ? report->devices_count : 0;
    return detection_differs(memory, node->memory);
}

/* A node's size cannot change under its jobs. */
static void learn(struct core *core, struct live_node *node, const struct node_register *report)
{
    struct node_memory memory = *node->memory;
    memory.hardware = found_by(core, node, report);
    struct hardware hardware = completed(line_of(core, node), memory.hardware);
    bool has_other_gpus = take_gpus(core, node, report, &memory);
    bool resizes = has_other_gpus || !is_same(&hardware, &node->declared->hardware);
    node->awaits_resize = resizes && node->shares;
    if (node->awaits_resize ||
        (!has_other_gpus && is_same(memory.hardware, node->memory->hardware)))
        return;
    node_store(core, node, &memory);
    if (!resizes)
        return;
    note(core, "node %s has %u CPUs and %" PRIu64 "M of memory", node->declared->name,
         hardware.cpus, hardware.memory);
    hardware_restore(core, node);
    judge_queue_soon(core);
}

static void compare(struct buffer *out, const char *what, uint64_t found, uint64_t declared)
{
    if (found < declared)
        buffer_printf(out, "%sLow %s (found %" PRIu64 ", declared %" PRIu64 ")",
                      out->size ? "; " : "", what, found, declared);
}

static void find_shortfall(const struct core *core, const struct live_node *node,
                           const struct node_register *report, struct buffer *out)
{
    const struct hardware *written = &line_of(core, node)->written;
    if (report->survey_failure && hardware_is_wanted(core, node, report))
        buffer_add_text(out, report->survey_failure);
    if (report->spool_trouble)
        buffer_printf(out, "%s%s", out->size ? "; " : "", report->spool_trouble);
    if (!report->hardware || is_trusted(core, report))
        return;
    compare(out, "CPUs", report->hardware->cpus, node->declared->hardware.cpus);
    compare(out, "RealMemory", report->hardware->memory, written->memory);
    /* Under jobs, it may still count GPUs that it found earlier. */
    compare(out, "gres/gpu", report->devices_count,
            MAX(detection_expected(line_of(core, node)), node->memory->devices_count));
    compare(out, "TmpDisk", report->hardware->tmp_disk, written->tmp_disk);
}

void hardware_take_report(struct core *core, struct live_node *node,
                          const struct node_register *report)
{
    learn(core, node, report);
    SCOPED_BUFFER(shortfall);
    find_shortfall(core, node, report, &shortfall);
    node->lacks_hardware = shortfall.size > 0;
    if (node->lacks_hardware)
        outage_begin_for_hardware(core, node, buffer_text(&shortfall));
    else
        outage_end_for_hardware(core, node);
    node_refresh(core, node);
}

void hardware_review(struct live_node *node)
{
    bool was_resumed = node->lacks_hardware && !node_is_down(node) && !node_is_drained(node);
    node->must_register |= was_resumed || (node->awaits_resize && !node->shares);
}

void hardware_add_up(const struct core *core, const struct live_partition *live,
                     struct partition *partition)
{
    if (!core->has_found_hardware)
        return;
    uint64_t cpus = 0;
    partition->total_memory = 0;
    FOR_EACH_BIT (rank, live->nodes) {
        cpus += core->ranked_nodes[rank]->declared->hardware.cpus;
        partition->total_memory += core->ranked_nodes[rank]->declared->hardware.memory;
    }
    partition->total_cpus = (uint32_t)MIN(cpus, INFINITE32);
}
