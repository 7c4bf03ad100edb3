#include "controller/server/hindsight.h"

#include "controller/core/why/ending.h"
#include "schemas/values/job_name.h"
#include "schemas/values/ranges.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>

enum { PAGES_READ = 10, STATES_COUNTED = 32 };

/* The rows that a reference means: one, or the tasks of an array, or components. */
struct family {
    struct job *chosen; /* the first that went wrong, or else the first */
    uint64_t states[STATES_COUNTED];
    size_t rows;
    bool is_cut;
};

static void family_release(struct family *family)
{
    free(family->chosen);
}

static void count_row(struct family *family, const struct job *job)
{
    SCOPED_RANGES(tasks);
    struct error ignored;
    size_t state = job_as_it_fares(job).state;
    family->rows++;
    if (state < STATES_COUNTED &&
        ranges_parse(job->array_pending, MAX_ARRAY_SIZE, &tasks, &ignored) == 0)
        family->states[state] += job->array_pending ? ranges_size(&tasks) : 1;
    if (family->chosen && (job_as_it_fares(family->chosen).state != JOB_STATE_COMPLETED ||
                           state == JOB_STATE_COMPLETED))
        return;
    free(family->chosen);
    family->chosen = wire_clone(&job_type, job);
}

static int read_family(struct database *database, const struct job_ref *ref,
                       const struct audience *audience, struct family *family, struct error *error)
{
    struct history_query query = { .filter = &(struct job_filter){ .jobs = ref, .jobs_count = 1 },
                                   .revoked = true };
    for (int pages = 0; pages < PAGES_READ && (!pages || query.after); pages++) {
        SCOPED_ARENA(arena);
        struct job_page page = { 0 };
        if (history_jobs(database, &query, audience, &arena, &page, error) < 0)
            return -1;
        for (size_t i = 0; i < page.jobs_count; i++)
            count_row(family, &page.jobs[i]);
        query.after = page.next;
    }
    family->is_cut = query.after;
    if (family->chosen)
        return 0;
    SCOPED_BUFFER(name);
    job_ref_format(ref, &name);
    return fail(error, ERROR_CODE_JOB_ID, "there is no job %s", buffer_text(&name));
}

static void tell_of_family(struct story *story, const struct family *family)
{
    SCOPED_BUFFER(counts);
    for (uint32_t state = 0; state < STATES_COUNTED; state++)
        if (family->states[state])
            buffer_printf(&counts, "%s%" PRIu64 " %s", counts.size ? ", " : "",
                          family->states[state], wire_enum_label(&job_state_enum, state));
    narrate(story, WHY_KIND_CAUSE, "Of %s %s: %s.", family->is_cut ? "the first of the" : "all the",
            family->chosen->het_job_id ? "components" : "array's tasks", buffer_text(&counts));
}

int hindsight_explain(struct database *database, const struct job_ref *ref,
                      const struct audience *audience, int64_t now, struct arena *arena,
                      struct why_answer *out, struct error *error)
{
    OWNED(family_release) struct family family = { 0 };
    if (read_family(database, ref, audience, &family, error) < 0)
        return -1;
    const struct job *job = family.chosen;
    struct job_ref own = { .id = job->id };
    if (job->array_job_id && !job->array_pending)
        own = (struct job_ref){ .id = job->array_job_id,
                                .tasks = arena_printf(arena, "%" PRIu32, job->array_task_id) };
    if (job->het_job_id)
        own = (struct job_ref){ .id = job->het_job_id,
                                .has_component = true,
                                .component = job->het_offset };
    const struct history_query query = { .filter =
                                             &(struct job_filter){ .jobs = &own, .jobs_count = 1 },
                                         .steps = true };
    struct job_page page = { 0 };
    struct error too_many; /* a job can be told of without its steps */
    if (!job->placement || history_jobs(database, &query, audience, arena, &page, &too_many) < 0)
        page.steps_count = 0;
    struct story story = { .arena = arena, .now = now };
    explain_ending(&story, job, page.steps, page.steps_count);
    if (family.rows > 1)
        tell_of_family(&story, &family);
    *out = story_finish(&story);
    return 0;
}
