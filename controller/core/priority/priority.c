#include "controller/core/priority/priority.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/priority/factors.h"
#include "controller/core/priority/habits.h"
#include "controller/core/priority/periods.h"
#include "controller/core/priority/usage.h"
#include "controller/core/schedule/queue.h"
#include "schemas/base/text.h"
#include "schemas/values/job_name.h"

#include <math.h>

static const double basic_priority = 1U << 31; /* in the middle, so that each --nice shows */
static const uint32_t highest_priority = INFINITE32 - 1;

/* The waiting jobs of one association and QOS. With INCR_ONLY, a cohort whose standing would fall
 * keeps it and is closed, and later jobs form another. */
struct cohort {
    struct index_entry by_key; /* while it is open */
    struct cohort_key {
        const struct live_association *association;
        const struct live_qos *qos;
    } key;
    double standing; /* the weighted factors that it has in common */
    size_t runs;
    bool is_closed;
    struct cohort *prev, *next;
};

static double standing_of(const struct core *core, struct cohort_key key)
{
    struct factors factors = { 0 };
    factors_of_owner(core, key.association, key.qos, &factors);
    return factors_weighted(core, &factors);
}

static void close_cohort(struct core *core, struct cohort *cohort)
{
    if (cohort->is_closed)
        return;
    index_remove(&core->priority.open_cohorts, &cohort->by_key);
    cohort->is_closed = true;
}

static void on_period(struct core *core, struct timer *timer)
{
    if (core->priority.cohorts)
        priority_recalculate(core);
}

static bool changes_with_time(const struct core *core)
{
    const struct factors *weights = &core->settings->priority.weights;
    return weights->age != 0 || weights->fair_share != 0;
}

void priority_recalculate(struct core *core)
{
    const struct priority_settings *settings = &core->settings->priority;
    struct priorities *own = &core->priority;
    if (changes_with_time(core))
        timer_set(&core->timeouts, &own->recalculation,
                  core->now.monotonic_us + SECONDS(settings->period), on_period);
    if (own->as_of == wall_time(core) && !own->is_stale)
        return;
    own->as_of = wall_time(core);
    own->is_stale = false;
    factors_review_accounts(core);
    fair_share_compute(core);
    for (struct cohort *cohort = own->cohorts; cohort; cohort = cohort->next) {
        double standing = standing_of(core, cohort->key);
        if (standing < cohort->standing && settings->flags & PRIORITY_INCR_ONLY && own->has_started)
            close_cohort(core, cohort);
        else
            cohort->standing = standing;
    }
    queue_reorder(core);
}

void priority_advance(struct core *core)
{
    if (core->priority.is_stale)
        priority_recalculate(core);
}

void priority_start(struct core *core)
{
    usage_periods_start(core);
    core->priority.is_stale = true;
    priority_recalculate(core);
    core->priority.has_started = true;
}

static struct cohort *open_cohort(struct core *core, struct cohort_key key)
{
    struct priorities *own = &core->priority;
    unsigned hash;
    HASH_VALUE(&key, sizeof key, hash);
    for (struct index_entry *entry = NULL; (entry = index_next(&own->open_cohorts, hash, entry));) {
        struct cohort *cohort = CONTAINER_OF(entry, struct cohort, by_key);
        if (cohort->key.association == key.association && cohort->key.qos == key.qos)
            return cohort;
    }
    struct cohort *cohort = xmalloc(sizeof *cohort);
    *cohort = (struct cohort){ .key = key, .standing = standing_of(core, key) };
    index_add(&own->open_cohorts, &cohort->by_key, hash);
    DL_APPEND(own->cohorts, cohort);
    return cohort;
}

/* The timer rests while nothing waits, so the first job after that catches up. */
static struct cohort *join_cohort(struct core *core, struct cohort_key key)
{
    struct priorities *own = &core->priority;
    if (own->has_started &&
        (own->is_stale || (changes_with_time(core) && !own->recalculation.item.place)))
        priority_recalculate(core);
    struct cohort *cohort = open_cohort(core, key);
    cohort->runs++;
    return cohort;
}

static void leave_cohort(struct core *core, struct run *run)
{
    struct cohort *cohort = run->cohort;
    run->cohort = NULL;
    if (--cohort->runs)
        return;
    close_cohort(core, cohort);
    DL_DELETE(core->priority.cohorts, cohort);
    free(cohort);
}

static bool is_computed(const struct core *core, const struct job *job)
{
    return job->state == JOB_STATE_PENDING ||
           (core->settings->priority.flags & PRIORITY_CALCULATE_RUNNING &&
            !job_state_has_ended(job->state));
}

void priority_follow(struct core *core, struct run *run, const struct job *job)
{
    if (job && run->annex->spending && job_state_has_ended(job->state))
        habits_learn(core, job);
    usage_follow(core, run, job);
    bool belongs = job && core->settings->priority.multifactor && is_computed(core, job);
    const struct cohort *cohort = run->cohort;
    if (cohort &&
        (!belongs || cohort->key.association != run->association || cohort->key.qos != run->qos))
        leave_cohort(core, run);
    if (belongs && !run->cohort)
        run->cohort = join_cohort(core, (struct cohort_key){ run->association, run->qos });
    if (job)
        run->priority = priority_of_run(core, run, job);
}

/* While a core is restored it has no clock, and goes by the last time that usage was stored. */
static int64_t present(const struct core *core)
{
    return wall_time(core) ? wall_time(core) : core->priority.as_of;
}

static int64_t promotion_time(const struct core *core, const struct run *run, const struct job *job)
{
    int64_t since = job_accrue_time(core, run, job), wait = core->settings->priority.promote_after;
    return since && wait ? since + wait : INT64_MAX;
}

