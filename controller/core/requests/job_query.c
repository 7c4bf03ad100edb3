/* job_query and step_query. */
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/selection.h"
#include "controller/core/membership/membership.h"
#include "controller/core/output.h"
#include "controller/core/priority/priority.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "controller/core/schedule/queue.h"
#include "schemas/base/text.h"
#include "schemas/values/job_filter.h"
#include "schemas/wire/wire.h"

/* A page ends after so much work, however little was found. */
enum { MAX_EFFORT = 65536, EFFORT_TO_DECODE = 16 };

/* So a page holds others up for about a millisecond, and fits the reader's cache once decoded. */
enum { JOBS_IN_A_PAGE = 1024 };

struct page {
    struct core *core;
    const struct sender *sender;
    struct job_query query;
    bool of_steps;
    struct job_matcher *matcher;
    bool wants_ended, wants_revoked, hides;
    const struct wire_type *shown; /* the fields that were asked for */
    struct wire_items items;       /* jobs, or their factors */
    struct step *steps;
    size_t step_count;
    size_t step_bytes, effort;
    uint64_t next;
};

static void page_release(struct page *page)
{
    job_matcher_destroy(&page->matcher);
    buffer_release(&page->items.encodings);
    free(page->steps);
}

static bool is_hidden(struct core *core, const struct job *job)
{
    size_t count;
    const char **names = text_split(&core->scratch, job->partition, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const struct live_partition *partition = partition_find(core, names[i]);
        if (!partition || !partition->declared->hidden)
            return false;
    }
    return true;
}

/* Of a bundle, only the tasks that were asked about are shown. */
static void narrow_tasks(struct page *page, struct job *job)
{
    const struct job_filter *filter = page->query.filter;
    bool names_tasks = false;
    for (size_t i = 0; i < filter->jobs_count; i++) {
        if (filter->jobs[i].id == job->array_job_id && !filter->jobs[i].tasks)
            return;
        names_tasks |= filter->jobs[i].id == job->array_job_id;
    }
    if (!names_tasks)
        return;
    SCOPED_RANGES(tasks);
    job_matcher_pending_tasks(page->matcher, job, &tasks);
    array_set_tasks(page->core, job, &tasks);
}

static bool add_steps(struct page *page, const struct run *run, const struct job *job)
{
    size_t before = page->step_count;
    for (const struct live_step *step = run->allocation->steps; step; step = step->next) {
        const struct step *record = step->record;
        if (!job_matcher_accepts_step(page->matcher, job, record->id))
            continue;
        APPEND(page->steps, page->step_count, *record);
        page->step_bytes += sizeof *record + record->task_nodes_count * sizeof(uint32_t) +
                            (size_t)record->node_count * 32 +
                            (record->submit_line ? strlen(record->submit_line) : 0);
    }
    return page->step_count > before;
}

/* A job that asks nothing about sharing is shown with what its partition imposes. */
static void show_sharing(struct core *core, const struct run *run, struct job *job)
{
    if (job->spec->sharing)
        return;
    const struct live_partition *live = run->tickets && !run->tickets->next
                                            ? run->tickets->shape->partition
                                            : partition_find(core, job->partition);
    const struct partition *partition = live ? live->declared : &(struct partition){ 0 };
    if (partition->exclusive_user)
        job_edit_spec(core, job)->sharing = SHARING_USER;
    else if (partition->oversubscribe == OVERSUBSCRIBE_EXCLUSIVE)
        job_edit_spec(core, job)->sharing = SHARING_EXCLUSIVE;
    else if (partition->oversubscribe == OVERSUBSCRIBE_FORCE && partition->jobs_per_core > 1)
        job_edit_spec(core, job)->sharing = SHARING_OVERSUBSCRIBE;
}

static void add_factors(struct page *page, const struct run *run, const struct job *job)
{
    FREED struct job_factors *factors = NULL;
    size_t count = 0;
    priority_explain(page->core, run, job, &factors, &count);
    for (size_t i = 0; i < count; i++)
        wire_encode(&job_factors_type, &factors[i], &page->items.encodings);
    page->items.count += count;
}

static void consider(struct page *page, const struct run *run)
{
    const struct job_query *query = &page->query;
    page->effort++;
    if (!run || run->superseded || !filter_may_take_uid(query->filter, run->uid) ||
        !may_see(page->core, page->sender, run) ||
        (run->state == JOB_STATE_REVOKED && !page->wants_revoked) ||
        (page->of_steps ? !run->allocation : !page->wants_ended && run_is_over(run)))
        return;
    page->effort += EFFORT_TO_DECODE + run->record_size / 1024;
    SCRATCH_SCOPE(page->core);
    struct job *job = run_show(page->core, run);
    /* As in Slurm, a job is listed where its copies wait. */
    if (run->obstacle == JOB_REASON_OTHER_CLUSTERS && job->active_siblings) {
        job->state = JOB_STATE_REVOKED;
        if (!page->wants_revoked)
            return;
    }
    if (!job_matcher_accepts(page->matcher, job) || (page->hides && is_hidden(page->core, job)) ||
        (page->of_steps && !add_steps(page, run, job)))
        return;
    if (query->factors) {
        add_factors(page, run, job);
        return;
    }
    if (job->array_pending)
        narrow_tasks(page, job);
    show_sharing(page->core, run, job);
    wire_encode(page->shown, job, &page->items.encodings);
    page->items.count++;
}

