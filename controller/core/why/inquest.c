#include "controller/core/why/inquest.h"

#include "controller/core/jobs/runs.h"
#include "controller/core/reservations/access.h"
#include "controller/core/rights.h"

#include <ctype.h>

struct inquest inquest_into(struct core *core, const struct request *request, struct story *story,
                            struct run *run)
{
    struct job *job = run_load(core, run);
    const struct job *shown = run_show(core, run);
    job->reason = shown->reason;
    job->start_time = shown->start_time;
    job->active_siblings = shown->active_siblings;
    job->active_names = shown->active_names;
    job->planned_nodes = shown->planned_nodes;
    return (struct inquest){ core, request, story, run, job };
}

const char *other_job_words(const struct inquest *inquest, const struct run *other)
{
    const struct story *story = inquest->story;
    if (!may_see(inquest->core, &inquest->request->sender, other))
        return "another user's job";
    const struct job *job = run_load(inquest->core, other);
    if (inquest->run && inquest->run->uid == other->uid)
        return arena_printf(story->arena, "job %s", job_words(story, job));
    return arena_printf(story->arena, "job %s of %s", job_words(story, job),
                        clipped(story, job->user));
}

const char *reservation_words(const struct inquest *inquest, const struct live_reservation *live)
{
    if (!reservation_is_shown(inquest->core, inquest->request, live))
        return "a reservation";
    return arena_printf(inquest->story->arena, "reservation %s", live->record->name);
}

const char *opening_words(const struct story *story, const char *text)
{
    char *copy = arena_strdup(story->arena, text);
    *copy = (char)toupper((unsigned char)*copy);
    return copy;
}
