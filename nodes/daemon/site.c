#include "nodes/daemon/site.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "broker/runtime/site_process.h"
#include "nodes/daemon/news.h"
#include "nodes/daemon/spool.h"
#include "nodes/processes/spool_files.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <unistd.h>
#include <uthash.h>

/* A controller that restarts while a job is completing asks all its nodes to stop it again. */
enum { EPILOG_REMEMBERED_SECONDS = 6 * 3600 };

#define SERIAL_LOCK "serial.lock"

struct site_work {
    struct daemon *node;
    uint64_t job_serial;
    struct site_run *run;
    struct site_process process;
    char *plugin_failure; /* of job_end */
    bool is_stopped; /* its processes are gone, so its epilog is due, running or being reported */
    UT_hash_handle hh;
};

static struct site_work *find(const struct daemon *node, uint64_t job_serial)
{
    struct site_work *work;
    HASH_FIND(hh, node->site_work, &job_serial, sizeof job_serial, work);
    return work;
}

static struct site_work *add(struct daemon *node, uint64_t job_serial, const struct site_run *run)
{
    struct site_work *work = xmalloc(sizeof *work);
    *work = (struct site_work){ .node = node,
                                .job_serial = job_serial,
                                .run = wire_clone(&site_run_type, run) };
    HASH_ADD(hh, node->site_work, job_serial, sizeof job_serial, work);
    return work;
}

static void destroy(struct daemon *node, struct site_work *work)
{
    HASH_DEL(node->site_work, work);
    site_process_abandon(&work->process);
    free(work->run);
    free(work->plugin_failure);
    free(work);
}

/* The file is also the lock of the run's programs, so it is written only once. */
static struct site_work *keep(struct daemon *node, uint64_t job_serial, const struct site_run *run)
{
    struct site_work *work = find(node, job_serial);
    if (work) {
        free(work->run);
        work->run = wire_clone(&site_run_type, run);
        return work;
    }
    SCOPED_BUFFER(encoded);
    struct error error;
    wire_encode(&site_run_type, run, &encoded);
    if (file_replace(spool_name(job_serial, SPOOL_RUN).text, buffer_bytes(&encoded), 0600, &error))
        log_error("in the spool %s: %s", node->spool, error.message);
    return add(node, job_serial, run);
}

void site_describe_node(const struct daemon *node, const char *context,
                        struct environment *environment)
{
    site_environment_begin(environment, context, node->conf, node->passport->door);
    environment_set(environment, "SLURMD_NODENAME", "%s", node->passport->name);
    environment_set(environment, "SLURM_CLUSTER_NAME", "%s", node->settings->cluster);
}

/* `order` has the title, the program and its time. */
static void start(struct site_work *work, struct site_order order, const char *context,
                  const char *suffix, site_done *done)
{
    const struct daemon *node = work->node;
    SCOPED_ENVIRONMENT(environment);
    environment_import(&environment, work->run->variables, work->run->variables_count);
    site_describe_node(node, context, &environment);
    struct spool_name lock = spool_name(work->job_serial, SPOOL_RUN);
    struct spool_name outcome = spool_name(work->job_serial, suffix);
    order.variables = (const char **)environment.entries;
    order.variables_count = environment.count;
    order.locks = (const char *[]){ lock.text, SERIAL_LOCK };
    order.locks_count = node->settings->site && node->settings->site->serial ? 2 : 1;
    order.outcome = outcome.text;
    site_process_start(&work->process, &order, done);
}

static const struct site_programs *programs_of(const struct daemon *node)
{
    static const struct site_programs none;
    return node->settings->site ? node->settings->site : &none;
}

/* Logs a failure, and returns it as the node's reason, for free(). */
static char *with_job(const struct site_work *work, const char *failure)
{
    char *reason = failure ? xasprintf("%s (job %" PRIu32 ")", failure, work->run->job_id) : NULL;
    if (reason)
        log_error("%s", reason);
    return reason;
}

static void on_stop_stored(void *context)
{
    struct site_work *work = context;
    struct daemon *node = work->node;
    int64_t until = clock_steady_us() / MICROSECONDS_PER_SECOND + EPILOG_REMEMBERED_SECONDS;
    node_note(node, &(struct ledger_entry){ .serial = work->job_serial,
                                            .state = LEDGER_STATE_STOPPED,
                                            .until_us = until * MICROSECONDS_PER_SECOND,
                                            .epilog_ran = true });
    spool_remove_run(work->job_serial);
    destroy(node, work);
}

static void on_epilog_ended(struct site_process *process, const char *failure)
{
    struct site_work *work = CONTAINER_OF(process, struct site_work, process);
    FREED char *reason = with_job(work, failure ? failure : work->plugin_failure);
    news_send(work->node, &run_stopped_type,
              &(struct run_stopped){ .job_serial = work->job_serial, .failure = reason },
              on_stop_stored, work);
}

