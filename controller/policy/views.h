/* Making views, and what they offer to plugins in C. */
#pragma once

#include "controller/policy/fields.h"

/* The view must stay where it is. */
void view_init(struct view *view, enum view_kind kind, struct arena *arena);
void view_of_job(struct view *view, const struct job *job, struct arena *arena);

static inline struct view *view_behind(struct sluice_job *job)
{
    return CONTAINER_OF(job, struct view, api);
}

/* NULL unless it is a new batch job. */
struct environment *view_environment(struct view *view);
/* A NULL value removes it. */
int view_set_variable(struct view *view, const char *name, const char *value, struct error *error);

/* Goes through the controller's jobs, a page at a time. Set the first two, and zero the rest. */
struct job_cursor {
    struct job_query query;
    bool as_caller;
    struct arena arena; /* of the page */
    const struct job_page *page;
    size_t taken;
    struct error error; /* why it ended early */
};

/* NULL at the end. The job lasts until the next call. */
const struct job *cursor_next(struct job_cursor *cursor);
void cursor_release(struct job_cursor *cursor);