/* Returns whether the page can take more, and if not, marks where the next begins. */
static bool has_room(struct page *page, uint64_t last_serial)
{
    if (page->items.count < JOBS_IN_A_PAGE &&
        page->items.encodings.size + page->step_bytes < PAGE_BYTES && page->effort < MAX_EFFORT)
        return true;
    page->next = last_serial;
    return false;
}

static void scan(struct page *page)
{
    const struct core *core = page->core;
    for (size_t i = runs_after(core, page->query.after); i < core->slot_count; i++) {
        consider(page, core->slots[i].run);
        if (i + 1 < core->slot_count && !has_room(page, core->slots[i].serial))
            return;
    }
}

static int compare_serials(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* A bundle is among the candidates for any task of its array, whether it has that task or not. */
static bool any_exists(struct core *core, const struct job_ref *ref, const uint64_t *serials,
                       size_t count)
{
    struct error error;
    const struct job_filter filter = { .jobs = ref, .jobs_count = 1 };
    OWNED(job_matcher_destroy) struct job_matcher *matcher = job_matcher_new(&filter, &error);
    for (size_t i = count; matcher && i-- > 0;)
        if (job_matcher_accepts(matcher, run_load(core, run_by_serial(core, serials[i]))))
            return true;
    return false;
}

static int look_up(struct page *page, struct error *error)
{
    struct core *core = page->core;
    const struct job_filter *filter = page->query.filter;
    FREED uint64_t *serials = NULL;
    size_t count = 0;
    for (size_t i = 0; i < filter->jobs_count && count <= MAX_EFFORT; i++)
        if (select_named(core, &filter->jobs[i], &serials, &count, error) < 0)
            return -1;
    if (count > MAX_EFFORT) { /* much of the queue is named, so going through it is cheaper */
        scan(page);
        return 0;
    }
    if (count)
        qsort(serials, count, sizeof *serials, compare_serials);
    for (size_t i = 0; i < count; i++) {
        if (serials[i] <= page->query.after || (i && serials[i] == serials[i - 1]))
            continue;
        consider(page, run_by_serial(core, serials[i]));
        if (i + 1 < count && !has_room(page, serials[i]))
            break;
    }
    if (filter->jobs_count == 1 && !page->items.count && !page->query.after && !page->of_steps &&
        !any_exists(core, filter->jobs, serials, count))
        return fail(error, ERROR_CODE_JOB_ID, "no such job waits, runs or has just ended");
    return 0;
}

static bool has_hidden_partition(const struct core *core)
{
    for (size_t i = 0; i < core->partition_count; i++)
        if (core->partitions[i].declared->hidden)
            return true;
    return false;
}

/* A list of all states is not meant for the copies of jobs that are elsewhere. */
static bool names_revoked(const struct job_filter *filter)
{
    bool has_revoked = false, has_pending = false;
    for (size_t i = 0; i < filter->states_count; i++) {
        has_revoked |= filter->states[i] == JOB_STATE_REVOKED;
        has_pending |= filter->states[i] == JOB_STATE_PENDING;
    }
    return has_revoked && !(has_pending && filter->states_count > JOB_STATE_REVOKED);
}

static int answer_page(struct core *core, const struct request *request, struct job_query query,
                       bool of_steps, struct error *error)
{
    static const struct job_filter everything;
    const struct job_filter *filter = query.filter = query.filter ? query.filter : &everything;
    const struct wire_type *spec = wire_narrow(&job_spec_type, query.spec_fields,
                                               query.spec_fields_count, NULL, &core->scratch);
    OWNED(page_release)
    struct page page = {
        .core = core,
        .sender = &request->sender,
        .query = query,
        .of_steps = of_steps,
        .shown = wire_narrow(&job_type, query.fields, query.fields_count, spec, &core->scratch),
        .items.tag = query.factors ? WIRE_TAG(job_page, factors) : WIRE_TAG(job_page, jobs),
        .matcher = job_matcher_new(filter, error),
        .wants_ended = query.ended || filter->states_count,
        .wants_revoked = query.hidden || names_revoked(filter),
        .hides = !query.hidden && !filter->jobs_count && !filter->partitions_count &&
                 has_hidden_partition(core),
    };
    if (!page.matcher)
        return -1;
    if (!filter->jobs_count)
        scan(&page);
    else if (look_up(&page, error) < 0)
        return -1;
    struct job_page rest = { .steps = page.steps,
                             .steps_count = page.step_count,
                             .fed_display = federation_is_displayed(core),
                             .next = page.next,
                             .cluster = core->settings->cluster_name,
                             .now = wall_time(core) };
    core->effects.reply(core->effects.context, &request->asker,
                        &(struct reply){ &job_page_type, &rest, .items = &page.items });
    return 0;
}

int handle_job_query(struct core *core, const struct request *request, struct error *error)
{
    return answer_page(core, request, *(const struct job_query *)request->body, false, error);
}

int handle_step_query(struct core *core, const struct request *request, struct error *error)
{
    const struct step_query *query = request->body;
    return answer_page(core, request,
                       (struct job_query){ .filter = query->filter,
                                           .hidden = query->hidden,
                                           .after = query->after },
                       true, error);
}
