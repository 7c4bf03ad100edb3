/* What node daemons say. Each speaks only of the node that its key names. */
#include "controller/core/cluster/hardware.h"
#include "controller/core/cluster/health.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/cluster/outage.h"
#include "controller/core/gres/inventory.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/site/checkups.h"
#include "controller/core/site/prologs.h"
#include "controller/core/steps/steps.h"

#include <inttypes.h>

static struct live_node *node_behind(struct core *core, const struct request *request,
                                     struct error *error)
{
    const char *name = request->sender.host ? request->sender.host->name : "(no host)";
    struct live_node *node = node_find(core, name);
    if (!node)
        error_set(error, ERROR_CODE_NODE_NAME, "slurm.conf has no NodeName=%s", name);
    return node;
}

static int compare_held(const void *left, const void *right)
{
    const struct held_step *a = left, *b = right;
    if (a->job_serial != b->job_serial)
        return a->job_serial < b->job_serial ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

/* The steps that a node holds, in order. */
struct census {
    struct held_step *steps;
    size_t count;
};

static bool holds(const struct census *census, const struct step *step)
{
    const struct held_step wanted = { .job_serial = step->job_serial, .serial = step->serial };
    return bsearch(&wanted, census->steps, census->count, sizeof wanted, compare_held);
}

/* Their cores count as free, so the node gets no new work until they are gone. */
static void stop_unknown_runs(struct core *core, struct live_node *node,
                              const struct census *census)
{
    node->stray_count = 0;
    for (size_t i = 0; i < census->count; i++) {
        uint64_t serial = census->steps[i].job_serial;
        if (!serial || (i && serial == census->steps[i - 1].job_serial) || share_find(node, serial))
            continue;
        note(core, "node %s holds run %" PRIu64 ", which is not its to run, and is told to stop it",
             node->declared->name, serial);
        APPEND(node->strays, node->stray_count, serial);
        command_node(core, node, &run_stop_type,
                     &(struct run_stop){ .incarnation = node->memory->incarnation,
                                         .job_serial = serial,
                                         .cause = END_CAUSE_NODE_FAIL,
                                         .abandoned = true });
    }
    node_refresh(core, node);
}

/* A node that was given up has missed the end of its runs. These use nothing, so it may work. */
static void end_lingering_runs(struct core *core, struct live_node *node,
                               const struct node_register *report)
{
    for (size_t i = 0; i < report->lingering_count; i++)
        if (!share_find(node, report->lingering[i]))
            command_node(core, node, &run_stop_type,
                         &(struct run_stop){ .incarnation = node->memory->incarnation,
                                             .job_serial = report->lingering[i],
                                             .cause = END_CAUSE_JOB_ENDED });
}

static void forget_stray(struct core *core, struct live_node *node, uint64_t serial)
{
    for (size_t i = 0; i < node->stray_count; i++) {
        if (node->strays[i] == serial) {
            node->strays[i] = node->strays[--node->stray_count];
            node_refresh(core, node);
            return;
        }
    }
}

static void send_what_is_owed(struct core *core, struct share *share, const struct census *census)
{
    SCRATCH_SCOPE(core);
    if (run_has_ended(share->allocation->run)) {
        share_send_stop(core, share);
        return;
    }
    for (struct part *part = share->parts; part; part = part->next) {
        if (part->step->record->stop_cause)
            part_send_stop(core, part);
        else if (holds(census, part->step->record))
            part->step->launched = true;
        else
            part_found_missing(core, part);
        part_send_time_limit(core, part);
    }
    share_send_deadline(core, share);
    prologs_send_owed(core, share);
}

static struct node_settings settings_for_nodes(const struct settings *settings)
{
    const struct site_programs *site = &settings->site.nodes;
    return (struct node_settings){
        .site = site->prolog || site->epilog || site->health_check ? site : NULL,
        .plugins = settings->plugins.task || settings->plugins.fabric ? &settings->plugins : NULL,
        .cluster = settings->cluster_name,
        .kill_wait = settings->kill_wait,
        .mpi = settings->mpi_default,
        .heartbeat_ms = heartbeat_ms(settings),
        .append_files = settings->job_file_append,
        .task_prolog = settings->task_prolog,
        .task_epilog = settings->task_epilog,
        .containment = &settings->containment,
        .log = &settings->node_log,
        .tmp_fs = settings->tmp_fs
    };
}

/* A node that has yet to examine itself gets only the settings for that. It is alive meanwhile, and
 * its jobs are not to be given up. */
static bool asks_for_checks(struct core *core, struct live_node *node,
                            const struct request *request)
{
    const struct node_register *report = request->body;
    struct node_registered reply = {
        .survey_first = report->unsurveyed && hardware_is_wanted(core, node, report),
        .check_first = report->unchecked && checkups_are_on(core->settings),
    };
    if (!reply.survey_first && !reply.check_first)
        return false;
    node->heard_us = core->now.monotonic_us;
    node->registered = false;
    node_refresh(core, node);
    struct node_settings settings = settings_for_nodes(core->settings);
    reply.settings = &settings;
    answer(core, &request->asker, &node_registered_type, &reply);
    return true;
}

static size_t text_size(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *place_text(char **end, const char *text)
{
    char *start = *end;
    if (text)
        *end = stpcpy(start, text) + 1;
    return text ? start : NULL;
}

static struct daemon_facts *facts_of(const struct node_register *report)
{
    struct daemon_facts *facts =
        xmalloc(sizeof *facts + text_size(report->version) + text_size(report->architecture) +
                text_size(report->system));
    *facts = (struct daemon_facts){ report->boot_time, report->start_time,
                                    .constrains = report->constrains };
    char *end = (char *)(facts + 1);
    facts->version = place_text(&end, report->version);
    facts->architecture = place_text(&end, report->architecture);
    facts->system = place_text(&end, report->system);
    return facts;
}

int handle_node_register(struct core *core, const struct request *request, struct error *error)
{
    struct live_node *node = node_behind(core, request, error);
    if (!node)
        return -1;
    if (asks_for_checks(core, node, request))
        return 0;
    const struct node_register *report = request->body;
    struct census census = { SCRATCH_NEW(core, struct held_step, report->steps_count),
                             report->steps_count };
    for (size_t i = 0; i < census.count; i++)
        census.steps[i] = report->steps[i];
    qsort(census.steps, census.count, sizeof *census.steps, compare_held);
    free(node->daemon);
    node->daemon = facts_of(report);

    node_returned(core, node, report->incarnation);
    hardware_take_report(core, node, report);
    struct binding_settings binding = core->settings->placing.binding;
    binding.affinity = core->settings->task_affinity;
    struct node_settings settings = settings_for_nodes(core->settings);
    settings.hardware = &node->declared->hardware;
    settings.binding = &binding;
    settings.switches = node->declared->switches;
    if (node->inventory) {
        settings.devices = node->inventory->devices;
        settings.devices_count = node->inventory->count;
    }
    answer(core, &request->asker, &node_registered_type,
           &(struct node_registered){ .settings = &settings,
                                      .since_serial = node->memory->since_serial });
    stop_unknown_runs(core, node, &census);
    end_lingering_runs(core, node, report);
    for (struct share *share = node->shares; share; share = share->next)
        send_what_is_owed(core, share, &census);
    return 0;
}

int handle_node_heartbeat(struct core *core, const struct request *request, struct error *error)
{
    struct live_node *node = node_behind(core, request, error);
    if (!node)
        return -1;
    node->vitals = *(const struct node_heartbeat *)request->body;
    if (node->registered)
        node_heard(core, node);
    hardware_review(node);
    answer(core, &request->asker, &node_pulse_type,
           &(struct node_pulse){ .registered = node->registered && !node->must_register,
                                 .commands = node->commands });
    return 0;
}

/* A script that never began has left no output, so its owner can read the cause only here. */
static void take_detail(struct core *core, const struct part *part, const struct step_ended *report)
{
    struct run *run = part->step->allocation->run;
    note(core, "job %u on node %s: %s", run->id, part->share->node->declared->name, report->detail);
    if (report->cause != END_CAUSE_LAUNCH || part->step->record->id != STEP_BATCH)
        return;
    struct job *job = run_load(core, run);
    job->system_comment = job->system_comment ? job->system_comment : report->detail;
    run_store(core, run, job);
}

static void take_stop(struct core *core, struct live_node *node, uint64_t job_serial)
{
    forget_stray(core, node, job_serial);
    struct share *share = share_find(node, job_serial);
    if (share)
        share->has_stopped = false;
    if (share && run_has_ended(share->allocation->run))
        run_confirm_stop(core, share);
}

int handle_step_ended(struct core *core, const struct request *request, struct error *error)
{
    const struct step_ended *report = request->body;
    struct live_node *node = node_behind(core, request, error);
    if (!node)
        return -1;
    struct share *share = share_find(node, report->job_serial);
    struct part *part = part_find(share, report->step);
    /* The node may have yet to hear of an epilog that is new. */
    bool has_stopped = report->run_stopped && !has_epilog(core->settings);
    if (share)
        share->has_stopped = has_stopped;
    if (part && report->detail)
        take_detail(core, part, report);
    if (part && part->step->record->id == STEP_BATCH)
        outage_note_script_end(core, node, report);
    /* Times are added up and subtracted everywhere, so none may be wild. */
    struct step_ended dated = *report;
    dated.end_time = MAX(MIN(report->end_time, wall_time(core)), 0);
    if (part)
        part_end(core, part, &dated);
    if (has_stopped)
        take_stop(core, node, report->job_serial);
    acknowledge(core, &request->asker);
    return 0;
}

int handle_run_stopped(struct core *core, const struct request *request, struct error *error)
{
    struct live_node *node = node_behind(core, request, error);
    if (!node)
        return -1;
    const struct run_stopped *report = request->body;
    if (report->failure)
        outage_drain(core, node, report->failure);
    take_stop(core, node, report->job_serial);
    acknowledge(core, &request->asker);
    return 0;
}

int handle_run_prepared(struct core *core, const struct request *request, struct error *error)
{
    const struct run_prepared *report = request->body;
    struct live_node *node = node_behind(core, request, error);
    if (!node)
        return -1;
    if (report->failure)
        outage_drain(core, node, report->failure);
    struct share *share = share_find(node, report->job_serial);
    if (share)
        prologs_node_answered(core, share, report->failure != NULL);
    acknowledge(core, &request->asker);
    return 0;
}

int handle_node_drain(struct core *core, const struct request *request, struct error *error)
{
    struct live_node *node = node_behind(core, request, error);
    if (!node)
        return -1;
    outage_drain(core, node, ((const struct node_drain *)request->body)->reason);
    acknowledge(core, &request->asker);
    return 0;
}
