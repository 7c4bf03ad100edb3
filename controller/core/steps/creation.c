#include "controller/core/steps/creation.h"

#include "controller/core/gres/holdings.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/site/prologs.h"
#include "controller/core/steps/credentials.h"
#include "controller/core/steps/layout.h"
#include "controller/core/steps/pieces.h"
#include "controller/core/steps/ports.h"
#include "controller/core/steps/steps.h"
#include "controller/core/waiters.h"

/* Of the steps that wait in one job, so many may fail to fit before the rest are left for the next
 * time. Each is tried once more when its patience runs out. */
enum { MAX_MISSES = 32 };

enum { PROLOG_PATIENCE_MS = 19000 }; /* before the door repeats the request */

/* Two steps may have threads of one core, and the node must then know which. */
static void list_threads(struct core *core, const struct live_step *step, struct step *record)
{
    const char **threads = NULL;
    for (uint32_t i = 0; i < step->count; i++) {
        const struct part *part = &step->parts[i];
        if (!part->threads || part->share->node->threads == 1 ||
            part->cpus_taken == part->share->cpus)
            continue;
        if (!threads) {
            threads = SCRATCH_NEW(core, const char *, step->count);
            for (uint32_t other = 0; other < step->count; other++)
                threads[other] = "";
        }
        threads[i] = bitmap_text(part->threads, &core->scratch);
        record->threads = threads;
        record->threads_count = step->count;
    }
}

/* `record` has what the layout does not say. */
static struct live_step *step_start(struct core *core, struct run *run, const struct layout *layout,
                                    struct step record)
{
    struct live_step *step = step_new(run->allocation, layout->site_count);
    struct placer placer = placer_new(core, layout->site_count);
    SCOPED_BITMAP(cores);
    for (uint32_t i = 0; i < layout->site_count; i++) {
        const struct site *site = &layout->sites[i];
        struct part *part = part_attach(step, i, site->share);
        if (!layout->overlaps) {
            part_take_devices(part, site->devices);
            part_take_cpus(part, site->cpus, NULL);
        }
        placer.devices[i] = site->devices;
        if (layout->takes_memory)
            part_take_memory(part, site->memory);
        part_cores(part, cores);
        placer_add(core, &placer, site->share->node, site->cpus, site->tasks, site->memory, cores);
    }
    record.serial = take_serial(core);
    record.job_serial = run->serial;
    record.job_id = run->id;
    record.state = JOB_STATE_RUNNING;
    record.start_time = wall_time(core);
    record.clock_stepped = core->now.stepped_us / SECONDS(1);
    record.node_count = layout->site_count;
    record.cpu_count = placer.total_cpus;
    record.task_count = layout->task_count;
    record.placement = placer_finish(core, &placer);
    record.task_nodes = layout->task_nodes;
    record.task_nodes_count = layout->task_count;
    record.gres = layout->gres;
    record.first_port = layout->first_port;
    record.port_count = layout->port_count;
    record.overlaps = layout->overlaps;
    record.threads_per_core = layout->threads_per_core;
    record.tasks_per_core = layout->tasks_per_core;
    record.cpu_bind = layout->cpu_bind;
    list_threads(core, step, &record);
    record.takes_memory = layout->takes_memory;
    step_set_record(core, step, &record);
    store(core, TABLE_STEPS, record.serial, &record);
    return step;
}

void step_send_batch(struct core *core, struct live_step *step, const struct job *job)
{
    struct live_node *node = step->parts[0].share->node;
    if (!node->registered)
        return;                             /* it gets this when it registers */
    if (job->restored_run == job->serial) { /* it may have run to its end since the backup */
        step_stop(core, step, END_CAUSE_LAUNCH, 0);
        return;
    }
    struct batch_start start = {
        .incarnation = node->memory->incarnation,
        .grant = issue_credential(core, (struct credential){ .serial = step->record->serial,
                                                             .job = job,
                                                             .step = step->record,
                                                             .command_hash = job->command_hash,
                                                             .script_hash = job->script_hash }),
    };
    node->commands++;
    core->effects.start_batch(core->effects.context, node->declared->name, &start, job->script_hash,
                              job->command_hash);
}

/* For a script or an interactive shell: all that the job has on one node, with nothing taken. */
static struct layout layout_of_shell(struct core *core, struct share *share)
{
    struct layout layout = { .sites = SCRATCH_NEW(core, struct site, 1),
                             .site_count = 1,
                             .task_nodes = SCRATCH_NEW(core, uint32_t, 1),
                             .task_count = 1,
                             .overlaps = true };
    *layout.sites = (struct site){ share, 1, share->cpus, share->memory, share->devices };
    return layout;
}

void step_create_batch(struct core *core, struct run *run, const struct job *job)
{
    if (job->het_offset)
        return; /* the first component has the script */
    struct layout layout = layout_of_shell(core, allocation_first_share(run->allocation));
    step_send_batch(
        core, step_start(core, run, &layout, (struct step){ .id = STEP_BATCH, .name = "batch" }),
        job);
}

int step_plan(struct core *core, struct run *run, const struct job *job,
              const struct step_request *request, struct layout *out, struct error *error)
{
    uint32_t limit = MIN(core->settings->max_step_count, STEP_INTERACTIVE);
    if (job->next_step_id >= limit)
        return fail(error, ERROR_CODE_INVALID,
                    "Step limit reached for this job: it has had %u steps (MaxStepCount)", limit);
    if (request->interactive && step_by_id(run, STEP_INTERACTIVE))
        return fail(error, ERROR_CODE_INVALID,
                    "it has its interactive step already; for another shell, use --overlap --pty");
    if (request->interactive)
        *out = layout_of_shell(core, allocation_first_share(run->allocation));
    else if (layout_step(core, run->allocation, job, request, out, error) < 0)
        return -1;
    uint32_t ports =
        request->ports || request->interactive ? request->ports : core->settings->ports_per_step;
    if (ports_choose(core, ports, out, error) < 0)
        return -1;
    return prologs_check_step(core, job, out, error);
}

