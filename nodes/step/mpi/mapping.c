#include "nodes/step/mpi/mapping.h"

static size_t run_length(const uint32_t *nodes, size_t count, size_t first)
{
    size_t end = first;
    while (end < count && nodes[end] == nodes[first])
        end++;
    return end - first;
}

static bool format_blocks(const uint32_t *nodes, size_t count, size_t limit, struct buffer *out)
{
    SCOPED_BUFFER(text);
    buffer_add_text(&text, "(vector");
    for (size_t rank = 0; rank < count && text.size < limit;) {
        uint32_t first = nodes[rank], node_count = 0;
        size_t ranks_each = run_length(nodes, count, rank);
        for (; rank < count && nodes[rank] == first + node_count &&
               run_length(nodes, count, rank) == ranks_each;
             rank += ranks_each)
            node_count++;
        buffer_printf(&text, ",(%u,%u,%zu)", first, node_count, ranks_each);
    }
    if (text.size >= limit)
        return false;
    buffer_printf(out, "%s)", buffer_text(&text));
    return true;
}

/* The length of the shortest beginning that the rest repeats, by Knuth, Morris and Pratt. */
static size_t shortest_period(const uint32_t *nodes, size_t count)
{
    FREED size_t *borders = xcalloc(count, sizeof *borders);
    size_t border = 0;
    for (size_t i = 1; i < count; i++) {
        while (border > 0 && nodes[i] != nodes[border])
            border = borders[border - 1];
        border += nodes[i] == nodes[border];
        borders[i] = border;
    }
    return count - border;
}

bool mapping_format(const uint32_t *task_nodes, size_t count, size_t limit, struct buffer *out)
{
    return format_blocks(task_nodes, count, limit, out) ||
           format_blocks(task_nodes, shortest_period(task_nodes, count), limit, out);
}
