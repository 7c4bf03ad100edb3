#include "controller/core/jobs/sweeps.h"

#include "controller/core/burdens.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/selection.h"
#include "controller/core/kept_request.h"
#include "controller/core/output.h"
#include "controller/core/rights.h"
#include "controller/core/siblings/viability.h"
#include "schemas/values/job_filter.h"
#include "schemas/values/job_name.h"
#include "schemas/wire/wire.h"

enum { MAX_FAILURES = 10000, MAX_TASKS_SPLIT_SINGLY = 64, MAX_USER_SWEEPS = 256 };

/* With other clusters: more than KillWait, and less than a command's. */
enum { PATIENCE_SECONDS = 45 };

/* A slice of a sweep changes some hundreds of jobs, or passes over many more. */
enum { EFFORT_IN_A_SLICE = 65536, EFFORT_TO_VISIT = 64, BYTES_FOR_AN_EFFORT = 16 };

/* One request's way through its jobs. It has copies of all that it needs, for it may outlast the
 * call that began it. */
struct sweep {
    struct core *core;
    struct kept_request kept;
    struct job_filter *filter, without_ids;
    const struct change *change;
    struct job_matcher *traits; /* of the filter without its ids */
    uint64_t after;             /* the serial that it has reached */
    struct sweep *prev, *next;
    size_t size, effort; /* as a burden, and in this slice */

    /* If the filter has ids: how many are done, and how it goes with the next. */
    size_t refs_done, visits;
    uint64_t *serials;
    size_t serial_count, serials_done;
    bool is_handled;
    struct error error;

    /* Federated jobs that could not be changed at once, and how far a new look at them has got. */
    struct deferred {
        uint32_t id;
        const struct job_ref *ref;
    } * deferred;
    size_t deferred_count, retried, still_deferred;
    bool has_seen_all, is_woken, is_overdue;
    struct timer patience; /* on the monotonic clock */
    struct referrals referrals;

    uint32_t changed;
    struct job_failure *failures;
    size_t failure_count;
    struct arena arena;
};

static void sweep_destroy(struct core *core, struct sweep *sweep)
{
    DL_DELETE(core->sweeps, sweep);
    job_matcher_destroy(&sweep->traits);
    burden_change(core, sweep->kept.request.asker.uid, BURDEN_SWEEPS, -(int64_t)sweep->size);
    kept_request_release(&sweep->kept);
    timer_cancel(&core->timeouts, &sweep->patience);
    free(sweep->deferred);
    referrals_release(&sweep->referrals);
    free(sweep->serials);
    free(sweep->filter);
    free(sweep->failures);
    arena_release(&sweep->arena);
    free(sweep);
}

static struct sweep *sweep_new(struct core *core, const struct request *request,
                               const struct job_filter *filter, const struct change *change,
                               struct error *error)
{
    struct sweep *sweep = xmalloc(sizeof *sweep);
    *sweep = (struct sweep){ .core = core,
                             .filter = wire_clone(&job_filter_type, filter),
                             .change = change };
    DL_APPEND(core->sweeps, sweep);
    sweep->size = 2 * burden_of_request(request);
    burden_change(core, request->asker.uid, BURDEN_SWEEPS, (int64_t)sweep->size);
    request_keep(&sweep->kept, request);
    sweep->without_ids = *sweep->filter;
    sweep->without_ids.jobs_count = 0;
    sweep->traits = job_matcher_new(&sweep->without_ids, error);
    if (sweep->traits)
        return sweep;
    sweep_destroy(core, sweep);
    return NULL;
}

static void report(struct sweep *sweep, const char *job, const struct error *error)
{
    if (sweep->failure_count < MAX_FAILURES)
        APPEND(
            sweep->failures, sweep->failure_count,
            (struct job_failure){ .job = arena_strndup(&sweep->arena, job, strnlen(job, MAX_NAME)),
                                  .code = error->code,
                                  .message = arena_strdup(&sweep->arena, error->message) });
}

/* Among many jobs, some are bound to be too early or too late for a change. */
static bool is_untimely(const struct error *error)
{
    return error->code == ERROR_CODE_JOB_DONE || error->code == ERROR_CODE_JOB_FINISHED ||
           error->code == ERROR_CODE_JOB_PENDING || error->code == ERROR_CODE_JOB_ID;
}

static void lose_patience(struct core *core, struct timer *timer)
{
    struct sweep *sweep = CONTAINER_OF(timer, struct sweep, patience);
    sweep->is_overdue = sweep->is_woken = true;
}

