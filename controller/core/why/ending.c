#include "controller/core/why/ending.h"

#include "schemas/base/quote.h"
#include "schemas/base/text.h"
#include "schemas/values/file_pattern.h"
#include "schemas/values/job_name.h"
#include "schemas/values/usage.h"
#include "schemas/wire/wire.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

struct remains {
    struct story *story;
    const struct job *job;
    const struct step *steps;
    size_t step_count;
};

static bool has_run(const struct job *job)
{
    return job->start_time && job->placement && job->placement->nodes;
}

/* What the node said of a script that never began. */
static bool has_launch_report(const struct job *job)
{
    return job->reason == JOB_REASON_LAUNCH_FAILURE && !text_is_empty(job->system_comment);
}

static const char *status_words(const struct story *story, uint32_t status)
{
    if (status == WAIT_OUT_OF_MEMORY)
        return "ran out of memory";
    if (!WIFSIGNALED(status)) {
        int code = WEXITSTATUS(status);
        const char *signal = code > 128 ? sigabbrev_np(code - 128) : NULL;
        const char *gloss =
            code == 127   ? ", which a shell gives for a command that it cannot find"
            : code == 126 ? ", which a shell gives for a file that it cannot execute"
            : signal      ? arena_printf(story->arena,
                                         ", which a shell gives when SIG%s kills a command", signal)
                          : "";
        return arena_printf(story->arena, "exited with code %d%s", code, gloss);
    }
    const char *name = sigabbrev_np(WTERMSIG(status));
    return name ? arena_printf(story->arena, "was killed by SIG%s (%s)", name,
                               sigdescr_np(WTERMSIG(status)))
                : arena_printf(story->arena, "was killed by signal %d", WTERMSIG(status));
}

static const char *step_words(const struct story *story, const struct step *step)
{
    if (step->id == STEP_BATCH)
        return "Its script";
    SCOPED_BUFFER(id);
    step_id_format(step->id, &id);
    return arena_printf(story->arena, "Its step %s (%s)", buffer_text(&id),
                        clipped(story, step->name));
}

static void point_to_output(const struct remains *remains)
{
    const struct job *job = remains->job;
    if (job->spec->kind != JOB_KIND_BATCH || job->origin != JOB_ORIGIN_HERE || !has_run(job) ||
        has_launch_report(job))
        return;
    if (job->het_offset) {
        narrate(remains->story, WHY_KIND_ADVICE, "Its script ran in the first component:")
            ->command = arena_printf(remains->story->arena, "sluice why %u+0", job->het_job_id);
        return;
    }
    SCOPED_BUFFER(path);
    const char *pattern = job_file_pattern(job, STDERR_FILENO);
    if (*pattern != '/' && job->spec->work_dir)
        buffer_printf(&path, "%s/", job->spec->work_dir);
    file_pattern_expand(pattern, &(struct pattern_values){ job, .step_id = STEP_BATCH }, &path);
    if (!text_equal(buffer_text(&path), "/dev/null"))
        narrate(remains->story, WHY_KIND_ADVICE, "%s %s",
                job->reason == JOB_REASON_LAUNCH_FAILURE ? "Check that the node can write"
                                                         : "Its errors are in",
                buffer_text(&path));
}

static void explain_failure(const struct remains *remains)
{
    struct story *story = remains->story;
    const struct job *job = remains->job;
    if (has_launch_report(job)) {
        narrate(story, WHY_KIND_CAUSE, "It could not be started. %s.", job->system_comment);
        return;
    }
    if (job->reason == JOB_REASON_LAUNCH_FAILURE) {
        narrate(story, WHY_KIND_CAUSE,
                "It could not be started: its output file could not be opened, its script could "
                "not be executed, or the site's prolog failed.");
        return;
    }
    narrate(story, WHY_KIND_CAUSE, "Its %s %s.",
            job->spec->kind == JOB_KIND_BATCH ? "script" : "command",
            status_words(story, job->wait_status));
}