static void on_plugins_told(struct site_process *process, const char *failure)
{
    struct site_work *work = CONTAINER_OF(process, struct site_work, process);
    work->plugin_failure = xstrdup(failure);
    const struct site_programs *site = programs_of(work->node);
    struct site_order order = { .title = "Epilog",
                                .program = site->epilog,
                                .seconds = site->epilog_seconds };
    if (site->epilog)
        start(work, order, "epilog_slurmd", SPOOL_EPILOG, on_epilog_ended);
    else
        on_epilog_ended(&work->process, NULL);
}

/* The task plugins' job_end comes first. */
static void start_epilog(struct site_work *work)
{
    const struct plugin_settings *plugins = work->node->settings->plugins;
    if (!plugins || !plugins->task) {
        on_plugins_told(&work->process, NULL);
        return;
    }
    FREED char *program = install_path(PATH_PLUGIN_HELPER);
    const char *arguments[] = { "job-end", plugins->task, plugins->folders,
                                plugins->parameters ? plugins->parameters : "" };
    struct site_order order = { .title = "TaskPlugin",
                                .program = program,
                                .is_path = true,
                                .arguments = arguments,
                                .arguments_count = COUNT_OF(arguments),
                                .seconds = plugins->step_seconds };
    start(work, order, "job_end", SPOOL_PLUGINS, on_plugins_told);
}

static void on_prolog_ended(struct site_process *process, const char *failure)
{
    struct site_work *work = CONTAINER_OF(process, struct site_work, process);
    FREED char *reason = with_job(work, failure);
    news_send(work->node, &run_prepared_type,
              &(struct run_prepared){ .job_serial = work->job_serial, .failure = reason }, NULL,
              NULL);
    if (work->is_stopped)
        start_epilog(work);
}

void site_prepare(struct daemon *node, const void *body)
{
    const struct run_prepare *prepare = body;
    if (!node->settings || node_has_noted(node, prepare->job_serial, LEDGER_STATE_STOPPED))
        return;
    struct site_work *work = keep(node, prepare->job_serial, prepare->run);
    if (work->is_stopped || site_process_is_busy(&work->process))
        return;
    const struct site_programs *site = programs_of(node);
    struct site_order order = { .title = "Prolog",
                                .program = site->prolog,
                                .seconds = site->prolog_seconds };
    if (site->prolog)
        start(work, order, "prolog_slurmd", SPOOL_PROLOG, on_prolog_ended);
    else
        on_prolog_ended(&work->process, NULL);
}

void site_note_stop(struct daemon *node, const struct run_stop *stop)
{
    const struct ledger_entry *known = ledger_find(node->ledger, stop->job_serial);
    if (known && known->epilog_ran)
        return;
    if (stop->run)
        keep(node, stop->job_serial, stop->run);
    node_note(node,
              &(struct ledger_entry){ .serial = stop->job_serial, .state = LEDGER_STATE_STOPPED });
}

bool site_may_have_work(const struct daemon *node, uint64_t job_serial)
{
    const struct node_settings *settings = node->settings;
    return !settings || programs_of(node)->epilog ||
           (settings->plugins && settings->plugins->task) || find(node, job_serial);
}

void site_confirm_stop(struct daemon *node, uint64_t job_serial)
{
    struct site_work *work = find(node, job_serial);
    if (!work) {
        news_send(node, &run_stopped_type, &(struct run_stopped){ .job_serial = job_serial }, NULL,
                  NULL);
        return;
    }
    /* Without settings it has yet to register, and then the controller asks again. */
    if (work->is_stopped || !node->settings)
        return;
    work->is_stopped = true;
    if (!site_process_is_busy(&work->process))
        start_epilog(work);
}

static void recover(void *context, uint64_t job_serial, const char *suffix)
{
    if (!text_equal(suffix, SPOOL_RUN))
        return;
    struct daemon *node = context;
    struct spool_name file = spool_name(job_serial, SPOOL_RUN);
    SCOPED_BUFFER(content);
    SCOPED_ARENA(arena);
    struct site_run run;
    struct error error;
    if (file_read(file.text, MAX_MESSAGE, &content, &error) == 0 &&
        wire_decode(&site_run_type, buffer_bytes(&content), &arena, &run, &error) == 0)
        add(node, job_serial, &run);
    else
        log_error("in the spool %s: %s: %s", node->spool, file.text, error.message);
}

void site_recover(struct daemon *node)
{
    spool_walk(recover, node);
}

void site_release(struct daemon *node)
{
    while (node->site_work)
        destroy(node, node->site_work);
}

void site_list(const struct daemon *node, struct arena *arena, struct node_register *out)
{
    struct held_step *all =
        ARENA_NEW(arena, struct held_step, out->steps_count + HASH_COUNT(node->site_work));
    for (size_t i = 0; i < out->steps_count; i++)
        all[i] = out->steps[i];
    for (const struct site_work *work = node->site_work; work; work = work->hh.next)
        all[out->steps_count++] = (struct held_step){ .job_serial = work->job_serial };
    out->steps = all;
}

bool site_has_process(const struct daemon *node, pid_t pid)
{
    for (const struct site_work *work = node->site_work; work; work = work->hh.next)
        if (work->process.child.pid == pid)
            return true;
    return false;
}