const struct step *step_make(struct core *core, struct run *run, struct job *job,
                             const struct step_request *request, const struct layout *layout,
                             struct step record)
{
    record.id = request->interactive ? STEP_INTERACTIVE : job->next_step_id++;
    record.name = request->name ? request->name : job->spec->name;
    record.time_limit = request->time_limit == INFINITE32 ? 0 : request->time_limit;
    record.cpus_per_task = request->external_launcher ? 0 : request->cpus_per_task;
    record.distribution = request->distribution;
    record.submit_line = request->submit_line;
    record.no_kill = request->no_kill;
    const struct live_step *step = step_start(core, run, layout, record);
    run_store(core, run, job);
    announce_step(core, job, step->record);
    return step->record;
}

struct step_grant step_sign(struct core *core, const struct job *job, const struct step *step,
                            const struct step_request *request, struct credential of_whole)
{
    struct credential credential = { .serial = step->serial,
                                     .job = job,
                                     .step = step,
                                     .command_hash = request->command_hash,
                                     .whole = of_whole.whole,
                                     .first_command_hash = of_whole.first_command_hash,
                                     .kill_on_bad_exit = core->settings->kill_on_bad_exit,
                                     .wait_seconds = core->settings->wait_time,
                                     .tree_width = request->tree_width };
    return (struct step_grant){ issue_credential(core, credential), step->serial, job->id };
}

int step_try_create(struct core *core, struct run *run, const struct step_request *request,
                    const char *host, struct step_grant *out, struct error *error)
{
    if (check_running(run, error) < 0)
        return -1;
    if (run->state == JOB_STATE_SUSPENDED)
        return fail(error, ERROR_CODE_BUSY, "job %u is suspended", run->id);
    struct job *job = run_load(core, run);
    struct layout layout;
    if (step_plan(core, run, job, request, &layout, error) < 0)
        return -1;
    const struct step *step =
        step_make(core, run, job, request, &layout, (struct step){ .host = host });
    *out = step_sign(core, job, step, request, (struct credential){ 0 });
    return 0;
}

/* After a failure, *run is the one to wait for. */
static int grant_step(struct core *core, struct run **run, const struct step_create *create,
                      const struct asker *asker, const char *host, struct error *error)
{
    SCRATCH_SCOPE(core);
    size_t count = MAX(create->pieces_count, 1);
    struct step_grant *made = SCRATCH_NEW(core, struct step_grant, count);
    if ((create->step ? step_try_create(core, *run, create->step, host, made, error)
                      : pieces_try_create(core, run, create, host, made, error)) < 0)
        return -1;
    struct grant *others = SCRATCH_NEW(core, struct grant, count);
    for (size_t i = 1; i < count; i++)
        others[i - 1] = *made[i].grant;
    struct step_granted granted = { .grant = made->grant,
                                    .others = others,
                                    .others_count = count - 1 };
    core->effects.reply(core->effects.context, asker,
                        &(struct reply){ .type = &step_granted_type,
                                         .body = &granted,
                                         .tie_job = create->untied ? 0 : made->job_id,
                                         .tie_step = create->untied ? 0 : made->serial });
    return 0;
}

/* Returns whether the waiter has had its answer. */
static bool serve(struct core *core, struct allocation *allocation, struct waiter *waiter,
                  bool is_last_try)
{
    struct error error;
    struct run *run = allocation->run;
    if (grant_step(core, &run, waiter->body, &waiter->asker, waiter->host, &error) < 0) {
        if (error.code == ERROR_CODE_BUSY && !is_last_try) {
            if (run->allocation != allocation) { /* another component is now in its way */
                DL_DELETE(allocation->waiting_steps, waiter);
                waiter->list = &run->allocation->waiting_steps;
                DL_APPEND(*waiter->list, waiter);
            }
            return false;
        }
        refuse(core, &waiter->asker, &error);
    }
    waiter_drop(core, waiter);
    return true;
}

static void lose_patience(struct core *core, struct timer *timer)
{
    struct waiter *waiter = CONTAINER_OF(timer, struct waiter, timer);
    serve(core, CONTAINER_OF(waiter->list, struct allocation, waiting_steps), waiter, true);
}

void steps_serve_waiting(struct core *core, struct allocation *allocation)
{
    unsigned misses = 0;
    struct waiter *waiter, *next;
    DL_FOREACH_SAFE (allocation->waiting_steps, waiter, next)
        if (!serve(core, allocation, waiter, false) && ++misses == MAX_MISSES)
            return;
}

int step_create_or_wait(struct core *core, struct run *run, const struct request *request,
                        struct error *error)
{
    const struct step_create *create = request->body;
    const char *host = request->sender.host ? request->sender.host->name : NULL;
    if (grant_step(core, &run, create, &request->asker, host, error) == 0)
        return 0;
    if (error->code != ERROR_CODE_BUSY)
        return -1;
    /* To wait for a prolog is part of any launch, and no lack of room. */
    bool awaits_prolog = run->site_stage || (core->settings->site.nodes.prolog &&
                                             prologs_are_running(run->allocation));
    uint32_t patience_ms = awaits_prolog ? PROLOG_PATIENCE_MS : create->patience_ms;
    if (!patience_ms)
        return -1;
    return waiter_park(core, &run->allocation->waiting_steps, request, (int64_t)patience_ms * 1000,
                       lose_patience, error);
}
