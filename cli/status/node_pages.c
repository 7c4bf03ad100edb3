#include "cli/status/node_pages.h"

#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"

#include <limits.h>
#include <unistd.h>

const struct node_page *node_pages_fetch(struct client *client, struct node_query query,
                                         struct arena *arena, struct error *error)
{
    struct node_page *whole = ARENA_NEW(arena, struct node_page, 1);
    SCOPED_BUFFER(nodes);
    do {
        const struct node_page *page = client_call(client, &node_query_type, &query, arena, error);
        if (!page)
            return NULL;
        if (!query.after)
            *whole = *page;
        if (page->nodes_count)
            buffer_add(&nodes, page->nodes, page->nodes_count * sizeof *page->nodes);
        query.after = page->next;
    } while (query.after);
    whole->nodes_count = nodes.size / sizeof *whole->nodes;
    struct node *all = ARENA_NEW(arena, struct node, whole->nodes_count + 1);
    whole->nodes = nodes.size ? memcpy(all, nodes.data, nodes.size) : all;
    return whole;
}

static int compare_names(const void *a, const void *b)
{
    return hostname_compare(*(const char *const *)a, *(const char *const *)b);
}

static const char **find_name(const struct hostlist *sorted, const char *name)
{
    return name ? (const char **)bsearch((const void *)&name, (const void *)sorted->names,
                                         sorted->count, sizeof name, compare_names)
                : NULL;
}

const char *this_host(struct arena *arena)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    return arena_strndup(arena, name, strcspn(name, "."));
}

static const char *resolve_hostnames(const struct node_page *all, const struct hostlist *asked,
                                     struct arena *arena, struct error *error)
{
    bool *is_known = ARENA_NEW(arena, bool, asked->count);
    const char **names = ARENA_NEW(arena, const char *, all->nodes_count + 1);
    const char *host = this_host(arena);
    size_t count = 0;
    for (const struct node *node = all->nodes; node < all->nodes + all->nodes_count; node++) {
        bool is_here = text_equal(node->name, host) || text_equal(node->hostname, host);
        const char *aliases[] = { node->name, node->hostname, is_here ? "localhost" : NULL };
        bool is_asked = false;
        for (size_t i = 0; i < COUNT_OF(aliases); i++) {
            const char **found = find_name(asked, aliases[i]);
            if (found)
                is_asked = is_known[found - asked->names] = true;
        }
        if (is_asked)
            names[count++] = node->name;
    }
    for (size_t i = 0; i < asked->count; i++)
        if (!is_known[i]) {
            error_set(error, ERROR_CODE_NODE_NAME, "%s; sinfo -N lists the nodes", asked->names[i]);
            return NULL;
        }
    SCOPED_BUFFER(folded);
    hostlist_fold(names, count, &folded);
    return arena_strdup(arena, buffer_text(&folded));
}

const char *node_names_resolve(struct client *client, const char *list, struct arena *arena,
                               struct error *error)
{
    struct hostlist asked;
    if (hostlist_expand(list, arena, &asked, error) < 0)
        return NULL;
    if (asked.count == 0) {
        error_set(error, ERROR_CODE_NODE_NAME, "the list is empty; name at least one node");
        return NULL;
    }
    hostlist_sort_unique(&asked);
    struct node_query query = { .nodes = list, .hidden = true };
    const struct node_page *page = node_pages_fetch(client, query, arena, error);
    if (!page || page->nodes_count == asked.count)
        return page ? list : NULL;
    query.nodes = NULL;
    page = node_pages_fetch(client, query, arena, error);
    return page ? resolve_hostnames(page, &asked, arena, error) : NULL;
}
