/* What the limits say about a job as it is submitted or changed. */
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/charges.h"
#include "controller/core/limits/wording.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

uint8_t qos_waivers(const struct live_qos *qos)
{
    if (!qos)
        return 0;
    return (uint8_t)(qos_has_flag(qos, QOS_FLAG_PARTITION_MAX_NODES) * WAIVES_MAX_NODES |
                     qos_has_flag(qos, QOS_FLAG_PARTITION_MIN_NODES) * WAIVES_MIN_NODES |
                     qos_has_flag(qos, QOS_FLAG_PARTITION_TIME_LIMIT) * WAIVES_MAX_TIME);
}

static struct plea plea_of(struct core *core, const struct job *job, const struct shape *shape)
{
    const struct partition *partition = shape->partition->declared;
    return (struct plea){
        .debtor = { association_by_id(core, job->association_id), qos_find(core, job->spec->qos),
                    partition->qos, job->uid },
        .amounts = shape->amounts->least,
        .minutes = job_shortest_limit(partition, job),
        .jobs = MAX(array_task_count(job), job->het_count),
        .time_waived = job->time_waived,
    };
}

struct allowance {
    const struct plea *plea;
    bool denies;
    double minutes;
};

/* Limits on TRES-minutes set a job's time only where they would otherwise refuse it. */
static bool lower_allowance(struct core *core, const struct bound *bound, void *context)
{
    struct allowance *allowance = context;
    const struct rule *rule = bound->rule;
    uint64_t amount = allowance->plea->amounts.in_all[bound->slot];
    if (rule_is_timed(rule) && amount && (!rule->is_on_tres || allowance->denies))
        allowance->minutes = MIN(allowance->minutes, MAX(bound->value / (double)amount, 1));
    return false;
}

uint32_t limits_default_time(struct core *core, const struct job *job, const struct shape *shape)
{
    const struct partition *partition = shape->partition->declared;
    if (partition->default_time)
        return 0;
    const struct plea plea = plea_of(core, job, shape);
    struct allowance allowance = { &plea,
                                   debtor_has_flag(core, &plea.debtor, QOS_FLAG_DENY_ON_LIMIT),
                                   INFINITE32 };
    bounds_any(core, &plea.debtor, lower_allowance, &allowance);
    uint32_t most = shape->demand.waivers & WAIVES_MAX_TIME ? INFINITE32 : partition->max_time;
    return allowance.minutes < most ? (uint32_t)allowance.minutes : 0;
}

/* A job that is being changed or requeued keeps its place in the counts that it is in. */
static bool is_counted_on(struct core *core, const struct job *job, const struct tab *tab)
{
    const struct run *run = job->serial ? run_by_serial(core, job->serial) : NULL;
    if (!run || !run->charge || !run->charge->jobs)
        return false;
    FOR_EACH_TAB (own, core, &run->charge->places)
        if (own == tab)
            return true;
    return false;
}

struct entrance {
    const struct job *job;
    const struct plea *plea;
    struct breach breach;
};

static bool is_full(struct core *core, const struct bound *bound, void *context)
{
    struct entrance *entrance = context;
    return bound_is_broken(core, bound, entrance->plea, HURDLE_SUBMIT, &entrance->breach) &&
           !is_counted_on(core, entrance->job, entrance->breach.tab);
}

static int refuse_for(struct core *core, const struct plea *plea, const struct breach *breach,
                      const char *cure, struct error *error)
{
    const struct limit_report report = breach_report(core, breach, &plea->debtor);
    return fail(error, ERROR_CODE_POLICY, "%s: %s; %s",
                wire_enum_label(&job_reason_enum, report.reason), limit_report_text(core, &report),
                cure);
}

static int refuse_as_full(struct core *core, const struct plea *plea, const struct breach *breach,
                          struct error *error)
{
    return refuse_for(core, plea, breach,
                      breach->need > breach->bound.value
                          ? "submit fewer at a time"
                          : "try again when some of those jobs have ended",
                      error);
}

static struct plea plea_to_return(struct core *core, const struct job *job, const char *name,
                                  uint32_t jobs)
{
    const struct live_partition *partition = partition_find(core, name);
    return (struct plea){
        .debtor = { association_by_id(core, job->association_id), qos_by_id(core, job->qos_id),
                    partition ? partition->declared->qos : NULL, job->uid },
        .jobs = jobs,
    };
}

/* One that never started has all its partitions still, and needs a place in any. */
static int readmit_alone(struct core *core, const struct job *job, struct error *error)
{
    size_t count;
    const char **names = text_split(&core->scratch, job->partition, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const struct plea plea =
            plea_to_return(core, job, names[i], MAX(array_task_count(job), job->het_count));
        struct breach breach;
        if (!breach_find(core, &plea, HURDLE_SUBMIT, &breach))
            return 0;
        if (i + 1 == count)
            return refuse_as_full(core, &plea, &breach, error);
    }
    return 0;
}

const char *limits_partitions_on_requeue(struct core *core, const struct job *job)
{
    if (!limits_are_enforced(core))
        return job->spec->partition;
    size_t count;
    const char **names = text_split(&core->scratch, job->spec->partition, ',', &count);
    SCOPED_BUFFER(open);
    for (size_t i = 0; i < count; i++) {
        const struct plea plea = plea_to_return(core, job, names[i], array_task_count(job));
        struct entrance entrance = { .job = job, .plea = &plea };
        if (!bounds_any(core, &plea.debtor, is_full, &entrance))
            buffer_printf(&open, ",%s", names[i]);
    }
    return open.size ? arena_strdup(&core->scratch, buffer_text(&open) + 1) : job->partition;
}

int limits_readmit(struct core *core, const struct run *run, const struct job *job,
                   struct error *error)
{
    if (!limits_are_enforced(core))
        return 0;
    for (uint32_t offset = 1; offset < job->het_count; offset++) {
        const struct run *component = component_of(core, run, offset);
        if (component && readmit_alone(core, run_load(core, component), error) < 0)
            return -1;
    }
    return readmit_alone(core, job, error);
}

int limits_admit(struct core *core, const struct job *job, const struct shape *shape,
                 struct error *error)
{
    if (!limits_are_enforced(core))
        return 0;
    const struct plea plea = plea_of(core, job, shape);
    struct entrance entrance = { .job = job, .plea = &plea };
    struct breach *breach = &entrance.breach;
    if (bounds_any(core, &plea.debtor, is_full, &entrance))
        return refuse_as_full(core, &plea, breach, error);
    if (!debtor_has_flag(core, &plea.debtor, QOS_FLAG_DENY_ON_LIMIT) ||
        !breach_find(core, &plea, HURDLE_ALONE, breach))
        return 0;
    return refuse_for(core, &plea, breach,
                      breach->bound.rule->measure == MEASURE_LEAST
                          ? "ask for more, or for another QOS"
                          : "ask for less, or for another QOS",
                      error);
}