/* When its age has its full weight; zero if it gains nothing by waiting. */
static int64_t full_age_time(const struct core *core, const struct run *run, const struct job *job)
{
    const struct priority_settings *settings = &core->settings->priority;
    int64_t since = job_accrue_time(core, run, job);
    return since && settings->weights.age != 0 ? since + settings->max_age : 0;
}

int64_t priority_turning_time(const struct core *core, const struct run *run, const struct job *job)
{
    int64_t promoted = promotion_time(core, run, job), aged = full_age_time(core, run, job);
    if (job->spec->hold || job->spec->priority || promoted <= present(core))
        return INT64_MAX;
    return aged > present(core) ? MIN(aged, promoted) : promoted;
}

/* Zero if it is to be computed. */
static uint32_t fixed_priority(const struct core *core, const struct run *run,
                               const struct job *job, int64_t time)
{
    if (job->spec->priority)
        return job->spec->priority;
    return promotion_time(core, run, job) <= time ? highest_priority : 0;
}

/* With the factors that are given, and those of its request, which are filled in. */
static double own_points(struct core *core, const struct job *job,
                         const struct live_partition *partition, struct factors *factors)
{
    double points = site_points(core, job, partition) - job->spec->nice;
    if (!core->settings->priority.multifactor)
        return basic_priority + points;
    factors_of_request(core, job, partition, factors);
    return factors_weighted(core, factors) + points;
}

/* All that still age gain alike, so each lags by what the clock had gained when it began. */
static double gained_by(const struct core *core, int64_t time)
{
    const struct priority_settings *settings = &core->settings->priority;
    return settings->weights.age * (double)(time - core->priority.epoch) /
           MAX(settings->max_age, 1);
}

double priority_merit(struct core *core, const struct run *run, const struct job *job,
                      const struct live_partition *partition, enum drift *drift)
{
    uint32_t fixed = fixed_priority(core, run, job, present(core));
    *drift = fixed || !run->cohort ? DRIFT_NONE : DRIFT_WITH_COHORT;
    if (fixed)
        return fixed;
    int64_t aged = full_age_time(core, run, job);
    double points =
        own_points(core, job, partition, &(struct factors){ .age = aged && aged <= present(core) });
    if (aged <= present(core))
        return points;
    *drift = DRIFT_WITH_AGE;
    int64_t since = job_accrue_time(core, run, job);
    if (!core->priority.epoch)
        core->priority.epoch = since;
    return points - gained_by(core, since);
}

double priority_level(const struct core *core, const struct cohort *cohort, enum drift drift)
{
    if (drift == DRIFT_NONE)
        return 0;
    return cohort->standing + (drift == DRIFT_WITH_AGE ? gained_by(core, core->priority.as_of) : 0);
}

static uint32_t bounded(int64_t points)
{
    return (uint32_t)MIN(MAX(points, 1), highest_priority);
}

static int64_t compute(struct core *core, const struct run *run, const struct job *job,
                       const struct live_partition *partition, struct factors *factors)
{
    int64_t until = job->state == JOB_STATE_PENDING ? present(core) : job->start_time;
    uint32_t fixed = fixed_priority(core, run, job, until);
    if (fixed)
        return fixed;
    int64_t since = job_accrue_time(core, run, job);
    factors->age = since ? factor_of_age(core, until - since) : 0;
    double standing = run->cohort
                          ? run->cohort->standing
                          : standing_of(core, (struct cohort_key){ run->association, run->qos });
    double sum = standing + own_points(core, job, partition, factors);
    return (int64_t)fmin(fmax(floor(sum), -1e18), 1e18);
}

uint32_t priority_in(struct core *core, const struct run *run, const struct job *job,
                     const struct live_partition *partition)
{
    return bounded(compute(core, run, job, partition, &(struct factors){ 0 }));
}

static struct job_factors explain(struct core *core, const struct run *run, const struct job *job,
                                  const struct live_partition *partition)
{
    struct factors *factors = SCRATCH_NEW(core, struct factors, 1);
    struct job_factors row = { .job_id = job->id,
                               .user = job->user,
                               .account = job->spec->account,
                               .qos = job->spec->qos,
                               .partition = partition->declared->name,
                               .priority = bounded(compute(core, run, job, partition, factors)) };
    if (job->spec->priority)
        return row;
    factors_of_owner(core, run->association, run->qos, factors);
    row.factors = factors;
    row.site = llround(site_points(core, job, partition));
    row.nice = job->spec->nice;
    return row;
}

void priority_explain(struct core *core, const struct run *run, const struct job *job,
                      struct job_factors **rows, size_t *count)
{
    if (!is_computed(core, job) || !job->eligible_time || job->eligible_time > wall_time(core))
        return;
    size_t name_count;
    const char **names = text_split(&core->scratch, job->partition, ',', &name_count);
    for (size_t i = 0; i < name_count; i++) {
        const struct live_partition *partition = partition_find(core, names[i]);
        if (partition)
            APPEND(*rows, *count, explain(core, run, job, partition));
    }
}

int64_t priority_points(struct core *core, const struct run *run, const struct job *job)
{
    size_t count = 1;
    const char *const *names = &job->partition;
    if (strchr(job->partition, ','))
        names = text_split(&core->scratch, job->partition, ',', &count);
    int64_t highest = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        const struct live_partition *partition = partition_find(core, names[i]);
        int64_t points = partition ? compute(core, run, job, partition, &(struct factors){ 0 }) : 0;
        highest = MAX(highest, points);
    }
    return highest;
}

uint32_t priority_of_run(struct core *core, const struct run *run, const struct job *job)
{
    if (job->spec->hold)
        return 0;
    if (job->spec->priority)
        return job->spec->priority;
    if (!is_computed(core, job))
        return job->priority;
    return bounded(priority_points(core, run, job));
}
