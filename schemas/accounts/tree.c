/* The tree of associations, and the limits and QOS that are inherited along it. */
#include "schemas/accounts/book.h"

#include "schemas/base/text.h"

bool limit_is_on_tres(enum limit_kind kind)
{
    switch (kind) {
    case LIMIT_KIND_GRP_TRES:
    case LIMIT_KIND_GRP_TRES_MINS:
    case LIMIT_KIND_GRP_TRES_RUN_MINS:
    case LIMIT_KIND_MAX_TRES:
    case LIMIT_KIND_MAX_TRES_PER_NODE:
    case LIMIT_KIND_MAX_TRES_MINS:
    case LIMIT_KIND_MAX_TRES_PER_USER:
    case LIMIT_KIND_MAX_TRES_PER_ACCOUNT:
    case LIMIT_KIND_MIN_TRES:
    case LIMIT_KIND_MAX_TRES_RUN_MINS_PER_USER:
    case LIMIT_KIND_MAX_TRES_RUN_MINS_PER_ACCOUNT:
        return true;
    default:
        return false;
    }
}

bool limit_is_inherited(enum limit_kind kind)
{
    return kind > LIMIT_KIND_GRP_TRES_RUN_MINS;
}

const struct limit *limit_find(struct limit_list limits, enum limit_kind kind, const char *tres)
{
    for (size_t i = 0; i < limits.count; i++)
        if (limits.items[i].kind == kind && text_equal(limits.items[i].tres, tres))
            return &limits.items[i];
    return NULL;
}

bool names_have(struct name_list names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (text_equal(names.items[i], name))
            return true;
    return false;
}

struct name_list names_with(struct name_list names, const char *name, struct arena *arena)
{
    if (names_have(names, name))
        return names;
    const char **items = ARENA_NEW(arena, const char *, names.count + 1);
    size_t at = names.count;
    for (; at && strcmp(names.items[at - 1], name) > 0; at--)
        items[at] = names.items[at - 1];
    items[at] = name;
    while (at--)
        items[at] = names.items[at];
    return (struct name_list){ items, names.count + 1 };
}

struct name_list names_without(struct name_list names, const char *name, struct arena *arena)
{
    const char **items = ARENA_NEW(arena, const char *, names.count);
    size_t count = 0;
    for (size_t i = 0; i < names.count; i++)
        if (!text_equal(names.items[i], name))
            items[count++] = names.items[i];
    return (struct name_list){ items, count };
}

static struct limit_list inherit_limits(const struct entry *entry, struct arena *arena)
{
    struct limit_list own = LIMITS_OF(entry->association);
    if (!entry->parent || !entry->parent->limits.count)
        return own;
    struct limit_list above = entry->parent->limits;
    struct limit *items = ARENA_NEW(arena, struct limit, own.count + above.count);
    size_t count = 0;
    for (size_t i = 0; i < own.count; i++)
        items[count++] = own.items[i];
    for (const struct limit *limit = above.items; limit < above.items + above.count; limit++)
        if (limit_is_inherited(limit->kind) && !limit_find(own, limit->kind, limit->tres))
            items[count++] = *limit;
    return (struct limit_list){ items, count };
}

static struct name_list inherit_qos(const struct entry *entry, struct arena *arena)
{
    struct name_list own = NAMES_OF(entry->association, qos);
    struct name_list allowed = entry->parent ? entry->parent->allowed_qos : (struct name_list){ 0 };
    for (size_t i = 0; i < own.count; i++)
        if (own.items[i][0] != '+' && own.items[i][0] != '-')
            allowed = (struct name_list){ 0 };
    for (size_t i = 0; i < own.count; i++) {
        const char *item = own.items[i];
        allowed = item[0] == '-' ? names_without(allowed, item + 1, arena)
                                 : names_with(allowed, item + (item[0] == '+'), arena);
    }
    return allowed;
}

static int compare_names(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_siblings(const void *first, const void *second)
{
    const struct association *a = (*(struct entry *const *)first)->association;
    const struct association *b = (*(struct entry *const *)second)->association;
    if (!a->user != !b->user)
        return a->user ? -1 : 1;
    int order = a->user ? compare_names(a->user, b->user) : compare_names(a->account, b->account);
    if (!order && !a->partition != !b->partition)
        return a->partition ? -1 : 1;
    return order ? order : compare_names(a->partition, b->partition);
}

struct entry *entry_next(const struct entry *entry, const struct entry *top)
{
    if (entry->children)
        return entry->children;
    while (entry != top && !entry->next)
        entry = entry->parent;
    return entry == top ? NULL : entry->next;
}

uint32_t entry_left(const struct entry *entry)
{
    return 2 * entry->order - entry->depth + 1;
}

struct entry *book_link(struct book *book)
{
    size_t count = 0, slots = book->shelves[SHELF_ASSOCIATIONS].count;
    FREED struct entry **sorted = xcalloc(slots + 1, sizeof(struct entry *));
    for (uint32_t id = 1; id <= slots; id++) {
        struct entry *entry = book_at(book, SHELF_ASSOCIATIONS, id);
        if (!entry)
            continue;
        entry->parent = entry->children = entry->next = NULL;
        entry->limits = LIMITS_OF(entry->association);
        if (!entry_is_deleted(entry))
            sorted[count++] = entry;
    }
    qsort(sorted, count, sizeof(struct entry *), compare_siblings);
    struct entry *root = book_association(book, root_account, NULL, NULL);
    while (count--) {
        struct entry *entry = sorted[count];
        const struct association *own = entry->association;
        struct entry *above =
            book_association(book, own->user ? own->account : own->parent, NULL, NULL);
        if (above && entry != root) {
            entry->next = above->children;
            above->children = entry;
        }
    }
    uint32_t order = 0;
    for (struct entry *entry = root; entry; entry = entry_next(entry, root)) {
        entry->order = order++;
        for (struct entry *child = entry->children; child; child = child->next)
            child->parent = entry;
        entry->depth = entry->parent ? entry->parent->depth + 1 : 0;
        entry->limits = inherit_limits(entry, &book->arena);
        entry->allowed_qos = inherit_qos(entry, &book->arena);
        entry->default_qos = entry->association->default_qos;
        if (!entry->default_qos && entry->parent)
            entry->default_qos = entry->parent->default_qos;
    }
    return root;
}

bool book_coordinates(const struct book *book, const struct account_user *user, const char *account)
{
    if (!user || !user->coordinates_count)
        return false;
    for (const struct entry *at = book_association(book, account, NULL, NULL); at; at = at->parent)
        if (names_have(NAMES_OF(user, coordinates), at->association->account))
            return true;
    return false;
}
