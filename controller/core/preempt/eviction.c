#include "controller/core/preempt/eviction.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/requeue.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/preempt/pauses.h"
#include "controller/core/preempt/preempt.h"
#include "controller/core/preempt/tenures.h"
#include "schemas/wire/wire.h"

#include <signal.h>

static void send_user_signal(struct core *core, struct run *run, struct job *job)
{
    job->warned = true;
    run_send_signal(core, run, job->spec->warn_batch ? SIGNAL_SCOPE_BATCH : SIGNAL_SCOPE_STEPS,
                    job->spec->warn_signal);
}

static bool is_owed_user_signal(const struct core *core, const struct job *job)
{
    return core->settings->preempt.send_user_signal && job->spec->warn_signal && !job->warned;
}

/* A script that waits for its steps would die of a signal that only they expect. */
static enum signal_scope checkpoint_scope(const struct run *run)
{
    for (const struct live_step *step = run->allocation->steps; step; step = step->next)
        if (step->record->id != STEP_BATCH)
            return SIGNAL_SCOPE_STEPS;
    return SIGNAL_SCOPE_FULL;
}

static void give_notice(struct core *core, struct run *run, struct job *job,
                        enum preempt_action action)
{
    bool saves = action == PREEMPT_ACTION_CHECKPOINT;
    if (saves ? job->spec->warn_signal != 0 : is_owed_user_signal(core, job)) {
        send_user_signal(core, run, job);
    } else if (saves) {
        run_send_signal(core, run, checkpoint_scope(run),
                        core->settings->preempt.checkpoint_signal);
    } else {
        run_send_signal(core, run, SIGNAL_SCOPE_STEPS, SIGCONT);
        run_send_signal(core, run, SIGNAL_SCOPE_STEPS, SIGTERM);
    }
}

/* The script belongs to the first component. */
static bool runs_again(struct core *core, struct run *run, const struct job *job,
                       enum preempt_action action)
{
    const struct run *leader = run->het_offset ? component_of(core, run, 0) : NULL;
    if (leader)
        job = run_load(core, leader);
    return action != PREEMPT_ACTION_CANCEL && job->spec->kind == JOB_KIND_BATCH && job->may_requeue;
}

static void remove_job(struct core *core, struct run *run, struct job *job,
                       enum preempt_action action, struct ending ending)
{
    ending.state = JOB_STATE_PREEMPTED;
    ending.reason = JOB_REASON_NONE;
    if (runs_again(core, run, job, action)) {
        run_requeue(core, run, job, ending, (struct requeue){ 0 });
        return;
    }
    if (run->het_offset)
        components_end(core, job, ending);
    run_end(core, run, job, ending);
}

void end_grace(struct core *core, struct timer *timer)
{
    struct run *run = CONTAINER_OF(timer, struct tenure, grace)->run;
    struct job *job = run_load(core, run);
    remove_job(core, run, job, job->eviction->action, (struct ending){ 0 });
}

/* Its exit code cannot tell whether it finished, or gave up because of the signal. */
bool preempt_takes_ending(struct core *core, struct run *run, struct job *job, struct ending ending)
{
    if (!job->eviction || run->superseded || run->het_offset)
        return false;
    bool has_exited = ending.state == JOB_STATE_COMPLETED || ending.state == JOB_STATE_FAILED;
    bool is_out_of_grace =
        ending.state == JOB_STATE_TIMEOUT && job->end_time == job->eviction->until;
    if (has_exited || is_out_of_grace)
        remove_job(core, run, job, job->eviction->action, ending);
    return has_exited || is_out_of_grace;
}

static void begin_grace(struct core *core, struct run *run, enum preempt_action action,
                        uint32_t seconds)
{
    struct job *job = run_load(core, run);
    const struct eviction eviction = { .action = action, .until = wall_time(core) + seconds };
    give_notice(core, run, job, action);
    job->eviction = &eviction;
    job->preempt_time = wall_time(core);
    job->end_time = job->end_time ? MIN(job->end_time, eviction.until) : eviction.until;
    run_store(core, run, job);
    announce_job(core, job, "preempted");
}

void evict(struct core *core, struct run *run, enum preempt_action action, uint32_t preemptor_id)
{
    SCRATCH_SCOPE(core);
    struct tenure *party[MAX_COMPONENTS];
    size_t count = tenure_party(core, run->annex->tenure, party);
    if (action == PREEMPT_ACTION_SUSPEND && run->annex->tenure->pause_order)
        return;
    /* The components end together, so all get the longest grace. One that is stopped can use none.
     */
    uint32_t grace = 0;
    for (size_t i = 0; i < count; i++)
        if (party[i]->run->state == JOB_STATE_RUNNING)
            grace = MAX(grace, terms_of(core, party[i]->echelon->footing).grace_seconds);
    note(core, "job %u is preempted for job %u: %s", run->id, preemptor_id,
         wire_enum_label(&preempt_action_enum, action));
    for (size_t i = 0; i < count; i++) {
        struct run *member = party[i]->run;
        struct job *job = run_load(core, member);
        if (action == PREEMPT_ACTION_SUSPEND)
            run_pause(core, member);
        else if (grace)
            begin_grace(core, member, action, grace);
        else if (is_owed_user_signal(core, job))
            send_user_signal(core, member, job);
    }
    if (action != PREEMPT_ACTION_SUSPEND && !grace)
        remove_job(core, run, run_load(core, run), action, (struct ending){ 0 });
}

void preempt_describe_start(struct core *core, const struct run *run, struct job *job)
{
    const char *parent = job->spec->checkpoint_dir, *work_dir = job->spec->work_dir;
    job->promise = NULL;
    if (job->checkpoint_dir || (!parent && !core->settings->preempt.type))
        return;
    const struct footing footing = { partition_find(core, job->partition), run->qos };
    if (!parent && terms_of(core, footing).action != PREEMPT_ACTION_CHECKPOINT)
        return;
    if (!parent)
        parent = core->settings->preempt.checkpoint_dir;
    SCOPED_BUFFER(path);
    if (work_dir && (!parent || parent[0] != '/'))
        buffer_printf(&path, "%s/", work_dir);
    if (parent)
        buffer_printf(&path, "%s/", parent);
    job->checkpoint_dir =
        arena_printf(&core->scratch, "%scheckpoint-%u", buffer_text(&path), job->id);
}

void preempt_show(struct core *core, const struct run *run, struct job *job)
{
    job->promise = NULL;
    if (!core->settings->preempt.type || !job->placement)
        return;
    struct terms terms =
        terms_of(core, (struct footing){ partition_find(core, job->partition), run->qos });
    if (terms.action)
        job->preemptable_time = job->start_time + terms.exempt_seconds;
}