static int defer(struct sweep *sweep, const struct target *target, struct error *error)
{
    struct core *core = sweep->core;
    const struct deferred deferred = { target->run->id, target->ref };
    if (sweep->is_overdue)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "another cluster is busy with job %u; try again, or see squeue --sibling",
                    deferred.id);
    if (!sweep->patience.item.place)
        timer_set(&core->timeouts, &sweep->patience,
                  core->now.monotonic_us + SECONDS(PATIENCE_SECONDS), lose_patience);
    if (sweep->has_seen_all)
        sweep->deferred[sweep->still_deferred++] = deferred;
    else
        APPEND(sweep->deferred, sweep->deferred_count, deferred);
    return 0;
}

/* Returns 1 if the change is to be committed here and now. */
static int prepare(struct sweep *sweep, const struct target *target, struct error *error)
{
    struct core *core = sweep->core;
    const struct sender *sender = &sweep->kept.request.sender;
    enum reach reach = sweep->change->reach ? sweep->change->reach(target) : REACH_COPY;
    struct route route = route_for(core, target->run, target->job, reach);
    if (check_may_manage(core, sender, target->run, error) < 0)
        return -1;
    if (route.way == ROUTE_ELSEWHERE && reach == REACH_LOCK &&
        route_cancel_as_origin(core, target->run, route.cluster, sender->uid)) {
        sweep->changed++;
        return 0;
    }
    if (route.way == ROUTE_ELSEWHERE) {
        referrals_add_job(&sweep->referrals, route.cluster, target->job, target->ref);
        return 0;
    }
    if (route.way == ROUTE_LATER)
        return defer(sweep, target, error);
    if (sweep->change->prepare(core, target, error) < 0)
        return -1;
    int result = route.way == ROUTE_HERE
                     ? 1
                     : route_seize(core, target->run, target->job, reach, sender->uid, error);
    if (result == 1 && reach == REACH_ORIGIN && target->job->state == JOB_STATE_PENDING)
        viability_review(core, target->job);
    return result ? result : defer(sweep, target, error);
}

/* `tasks` are those of a bundle that it is for, or NULL for the whole run. */
static int apply(struct sweep *sweep, struct target target, const struct ranges *tasks,
                 struct error *error)
{
    struct core *core = sweep->core;
    SCRATCH_SCOPE(core);
    target.job = run_load(core, target.run);
    int is_ready = prepare(sweep, &target, error);
    if (is_ready <= 0)
        return is_ready;
    if (tasks && check_job_size(core, target.job, error) < 0)
        return -1;
    if (tasks && !(target.run = array_split(core, target.run, tasks, target.job)))
        return fail(error, ERROR_CODE_OVERLOADED,
                    "these tasks cannot be split from their array; name the whole array");
    const struct sender *outer = core->actor; /* a sweep may outlast its request */
    core->actor = &target.request->sender;
    sweep->change->commit(core, &target);
    core->actor = outer;
    sweep->changed++;
    sweep->effort += tasks ? EFFORT_TO_VISIT + ranges_size(tasks) / BYTES_FOR_AN_EFFORT : 0;
    return 0;
}

static int apply_to_tasks(struct sweep *sweep, struct target target, struct ranges *tasks,
                          struct error *error)
{
    size_t count = ranges_size(tasks);
    if (sweep->change->keeps_tasks_together || count > MAX_TASKS_SPLIT_SINGLY)
        return apply(sweep, target, tasks, error);
    while (count--) {
        SCOPED_RANGES(one);
        ranges_append(&one, ranges_take_first(tasks));
        if (apply(sweep, target, &one, error) < 0)
            return -1;
    }
    return 0;
}

/* Indices with a step are taken one by one, and may be millions. */
static size_t effort_to_read(const struct job_ref *ref)
{
    if (!ref || !ref->tasks)
        return 0;
    return strchr(ref->tasks, ':') ? EFFORT_IN_A_SLICE : strlen(ref->tasks);
}

enum outcome { NOT_MEANT, HANDLED, UNTIMELY };

