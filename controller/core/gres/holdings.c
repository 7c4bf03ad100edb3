#include "controller/core/gres/holdings.h"

#include "controller/core/gres/inventory.h"
#include "schemas/base/search.h"
#include "schemas/base/text.h"
#include "schemas/values/devices.h"

void share_take_devices(struct share *share, const struct stock *devices)
{
    share->devices = stock_copy(devices, NULL);
    share->idle_devices = stock_copy(devices, NULL);
    if (share->devices)
        stock_take(share->node->inventory->stock, devices);
}

void share_return_devices(struct share *share)
{
    if (!share->devices)
        return;
    stock_give_back(share->node->inventory->stock, share->devices);
    free(share->devices);
    free(share->idle_devices);
    share->devices = share->idle_devices = NULL;
}

void part_take_devices(struct part *part, const struct stock *devices)
{
    part->devices = stock_copy(devices, NULL);
    stock_take(part->share->idle_devices, part->devices);
}

void part_return_devices(struct part *part)
{
    stock_give_back(part->share->idle_devices, part->devices);
    free(part->devices);
    part->devices = NULL;
}

/* They are in order of node. */
static size_t first_on_node(const struct placement *placement, uint32_t node)
{
    return LOWER_BOUND(placement->devices, placement->devices_count, node, node);
}

/* A device is known by its index, whatever type the settings have come to give it. */
static uint64_t amount_in(const struct device_share *held, const struct device *device)
{
    if (!text_equal(held->name, device->name) || device->pooled != !held->indices)
        return 0;
    if (device->pooled)
        return text_equal(held->type, device->type) ? held->count : 0;
    SCOPED_BITMAP(indices);
    hwloc_bitmap_list_sscanf(indices, held->indices);
    return hwloc_bitmap_isset(indices, device->index) ? held->count / bitmap_count(indices) : 0;
}

const struct stock *devices_placed(struct core *core, const struct stock *stock,
                                   const struct placement *placement, uint32_t node)
{
    if (!stock || !placement->devices_count)
        return NULL;
    struct stock *placed = stock_new(stock->count, &core->scratch);
    size_t first = first_on_node(placement, node), end = first_on_node(placement, node + 1);
    FOR_EACH_LOT (lot, stock) {
        uint64_t amount = 0;
        for (size_t i = first; i < end; i++)
            amount += amount_in(&placement->devices[i], lot->device);
        if (MIN(amount, lot->free))
            stock_add(placed, lot, MIN(amount, lot->free));
    }
    return placed;
}

static bool are_alike(const struct device *a, const struct device *b)
{
    return text_equal(a->name, b->name) && text_equal(a->type, b->type) && a->pooled == b->pooled &&
           !gres_is_shared(a->name);
}

/* For the lot and those like it. False if an earlier one has stood for them. */
static bool describe_alike(struct core *core, const struct stock *stock, const struct lot *first,
                           struct device_share *out)
{
    SCOPED_BITMAP(indices);
    uint64_t count = 0;
    FOR_EACH_LOT (lot, stock) {
        if (lot != first && !are_alike(lot->device, first->device))
            continue;
        if (lot < first)
            return false;
        count += lot->total;
        hwloc_bitmap_set(indices, lot->device->index);
    }
    out->name = first->device->name;
    out->type = first->device->type;
    out->count = count;
    out->indices = first->device->pooled ? NULL : bitmap_text(indices, &core->scratch);
    return true;
}

void devices_describe(struct core *core, const struct stock *const *by_node,
                      struct placement *placement)
{
    size_t lots = 0;
    for (size_t node = 0; node < placement->cpus_count; node++)
        lots += by_node[node] ? by_node[node]->count : 0;
    if (!lots)
        return;
    struct device_share *held = SCRATCH_NEW(core, struct device_share, lots);
    SCOPED_TALLY(tally);
    for (uint32_t node = 0; node < placement->cpus_count; node++) {
        FOR_EACH_LOT (lot, by_node[node]) {
            if (!lot->device->no_consume)
                gres_tally_add(&tally, lot->device->name, lot->device->type, lot->total);
            if (describe_alike(core, by_node[node], lot, &held[placement->devices_count]))
                held[placement->devices_count++].node = node;
        }
    }
    placement->devices = held;
    placement->tres = gres_tally_tres(&tally, core->settings->tracked_tres, &core->scratch);
}
