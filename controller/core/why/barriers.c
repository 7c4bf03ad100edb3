/* What keeps a pending job out of the queue, whatever the nodes have. All that hold are told, and
 * not only the first, so that nobody clears one just to meet the next. */
#include "controller/core/accounts/charging.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/rights.h"
#include "controller/core/siblings/siblings.h"
#include "controller/core/why/inquest.h"
#include "controller/core/workflow/dependencies.h"
#include "controller/core/workflow/syntax.h"
#include "schemas/wire/wire.h"

#include <sys/wait.h>

static void explain_hold(const struct inquest *inquest)
{
    struct story *story = inquest->story;
    const struct job *job = inquest->job;
    if (job->hold_reason == JOB_REASON_MAX_REQUEUE)
        narrate(story, WHY_KIND_CAUSE,
                "It was requeued more than MaxBatchRequeue=%u times in a row. Only an operator may "
                "release it.",
                inquest->core->settings->workflow.max_batch_requeue);
    else if (job->hold_reason == JOB_REASON_RESERVATION_DELETED)
        narrate(
            story, WHY_KIND_CAUSE,
            "Its reservation ended before it could start. Once released, it runs outside of any.");
    else if (job->special_exit)
        narrate(story, WHY_KIND_CAUSE,
                "It was requeued and held when its last run exited with code %d.",
                WEXITSTATUS(job->wait_status));
    else if (job->restored_run)
        narrate(story, WHY_KIND_CAUSE, "It was held when a backup was restored.");
    else if (job->spec->hold == HOLD_ADMIN)
        narrate(story, WHY_KIND_CAUSE,
                "Only an operator, or a coordinator of its account, may release it.");
    else
        narrate(story, WHY_KIND_CAUSE, "It stays held until its owner releases it.");
    if (job->admin_comment)
        narrate(story, WHY_KIND_CAUSE, "An operator has noted: %s",
                clipped(story, job->admin_comment));
}

static const char *standing_of(const struct inquest *inquest, const struct dependency *dependency)
{
    struct core *core = inquest->core;
    const struct array *array = array_find(core, dependency->job_id);
    const struct run *run = dependency->has_task ? array_find_task(core, array, dependency->task)
                                                 : run_by_id(core, dependency->job_id);
    if (!run || !may_see(core, &inquest->request->sender, run))
        return "";
    if (array && !dependency->has_task)
        return arena_printf(inquest->story->arena, " Of its tasks, %u run now.", array->running);
    return arena_printf(inquest->story->arena, " That one is %s.",
                        wire_enum_label(&job_state_enum, run->state));
}

static void explain_dependency(const struct inquest *inquest, const struct dependency *dependency,
                               enum verdict verdict, int64_t due)
{
    static const char *const goals[] = {
        [DEPENDENCY_KIND_AFTER_ANY] = "end",
        [DEPENDENCY_KIND_AFTER] = "start",
        [DEPENDENCY_KIND_AFTER_OK] = "succeed",
        [DEPENDENCY_KIND_AFTER_NOT_OK] = "fail",
        [DEPENDENCY_KIND_AFTER_CORR] = "succeed, task by task",
        [DEPENDENCY_KIND_AFTER_BUFFER] = "end",
    };
    struct story *story = inquest->story;
    if (dependency->kind == DEPENDENCY_KIND_SINGLETON) {
        narrate(story, WHY_KIND_CAUSE,
                "It waits for its owner's earlier jobs named %s to end (singleton).",
                clipped(story, inquest->job->spec->name));
        return;
    }
    SCOPED_BUFFER(text);
    dependency_format(dependency, &text);
    const char *target =
        dependency->has_task
            ? arena_printf(story->arena, "%u_%u", dependency->job_id, dependency->task)
            : arena_printf(story->arena, "%u", dependency->job_id);
    if (verdict == NEVER_MET)
        narrate(story, WHY_KIND_CAUSE, "It needed job %s to %s (%s), which can no longer happen.%s",
                target, goals[dependency->kind], buffer_text(&text),
                standing_of(inquest, dependency));
    else if (due)
        narrate(story, WHY_KIND_CAUSE, "Job %s has started, and the pause of %s is over %s.",
                target, buffer_text(&text), moment_words(story, due))
            ->time = due;
    else
        narrate(story, WHY_KIND_CAUSE, "It waits for job %s to %s (%s).%s", target,
                goals[dependency->kind], buffer_text(&text), standing_of(inquest, dependency));
}

