#include "cli/status/node_groups.h"

#include "schemas/base/arena.h"
#include "schemas/values/hostlist.h"

#include <uthash.h>

struct entry {
    size_t position;
    UT_hash_handle hh;
};

struct index {
    struct entry *entries;
    struct arena arena;
};

static void index_release(struct index *index)
{
    HASH_CLEAR(hh, index->entries);
    arena_release(&index->arena);
}

static const struct entry *index_find(const struct index *index, struct bytes key)
{
    struct entry *found;
    HASH_FIND(hh, index->entries, key.data, key.size, found);
    return found;
}

static void index_add(struct index *index, struct bytes key, size_t position)
{
    struct entry *entry = ARENA_NEW(&index->arena, struct entry, 1);
    entry->position = position;
    key = arena_bytes(&index->arena, key);
    HASH_ADD_KEYPTR(hh, index->entries, key.data, key.size, entry);
}

struct maker {
    const struct grouping *grouping;
    struct node_groups made;
    struct index groups_by_look, partitions_by_name;
    struct buffer look, scratch;
};

static void maker_release(struct maker *maker)
{
    index_release(&maker->groups_by_look);
    index_release(&maker->partitions_by_name);
    buffer_release(&maker->look);
    buffer_release(&maker->scratch);
}

/* What a group of one node shows in the columns that part groups. */
static struct bytes look_of(struct maker *maker, const struct node_group *alone)
{
    const struct grouping *grouping = maker->grouping;
    unsigned parting = PARTS_GROUPS | (grouping->exact ? PARTS_EXACT_GROUPS : 0);
    maker->look.size = 0;
    buffer_add_char(&maker->look, '\0'); /* a key is never empty */
    for (size_t i = 0; i < grouping->column_count; i++) {
        enum overflow overflow;
        if (!(grouping->columns[i]->traits & parting))
            continue;
        const char *text = column_text(grouping->columns[i], alone, &maker->scratch, &overflow);
        buffer_add(&maker->look, text, strlen(text) + 1);
    }
    return buffer_bytes(&maker->look);
}

static void add_node(struct maker *maker, const struct node *node,
                     const struct partition *partition, size_t partition_position)
{
    struct node_group alone = { partition, partition_position, node, &node, .count = 1 };
    const struct entry *known = NULL;
    if (!maker->grouping->each_node) {
        struct bytes look = look_of(maker, &alone);
        known = index_find(&maker->groups_by_look, look);
        if (!known)
            index_add(&maker->groups_by_look, look, maker->made.count);
    }
    if (!known)
        APPEND(maker->made.groups, maker->made.count,
               (struct node_group){ partition, partition_position, .node = node });
    struct node_group *group = &maker->made.groups[known ? known->position : maker->made.count - 1];
    if (partition_position < group->partition_position) {
        group->partition = partition;
        group->partition_position = partition_position;
    }
    /* Two of a node's partitions can lead it to the same group, where it counts once. */
    if (group->count == 0 || group->members[group->count - 1] != node)
        APPEND(group->members, group->count, node);
}

static bool names_partitions(const struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->column_count; i++)
        if (grouping->columns[i]->traits & NAMES_PARTITION)
            return true;
    return false;
}

static int compare_members(const void *a, const void *b)
{
    return hostname_compare((*(const struct node *const *)a)->name,
                            (*(const struct node *const *)b)->name);
}

struct node_groups node_groups_make(const struct node_page *page, const struct grouping *grouping)
{
    OWNED(maker_release) struct maker maker = { .grouping = grouping };
    FREED bool *has_nodes = xcalloc(page->partitions_count + 1, sizeof *has_nodes);
    for (size_t i = 0; i < page->partitions_count; i++)
        index_add(&maker.partitions_by_name, bytes_of_text(page->partitions[i].name), i);
    for (const struct node *node = page->nodes; node < page->nodes + page->nodes_count; node++)
        for (size_t i = 0; i < node->partitions_count; i++) {
            const struct entry *partition =
                index_find(&maker.partitions_by_name, bytes_of_text(node->partitions[i]));
            if (!partition)
                continue;
            has_nodes[partition->position] = true;
            add_node(&maker, node, &page->partitions[partition->position], partition->position);
        }
    for (size_t i = 0; i < maker.made.count; i++)
        qsort((void *)maker.made.groups[i].members, maker.made.groups[i].count,
              sizeof(struct node *), compare_members);
    if (!grouping->each_node && names_partitions(grouping))
        for (size_t i = 0; i < page->partitions_count; i++)
            if (!has_nodes[i])
                APPEND(maker.made.groups, maker.made.count,
                       (struct node_group){ &page->partitions[i], .partition_position = i });
    return maker.made;
}

void node_groups_release(struct node_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        free((void *)groups->groups[i].members);
    free(groups->groups);
    *groups = (struct node_groups){ 0 };
}
