#include "controller/core/schedule/forecast.h"

#include "controller/core/gres/stock.h"
#include "controller/core/jobs/runs.h"

/* What is assumed of a job that has no time limit. */
static const int64_t a_year = INT64_C(365) * 24 * 60 * 60;

static int64_t free_at(const struct core *core, const struct share *share)
{
    const struct allocation *allocation = share->allocation;
    if (run_has_ended(allocation->run))
        return wall_time(core);
    return allocation->end_time ? allocation->end_time : wall_time(core) + a_year;
}

/* Fills in the rooms of the shape's nodes at that time, and returns when the last job there ends.
 */
static int64_t foresee(struct core *core, const struct shape *shape, int64_t time,
                       struct room *rooms)
{
    int64_t last_end = time;
    SCOPED_BITMAP(freed);
    SCOPED_BITMAP(kept);
    FOR_EACH_BIT (rank, shape->eligible) {
        struct room *room = &rooms[rank];
        hwloc_bitmap_copy(freed, core->ranked_nodes[rank]->free_cores);
        hwloc_bitmap_zero(kept);
        struct stock *stock =
            shape->gres ? stock_copy(core->rooms[rank].stock, &core->scratch) : NULL;
        *room = core->rooms[rank];
        room->stock = stock;
        for (const struct share *share = core->ranked_nodes[rank]->shares; share;
             share = share->next) {
            last_end = MAX(last_end, free_at(core, share));
            bool stays = free_at(core, share) > time || share->unsettled;
            hwloc_bitmap_t cores = stays ? kept : freed;
            if (!share->allocation->suspended)
                hwloc_bitmap_or(cores, cores, share->cores);
            if (stays)
                continue;
            room->memory += share->memory_taken;
            room->keepers -= share->allocation->keeps_nodes;
            room->jobs--;
            if (stock)
                stock_give_back(stock, share->devices);
        }
        hwloc_bitmap_andnot(freed, freed, kept); /* a core may have several jobs */
        hwloc_bitmap_and(freed, freed, core->ranked_nodes[rank]->usable_cores);
        room->cores = MAX(room->cores, bitmap_count(freed));
    }
    return last_end;
}

bool forecast_start(struct core *core, const struct shape *shape, const struct job *job,
                    int64_t *start_time, struct fit *fit)
{
    struct room *rooms = SCRATCH_NEW(core, struct room, core->node_count);
    const struct pool pool = { rooms, core->alive, job->uid };
    int64_t earliest = MAX(wall_time(core), job->spec->begin);
    int64_t latest = foresee(core, shape, earliest, rooms);
    if (fit_find(core, shape, &pool, NULL))
        latest = earliest;
    /* Room only grows with time, so the first moment that has enough can be found by halving. */
    while (earliest < latest) {
        int64_t middle = earliest + (latest - earliest) / 2;
        foresee(core, shape, middle, rooms);
        if (fit_find(core, shape, &pool, NULL))
            latest = middle;
        else
            earliest = middle + 1;
    }
    foresee(core, shape, latest, rooms);
    *start_time = latest;
    return fit_find(core, shape, &pool, fit);
}