static enum outcome visit(struct sweep *sweep, const struct job_ref *ref, struct run *run,
                          struct error *error)
{
    SCRATCH_SCOPE(sweep->core);
    struct job *job = run_load(sweep->core, run);
    sweep->effort += EFFORT_TO_VISIT + run->record_size / BYTES_FOR_AN_EFFORT;
    SCOPED_RANGES(tasks);
    bool is_partial = ref && ref->tasks && job->array_pending;
    if (is_partial) {
        sweep->effort += effort_to_read(ref);
        SCOPED_RANGES(pending);
        SCOPED_RANGES(wanted);
        array_pending_tasks(job, &pending);
        if (ref_parse_tasks(ref, &wanted, error) == 0)
            ranges_extract(&pending, &wanted, &tasks);
        if (!tasks.count)
            return NOT_MEANT;
    }
    *job = job_as_it_fares(job);
    if (!job_matcher_accepts(sweep->traits, job))
        return HANDLED;
    struct target target = { .request = &sweep->kept.request, .ref = ref, .run = run };
    if ((is_partial ? apply_to_tasks(sweep, target, &tasks, error)
                    : apply(sweep, target, NULL, error)) == 0)
        return HANDLED;
    if (is_untimely(error))
        return UNTIMELY;
    SCOPED_BUFFER(name);
    job_id_format(job, &name);
    report(sweep, buffer_text(&name), error);
    return HANDLED;
}

/* Returns false if the sweep is to go no further. */
static bool find_named(struct sweep *sweep, const struct job_ref *ref)
{
    struct core *core = sweep->core;
    free(sweep->serials);
    sweep->serials = NULL;
    sweep->serial_count = sweep->serials_done = 0;
    const char *origin = sweep->filter->referred ? NULL : route_for_ref(core, ref);
    sweep->is_handled = origin;
    if (origin) {
        referrals_add(&sweep->referrals, origin, ref);
        sweep->effort++;
        return true;
    }
    if (select_named(core, ref, &sweep->serials, &sweep->serial_count, &sweep->error) == 0)
        (void)no_such_job(core, ref, &sweep->error);
    const struct array *array = ref->tasks ? array_find(core, ref->id) : NULL;
    sweep->effort += EFFORT_TO_VISIT + effort_to_read(ref);
    if (array && strchr(ref->tasks, '-'))
        sweep->effort += HASH_COUNT(array->tasks);

    /* Naming one large array over and over must not multiply the work. */
    sweep->visits += sweep->serial_count;
    if (sweep->visits <= core->slot_count + 4 * (size_t)MAX_WORDS)
        return true;
    error_set(&sweep->error, ERROR_CODE_OVERLOADED, "the same jobs are named too many times");
    report(sweep, ref_text(core, ref), &sweep->error);
    return false;
}

/* While a bundle has yet to be visited, tasks may have left it since the last slice. */
static void add_split_tasks(struct sweep *sweep, const struct job_ref *ref)
{
    const struct run *next = run_by_serial(sweep->core, sweep->serials[sweep->serials_done]);
    FREED uint64_t *serials = NULL;
    size_t count = 0;
    struct error ignored;
    if (!next || !next->member || !next->member->is_bundle ||
        select_named(sweep->core, ref, &serials, &count, &ignored) < 0)
        return;
    for (size_t i = 0; i < count; i++)
        if (serials[i] > sweep->after)
            APPEND(sweep->serials, sweep->serial_count, serials[i]);
}

/* These four return whether the sweep has reached its end. */
static bool slice_named(struct sweep *sweep)
{
    struct core *core = sweep->core;
    if (sweep->serials_done < sweep->serial_count)
        add_split_tasks(sweep, &sweep->filter->jobs[sweep->refs_done]);
    while (sweep->refs_done < sweep->filter->jobs_count && sweep->effort < EFFORT_IN_A_SLICE) {
        SCRATCH_SCOPE(core);
        const struct job_ref *ref = &sweep->filter->jobs[sweep->refs_done];
        if (sweep->serials_done == sweep->serial_count && !find_named(sweep, ref))
            return true;
        if (sweep->serials_done < sweep->serial_count) {
            struct run *run = run_by_serial(core, sweep->serials[sweep->serials_done++]);
            if (run && run->superseded) /* it has been requeued since it was found */
                run = run_by_id(core, run->id);
            sweep->is_handled |= run && visit(sweep, ref, run, &sweep->error) == HANDLED;
        }
        if (sweep->serials_done < sweep->serial_count)
            continue;
        if (!sweep->is_handled)
            report(sweep, ref_text(core, ref), &sweep->error);
        sweep->refs_done++;
    }
    sweep->after = core->next_serial - 1;
    return sweep->refs_done == sweep->filter->jobs_count;
}

/* Others' jobs are passed over, unless the filter names their owners. */
static bool slice_queue(struct sweep *sweep)
{
    struct core *core = sweep->core;
    size_t i = runs_after(core, sweep->after);
    for (; i < core->slot_count && sweep->effort < EFFORT_IN_A_SLICE; i++, sweep->effort++) {
        struct run *run = core->slots[i].run;
        sweep->after = core->slots[i].serial;
        if (!run || run->superseded || (run_has_ended(run) && !run->is_away) ||
            !filter_may_take_uid(sweep->filter, run->uid))
            continue;
        struct error error;
        if (sweep->filter->uids_count ||
            check_may_manage(core, &sweep->kept.request.sender, run, &error) == 0)
            visit(sweep, NULL, run, &error);
        else
            sweep->effort += EFFORT_TO_VISIT;
    }
    return i == core->slot_count;
}

