#include "controller/core/workflow/resolution.h"

#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/siblings/inquiries.h"
#include "controller/core/siblings/viability.h"
#include "controller/core/workflow/dependencies.h"
#include "controller/core/workflow/namesakes.h"
#include "controller/core/workflow/recall.h"
#include "controller/core/workflow/syntax.h"

/* A task may be named by an id of its own. */
static void name_by_array(struct core *core, struct dependency *dependency)
{
    dependency->is_array = array_find(core, dependency->job_id);
    const struct run *run = run_by_id(core, dependency->job_id);
    if (dependency->is_array || dependency->has_task || !run || !run->member ||
        run->member->is_bundle)
        return;
    dependency->job_id = run->member->array->id;
    dependency->is_array = dependency->has_task = true;
    dependency->task = run->member->task;
}

/* What is unknown will not run, which is all that some kinds ask. */
static int accept_unknown(const struct dependency *dependency, struct error *error)
{
    if (dependency->kind == DEPENDENCY_KIND_AFTER ||
        dependency->kind == DEPENDENCY_KIND_AFTER_ANY ||
        dependency->kind == DEPENDENCY_KIND_AFTER_BUFFER)
        return 0;
    SCOPED_BUFFER(text);
    dependency_format(dependency, &text);
    return fail(error, ERROR_CODE_DEPENDENCY,
                "%s names a job that is neither in the queue nor in the history; check its id",
                buffer_text(&text));
}

/* Returns 1 if it is met already. */
static int resolve(struct core *core, const struct job *job, struct dependency *dependency,
                   struct error *error)
{
    if (dependency->kind == DEPENDENCY_KIND_SINGLETON)
        return job->het_offset || /* the first component waits for all */
               (!namesakes_exist(core, job) && !singleton_is_shared(core, job->origin_cluster));
    if (!foreign_origin_of(core, dependency->job_id))
        name_by_array(core, dependency);
    struct fate fate;
    if (!fate_describe(core, dependency, &fate) && !fate_recall(core, &fate))
        return accept_unknown(dependency, error) < 0 ? -1 : 1;
    if (fate_verdict(&fate, dependency->kind) == MET && !dependency->minutes)
        return 1;
    dependency->fate = fate_keep(core, &fate);
    return 0;
}

static void set_dependencies(struct job *job, struct dependency_list list)
{
    job->dependencies = list.items;
    job->dependencies_count = list.count;
    job->any_dependency = list.any && list.count;
    job->dependency_failed = false;
    job->dependency = NULL;
}

int dependencies_resolve(struct core *core, struct job *job, struct error *error)
{
    struct dependency_list list;
    if (dependencies_parse(job->spec->dependency, &core->scratch, &list, error) < 0)
        return -1;
    size_t unmet = 0;
    for (size_t i = 0; i < list.count; i++) {
        int is_met = resolve(core, job, &list.items[i], error);
        if (is_met < 0)
            return -1;
        if (!is_met)
            list.items[unmet++] = list.items[i];
    }
    list.count = list.any && unmet < list.count ? 0 : unmet;
    set_dependencies(job, list);
    return 0;
}

static void keep_singleton(struct core *core, struct job *job)
{
    struct dependency_list list, kept = { 0 };
    struct error error;
    if (dependencies_parse(job->spec->dependency, &core->scratch, &list, &error) == 0 &&
        !list.any && !job->array_job_id && !job->het_offset) {
        for (size_t i = 0; i < list.count; i++)
            if (list.items[i].kind == DEPENDENCY_KIND_SINGLETON)
                kept = (struct dependency_list){ .items = &list.items[i], .count = 1 };
    }
    set_dependencies(job, kept);
}

void dependencies_renew(struct core *core, struct job *job)
{
    if (!job->dependencies_count) {
        keep_singleton(core, job);
        return;
    }
    struct error error;
    if (dependencies_resolve(core, job, &error) == 0)
        return;
    /* Some target has been forgotten since, and nothing says that it ended as it had to. */
    struct dependency *lost = SCRATCH_NEW(core, struct dependency, job->dependencies_count);
    for (size_t i = 0; i < job->dependencies_count; i++) {
        lost[i] = job->dependencies[i];
        lost[i].fate = 0;
    }
    job->dependencies = lost;
}

/* A walk through all that a job would wait for, which visits each fate once. */
struct search {
    struct core *core;
    const struct job *job;
    struct ranges tasks; /* of the job, if it is in an array */
    struct live_fate **found;
    size_t found_count;
};

static void search_release(struct search *search)
{
    ranges_release(&search->tasks);
    free((void *)search->found);
}

static void find(struct search *search, struct live_fate *fate)
{
    if (!fate || fate->record.is_over || fate->visited_in == search->core->cycle_searches)
        return;
    fate->visited_in = search->core->cycle_searches;
    APPEND(search->found, search->found_count, fate);
}

static bool is_of_job(const struct search *search, const struct fate *fate)
{
    const struct job *job = search->job;
    if (!job->array_job_id)
        return fate->job_id == job->id;
    return fate->job_id == job->array_job_id &&
           (!fate->has_task || ranges_contain(&search->tasks, fate->task));
}

/* These return whether the job itself has been met. */
static bool pass_run(struct search *search, const struct run *run)
{
    const struct wait *wait = run ? run->annex->wait : NULL;
    for (uint32_t i = 0; wait && i < wait->count; i++)
        if (!wait->links[i].is_decided)
            find(search, wait->links[i].fate);
    return wait && wait->for_namesakes && namesake_follows(run, search->job);
}

static bool pass_fate(struct search *search, const struct fate *fate)
{
    struct core *core = search->core;
    const struct array *array = array_find(core, fate->job_id);
    if (is_of_job(search, fate))
        return true;
    if (!array)
        return pass_run(search, run_by_id(core, fate->job_id));
    if (fate->has_task)
        return pass_run(search, array_find_task(core, array, fate->task));
    bool is_cycle = false;
    for (const struct member *member = array->tasks; member; member = member->hh.next)
        is_cycle |= pass_run(search, member->run);
    for (const struct member *member = array->bundles; member; member = member->next)
        is_cycle |= pass_run(search, member->run);
    return is_cycle;
}

int check_no_cycle(struct core *core, const struct job *job, const char *tasks, struct error *error)
{
    OWNED(search_release) struct search search = { .core = core, .job = job };
    if (!tasks || !job->array_pending)
        array_tasks_of(job, &search.tasks);
    else if (ranges_parse(tasks, MAX_ARRAY_SIZE, &search.tasks, error) < 0)
        return -1;
    core->cycle_searches++;
    for (size_t i = 0; i < job->dependencies_count; i++)
        find(&search, fate_by_serial(core, job->dependencies[i].fate));
    for (size_t i = 0; i < search.found_count; i++)
        if (pass_fate(&search, &search.found[i]->record))
            return fail(error, ERROR_CODE_DEPENDENCY_CYCLE,
                        "job %u would wait for itself, directly or through other jobs", job->id);
    return 0;
}
