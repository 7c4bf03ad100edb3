/* NodeSet lines, and the nodes that a list of nodes and sets comes to. */
#include "schemas/settings/reading.h"

#include "schemas/base/text.h"
#include "schemas/settings/findings.h"
#include "schemas/values/hostlist.h"

enum {
    MAX_NODE_SETS = 1024,
    MAX_NAMES_RESOLVED = 32 * MAX_NODES, /* over all partitions, sets and DownNodes lines */
};

static const struct key node_set_rows[] = {
    { "NodeSet", TEXT_IN(struct node_set, name) },
    { "Feature", "Features", TEXT_IN(struct node_set, feature) },
    { "Nodes", KEY_FIELD(struct node_set, nodes, const char *, hostlist_value) },
};

const struct key_table node_set_keys = { "a NodeSet line", node_set_rows, COUNT_OF(node_set_rows) };

static const struct node_set *find_set(const struct reading *reading, const char *name)
{
    for (size_t i = 0; i < reading->node_set_count; i++)
        if (text_equal(reading->node_sets[i].name, name))
            return &reading->node_sets[i];
    return NULL;
}

int read_node_set_line(struct reading *reading, const struct line *line, struct error *error)
{
    struct node_set set = { .place = line->pairs->place };
    if (keys_assign_line(reading->settings, &node_set_keys, line, &set, error) < 0)
        return -1;
    if (!set.name || find_set(reading, set.name))
        return fail_at(error, set.place, "a NodeSet needs a name that no other has");
    if (reading->node_set_count == MAX_NODE_SETS)
        return fail_at(error, set.place, "there are more than %d NodeSets", MAX_NODE_SETS);
    APPEND(reading->node_sets, reading->node_set_count, set);
    return 0;
}

static int count_resolved(struct reading *reading, size_t names, struct error *error)
{
    reading->names_resolved += names;
    if (reading->names_resolved > MAX_NAMES_RESOLVED)
        return fail(error, ERROR_CODE_INVALID,
                    "the partitions and sets together name nodes more than %d times",
                    MAX_NAMES_RESOLVED);
    return 0;
}

/* Those with the feature, or without one all. */
static int add_matching(struct reading *reading, const char *feature, struct node_indices *out,
                        struct error *error)
{
    const struct settings *settings = reading->settings;
    for (uint32_t i = 0; i < settings->node_count; i++)
        if (!feature || text_list_has(settings->nodes[i].features, feature))
            APPEND(out->items, out->count, i);
    return count_resolved(reading, settings->node_count, error);
}

// NOLINTNEXTLINE(misc-no-recursion): a set holds no sets.
static int add_named(struct reading *reading, const char *text, bool sets_too,
                     struct node_indices *out, struct error *error)
{
    SCOPED_ARENA(arena);
    struct hostlist list;
    if (hostlist_expand(text, &arena, &list, error) < 0 ||
        count_resolved(reading, list.count, error) < 0)
        return -1;
    for (size_t i = 0; i < list.count; i++) {
        const char *name = list.names[i];
        const struct declared_node *node = find_node(reading, name);
        const struct node_set *set = !node && sets_too ? find_set(reading, name) : NULL;
        if (node) {
            if (!node->deleted)
                APPEND(out->items, out->count, node->index);
        } else if (set) {
            if (add_named(reading, set->nodes, false, out, error) < 0 ||
                (set->feature && add_matching(reading, set->feature, out, error) < 0))
                return -1;
        } else if (!text_equal_nocase(name, "ALL")) {
            const struct findings *findings = reading->settings->findings;
            if (!findings || !findings->has_lost_line)
                return fail(error, ERROR_CODE_INVALID,
                            "no NodeName%s line declares %s; add one, or take the name out",
                            sets_too ? " or NodeSet" : "", name);
        } else if (add_matching(reading, NULL, out, error) < 0) {
            return -1;
        }
    }
    return 0;
}

static int compare_indices(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static int resolve(struct reading *reading, const char *text, bool sets_too,
                   struct node_indices *out, struct error *error)
{
    struct node_indices found = { 0 };
    if (add_named(reading, text, sets_too, &found, error) < 0) {
        free(found.items);
        return -1;
    }
    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, compare_indices);
    *out = (struct node_indices){ .items = found.items };
    for (size_t i = 0; i < found.count; i++)
        if (!out->count || found.items[i] != out->items[out->count - 1])
            out->items[out->count++] = found.items[i];
    return 0;
}

int resolve_nodes(struct reading *reading, const char *text, struct node_indices *out,
                  struct error *error)
{
    return resolve(reading, text, true, out, error);
}

static int check_set(struct reading *reading, const struct node_set *set, struct error *error)
{
    if (find_node(reading, set->name))
        return fail_at(error, set->place, "NodeSet %s has the name of a node; give it another",
                       set->name);
    struct node_indices members;
    if (resolve(reading, set->nodes, false, &members, error) < 0)
        return fail_within_place(error, set->place);
    free(members.items);
    return 0;
}

int check_node_sets(struct reading *reading, struct error *error)
{
    for (size_t i = 0; i < reading->node_set_count; i++)
        if (check_set(reading, &reading->node_sets[i], error) < 0 &&
            !findings_forgive(reading->settings->findings, error))
            return -1;
    return 0;
}
