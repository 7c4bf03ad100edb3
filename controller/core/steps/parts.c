#include "controller/core/steps/parts.h"

#include "controller/core/gres/holdings.h"

struct part *part_find(const struct share *share, uint64_t step_serial)
{
    struct part *part = share ? share->parts : NULL;
    while (part && part->step->record->serial != step_serial)
        part = part->next;
    return part;
}

struct part *part_attach(struct live_step *step, uint32_t index, struct share *share)
{
    struct part *part = &step->parts[index];
    *part = (struct part){ .step = step, .share = share };
    DL_APPEND(share->parts, part);
    step->running++;
    return part;
}

hwloc_bitmap_t threads_of(hwloc_const_bitmap_t cores, const struct live_node *node)
{
    hwloc_bitmap_t threads = bitmap_new();
    FOR_EACH_BIT (core, cores)
        hwloc_bitmap_set_range(threads, core * node->threads,
                               (int)((core + 1) * node->threads - 1));
    return threads;
}

static void take_threads_near_devices(struct part *part, uint32_t cpus, hwloc_bitmap_t usable)
{
    FOR_EACH_LOT (lot, part->devices) {
        if (!lot->near)
            continue;
        OWNED(bitmap_destroy) hwloc_bitmap_t near = threads_of(lot->near, part->share->node);
        hwloc_bitmap_and(near, near, usable);
        bitmap_move_lowest(near, cpus - bitmap_count(part->threads), part->threads);
        hwloc_bitmap_andnot(usable, usable, part->threads);
    }
}

void part_take_cpus(struct part *part, uint32_t cpus, hwloc_const_bitmap_t within_threads)
{
    struct share *share = part->share;
    part->cpus_taken = MIN(cpus, share->idle_cpus);
    share->idle_cpus -= part->cpus_taken;
    if (!share->idle_threads)
        share->idle_threads = threads_of(share->cores, share->node);
    SCOPED_BITMAP(usable);
    hwloc_bitmap_and(usable, within_threads ? within_threads : share->idle_threads,
                     share->idle_threads);
    part->threads = bitmap_new();
    take_threads_near_devices(part, cpus, usable);
    bitmap_move_lowest(usable, cpus - bitmap_count(part->threads), part->threads);
    hwloc_bitmap_andnot(share->idle_threads, share->idle_threads, part->threads);
}

void part_take_memory(struct part *part, uint64_t memory)
{
    part->memory_taken = MIN(memory, part->share->idle_memory);
    part->share->idle_memory -= part->memory_taken;
}

void part_cores(const struct part *part, hwloc_bitmap_t out)
{
    if (!part->threads) {
        hwloc_bitmap_copy(out, part->share->cores);
        return;
    }
    hwloc_bitmap_zero(out);
    FOR_EACH_BIT (thread, part->threads)
        hwloc_bitmap_set(out, thread / part->share->node->threads);
}

void part_detach(struct part *part)
{
    struct share *share = part->share;
    share->idle_cpus += part->cpus_taken;
    share->idle_memory += part->memory_taken;
    if (part->threads)
        hwloc_bitmap_or(share->idle_threads, share->idle_threads, part->threads);
    bitmap_destroy(&part->threads);
    part_return_devices(part);
    DL_DELETE(share->parts, part);
    part->share = NULL;
    part->step->running--;
}
