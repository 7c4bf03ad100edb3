#include "nodes/daemon/containment.h"

#include "broker/runtime/log.h"
#include "broker/runtime/site_process.h"
#include "nodes/cgroups/cgroup.h"
#include "nodes/cgroups/delegation.h"
#include "nodes/daemon/held.h"
#include "nodes/daemon/news.h"
#include "nodes/daemon/nursery.h"
#include "nodes/daemon/site.h"
#include "nodes/processes/host_cpus.h"
#include "schemas/base/text.h"
#include "schemas/settings/settings.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <utlist.h>

enum { UNKILLABLE_PROGRAM_SECONDS = 300 };

/* An UnkillableStepProgram that is running. */
struct rescue {
    struct site_process process;
    struct daemon *node;
    char outcome[48];
    struct rescue *prev, *next;
};

static void rescue_destroy(struct rescue *rescue)
{
    DL_DELETE(rescue->node->rescues, rescue);
    site_process_abandon(&rescue->process);
    free(rescue);
}

static bool holds_run(const struct daemon *node, uint64_t job_serial)
{
    for (const struct held *held = node->held; held; held = held->hh.next)
        if (held->entry.job_serial == job_serial)
            return true;
    return false;
}

/* A run that is only between steps gets its group back with the next one. */
static void remove_idle_runs(const struct daemon *node)
{
    DIR *folder = opendir(CGROUP_LINK);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *digits = text_after(entry->d_name, CGROUP_RUN_PREFIX);
        uint64_t serial;
        if (digits && text_scan_u64(&digits, &serial) && !holds_run(node, serial))
            containment_end_run(node, serial);
    }
    closedir(folder);
}

void containment_recover(struct daemon *node)
{
    node->cgroup = realpath(CGROUP_LINK, NULL);
}

void containment_release(struct daemon *node)
{
    while (node->rescues)
        rescue_destroy(node->rescues);
    /* While steps run it stays, for the next daemon. */
    if (node->cgroup && !node->held) {
        remove_idle_runs(node);
        rmdir(node->cgroup);
    }
    free(node->cgroup);
    free(node->cgroup_trouble);
}

static void drain(struct daemon *node, const char *reason)
{
    news_send(node, &node_drain_type, &(struct node_drain){ .reason = reason }, NULL, NULL);
}

static int check_cores(const struct node_settings *settings, struct error *error)
{
    size_t present = host_cpus_own()->numbers_count;
    if (!settings->containment->cgroups->constrain_cores || !settings->hardware ||
        settings->hardware->cpus <= present)
        return 0;
    return fail(error, ERROR_CODE_SYSTEM,
                "ConstrainCores needs the %u CPUs that are declared, and the daemon has %zu",
                settings->hardware->cpus, present);
}

/* The incarnation keeps apart the nodes of one name that several clusters have on one host. */
static int claim(struct daemon *node, const struct cgroup_settings *settings, struct error *error)
{
    static const char new_link[] = CGROUP_LINK ".new";
    FREED char *name =
        xasprintf("%.200s.%016" PRIx64, node->passport->name, ledger_incarnation(node->ledger));
    nursery_retire(node->nursery); /* the daemon may have to leave its own group empty */
    char *group = delegation_claim(settings, name, error);
    if (!group)
        return -1;
    free(node->cgroup);
    node->cgroup = group;
    unlink(new_link);
    if (symlink(group, new_link) < 0 || rename(new_link, CGROUP_LINK) < 0)
        return fail_errno(error, "cannot link to %s from the spool %s", group, node->spool);
    remove_idle_runs(node);
    return 0;
}

