#include "controller/core/cluster/nodes.h"

#include "controller/core/cluster/features.h"
#include "controller/core/cluster/hardware.h"
#include "controller/core/cluster/reserved.h"
#include "controller/core/cluster/service.h"
#include "controller/core/cluster/switches.h"
#include "controller/core/cluster/vacancies.h"
#include "controller/core/events/triggers.h"
#include "controller/core/gres/inventory.h"
#include "controller/core/history/periods.h"
#include "controller/core/output.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/timeline/timeline.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/wire/wire.h"

/* Nodes are mostly alike, and a bitmap takes over a hundred bytes. */
static hwloc_const_bitmap_t shared_usable_cores(struct core *core, const struct live_node *node)
{
    SCOPED_BITMAP(usable);
    reserved_leave_cores(node, usable);
    for (size_t i = core->core_set_count; i-- > 0;)
        if (hwloc_bitmap_isequal(core->core_sets[i], usable))
            return core->core_sets[i];
    hwloc_bitmap_t kept = bitmap_new();
    hwloc_bitmap_copy(kept, usable);
    APPEND(core->core_sets, core->core_set_count, kept);
    return kept;
}

void node_resize(struct core *core, struct live_node *node)
{
    const struct hardware *hardware = &node->declared->hardware;
    uint32_t sockets = MAX(hardware->sockets, 1);
    node->cores = MAX(MIN(sockets * hardware->cores_per_socket, hardware->cpus), 1);
    node->threads = MAX(hardware->cpus / node->cores, 1);
    node->grain = core->settings->whole_sockets ? MAX(node->cores / sockets, 1) : 1;
    node->usable_cores = shared_usable_cores(core, node);
    hwloc_bitmap_copy(node->free_cores, node->usable_cores);
    core->rooms[node->rank] = core->empty_rooms[node->rank] =
        (struct room){ .cores = bitmap_count(node->usable_cores),
                       .memory = reserved_leave_memory(node) };
    vacancies_update(core, node);
    inventory_build(core, node);
    timeline_touch_node(core, node);
}

static uint32_t hash_name(const char *name)
{
    unsigned hash;
    HASH_VALUE(name, strlen(name), hash);
    return hash;
}

static void node_init(struct core *core, struct live_node *node, uint32_t order)
{
    const struct node_declaration *declared = &core->settings->nodes[order];
    *node = (struct live_node){
        .declared = declared,
        .order = order,
        .free_cores = bitmap_new(),
        .memory = wire_clone(&node_memory_type, &(struct node_memory){ .name = declared->name }),
    };
    index_add(&core->nodes_by_name, &node->by_name, hash_name(declared->name));
}

