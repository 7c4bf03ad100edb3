#include "controller/core/gres/choice.h"

#include "controller/core/state.h"
#include "schemas/values/devices.h"

/* Devices of one node that are being chosen. */
struct picking {
    const struct stock *stock;
    uint64_t *amounts;      /* for each lot */
    uint64_t cores;         /* that the work needs */
    hwloc_bitmap_t reached; /* the free cores near those chosen; NULL if nearness does not count */
};

static void picking_release(struct picking *picking)
{
    free(picking->amounts);
    bitmap_destroy(&picking->reached);
}

static uint64_t amount_of(const struct gres_demand *demand, const struct gres_want *want,
                          const struct stock *stock, uint64_t tasks)
{
    if (want->per[PER_JOB])
        return demand->spans_all ? stock_total(stock, want) : 0;
    return want_in_all(want, 1, tasks);
}

static uint64_t left_in(const struct picking *picking, const struct lot *lot,
                        const struct gres_want *want)
{
    if (!lot_serves(lot, want))
        return 0;
    return lot_available(picking->stock, lot) - picking->amounts[lot - picking->stock->lots];
}

static void free_cores_near(const struct stock *stock, const struct lot *lot, hwloc_bitmap_t out)
{
    if (lot->near)
        hwloc_bitmap_copy(out, lot->near);
    else
        hwloc_bitmap_set_range(out, 0, MAX_NODE_CPUS - 1);
    if (stock->free_cores)
        hwloc_bitmap_and(out, out, stock->free_cores);
}

static uint64_t left_beside(const struct picking *picking, const struct lot *lot,
                            const struct gres_want *want)
{
    uint64_t amount = 0;
    FOR_EACH_LOT (other, picking->stock)
        if (lot->near && other->near && hwloc_bitmap_isequal(lot->near, other->near))
            amount += left_in(picking, other, want);
    return amount;
}

/* Best is a device that brings the cores that are still lacking; then one beside those chosen, or
 * with enough neighbours for the rest. A count by socket wants them apart instead. */
static uint64_t merit_of(const struct picking *picking, const struct lot *lot,
                         const struct gres_want *want, uint64_t amount)
{
    SCOPED_BITMAP(cores);
    free_cores_near(picking->stock, lot, cores);
    if (hwloc_bitmap_iszero(cores))
        return 0;
    bool is_beside = hwloc_bitmap_isincluded(cores, picking->reached);
    hwloc_bitmap_or(cores, cores, picking->reached);
    uint64_t covered = MIN(bitmap_count(cores), picking->cores);
    uint64_t per_socket = want->per[PER_SOCKET];
    if (per_socket && is_beside == (amount % per_socket == 0))
        return 1;
    bool has_neighbours = left_beside(picking, lot, want) >= (per_socket ? per_socket : amount);
    return 2 + 4 * covered + (is_beside ? 2 : has_neighbours);
}

/* Shares go to the fullest GPU that has room, which keeps the others whole. */
static const struct lot *best_lot(const struct picking *picking, const struct gres_want *want,
                                  uint64_t amount)
{
    bool is_shared = gres_is_shared(want->name);
    const struct lot *best = NULL;
    uint64_t best_merit = 0;
    FOR_EACH_LOT (lot, picking->stock) {
        uint64_t left = left_in(picking, lot, want);
        if (left < (is_shared ? amount : 1))
            continue;
        if (!is_shared && !picking->reached)
            return lot;
        uint64_t merit =
            picking->reached ? merit_of(picking, lot, want, is_shared ? 1 : amount) : 0;
        if (!best || merit > best_merit ||
            (is_shared && merit == best_merit && left < best->free)) {
            best = lot;
            best_merit = merit;
        }
    }
    return best;
}

/* Returns whether each device that it chose has a free core near it. */
static bool choose_want(struct picking *picking, const struct gres_want *want, uint64_t amount)
{
    bool are_near = true;
    for (const struct lot *lot; amount && (lot = best_lot(picking, want, amount));) {
        uint64_t taken = MIN(amount, left_in(picking, lot, want));
        picking->amounts[lot - picking->stock->lots] += taken;
        amount -= taken;
        if (!picking->reached || (!lot->near && !want_is_gpu(want)))
            continue;
        SCOPED_BITMAP(cores);
        free_cores_near(picking->stock, lot, cores);
        are_near &= !hwloc_bitmap_iszero(cores);
        hwloc_bitmap_or(picking->reached, picking->reached, cores);
    }
    if (amount)
        abort();
    return are_near;
}

