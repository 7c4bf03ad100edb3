#include "controller/core/workflow/fates.h"

#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/siblings/inquiries.h"
#include "controller/core/siblings/viability.h"
#include "controller/core/workflow/dependencies.h"
#include "controller/core/workflow/tallies.h"

struct live_fate *fate_by_serial(struct core *core, uint64_t serial)
{
    struct live_fate *fate;
    HASH_FIND(hh, core->fates, &serial, sizeof serial, fate);
    return fate;
}

static struct live_fate *find_open(struct core *core, struct fate_key key)
{
    struct live_fate *fate;
    HASH_FIND(open_hh, core->open_fates, &key, sizeof key, fate);
    return fate;
}

struct live_fate *fate_of_whole(struct core *core, uint32_t job_id)
{
    return find_open(core, (struct fate_key){ job_id, INFINITE32 });
}

static struct fate_key key_of(const struct fate *record)
{
    return (struct fate_key){ record->job_id, record->has_task ? record->task : INFINITE32 };
}

struct dependency fate_target(const struct fate *fate)
{
    return (struct dependency){ .job_id = fate->job_id,
                                .has_task = fate->has_task,
                                .task = fate->task };
}

static void mark_idle(struct core *core, struct live_fate *fate)
{
    if (!fate->is_idle)
        LL_PREPEND2(core->idle_fates, fate, next_idle);
    fate->is_idle = true;
}

static struct live_fate *fate_new(struct core *core, const struct fate *record)
{
    struct live_fate *fate = xmalloc(sizeof *fate);
    *fate = (struct live_fate){ .record = *record, .key = key_of(record) };
    HASH_ADD(hh, core->fates, record.serial, sizeof record->serial, fate);
    if (!record->is_over)
        HASH_ADD(open_hh, core->open_fates, key, sizeof fate->key, fate);
    mark_idle(core, fate);
    if (!record->is_over)
        inquire_after(core, record);
    return fate;
}

static void fate_store(struct core *core, struct live_fate *fate)
{
    fate->is_stored = true;
    store(core, TABLE_FATES, fate->record.serial, &fate->record);
}

static void describe_job(const struct run *run, const struct job *job, struct fate *out)
{
    const struct job fared = job_as_it_fares(job);
    if (fared.state != JOB_STATE_PENDING)
        out->start_time = fared.start_time ? fared.start_time : fared.end_time;
    out->is_over = run->is_settled;
    out->succeeded = out->is_over && fared.state == JOB_STATE_COMPLETED;
}

static void describe_array(struct core *core, const struct array *array, int64_t last_start,
                           struct fate *out)
{
    if (!array->pending)
        out->start_time = last_start ? last_start : wall_time(core);
    out->is_over = !array->unfinished;
    out->succeeded = out->is_over && !tally_of(core, array->id)->failures;
}

bool fate_describe(struct core *core, const struct dependency *dependency, struct fate *out)
{
    SCRATCH_SCOPE(core);
    *out = (struct fate){ .job_id = dependency->job_id,
                          .has_task = dependency->has_task,
                          .task = dependency->task };
    if (foreign_origin_of(core, dependency->job_id)) /* news comes from there */
        return true;
    const struct array *array = array_find(core, dependency->job_id);
    const struct run *run = dependency->has_task ? array_find_task(core, array, dependency->task)
                                                 : run_by_id(core, dependency->job_id);
    if (run)
        describe_job(run, run_load(core, run), out);
    if (!array || dependency->has_task)
        return run;
    int64_t last_start = out->start_time; /* the last task keeps the array's id */
    out->start_time = 0;
    describe_array(core, array, last_start, out);
    return true;
}

uint64_t fate_keep(struct core *core, const struct fate *description)
{
    struct live_fate *fate = find_open(core, key_of(description));
    if (fate)
        return fate->record.serial;
    struct fate record = *description;
    record.serial = take_serial(core);
    fate = fate_new(core, &record);
    if (record.start_time)
        fate_store(core, fate);
    return record.serial;
}

void fate_attach(struct core *core, const struct dependency *dependency, struct link *link)
{
    link->fate = fate_by_serial(core, dependency->fate);
    if (!link->fate) /* after a restart: it had no news to store */
        link->fate = fate_new(core, &(struct fate){ .serial = dependency->fate,
                                                    .job_id = dependency->job_id,
                                                    .has_task = dependency->has_task,
                                                    .task = dependency->task });
    DL_APPEND(link->fate->links, link);
}

void fate_detach(struct core *core, struct link *link)
{
    DL_DELETE(link->fate->links, link);
    if (!link->fate->links)
        mark_idle(core, link->fate);
}

static void take_news(struct core *core, struct live_fate *fate, const struct fate *news)
{
    if (!fate->record.start_time)
        fate->record.start_time = news->start_time;
    fate->record.is_over = news->is_over;
    fate->record.succeeded = news->succeeded;
    fate->record.is_unknown = news->is_unknown;
    if (news->is_over)
        HASH_DELETE(open_hh, core->open_fates, fate);
    for (struct link *link = fate->links; link; link = link->next)
        link_review(core, link);
}

static void tell(struct core *core, struct live_fate *fate, const struct fate *news)
{
    if (!fate || !(news->is_over || (news->start_time && !fate->record.start_time)))
        return;
    take_news(core, fate, news);
    fate_store(core, fate);
}

void fates_learn(struct core *core, const struct fate *news)
{
    tell(core, find_open(core, key_of(news)), news);
}

static void tell_tasks(struct core *core, const struct job *job, const struct fate *news)
{
    SCOPED_RANGES(tasks);
    array_tasks_of(job, &tasks);
    for (const struct range *range = tasks.items; range < tasks.items + tasks.count; range++)
        for (uint32_t task = range->first; task <= range->last; task += MAX(range->step, 1))
            tell(core, find_open(core, (struct fate_key){ job->array_job_id, task }), news);
}

void fates_notice(struct core *core, const struct run *run, const struct job *job)
{
    if (!core->open_fates)
        return;
    struct fate news = { 0 };
    describe_job(run, job, &news);
    if (!run->member) {
        tell(core, fate_of_whole(core, job->id), &news);
        return;
    }
    tell_tasks(core, job, &news);
    news = (struct fate){ 0 };
    describe_array(core, run->member->array, wall_time(core), &news);
    tell(core, fate_of_whole(core, job->array_job_id), &news);
}

void fate_restore(struct core *core, const struct fate *record)
{
    struct live_fate *fate = fate_by_serial(core, record->serial);
    if (fate) /* the runs that wait for it came first */
        take_news(core, fate, record);
    else
        fate = fate_new(core, record);
    fate->is_stored = true;
}

static void fate_destroy(struct live_fate *fate)
{
    free(fate->partners);
    free(fate);
}

void fates_tidy(struct core *core)
{
    while (core->idle_fates && core->fates) {
        struct live_fate *fate = core->idle_fates;
        core->idle_fates = fate->next_idle;
        fate->is_idle = false;
        if (fate->links)
            continue;
        if (fate->is_stored)
            core->effects.erase(core->effects.context, TABLE_FATES, fate->record.serial);
        if (!fate->record.is_over && core->open_fates)
            HASH_DELETE(open_hh, core->open_fates, fate);
        HASH_DELETE(hh, core->fates, fate);
        fate_destroy(fate);
    }
}

void fates_release(struct core *core)
{
    HASH_CLEAR(open_hh, core->open_fates);
    HASH_DESTROY(core->fates, fate_destroy);
}
