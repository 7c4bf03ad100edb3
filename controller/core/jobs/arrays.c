#include "controller/core/jobs/arrays.h"

#include "controller/core/jobs/awaiting.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/siblings/siblings.h"
#include "controller/core/waiters.h"
#include "controller/core/workflow/tallies.h"
#include "schemas/base/text.h"
#include "schemas/values/job_name.h"
#include "schemas/values/signals.h"

#include <assert.h>

/* Of the members that the throttle has held back, so many more than it has room for return to the
 * queue, since some may not fit. */
enum { SPARE_MEMBERS = 32 };

struct array *array_find(struct core *core, uint32_t id)
{
    struct array *array;
    HASH_FIND(hh, core->arrays, &id, sizeof id, array);
    return array;
}

static const char *text_of(struct core *core, const struct ranges *tasks)
{
    SCOPED_BUFFER(text);
    ranges_format(tasks, &text);
    return arena_strdup(&core->scratch, buffer_text(&text));
}

/* Taking scattered tasks from a set makes its text longer. */
static bool fits_record(const char *text)
{
    return strlen(text) <= MAX_HOSTLIST;
}

int array_parse(struct core *core, const char *text, struct job *job, struct error *error)
{
    uint32_t size = core->settings->max_array_size;
    if (size == 0)
        return fail(error, ERROR_CODE_ARRAY, "this cluster takes no arrays (MaxArraySize=0)");
    const char *percent = strchrnul(text, '%');
    const char *indices = arena_strndup(&core->scratch, text, (size_t)(percent - text));
    SCOPED_RANGES(tasks);
    struct error cause;
    if (*percent && text_to_u32(percent + 1, 0, INFINITE32, &job->array_throttle, &cause) < 0)
        return fail(error, ERROR_CODE_ARRAY, "after the %%: %s", cause.message);
    if (ranges_parse(indices, size - 1, &tasks, &cause) < 0)
        return fail(error, ERROR_CODE_ARRAY, "%s (MaxArraySize is %u)", cause.message, size);
    job->array_pending = text_of(core, &tasks);
    if (!tasks.count || !fits_record(job->array_pending))
        return fail(error, ERROR_CODE_ARRAY,
                    "it must name indices, as in 1-10, in %d bytes at most", MAX_HOSTLIST);
    job->array_count = (uint32_t)ranges_size(&tasks);
    if (job->array_count > core->settings->max_array_tasks)
        return fail(error, ERROR_CODE_ARRAY, "it has %u tasks, and max_array_tasks is %u",
                    job->array_count, core->settings->max_array_tasks);
    job->array_min = tasks.items[0].first;
    job->array_max = tasks.items[tasks.count - 1].last;
    job->array_step = tasks.count == 1 && job->array_count > 1 ? tasks.items[0].step : 1;
    return 0;
}

void array_pending_tasks(const struct job *job, struct ranges *out)
{
    struct error error;
    int parsed = ranges_parse(job->array_pending, MAX_ARRAY_SIZE, out, &error);
    assert(parsed == 0);
}

void array_tasks_of(const struct job *job, struct ranges *out)
{
    if (job->array_pending)
        array_pending_tasks(job, out);
    else
        ranges_append(out, job->array_task_id);
}

struct run *array_find_task(struct core *core, const struct array *array, uint32_t task)
{
    if (!array)
        return NULL;
    const struct member *member;
    HASH_FIND(hh, array->tasks, &task, sizeof task, member);
    if (member)
        return member->run;
    for (member = array->bundles; member; member = member->next) {
        SCRATCH_SCOPE(core);
        SCOPED_RANGES(tasks);
        array_pending_tasks(run_load(core, member->run), &tasks);
        if (ranges_contain(&tasks, task))
            return member->run;
    }
    return NULL;
}

uint32_t array_task_count(const struct job *job)
{
    if (!job->array_pending)
        return 1;
    SCOPED_RANGES(tasks);
    array_pending_tasks(job, &tasks);
    return (uint32_t)ranges_size(&tasks);
}

void array_set_tasks(struct core *core, struct job *job, const struct ranges *tasks)
{
    bool is_one = ranges_size(tasks) == 1;
    job->array_task_id = is_one ? tasks->items[0].first : 0;
    job->array_pending = is_one ? NULL : text_of(core, tasks);
}

static void enlist(struct member *member)
{
    struct array *array = member->array;
    if (member->is_bundle)
        DL_APPEND(array->bundles, member);
    else
        HASH_ADD(hh, array->tasks, task, sizeof member->task, member);
    array->pending += member->is_pending;
    array->running += member->is_running;
    array->on_offer += member->is_on_offer;
    array->unfinished += !member->is_over;
}

static void delist(struct member *member)
{
    struct array *array = member->array;
    if (member->is_bundle)
        DL_DELETE(array->bundles, member);
    else
        HASH_DELETE(hh, array->tasks, member);
    heap_remove(&array->held_back, &member->held_back);
    array->pending -= member->is_pending;
    array->running -= member->is_running;
    array->on_offer -= member->is_on_offer;
    array->unfinished -= !member->is_over;
}

