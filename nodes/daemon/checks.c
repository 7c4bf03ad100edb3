#include "nodes/daemon/checks.h"

#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "broker/runtime/site_process.h"
#include "nodes/daemon/registration.h"
#include "nodes/daemon/site.h"
#include "schemas/base/file.h"
#include "schemas/wire/wire.h"

#include <unistd.h>

/* A driver may take half a minute to wake many GPUs. */
enum { SURVEY_SECONDS = 100 };

#define SURVEY_FILE "survey"
#define SURVEY_LOCK "survey.lock"
#define SURVEY_OUTCOME "survey.outcome"
#define HEALTH_LOCK "health.lock"
#define HEALTH_OUTCOME "health.outcome"

struct checks {
    struct daemon *node;
    struct site_process surveying, checking;
    struct survey *survey;
    char *survey_failure;
    bool has_checked;
    bool holds_registration;
};

static void register_if_ready(struct checks *checks)
{
    if (!checks->holds_registration || site_process_is_busy(&checks->surveying) ||
        site_process_is_busy(&checks->checking))
        return;
    checks->holds_registration = false;
    registration_renew(checks->node->registration);
}

static void on_surveyed(struct site_process *process, const char *failure)
{
    struct checks *checks = CONTAINER_OF(process, struct checks, surveying);
    SCOPED_BUFFER(content);
    SCOPED_ARENA(arena);
    struct survey survey;
    struct error error;
    if (!failure && file_read(SURVEY_FILE, MAX_MESSAGE, &content, &error) == 0 &&
        wire_decode(&survey_type, buffer_bytes(&content), &arena, &survey, &error) == 0) {
        checks->survey = wire_clone(&survey_type, &survey);
    } else {
        checks->survey_failure =
            failure ? xstrdup(failure) : xasprintf("Hardware survey error: %s", error.message);
        log_error("%s", checks->survey_failure);
    }
    register_if_ready(checks);
}

static bool has_surveyed(const struct checks *checks)
{
    return checks->survey || checks->survey_failure;
}

/* The probe is Sluice's own, and gets the daemon's environment, which may say where NVML is. */
static void start_survey(struct checks *checks)
{
    const struct daemon *node = checks->node;
    if (has_surveyed(checks) || site_process_is_busy(&checks->surveying))
        return;
    FREED char *program = install_path(PATH_PROBE);
    FREED char *file = xasprintf("%s/" SURVEY_FILE, node->spool);
    const char *arguments[] = { node->settings->tmp_fs ? node->settings->tmp_fs : "/tmp", file };
    struct site_order order = { .title = "Hardware survey",
                                .program = program,
                                .is_path = true,
                                .arguments = arguments,
                                .arguments_count = COUNT_OF(arguments),
                                .inherits = true,
                                .seconds = SURVEY_SECONDS,
                                .locks = (const char *[]){ SURVEY_LOCK },
                                .locks_count = 1,
                                .outcome = SURVEY_OUTCOME };
    unlink(SURVEY_OUTCOME);
    site_process_start(&checks->surveying, &order, on_surveyed);
}

/* As in Slurm, it is for the program to drain the node. */
static void on_checked(struct site_process *process, const char *failure)
{
    struct checks *checks = CONTAINER_OF(process, struct checks, checking);
    if (failure)
        log_warning("%s", failure);
    checks->has_checked = true;
    register_if_ready(checks);
}

void checks_run_health(struct daemon *node, const void *body)
{
    struct checks *checks = node->checks;
    const struct site_programs *site = node->settings ? node->settings->site : NULL;
    if (!site || !site->health_check) {
        checks->has_checked = true;
        return;
    }
    if (site_process_is_busy(&checks->checking))
        return;
    SCOPED_ENVIRONMENT(environment);
    site_describe_node(node, "health_check", &environment);
    struct site_order order = { .title = "HealthCheckProgram",
                                .program = site->health_check,
                                .variables = (const char **)environment.entries,
                                .variables_count = environment.count,
                                .seconds = site->check_seconds,
                                .locks = (const char *[]){ HEALTH_LOCK },
                                .locks_count = 1,
                                .outcome = HEALTH_OUTCOME };
    unlink(HEALTH_OUTCOME);
    site_process_start(&checks->checking, &order, on_checked);
}

void checks_run_first(struct checks *checks, bool survey, bool health)
{
    checks->holds_registration = true;
    if (survey)
        start_survey(checks);
    if (health && !checks->has_checked)
        checks_run_health(checks->node, NULL);
    register_if_ready(checks);
}

void checks_forget_failure(struct checks *checks)
{
    free(checks->survey_failure);
    checks->survey_failure = NULL;
}

void checks_describe(const struct checks *checks, struct node_register *out)
{
    out->trusted = checks->node->is_trusted;
    out->unchecked = !checks->has_checked;
    out->unsurveyed = !has_surveyed(checks);
    out->survey_failure = checks->survey_failure;
    if (!checks->survey)
        return;
    out->hardware = checks->survey->hardware;
    out->devices = checks->survey->devices;
    out->devices_count = checks->survey->devices_count;
}

bool checks_have_process(const struct checks *checks, pid_t pid)
{
    return checks->surveying.child.pid == pid || checks->checking.child.pid == pid;
}

struct checks *checks_new(struct daemon *node)
{
    struct checks *checks = xmalloc(sizeof *checks);
    *checks = (struct checks){ .node = node };
    return checks;
}

void checks_destroy(struct checks **checks)
{
    if (!*checks)
        return;
    site_process_abandon(&(*checks)->surveying);
    site_process_abandon(&(*checks)->checking);
    free((*checks)->survey);
    free((*checks)->survey_failure);
    free(*checks);
    *checks = NULL;
}