static void retry(struct sweep *sweep, struct deferred deferred)
{
    struct run *run = run_by_id(sweep->core, deferred.id);
    struct error error;
    sweep->effort++;
    if (run && route_is_blocked(run) && !sweep->is_overdue)
        sweep->deferred[sweep->still_deferred++] = deferred;
    else if (run && visit(sweep, deferred.ref, run, &error) == UNTIMELY && deferred.ref &&
             !run->member)
        report(sweep, ref_text(sweep->core, deferred.ref), &error);
}

static bool slice_deferred(struct sweep *sweep)
{
    if (!sweep->retried)
        sweep->is_woken = false;
    while (sweep->retried < sweep->deferred_count && sweep->effort < EFFORT_IN_A_SLICE)
        retry(sweep, sweep->deferred[sweep->retried++]);
    if (sweep->retried < sweep->deferred_count)
        return false;
    sweep->deferred_count = sweep->still_deferred;
    sweep->retried = sweep->still_deferred = 0;
    return !sweep->deferred_count;
}

static bool has_work(const struct sweep *sweep)
{
    return !sweep->has_seen_all || sweep->is_woken || sweep->retried;
}

static bool sweep_slice(struct sweep *sweep)
{
    struct core *core = sweep->core;
    const struct recall *outer = core->recall;
    core->recall = sweep->kept.request.recall;
    sweep->effort = 0;
    if (!sweep->has_seen_all)
        sweep->has_seen_all = sweep->filter->jobs_count ? slice_named(sweep) : slice_queue(sweep);
    bool is_done = sweep->has_seen_all && slice_deferred(sweep);
    core->recall = outer;
    return is_done;
}

static void sweep_finish(struct sweep *sweep)
{
    answer(sweep->core, &sweep->kept.request.asker, &job_results_type,
           &(struct job_results){ .changed = sweep->changed,
                                  .failures = sweep->failures,
                                  .failures_count = sweep->failure_count,
                                  .referrals = sweep->referrals.items,
                                  .referrals_count = sweep->referrals.count });
    sweep_destroy(sweep->core, sweep);
}

int change_jobs(struct core *core, const struct request *request, const struct job_filter *filter,
                const struct change *change, struct error *error)
{
    const struct asker *asker = &request->asker;
    unsigned own = 0;
    for (struct sweep *sweep = core->sweeps; sweep; sweep = sweep->next) {
        own += sweep->kept.request.asker.uid == asker->uid;
        if (kept_request_is_repeated(&sweep->kept, request))
            return 0;
    }
    if (own >= MAX_USER_SWEEPS)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "you have %d changes to many jobs under way; try again later", MAX_USER_SWEEPS);
    if (burden_check(core, asker->uid, BURDEN_SWEEPS, 2 * burden_of_request(request), error) < 0)
        return -1;
    struct sweep *sweep = sweep_new(core, request, filter, change, error);
    if (!sweep)
        return -1;
    if (sweep_slice(sweep))
        sweep_finish(sweep);
    return 0;
}

static struct sweep *first_with_work(const struct core *core)
{
    struct sweep *sweep = core->sweeps;
    while (sweep && !has_work(sweep))
        sweep = sweep->next;
    return sweep;
}

bool sweeps_have_work(const struct core *core)
{
    return first_with_work(core);
}

void sweeps_wake(struct core *core)
{
    for (struct sweep *sweep = core->sweeps; sweep; sweep = sweep->next)
        sweep->is_woken = true;
}

/* All of a user's sweeps go to the back after one has had a slice, so that users take turns. */
void sweeps_advance(struct core *core)
{
    struct sweep *sweep = first_with_work(core), *next, *own = NULL;
    if (!sweep)
        return;
    uint32_t uid = sweep->kept.request.asker.uid;
    if (sweep_slice(sweep))
        sweep_finish(sweep);
    DL_FOREACH_SAFE (core->sweeps, sweep, next) {
        if (sweep->kept.request.asker.uid != uid)
            continue;
        DL_DELETE(core->sweeps, sweep);
        DL_APPEND(own, sweep);
    }
    DL_CONCAT(core->sweeps, own);
}

void sweeps_release(struct core *core)
{
    struct sweep *sweep, *next;
    DL_FOREACH_SAFE (core->sweeps, sweep, next)
        sweep_destroy(core, sweep);
}