/* Returns whether the work would have all its cores near its devices. */
static bool choose(struct picking *picking, const struct gres_demand *demand,
                   const struct gres_supply *supply, uint64_t tasks, const uint64_t *spread)
{
    const struct stock *stock = picking->stock = supply->stock;
    picking->amounts = xcalloc(stock->count, sizeof *picking->amounts);
    if (stock->has_near_cores && demand->binding != GRES_BINDING_DISABLE)
        picking->reached = bitmap_new();
    uint64_t amounts[MAX_GRES_ITEMS + 1], gpus = 0;
    for (size_t i = 0; i < demand->wants.count; i++) {
        const struct gres_want *want = &demand->wants.items[i];
        amounts[i] = spread && spread[i] ? spread[i] : amount_of(demand, want, stock, tasks);
        gpus += want_is_gpu(want) ? amounts[i] : 0;
    }
    uint64_t cpus = MAX(tasks * supply->cpus_per_task, gpus * demand->cpus_per_gpu);
    picking->cores = divide_up(MAX(cpus, 1), supply->threads);
    bool are_near = true;
    for (size_t i = 0; i < demand->wants.count; i++)
        are_near &= choose_want(picking, &demand->wants.items[i], amounts[i]);
    return are_near && (!picking->reached || hwloc_bitmap_iszero(picking->reached) ||
                        bitmap_count(picking->reached) >= picking->cores);
}

struct stock *gres_choose(const struct gres_demand *demand, const struct gres_supply *supply,
                          uint64_t tasks, const uint64_t *spread, struct arena *arena)
{
    if (!supply->stock)
        return NULL;
    OWNED(picking_release) struct picking picking = { 0 };
    choose(&picking, demand, supply, tasks, spread);
    struct stock *chosen = stock_new(supply->stock->count, arena);
    for (size_t i = 0; i < supply->stock->count; i++)
        if (picking.amounts[i])
            stock_add(chosen, &supply->stock->lots[i], picking.amounts[i]);
    return chosen;
}

static bool is_bound(const struct gres_demand *demand, const struct gres_supply *supply)
{
    return demand->binding == GRES_BINDING_ENFORCE && supply->stock &&
           supply->stock->has_near_cores;
}

/* With `gpus` of those that span the job, of the first types that have them. */
static bool stays_near(const struct gres_demand *demand, const struct gres_supply *supply,
                       uint64_t tasks, uint64_t gpus)
{
    uint64_t spread[MAX_GRES_ITEMS + 1] = { 0 };
    for (size_t i = 0; gpus && i < demand->wants.count; i++) {
        const struct gres_want *want = &demand->wants.items[i];
        spread[i] = MIN(MIN(gpus, want->per[PER_JOB]), stock_available(supply->stock, want));
        gpus -= spread[i];
    }
    OWNED(picking_release) struct picking picking = { 0 };
    return choose(&picking, demand, supply, tasks, spread);
}

static uint64_t room_for_gpus(const struct gres_demand *demand, const struct gres_supply *supply)
{
    uint64_t room = MAX_DEVICES;
    if (demand->cpus_per_gpu)
        room = MIN(room, supply->cpus / demand->cpus_per_gpu);
    if (demand->memory_per_gpu)
        room = MIN(room, supply->memory / demand->memory_per_gpu);
    return room;
}

uint64_t gres_gpu_room(const struct gres_demand *demand, const struct gres_supply *supply)
{
    uint64_t room = MIN(room_for_gpus(demand, supply), stock_gpus(supply->stock));
    for (uint64_t gpus = 1; is_bound(demand, supply) && gpus <= room; gpus++)
        if (!stays_near(demand, supply, gpus * demand->tasks_per_gpu, gpus))
            return gpus - 1;
    return room;
}

uint64_t gres_capacity(const struct gres_demand *demand, const struct gres_supply *supply,
                       uint64_t tasks)
{
    uint64_t node_gpus = gres_spans(demand), task_gpus = 0, spanning = 0;
    for (size_t i = 0; i < demand->wants.count; i++) {
        const struct gres_want *want = &demand->wants.items[i];
        uint64_t available = stock_available(supply->stock, want);
        uint64_t on_node = amount_of(demand, want, supply->stock, 0), each = want->per[PER_TASK];
        if (available < on_node)
            return 0;
        if (each)
            tasks = MIN(tasks, (on_node ? on_node : available) / each);
        if (want_is_gpu(want))
            *(on_node ? &node_gpus : &task_gpus) += on_node ? on_node : each;
        spanning += want->per[PER_JOB] ? available : 0;
    }
    uint64_t room = room_for_gpus(demand, supply);
    if (node_gpus > room || (gres_spans(demand) && (!spanning || tasks < demand->tasks_per_gpu)))
        return 0;
    if (task_gpus)
        tasks = MIN(tasks, (room - node_gpus) / task_gpus);
    for (uint64_t fewer = 0; is_bound(demand, supply) && fewer < tasks; fewer++)
        if (!stays_near(demand, supply, fewer + 1, gres_spans(demand) ? room : 0) &&
            !(gres_spans(demand) && stays_near(demand, supply, fewer + 1, 1)))
            return fewer;
    return tasks;
}
