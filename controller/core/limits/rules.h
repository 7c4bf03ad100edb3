/* The kinds of limit: a row for each says what it measures, over whose jobs, and Slurm's reason. */
#pragma once

#include "controller/core/state.h"

enum measure {
    /* Of many jobs together, on a tab. */
    MEASURE_SUBMITTED, /* jobs that wait or run */
    MEASURE_ACCRUING,  /* jobs that gain priority by age */
    MEASURE_HELD,      /* by running and suspended jobs */
    MEASURE_LEFT,      /* times the minutes until their limits */
    MEASURE_SPENT,     /* times the minutes that it has been held, with decay: a quota */
    /* Of one job. */
    MEASURE_JOB,
    MEASURE_NODE,
    MEASURE_JOB_MINUTES,
    MEASURE_LEAST,
};

/* In a QOS. An association's limit is over its own jobs and those beneath it, whatever this is. */
enum scope { SCOPE_ALL, SCOPE_USER, SCOPE_ACCOUNT, SCOPE_COUNT };

/* A limit that is not on TRES counts each job as one of a resource. So GrpJobs is a GrpTRES on
 * jobs, and GrpWall a GrpTRESMins. */
struct rule {
    enum limit_kind kind;
    enum measure measure;
    enum scope scope;
    bool is_on_tres;
    enum job_reason of_qos, of_association; /* on TRES, that for CPUs */
    const char *name_in_qos;                /* if it is not the kind's label */
};

/* In the order in which they are tested. */
extern const struct rule limit_rules[];
extern const size_t limit_rule_count;

bool rule_is_on_tab(const struct rule *rule);
bool rule_is_timed(const struct rule *rule);
enum job_reason rule_reason(const struct core *core, const struct rule *rule, bool of_qos,
                            size_t tres);

/* Amounts are arrays with a slot for each TRES, and then one for the job itself. */
static inline size_t job_slot(const struct core *core)
{
    return core->settings->tres.count;
}

static inline bool limits_are_enforced(const struct core *core)
{
    return core->settings->accounting.enforce & ENFORCE_LIMITS;
}

/* If so, a job starts only if its quotas will last, and is never ended by them. */
static inline bool quotas_are_safe(const struct core *core)
{
    return core->settings->accounting.enforce & ENFORCE_SAFE;
}
