#include "controller/core/site/prologs.h"

#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/awaiting.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/site/variables.h"
#include "controller/core/steps/creation.h"

#include <sys/wait.h>

static enum site_stage stage_for_nodes(const struct site_settings *site, const struct job *job)
{
    bool waits = job->spec->kind == JOB_KIND_BATCH || job->spec->wait_all_nodes ||
                 (site->at_allocation && !site->no_hold);
    return site->nodes.prolog && waits ? SITE_STAGE_NODE_PROLOGS : SITE_STAGE_NONE;
}

enum site_stage prologs_first_stage(const struct core *core, const struct job *job)
{
    const struct site_settings *site = &core->settings->site;
    return site->controller_prolog ? SITE_STAGE_CONTROLLER_PROLOG : stage_for_nodes(site, job);
}

enum site_stage epilogs_first_stage(const struct core *core, const struct run *run)
{
    return run->allocation && core->settings->site.controller_epilog ? SITE_STAGE_CONTROLLER_EPILOG
                                                                     : SITE_STAGE_NONE;
}

static void send_prepare(struct core *core, const struct job *job, const struct share *share)
{
    SCRATCH_SCOPE(core);
    command_node(core, share->node, &run_prepare_type,
                 &(struct run_prepare){ .incarnation = share->node->memory->incarnation,
                                        .job_serial = job->serial,
                                        .run = site_describe_run(core, job, share) });
}

static void ask_node(struct core *core, const struct job *job, struct share *share)
{
    if (share->prolog != PROLOG_NOT_ASKED)
        return;
    share->prolog = PROLOG_RUNNING;
    send_prepare(core, job, share);
}

void prologs_send_owed(struct core *core, struct share *share)
{
    if (share->prolog == PROLOG_RUNNING)
        send_prepare(core, run_load(core, share->allocation->run), share);
}

bool prologs_are_running(const struct allocation *allocation)
{
    for (size_t i = 0; i < allocation->count; i++)
        if (allocation->shares[i].node && allocation->shares[i].prolog == PROLOG_RUNNING)
            return true;
    return false;
}

bool has_epilog(const struct settings *settings)
{
    return settings->site.nodes.epilog || settings->plugins.task;
}

/* With an epilog alone they are told of the run all the same, so that a node which is cut off at
 * the run's end knows on its return that an epilog is due. */
static void ask_nodes(struct core *core, struct run *run, const struct job *job)
{
    const struct site_settings *site = &core->settings->site;
    if (!site->nodes.prolog && !has_epilog(core->settings))
        return;
    if (site->at_allocation || job->spec->wait_all_nodes || !site->nodes.prolog) {
        FOR_EACH_SHARE (share, run->allocation)
            ask_node(core, job, share);
    } else if (job->spec->kind == JOB_KIND_BATCH) {
        ask_node(core, job, &run->allocation->shares[run->allocation->lead]);
    }
}

static void enter_stage(struct core *core, struct run *run, enum site_stage stage)
{
    struct job *job = run_load(core, run);
    bool was_configuring = job->site_stage == SITE_STAGE_CONTROLLER_PROLOG;
    job->site_stage = stage;
    run_store(core, run, job);
    if (was_configuring) {
        announce_job(core, job, "configured");
        ask_nodes(core, run, job);
    }
    if (stage)
        return;
    if (job->spec->kind == JOB_KIND_BATCH)
        step_create_batch(core, run, job);
    awaiting_review(core, run);
    steps_serve_waiting(core, run->allocation);
}

void prologs_review(struct core *core, struct run *run)
{
    const struct site_settings *site = &core->settings->site;
    if (run->site_stage != SITE_STAGE_NODE_PROLOGS)
        return;
    bool is_waiting = prologs_are_running(run->allocation);
    const struct job *job = is_waiting && !site->defer_batch ? run_load(core, run) : NULL;
    if (job && job->spec->kind == JOB_KIND_BATCH && !job->spec->wait_all_nodes)
        is_waiting = run->allocation->shares[run->allocation->lead].prolog != PROLOG_DONE;
    if (!is_waiting)
        enter_stage(core, run, SITE_STAGE_NONE);
}

static void ask_controller(struct core *core, const struct job *job)
{
    core->effects.run_program(core->effects.context, job->serial, job->site_stage,
                              site_describe_run(core, job, NULL));
}

void prologs_pursue(struct core *core, struct run *run, const struct job *job)
{
    if (job->site_stage == SITE_STAGE_CONTROLLER_PROLOG ||
        job->site_stage == SITE_STAGE_CONTROLLER_EPILOG) {
        ask_controller(core, job);
    } else if (!run_has_ended(run)) {
        ask_nodes(core, run, job);
        prologs_review(core, run);
    }
}

int prologs_check_step(struct core *core, const struct job *job, const struct layout *layout,
                       struct error *error)
{
    if (job->site_stage == SITE_STAGE_CONTROLLER_PROLOG)
        return fail(error, ERROR_CODE_BUSY, "job %u waits for the site's PrologSlurmctld", job->id);
    const struct share *unready = NULL;
    for (uint32_t i = 0; core->settings->site.nodes.prolog && i < layout->site_count; i++) {
        struct share *share = layout->sites[i].share;
        ask_node(core, job, share);
        if (share->prolog != PROLOG_DONE)
            unready = share;
    }
    return unready ? fail(error, ERROR_CODE_BUSY, "the site's Prolog is still running on %s",
                          unready->node->declared->name)
                   : 0;
}

/* A failed prolog on a node may be the job's own doing, so the job is held lest it drain them all.
 */
static void give_up(struct core *core, struct run *run, bool on_node)
{
    const struct site_settings *site = &core->settings->site;
    struct job *job = run_load(core, run);
    if (job->spec->kind == JOB_KIND_BATCH && (job->may_requeue || site->force_requeue)) {
        run_requeue_after_prolog(core, run, job, on_node && !site->requeue_unheld);
        return;
    }
    bool is_cancelled = !on_node && job->spec->kind != JOB_KIND_BATCH;
    run_end(core, run, job,
            (struct ending){ .state = is_cancelled ? JOB_STATE_CANCELLED : JOB_STATE_FAILED,
                             .reason = JOB_REASON_LAUNCH_FAILURE,
                             .wait_status = W_EXITCODE(1, 0) });
}

void prologs_node_answered(struct core *core, struct share *share, bool has_failed)
{
    struct run *run = share->allocation->run;
    if (run_has_ended(run))
        return;
    if (has_failed) {
        give_up(core, run, true);
        return;
    }
    share->prolog = PROLOG_DONE;
    prologs_review(core, run);
    if (run->allocation->waiting_steps && !prologs_are_running(run->allocation))
        steps_serve_waiting(core, run->allocation);
}

void prologs_controller_answered(struct core *core, struct run *run, enum site_stage stage,
                                 const char *failure)
{
    if (run->site_stage != stage)
        return;
    if (failure)
        note(core, "job %u: %s", run->id, failure);
    struct job *job = run_load(core, run);
    if (stage == SITE_STAGE_CONTROLLER_EPILOG) {
        job->site_stage = SITE_STAGE_NONE;
        run_store(core, run, job);
        run_finish_if_released(core, run);
    } else if (failure) {
        give_up(core, run, false);
    } else {
        enter_stage(core, run, stage_for_nodes(&core->settings->site, job));
    }
}

const struct site_run *epilog_variables(struct core *core, const struct share *share)
{
    if (!has_epilog(core->settings))
        return NULL;
    return site_describe_run(core, run_load(core, share->allocation->run), share);
}