static struct run *run_held_back(const struct heap_item *item)
{
    return CONTAINER_OF(item, struct member, held_back)->run;
}

static bool returns_sooner(const struct heap_item *a, const struct heap_item *b)
{
    return run_is_ahead(run_held_back(a), run_held_back(b));
}

static struct array *array_get(struct core *core, const struct job *job)
{
    struct array *array = array_find(core, job->array_job_id);
    if (!array) {
        array = xcalloc(1, sizeof *array);
        array->id = job->array_job_id;
        array->throttle = job->array_throttle; /* after a restart, no task may be waiting */
        array->held_back.before = returns_sooner;
        HASH_ADD(hh, core->arrays, id, sizeof array->id, array);
    }
    return array;
}

void array_update(struct core *core, struct run *run, const struct job *job)
{
    if (!job->array_job_id)
        return;
    if (run->member)
        delist(run->member);
    else
        run->member = xmalloc(sizeof *run->member);
    bool is_pending = job->state == JOB_STATE_PENDING;
    bool is_on_offer = is_pending && run_is_on_offer(run);
    *run->member = (struct member){ .array = array_get(core, job),
                                    .run = run,
                                    .task = job->array_task_id,
                                    .is_bundle = job->array_pending != NULL,
                                    .is_pending = is_pending,
                                    .is_on_offer = is_on_offer,
                                    .is_running = is_on_offer || run->is_away ||
                                                  (is_pending && job->promise) ||
                                                  (!is_pending && !run_has_ended(run)),
                                    .is_over = run->is_settled,
                                    .outcome = job_outcome_status(job) };
    enlist(run->member);
    if (job->state == JOB_STATE_PENDING)
        run->member->array->throttle = job->array_throttle;
}

void array_leave(struct core *core, struct run *run)
{
    if (!run->member)
        return;
    struct array *array = run->member->array;
    delist(run->member);
    free(run->member);
    run->member = NULL;
    if (array->tasks || array->bundles)
        return;
    HASH_DELETE(hh, core->arrays, array);
    waiters_drop(core, &array->waiters);
    tally_drop(core, array->id);
    heap_release(&array->held_back);
    free(array);
}

void array_forget(struct core *core, struct run *run)
{
    if (!run->member)
        return;
    struct array *array = run->member->array;
    array->forgotten_outcome = wait_status_highest(array->forgotten_outcome, run->member->outcome);
    array_leave(core, run);
}

uint32_t array_outcome(const struct array *array)
{
    uint32_t highest = array->forgotten_outcome;
    for (const struct member *member = array->tasks; member; member = member->hh.next)
        highest = wait_status_highest(highest, member->outcome);
    for (const struct member *member = array->bundles; member; member = member->next)
        highest = wait_status_highest(highest, member->outcome);
    return highest;
}

static bool is_full(const struct array *array)
{
    return array->throttle && array->running >= array->throttle;
}

bool array_is_at_limit(const struct run *run)
{
    return run->member && !run->member->is_running && is_full(run->member->array);
}

void array_hold_back(struct core *core, struct run *run)
{
    struct array *array = run->member->array;
    queue_remove(core, run);
    run->obstacle = JOB_REASON_ARRAY_TASK_LIMIT;
    heap_put(&array->held_back, &run->member->held_back);
}

void array_let_in(struct core *core, struct array *array)
{
    if (is_full(array))
        return;
    uint64_t room = array->throttle ? array->throttle - array->running : INFINITE32;
    for (room += SPARE_MEMBERS; room && array->held_back.count; room--)
        run_reconsider(core, run_held_back(heap_first(&array->held_back)));
}

struct run *array_split(struct core *core, struct run *bundle, const struct ranges *tasks,
                        struct job *job)
{
    struct job *rest = run_load(core, bundle);
    SCOPED_RANGES(left);
    SCOPED_RANGES(taken);
    array_pending_tasks(rest, &left);
    ranges_extract(&left, tasks, &taken);
    array_set_tasks(core, job, &taken);
    if (!left.count)
        return bundle;
    rest->array_pending = text_of(core, &left);
    if (!fits_record(rest->array_pending) ||
        (job->array_pending && !fits_record(job->array_pending)))
        return NULL;
    job->id = take_job_id(core);
    if (!job->id)
        return NULL;
    job->first_serial = job_first_serial(job);
    job->serial = take_serial(core);
    job_edit_spec(core, job)->array = NULL; /* it can be long, and the bundle has it */
    run_store(core, bundle, rest);
    return run_new(core, job);
}

struct run *array_take_next(struct core *core, struct run *bundle, struct job *job)
{
    SCOPED_RANGES(pending);
    SCOPED_RANGES(first);
    array_pending_tasks(job, &pending);
    ranges_append(&first, pending.items[0].first);
    return array_split(core, bundle, &first, job);
}