static int compare_weights(const void *left, const void *right)
{
    const struct live_node *a = *(struct live_node *const *)left;
    const struct live_node *b = *(struct live_node *const *)right;
    if (a->declared->weight != b->declared->weight)
        return a->declared->weight < b->declared->weight ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static void partitions_init(struct core *core)
{
    core->partition_count = core->settings->partition_count;
    core->partitions = xcalloc(core->partition_count, sizeof *core->partitions);
    for (size_t i = 0; i < core->partition_count; i++) {
        struct live_partition *partition = &core->partitions[i];
        partition->declared = &core->settings->partitions[i];
        partition->nodes = bitmap_new();
        partition->shapes = queue_heap_of_shapes();
        struct error error;
        if (nodes_parse(core, partition->declared->nodes, partition->nodes, &error) < 0)
            note(core, "partition %s: %s", partition->declared->name, error.message);
    }
}

void nodes_init(struct core *core)
{
    size_t count = core->node_count = core->settings->node_count;
    core->nodes = xcalloc(count, sizeof *core->nodes);
    core->ranked_nodes = (struct live_node **)xcalloc(count, sizeof(struct live_node *));
    core->rooms = xcalloc(count, sizeof *core->rooms);
    core->empty_rooms = xcalloc(count, sizeof *core->empty_rooms);
    core->alive = bitmap_new();
    core->open = bitmap_new();
    core->ready = bitmap_new();
    core->changed = bitmap_new();
    core->alive_version = 1;
    for (uint32_t i = 0; i < count; i++) {
        node_init(core, &core->nodes[i], i);
        core->ranked_nodes[i] = &core->nodes[i];
    }
    qsort((void *)core->ranked_nodes, count, sizeof(struct live_node *), compare_weights);
    for (uint32_t rank = 0; rank < count; rank++) {
        struct live_node *node = core->ranked_nodes[rank];
        node->rank = rank;
        node_resize(core, node);
        features_add_node(core, node);
    }
    partitions_init(core);
    switches_init(core);
}

void nodes_release(struct core *core)
{
    for (size_t i = 0; i < core->partition_count; i++) {
        bitmap_destroy(&core->partitions[i].nodes);
        heap_release(&core->partitions[i].shapes);
    }
    free(core->partitions);
    features_release(core);
    switches_release(core);
    vacancies_release(core);
    for (size_t i = 0; i < core->core_set_count; i++)
        bitmap_destroy(&core->core_sets[i]);
    free((void *)core->core_sets);
    for (size_t i = 0; i < core->node_count; i++) {
        timer_cancel(&core->timeouts, &core->nodes[i].silence);
        timer_cancel(&core->calendar, &core->nodes[i].chore);
        index_remove(&core->nodes_by_name, &core->nodes[i].by_name);
        bitmap_destroy(&core->nodes[i].free_cores);
        inventory_release(&core->nodes[i]);
        free(core->nodes[i].memory);
        free(core->nodes[i].daemon);
        free(core->nodes[i].completed);
        free(core->nodes[i].strays);
    }
    free(core->nodes);
    free((void *)core->ranked_nodes);
    free(core->rooms);
    free(core->empty_rooms);
    bitmap_destroy(&core->alive);
    bitmap_destroy(&core->open);
    bitmap_destroy(&core->ready);
    bitmap_destroy(&core->changed);
}

struct live_node *node_find(struct core *core, const char *name)
{
    if (!name)
        return NULL;
    uint32_t hash = hash_name(name);
    for (struct index_entry *entry = NULL;
         (entry = index_next(&core->nodes_by_name, hash, entry));) {
        struct live_node *node = CONTAINER_OF(entry, struct live_node, by_name);
        if (text_equal(node->declared->name, name))
            return node;
    }
    return NULL;
}

struct live_partition *partition_find(struct core *core, const char *name)
{
    for (size_t i = 0; i < core->partition_count; i++)
        if (text_equal(core->partitions[i].declared->name, name))
            return &core->partitions[i];
    return NULL;
}

struct live_partition *partition_default(struct core *core)
{
    for (size_t i = 0; i < core->partition_count; i++)
        if (core->partitions[i].declared->is_default)
            return &core->partitions[i];
    return NULL;
}

int nodes_parse(struct core *core, const char *folded, hwloc_bitmap_t out, struct error *error)
{
    SCOPED_ARENA(arena);
    struct hostlist list;
    if (hostlist_expand(folded, &arena, &list, error) < 0)
        return -1;
    for (size_t i = 0; i < list.count; i++) {
        const struct live_node *node = node_find(core, list.names[i]);
        if (!node)
            return fail(error, ERROR_CODE_NODE_NAME, "there is no node %s; sinfo -N lists them",
                        list.names[i]);
        hwloc_bitmap_set(out, node->rank);
    }
    return 0;
}

void nodes_parse_known(struct core *core, const char *folded, hwloc_bitmap_t out)
{
    SCOPED_ARENA(arena);
    struct hostlist list;
    struct error ignored;
    if (hostlist_expand(folded, &arena, &list, &ignored) < 0)
        return;
    for (size_t i = 0; i < list.count; i++) {
        const struct live_node *node = node_find(core, list.names[i]);
        if (node)
            hwloc_bitmap_set(out, node->rank);
    }
}

const char *nodes_fold(struct core *core, hwloc_const_bitmap_t ranks)
{
    SCOPED_BUFFER(folded);
    const char **names = SCRATCH_NEW(core, const char *, bitmap_count(ranks));
    size_t count = 0;
    for (size_t i = 0; i < core->node_count; i++)
        if (hwloc_bitmap_isset(ranks, core->nodes[i].rank))
            names[count++] = core->nodes[i].declared->name;
    hostlist_fold(names, count, &folded);
    return arena_strdup(&core->scratch, buffer_text(&folded));
}

bool node_is_down(const struct live_node *node)
{
    const struct node_memory *memory = node->memory;
    return memory->down || (node->declared->down && !memory->undeclared_down) ||
           (memory->reboot && memory->reboot->stage >= REBOOT_STAGE_ISSUED);
}

bool node_is_drained(const struct live_node *node)
{
    const struct node_memory *memory = node->memory;
    return memory->drain || (node->declared->drain && !memory->undeclared_drain) ||
           (memory->reboot && memory->reboot->asap);
}

/* A daemon learns from its first registration what to constrain, and registers again once it can.
 */
static bool can_constrain(const struct core *core, const struct live_node *node)
{
    return !containment_constrains(&core->settings->containment) ||
           (node->daemon && node->daemon->constrains);
}

void node_refresh(struct core *core, struct live_node *node)
{
    bool alive = node->responding && !node_is_down(node) && !node_is_drained(node);
    if (alive != (bool)hwloc_bitmap_isset(core->alive, node->rank))
        core->alive_version++;
    bitmap_put(core->alive, node->rank, alive);
    bool is_ready = node->registered && !node->unsettled && !node->stray_count &&
                    !node->lacks_hardware && can_constrain(core, node);
    bool has_cores = core->rooms[node->rank].cores || node->sharers;
    bitmap_put(core->ready, node->rank, alive && is_ready);
    bitmap_put(core->open, node->rank,
               alive && is_ready && has_cores && !node->pledges && !node->claims);
    hwloc_bitmap_set(core->changed, node->rank);
    core->must_schedule = true;
    timeline_touch_node(core, node);
    service_set_timer(core, node);
    periods_review_node(core, node);
    triggers_follow_node(core, node);
}

void node_remember(struct live_node *node, uint64_t key, const struct node_memory *memory)
{
    struct node_memory *copy = wire_clone(&node_memory_type, memory);
    free(node->memory);
    node->memory = copy;
    node->memory_key = key;
}

void node_restore(struct core *core, uint64_t key, const struct node_memory *memory)
{
    struct live_node *node = node_find(core, memory->name);
    if (!node)
        return;
    node_remember(node, key, memory);
    hardware_restore(core, node);
}

void node_store(struct core *core, struct live_node *node, const struct node_memory *memory)
{
    node_remember(node, node->memory_key ? node->memory_key : take_serial(core), memory);
    store(core, TABLE_NODES, node->memory_key, node->memory);
}