bool containment_prepare(struct daemon *node)
{
    const struct containment *containment = node->settings->containment;
    bool must_constrain = containment_constrains(containment), did_constrain = node->constrains;
    struct error error;
    node->constrains = false;
    free(node->cgroup_trouble);
    node->cgroup_trouble = NULL;
    if (!containment || !containment->cgroups)
        return false;
    if (check_cores(node->settings, &error) == 0 &&
        claim(node, containment->cgroups, &error) == 0) {
        node->constrains = must_constrain;
        return node->constrains != did_constrain;
    }
    node->cgroup_trouble = xstrdup(error.message);
    if (must_constrain) {
        FREED char *reason = xasprintf("Cannot enforce cgroup.conf: %s", error.message);
        drain(node, reason);
    } else {
        log_info("tracking processes without cgroups: %s", error.message);
    }
    return node->constrains != did_constrain;
}

bool containment_is_lacking(const struct daemon *node)
{
    return !node->constrains && containment_constrains(node->settings->containment);
}

void containment_describe(const struct daemon *node, struct host_report *report)
{
    const struct containment *containment = node->settings ? node->settings->containment : NULL;
    if (!containment || !containment->cgroups)
        return;
    report->cgroup_trouble = node->cgroup_trouble;
    report->cgroups = !node->cgroup_trouble                 ? CGROUP_STANDING_HELD
                      : containment_constrains(containment) ? CGROUP_STANDING_NEEDED
                                                            : CGROUP_STANDING_LACKING;
}

void containment_kill_step(const struct daemon *node, const struct ledger_entry *step)
{
    if (node->cgroup)
        cgroup_kill(cgroup_of_step(step->job_serial, step->serial).text);
}

void containment_end_run(const struct daemon *node, uint64_t job_serial)
{
    if (!node->cgroup)
        return;
    cgroup_kill(cgroup_of_run(job_serial).text);
    cgroup_remove(cgroup_of_run(job_serial).text);
}

static void on_rescued(struct site_process *process, const char *failure)
{
    struct rescue *rescue = CONTAINER_OF(process, struct rescue, process);
    if (failure)
        log_warning("%s", failure);
    unlink(rescue->outcome);
    rescue_destroy(rescue);
}

static void start_rescue(struct daemon *node, const char *program,
                         const struct supervisor_stuck *stuck)
{
    struct rescue *rescue = xcalloc(1, sizeof *rescue);
    rescue->node = node;
    snprintf(rescue->outcome, sizeof rescue->outcome, "unkillable.%u.%u", stuck->job_id,
             stuck->step_id);
    DL_APPEND(node->rescues, rescue);
    SCOPED_ENVIRONMENT(environment);
    site_describe_node(node, "unkillable_step", &environment);
    environment_set(&environment, "SLURM_JOB_ID", "%u", stuck->job_id);
    environment_set(&environment, "SLURM_JOBID", "%u", stuck->job_id);
    environment_set(&environment, "SLURM_STEP_ID", "%u", stuck->step_id);
    environment_set(&environment, "SLURM_STEPID", "%u", stuck->step_id);
    struct site_order order = { .title = "UnkillableStepProgram",
                                .program = program,
                                .is_path = true,
                                .variables = (const char **)environment.entries,
                                .variables_count = environment.count,
                                .seconds = UNKILLABLE_PROGRAM_SECONDS,
                                .outcome = rescue->outcome };
    site_process_start(&rescue->process, &order, on_rescued);
}

void containment_take_stuck(struct daemon *node, const struct supervisor_stuck *stuck)
{
    SCOPED_BUFFER(reason);
    buffer_printf(&reason, "Kill task failed: process %s of ", stuck->process);
    if (stuck->job_id)
        buffer_printf(&reason, "job %u", stuck->job_id);
    else
        buffer_add_text(&reason, "a step whose supervisor died");
    buffer_add_text(&reason, " outlived SIGKILL");
    log_error("%s", buffer_text(&reason));
    drain(node, buffer_text(&reason));
    const struct containment *containment = node->settings ? node->settings->containment : NULL;
    if (containment && containment->unkillable_program && stuck->job_id)
        start_rescue(node, containment->unkillable_program, stuck);
}