static void name_failed_steps(const struct remains *remains)
{
    size_t failed = 0;
    for (const struct step *step = remains->steps; step < remains->steps + remains->step_count;
         step++)
        if (step->id < STEP_INTERACTIVE &&
            (step->state == JOB_STATE_FAILED || step->state == JOB_STATE_OUT_OF_MEMORY ||
             (step->state == JOB_STATE_CANCELLED && !step->stop_cause && step->wait_status)) &&
            failed++ < NAMED_IN_A_STORY)
            narrate(remains->story, WHY_KIND_CAUSE, "%s %s.", step_words(remains->story, step),
                    status_words(remains->story, step->wait_status));
    if (failed > NAMED_IN_A_STORY)
        narrate(remains->story, WHY_KIND_CAUSE, "In all, %zu of its steps failed.", failed);
}

static uint64_t memory_on(const struct placement *placement, uint32_t node)
{
    return placement && node < placement->memory_count ? placement->memory[node] : 0;
}

static void explain_memory(const struct remains *remains)
{
    struct story *story = remains->story;
    const struct job *job = remains->job;
    const struct step *culprit = NULL;
    for (const struct step *step = remains->steps; step < remains->steps + remains->step_count;
         step++)
        if (step->state == JOB_STATE_OUT_OF_MEMORY && (!culprit || culprit->id == STEP_BATCH))
            culprit = step;
    const struct task_spread *spread = culprit ? usage_spread(culprit->usage, GAUGE_MEMORY) : NULL;
    uint64_t limit = culprit ? memory_on(culprit->placement, spread ? spread->most_node : 0) : 0;
    uint64_t of_job = memory_on(job->placement, 0), peak = spread ? spread->most >> 20 : 0;
    limit = limit ? limit : of_job;
    const char *who = culprit ? step_words(story, culprit) : "It";
    if (!peak)
        narrate(story, WHY_KIND_CAUSE,
                "%s went over its limit of %s on a node, and no peak was measured.", who,
                size_words(story, limit));
    else
        narrate(story, WHY_KIND_CAUSE, "%s reached %s%s, against a limit of %s on the node.%s", who,
                size_words(story, peak), culprit->task_count > 1 ? " in one task" : "",
                size_words(story, limit),
                peak < limit ? " Memory is sampled, so the true peak was higher." : "");
    if (limit < of_job)
        narrate(story, WHY_KIND_ADVICE,
                "The job had %s there, so give the step more of it with srun --mem.",
                size_words(story, of_job));
    else if (limit)
        narrate(story, WHY_KIND_ADVICE, "Submit it again with more memory, such as --mem=%s.",
                size_words(story, 2 * limit));
}

static void explain_timeout(const struct remains *remains)
{
    struct story *story = remains->story;
    const struct job *job = remains->job;
    if (job->reason == JOB_REASON_INACTIVE_LIMIT) {
        narrate(story, WHY_KIND_CAUSE,
                "Nothing was heard from its srun or salloc on %s any more, so its nodes were taken "
                "back.",
                clipped(story, job->spec->submit_host));
    } else if (job->cutoff_time && job->end_time >= job->cutoff_time) {
        narrate(story, WHY_KIND_CAUSE, "A reservation ended it before its time limit of %s.",
                limit_words(story, job->time_limit));
    } else {
        narrate(story, WHY_KIND_CAUSE, "It reached its time limit of %s.",
                limit_words(story, job->time_limit));
        narrate(story, WHY_KIND_ADVICE,
                "Ask for more with --time, or for a warning with --signal, so that it can save its "
                "work.");
    }
}

static void explain_cancellation(const struct remains *remains)
{
    struct story *story = remains->story;
    const struct job *job = remains->job;
    if (job->reason == JOB_REASON_DEPENDENCY_NEVER)
        narrate(story, WHY_KIND_CAUSE, "Its dependency could never be met: %s.",
                clipped(story, job->dependency ? job->dependency : job->spec->dependency));
    else if (job->reason == JOB_REASON_LAUNCH_FAILURE)
        narrate(story, WHY_KIND_CAUSE, "The site's prolog failed for it.");
    else if (job->cancelled_by == job->uid)
        narrate(story, WHY_KIND_CAUSE, "Its owner cancelled it.");
    else if (job->cancelled_by)
        narrate(story, WHY_KIND_CAUSE, "The user with uid %u cancelled it.", job->cancelled_by);
    else
        narrate(story, WHY_KIND_CAUSE, "Root or the controller cancelled it.");
}

