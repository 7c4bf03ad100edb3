#include "controller/core/gres/inventory.h"

#include "controller/core/gres/detection.h"
#include "schemas/base/text.h"
#include "schemas/values/devices.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>

static uint32_t cores_in_socket(const struct live_node *node)
{
    return MAX(node->cores / MAX(node->declared->hardware.sockets, 1), 1);
}

/* As in Slurm, a device that is near a core is near all of that core's socket. */
static hwloc_bitmap_t near_cores_of(const struct live_node *node, const struct device *device)
{
    SCOPED_BITMAP(named);
    if (!device->cores || hwloc_bitmap_list_sscanf(named, device->cores) < 0)
        return NULL;
    hwloc_bitmap_t near = bitmap_new();
    uint32_t width = cores_in_socket(node);
    for (int core = hwloc_bitmap_first(named); core >= 0 && core < (int)node->cores;
         core = hwloc_bitmap_next(named, core))
        hwloc_bitmap_set_range(near, core / width * width, (int)((core / width + 1) * width - 1));
    if (hwloc_bitmap_iszero(near) || bitmap_count(near) >= node->cores)
        bitmap_destroy(&near);
    return near;
}

void inventory_build(struct core *core, struct live_node *node)
{
    inventory_release(node);
    core->rooms[node->rank].stock = core->empty_rooms[node->rank].stock = NULL;
    struct inventory made = { .devices = node->declared->devices,
                              .count = node->declared->device_count };
    if (node->memory->devices_count) {
        made.found = wire_clone(&node_memory_type, node->memory);
        made.completed = detection_complete(node->declared, made.found->devices,
                                            made.found->devices_count, &made.count);
        made.devices = made.completed ? made.completed : made.devices;
    }
    if (!made.count) {
        free(made.found);
        return;
    }
    made.stock = stock_new(made.count, NULL);
    made.near = (hwloc_bitmap_t *)xcalloc(made.count, sizeof(hwloc_bitmap_t));
    for (size_t i = 0; i < made.count; i++) {
        made.near[i] = near_cores_of(node, &made.devices[i]);
        stock_add(made.stock, &(struct lot){ .device = &made.devices[i], .near = made.near[i] },
                  made.devices[i].count);
    }
    made.empty_stock = stock_copy(made.stock, NULL);
    made.stock->free_cores = node->free_cores;
    core->rooms[node->rank].stock = made.stock;
    core->empty_rooms[node->rank].stock = made.empty_stock;
    node->inventory = xmalloc(sizeof made);
    *node->inventory = made;
}

void inventory_release(struct live_node *node)
{
    struct inventory *inventory = node->inventory;
    if (!inventory)
        return;
    for (size_t i = 0; i < inventory->count; i++)
        bitmap_destroy(&inventory->near[i]);
    free((void *)inventory->near);
    free(inventory->stock);
    free(inventory->empty_stock);
    free(inventory->completed);
    free(inventory->found);
    free(inventory);
    node->inventory = NULL;
}

static bool is_of(const struct lot *lot, const struct gres_sum *sum)
{
    return text_equal(lot->device->name, sum->name) &&
           text_equal_nocase(lot->device->type, sum->type);
}

static void add_kind(const struct gres_sum *sum, struct buffer *out)
{
    buffer_printf(out, "%s%s:%s%s", out->size ? "," : "", sum->name, sum->type ? sum->type : "",
                  sum->type ? ":" : "");
}

