#include "controller/core/jobs/selection.h"

#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/runs.h"
#include "schemas/values/job_name.h"

int ref_parse_tasks(const struct job_ref *ref, struct ranges *tasks, struct error *error)
{
    struct error cause;
    if (ranges_parse(ref->tasks, MAX_ARRAY_SIZE, tasks, &cause) < 0)
        return fail(error, ERROR_CODE_JOB_ID, "%s", cause.message);
    return 0;
}

static void add_tasks(const struct array *array, const struct ranges *wanted, uint64_t **serials,
                      size_t *count)
{
    if (!wanted || ranges_size(wanted) > HASH_COUNT(array->tasks)) {
        for (const struct member *member = array->tasks; member; member = member->hh.next)
            if (!wanted || ranges_contain(wanted, member->task))
                APPEND(*serials, *count, member->run->serial);
        return;
    }
    for (const struct range *range = wanted->items; range < wanted->items + wanted->count; range++)
        for (uint32_t task = range->first; task <= range->last; task += MAX(range->step, 1)) {
            const struct member *member;
            HASH_FIND(hh, array->tasks, &task, sizeof task, member);
            if (member)
                APPEND(*serials, *count, member->run->serial);
        }
}

int select_named(struct core *core, const struct job_ref *ref, uint64_t **serials, size_t *count,
                 struct error *error)
{
    SCOPED_RANGES(wanted);
    if (ref_parse_tasks(ref, &wanted, error) < 0)
        return -1;
    const struct array *array = array_find(core, ref->id);
    if (!array || ref->has_component) {
        const struct run *run = ref->tasks ? NULL : run_by_id(core, ref->id);
        if (run && run->het_count && !run->het_offset)
            components_named(core, run, ref, serials, count);
        else if (run && !ref->has_component)
            APPEND(*serials, *count, run->serial);
        return 0;
    }
    /* The bundles come first, so the last serial is a task's if there is one. */
    for (const struct member *member = array->bundles; member; member = member->next)
        APPEND(*serials, *count, member->run->serial);
    add_tasks(array, ref->tasks ? &wanted : NULL, serials, count);
    return 0;
}

const char *ref_text(struct core *core, const struct job_ref *ref)
{
    SCOPED_BUFFER(text);
    job_ref_format(ref, &text);
    return arena_strndup(&core->scratch, text.data, MIN(text.size, MAX_NAME));
}

int no_such_job(struct core *core, const struct job_ref *ref, struct error *error)
{
    return fail(error, ERROR_CODE_JOB_ID, "there is no job %s; sacct shows those that ended",
                ref_text(core, ref));
}

struct run *select_one(struct core *core, const struct job_ref *ref, struct error *error)
{
    struct run *run = ref->tasks || ref->has_component ? NULL : run_by_id(core, ref->id);
    FREED uint64_t *serials = NULL;
    size_t count = 0;
    if ((ref->tasks || ref->has_component) && select_named(core, ref, &serials, &count, error) < 0)
        return NULL;
    if (count)
        run = run_by_serial(core, serials[count - 1]);
    if (!run)
        (void)no_such_job(core, ref, error);
    return run;
}

bool filter_may_take_uid(const struct job_filter *filter, uint32_t uid)
{
    return !filter || filter->uids_count != 1 || filter->uids[0] == uid;
}
