#include "controller/core/limits/rules.h"

#include "schemas/base/text.h"

#define RULE(limit, what, whose, qos, association)                                 \
    .kind = LIMIT_KIND_##limit, .measure = MEASURE_##what, .scope = SCOPE_##whose, \
    .of_qos = JOB_REASON_##qos, .of_association = JOB_REASON_##association
#define ON_TRES .is_on_tres = true

const struct rule limit_rules[] = {
    { RULE(GRP_SUBMIT_JOBS, SUBMITTED, ALL, QOS_GRP_SUBMIT, ASSOC_GRP_SUBMIT) },
    { RULE(MAX_SUBMIT_JOBS_PER_ACCOUNT, SUBMITTED, ACCOUNT, ACCOUNT_SUBMIT, NONE) },
    { RULE(MAX_SUBMIT_JOBS, SUBMITTED, USER, USER_SUBMIT, ASSOC_SUBMIT),
      .name_in_qos = "MaxSubmitJobsPerUser" },
    { RULE(GRP_JOBS_ACCRUE, ACCRUING, ALL, NONE, NONE) },
    { RULE(MAX_JOBS_ACCRUE_PER_ACCOUNT, ACCRUING, ACCOUNT, NONE, NONE) },
    { RULE(MAX_JOBS_ACCRUE, ACCRUING, USER, NONE, NONE), .name_in_qos = "MaxJobsAccruePerUser" },
    { RULE(GRP_JOBS, HELD, ALL, QOS_GRP_JOBS, ASSOC_GRP_JOBS) },
    { RULE(GRP_WALL, SPENT, ALL, QOS_GRP_WALL, ASSOC_GRP_WALL) },
    { RULE(MAX_JOBS_PER_ACCOUNT, HELD, ACCOUNT, ACCOUNT_JOBS, NONE) },
    { RULE(MAX_JOBS, HELD, USER, USER_JOBS, ASSOC_JOBS), .name_in_qos = "MaxJobsPerUser" },
    { RULE(MAX_WALL, JOB_MINUTES, USER, QOS_WALL, ASSOC_WALL) },
    { RULE(GRP_TRES_MINS, SPENT, ALL, QOS_MINS_CPU, ASSOC_MINS_CPU), ON_TRES },
    { RULE(GRP_TRES, HELD, ALL, QOS_GRP_CPU, ASSOC_GRP_CPU), ON_TRES },
    { RULE(GRP_TRES_RUN_MINS, LEFT, ALL, QOS_RUN_MINS_CPU, ASSOC_RUN_MINS_CPU), ON_TRES },
    { RULE(MAX_TRES_MINS, JOB_MINUTES, USER, QOS_JOB_MINS_CPU, ASSOC_JOB_MINS_CPU), ON_TRES },
    { RULE(MAX_TRES, JOB, USER, QOS_JOB_CPU, ASSOC_JOB_CPU), ON_TRES },
    { RULE(MAX_TRES_PER_NODE, NODE, USER, QOS_NODE_CPU, ASSOC_NODE_CPU), ON_TRES },
    { RULE(MIN_TRES, LEAST, USER, QOS_MIN_CPU, NONE), ON_TRES },
    { RULE(MAX_TRES_PER_ACCOUNT, HELD, ACCOUNT, ACCOUNT_CPU, NONE), ON_TRES },
    { RULE(MAX_TRES_PER_USER, HELD, USER, USER_CPU, NONE), ON_TRES },
    { RULE(MAX_TRES_RUN_MINS_PER_ACCOUNT, LEFT, ACCOUNT, ACCOUNT_RUN_MINS_CPU, NONE), ON_TRES },
    { RULE(MAX_TRES_RUN_MINS_PER_USER, LEFT, USER, USER_RUN_MINS_CPU, NONE), ON_TRES },
};

const size_t limit_rule_count = COUNT_OF(limit_rules);

bool rule_is_on_tab(const struct rule *rule)
{
    return rule->measure <= MEASURE_SPENT;
}

bool rule_is_timed(const struct rule *rule)
{
    return rule->measure == MEASURE_LEFT || rule->measure == MEASURE_SPENT ||
           rule->measure == MEASURE_JOB_MINUTES;
}

/* The seven reasons of each limit on TRES are in the order of these. */
static enum job_reason model_reason(const struct core *core, size_t tres)
{
    const char *name = core->settings->tres.names[tres];
    switch (tres) {
    case TRES_CPU:
        return JOB_REASON_QOS_GRP_CPU;
    case TRES_MEM:
        return JOB_REASON_QOS_GRP_MEMORY;
    case TRES_NODE:
        return JOB_REASON_QOS_GRP_NODE;
    case TRES_BILLING:
        return JOB_REASON_QOS_GRP_BILLING;
    default:
        if (text_after(name, "gres/"))
            return JOB_REASON_QOS_GRP_GRES;
        return text_after(name, "license/") ? JOB_REASON_QOS_GRP_LICENSE : JOB_REASON_QOS_GRP_OTHER;
    }
}

enum job_reason rule_reason(const struct core *core, const struct rule *rule, bool of_qos,
                            size_t tres)
{
    enum job_reason reason = of_qos ? rule->of_qos : rule->of_association;
    return rule->is_on_tres ? reason + (model_reason(core, tres) - JOB_REASON_QOS_GRP_CPU) : reason;
}