static void explain_lost_node(const struct remains *remains)
{
    struct story *story = remains->story;
    const struct job *job = remains->job;
    narrate(story, WHY_KIND_CAUSE, "%s%s went down under it.",
            job->failed_node ? "Node " : "A node", job->failed_node ? job->failed_node : "");
    if (job->spec->kind == JOB_KIND_BATCH && !job->may_requeue)
        narrate(story, WHY_KIND_ADVICE, "With --requeue it would have run again by itself.");
}

static void explain_preemption(const struct remains *remains)
{
    narrate(remains->story, WHY_KIND_CAUSE,
            "It made way for a job that may preempt those of partition %s with QOS %s.",
            clipped(remains->story, remains->job->partition),
            clipped(remains->story, remains->job->spec->qos));
}

static void explain_deadline(const struct remains *remains)
{
    const struct job *job = remains->job;
    narrate(remains->story, WHY_KIND_CAUSE,
            "With a time limit of %s it could no longer end by its --deadline.",
            limit_words(remains->story, job->time_limit))
        ->time = job->spec->deadline;
}

static const struct {
    const char *verb;
    void (*explain)(const struct remains *remains);
} endings[] = {
    [JOB_STATE_COMPLETED] = { "completed", NULL },
    [JOB_STATE_CANCELLED] = { "was cancelled", explain_cancellation },
    [JOB_STATE_FAILED] = { "failed", explain_failure },
    [JOB_STATE_TIMEOUT] = { "timed out", explain_timeout },
    [JOB_STATE_NODE_FAIL] = { "lost a node", explain_lost_node },
    [JOB_STATE_PREEMPTED] = { "was preempted", explain_preemption },
    [JOB_STATE_DEADLINE] = { "missed its deadline", explain_deadline },
    [JOB_STATE_OUT_OF_MEMORY] = { "ran out of memory", explain_memory },
};

void explain_ending(struct story *story, const struct job *job, const struct step *steps,
                    size_t step_count)
{
    const struct remains remains = { story, job, steps, step_count };
    bool is_known = job->state < COUNT_OF(endings) && endings[job->state].verb;
    story->subject = job_words(story, job);
    story->state = wire_enum_label(&job_state_enum, job_shown_state(job));
    story->reason = job->reason ? wire_enum_label(&job_reason_enum, job->reason) : NULL;
    if (job->state == JOB_STATE_REVOKED && job->runs_on) {
        narrate(story, WHY_KIND_SUMMARY, "Job %s was started by cluster %s of the federation.",
                story->subject, job->runs_on);
        narrate(story, WHY_KIND_ADVICE, "That one can tell more:")->command = arena_printf(
            story->arena, "sluice why -M %s %s", shell_quote(story->arena, job->runs_on),
            shell_quote(story->arena, story->subject));
        return;
    }
    if (!job_state_has_ended(job->state)) {
        narrate(story, WHY_KIND_SUMMARY,
                "Job %s was %s when it was last stored, and is not in the queue; ask again.",
                story->subject, story->state);
        return;
    }
    const char *course = has_run(job)
                             ? arena_printf(story->arena, "after %s on %s",
                                            span_words(story, job->end_time - job->start_time),
                                            clipped(story, job->placement->nodes))
                             : "without having started";
    narrate(story, WHY_KIND_SUMMARY, "Job %s %s %s, %s.", story->subject,
            is_known ? endings[job->state].verb
                     : arena_printf(story->arena, "ended as %s",
                                    wire_enum_label(&job_state_enum, job->state)),
            moment_words(story, MIN(job->end_time, story->now)), course)
        ->time = job->end_time;
    if (is_known && endings[job->state].explain)
        endings[job->state].explain(&remains);
    if (job->state != JOB_STATE_OUT_OF_MEMORY)
        name_failed_steps(&remains);
    if (!has_run(job) && job->last_obstacle)
        narrate(story, WHY_KIND_CAUSE, "Until then it waited with the reason %s.",
                wire_enum_label(&job_reason_enum, job->last_obstacle));
    if (job->restarts)
        narrate(story, WHY_KIND_CAUSE, "It had been requeued %s before.",
                count_words(story, job->restarts, "time"));
    if (job->completing)
        narrate(story, WHY_KIND_OUTLOOK,
                "It is COMPLETING until its processes are gone and the epilog has ended on each of "
                "its nodes.");
    if (job->state == JOB_STATE_FAILED)
        point_to_output(&remains);
}
