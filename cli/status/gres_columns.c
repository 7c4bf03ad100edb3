#include "cli/status/gres_columns.h"

#include "schemas/values/gres.h"

static struct cell facet_cell(const struct job_row *row, int facet, struct buffer *scratch)
{
    SCOPED_ARENA(arena);
    const char *text =
        gres_request_text(row->step ? row->step->gres : row->spec->gres, facet, &arena);
    if (!text)
        return text_cell(NULL);
    buffer_add_text(scratch, text);
    return text_cell(buffer_text(scratch));
}

#define FACET(name, facet)                                                 \
    static struct cell get_##name(const void *row, struct buffer *scratch) \
    {                                                                      \
        return facet_cell(row, facet, scratch);                            \
    }                                                                      \
    const struct formula name = { get_##name, NEEDS(SPEC(gres)) }

FACET(row_gres_per_job, PER_JOB);
FACET(row_gres_per_node, PER_NODE);
FACET(row_gres_per_socket, PER_SOCKET);
FACET(row_gres_per_task, PER_TASK);
FACET(row_cpus_per_gres, FACET_CPUS);
FACET(row_memory_per_gres, FACET_MEMORY);
FACET(row_gres_bind, FACET_BIND);
