/* Asks the controller for jobs, steps or history, one page at a time. */
#pragma once

#include "broker/local/client.h"

struct job_pages {
    struct client *client;
    const struct wire_type *type;
    const void *query;
    uint64_t *after; /* in the query */
    int status;      /* -1 once a page could not be had */
    bool is_over;
    struct arena arena;
};

// clang-format off
#define QUERY_TYPE(query) _Generic((query), \
    struct job_query *: &job_query_type, \
    struct step_query *: &step_query_type, \
    struct history_query *: &history_query_type)
// clang-format on

/* It moves the query on with each page. */
#define SCOPED_JOB_PAGES(name, client, query) \
    OWNED(job_pages_release)                  \
    struct job_pages name = { (client), QUERY_TYPE(query), (query), .after = &(query)->after }
#define FOR_EACH_JOB_PAGE(page, pages, error) \
    for (const struct job_page *page; (page = job_pages_next(pages, error));)

/* A page lasts until the next. NULL after the last, or with the error. */
const struct job_page *job_pages_next(struct job_pages *pages, struct error *error);
void job_pages_release(struct job_pages *pages);
