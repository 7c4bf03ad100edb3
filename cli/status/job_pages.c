#include "cli/status/job_pages.h"

const struct job_page *job_pages_next(struct job_pages *pages, struct error *error)
{
    if (pages->is_over)
        return NULL;
    arena_release(&pages->arena);
    const struct job_page *page =
        client_call(pages->client, pages->type, pages->query, &pages->arena, error);
    *pages->after = page ? page->next : 0;
    pages->is_over = !*pages->after;
    pages->status = page ? 0 : -1;
    return page;
}

void job_pages_release(struct job_pages *pages)
{
    arena_release(&pages->arena);
}