static void explain_dependencies(const struct inquest *inquest)
{
    const struct job *job = inquest->job;
    bool is_hopeless = inquest->run->annex->wait->is_hopeless;
    size_t open = 0;
    for (size_t i = 0; i < job->dependencies_count; i++) {
        int64_t due;
        enum verdict verdict = dependency_verdict(inquest->core, inquest->run, job, i, &due);
        if (verdict == (is_hopeless ? NEVER_MET : UNDECIDED) && open++ < NAMED_IN_A_STORY)
            explain_dependency(inquest, &job->dependencies[i], verdict, due);
    }
    if (open > NAMED_IN_A_STORY)
        narrate(inquest->story, WHY_KIND_CAUSE, "It has %zu more such conditions.",
                open - NAMED_IN_A_STORY);
    if (open > 1 && job->any_dependency && !is_hopeless)
        narrate(inquest->story, WHY_KIND_CAUSE, "Any one of them will do.");
    const char *operand = job_operand(inquest->story, job);
    if (is_hopeless && operand)
        narrate(inquest->story, WHY_KIND_ADVICE, "If it is of no use any more, cancel it:")
            ->command = arena_printf(inquest->story->arena, "scancel %s", operand);
}

static void explain_charging(const struct inquest *inquest)
{
    struct story *story = inquest->story;
    const struct job *job = inquest->job;
    enum job_reason reason = charging_obstacle(inquest->core, inquest->run, job->has_granted_qos);
    if (!reason)
        return;
    bool is_account = reason == JOB_REASON_INVALID_ACCOUNT;
    narrate(story, WHY_KIND_CAUSE, "User %s may no longer use %s %s.", clipped(story, job->user),
            is_account ? "account" : "QOS",
            clipped(story, is_account ? job->spec->account : job->spec->qos));
    const char *operand = job_operand(story, job);
    narrate(story, WHY_KIND_ADVICE,
            "Give it another with scontrol update JobId=%s %s=NAME. This lists the choice:",
            operand ? operand : "TASKS", is_account ? "Account" : "QOS")
        ->command = "sacctmgr show associations user=$USER format=account,qos";
}

static void explain_federation(const struct inquest *inquest)
{
    struct story *story = inquest->story;
    const struct job *job = inquest->job;
    if (job->reason == JOB_REASON_CLUSTER_INACTIVE)
        narrate(
            story, WHY_KIND_CAUSE,
            "This cluster has FedState=INACTIVE, and starts no jobs until an admin changes that.");
    if (job->reason == JOB_REASON_START_LOCK)
        narrate(story, WHY_KIND_CAUSE,
                "It has room here, and most of the clusters that vote on it have yet to agree that "
                "it starts here.");
    if (job->reason == JOB_REASON_OTHER_CLUSTERS)
        narrate(story, WHY_KIND_CAUSE, "It may not run on this cluster.");
    for (const char **refusal = siblings_refusals(inquest->core, inquest->run); *refusal; refusal++)
        narrate(story, WHY_KIND_CAUSE, "Cluster %s.", *refusal);
    if (job->active_names && (job->active_siblings & (job->active_siblings - 1) ||
                              job->reason == JOB_REASON_OTHER_CLUSTERS))
        narrate(story, WHY_KIND_OUTLOOK,
                "It waits on %s, and starts where there is room first. To hear from another, add "
                "-M CLUSTER.",
                clipped(story, job->active_names));
}

void explain_barriers(const struct inquest *inquest)
{
    struct story *story = inquest->story;
    const struct run *run = inquest->run;
    const struct job *job = inquest->job;
    if (job->spec->hold)
        explain_hold(inquest);
    if (run->annex->wait)
        explain_dependencies(inquest);
    if (job->spec->begin > story->now)
        narrate(story, WHY_KIND_CAUSE, "Its begin time is %s.",
                moment_words(story, job->spec->begin))
            ->time = job->spec->begin;
    if (run->follows_run)
        narrate(story, WHY_KIND_CAUSE, "Its earlier run has not yet left its nodes.");
    explain_charging(inquest);
    explain_federation(inquest);
    if (array_is_at_limit(run))
        narrate(story, WHY_KIND_CAUSE, "Its array may run %s at a time (%%%u), and runs %u.",
                count_words(story, run->member->array->throttle, "task"),
                run->member->array->throttle, run->member->array->running);
    if (run->annex->promise)
        narrate(story, WHY_KIND_CAUSE,
                "It has preempted other jobs, and starts when they have left its nodes.");
}