/* gpu:a100:2(S:0-1) */
static void add_declared(struct core *core, const struct live_node *node,
                         const struct gres_sum *sum, struct buffer *out)
{
    SCOPED_BITMAP(sockets);
    bool no_consume = false;
    FOR_EACH_LOT (lot, node->inventory->stock) {
        if (!is_of(lot, sum))
            continue;
        no_consume |= lot->device->no_consume;
        if (lot->near)
            FOR_EACH_BIT (near, lot->near)
                hwloc_bitmap_set(sockets, near / cores_in_socket(node));
        else if (lot->device->cores)
            hwloc_bitmap_set_range(sockets, 0, (int)(node->cores / cores_in_socket(node)) - 1);
    }
    add_kind(sum, out);
    buffer_add_text(out, no_consume ? "no_consume:" : "");
    gres_count_format(sum->count, out);
    if (!hwloc_bitmap_iszero(sockets))
        buffer_printf(out, "(S:%s)", bitmap_text(sockets, &core->scratch));
}

/* gpu:a100:1(IDX:0), shard:a100:3(3/4,0/4) or bandwidth:2G */
static void add_used(struct core *core, const struct stock *stock, const struct gres_sum *sum,
                     struct buffer *out)
{
    SCOPED_BITMAP(indices);
    SCOPED_BUFFER(shares);
    uint64_t used = 0;
    bool pooled = false;
    FOR_EACH_LOT (lot, stock) {
        if (!is_of(lot, sum))
            continue;
        used += lot->total - lot->free;
        pooled |= lot->device->pooled;
        if (lot->free < lot->total)
            hwloc_bitmap_set(indices, lot->device->index);
        buffer_printf(&shares, "%s%" PRIu64 "/%" PRIu64, shares.size ? "," : "",
                      lot->total - lot->free, lot->total);
    }
    add_kind(sum, out);
    buffer_add_number(out, used);
    if (gres_is_shared(sum->name))
        buffer_printf(out, "(%s)", buffer_text(&shares));
    else if (!pooled)
        buffer_printf(out, "(IDX:%s)", used ? bitmap_text(indices, &core->scratch) : "N/A");
}

/* As in Slurm, a node has used none of each type that it lacks. */
static void add_lacking(struct core *core, const struct stock *stock, struct buffer *out)
{
    for (const char **name =
             text_split(&core->scratch, core->settings->gres_types, ',', &(size_t){ 0 });
         *name; name++)
        if (!stock_total(stock, &(struct gres_want){ .name = *name }))
            buffer_printf(out, "%s%s:0", out->size ? "," : "", *name);
}

void inventory_describe(struct core *core, const struct live_node *live, struct node *node)
{
    if (text_is_empty(core->settings->gres_types))
        return;
    const struct stock *stock = live->inventory ? live->inventory->stock : NULL;
    SCOPED_TALLY(all);
    SCOPED_TALLY(in_use);
    FOR_EACH_LOT (lot, stock) {
        gres_tally_add(&all, lot->device->name, lot->device->type, lot->total);
        gres_tally_add(&in_use, lot->device->name, lot->device->type, lot->total - lot->free);
    }
    SCOPED_BUFFER(declared);
    SCOPED_BUFFER(used);
    for (size_t i = 0; i < all.count; i++) {
        add_declared(core, live, &all.sums[i], &declared);
        add_used(core, stock, &all.sums[i], &used);
    }
    add_lacking(core, stock, &used);
    node->gres = declared.size ? arena_strdup(&core->scratch, buffer_text(&declared)) : NULL;
    node->gres_used = arena_strdup(&core->scratch, buffer_text(&used));
    node->tres = gres_tally_tres(&all, core->settings->tracked_tres, &core->scratch);
    node->used_tres = gres_tally_tres(&in_use, core->settings->tracked_tres, &core->scratch);
}

const char *partition_tres(struct core *core, const struct live_partition *partition)
{
    if (!core->settings->tracked_tres)
        return NULL;
    SCOPED_TALLY(tally);
    FOR_EACH_BIT (rank, partition->nodes)
        FOR_EACH_LOT (lot, core->empty_rooms[rank].stock)
            gres_tally_add(&tally, lot->device->name, lot->device->type, lot->total);
    return gres_tally_tres(&tally, core->settings->tracked_tres, &core->scratch);
}
