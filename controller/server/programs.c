#include "controller/server/programs.h"

#include "broker/runtime/site_process.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>

enum { MAX_RUNNING = 128 };

/* The programs of one run, which take turns. */
struct site_task {
    struct server *server;
    uint64_t job_serial;
    enum site_stage stage;
    struct site_run *run;
    struct site_run *epilog; /* if that was asked for while the prolog was under way */
    struct site_process process;
    uint64_t written; /* it waits in the queue until the store has this much durable */
    bool has_ended;
    struct site_task *prev, *next; /* of the queue */
    UT_hash_handle hh;
};

static char *file_of(const struct site_task *program, const char *suffix)
{
    return xasprintf("%s/site/%" PRIu64 ".%s", program->server->options.state_folder,
                     program->job_serial, suffix);
}

static char *outcome_of(const struct site_task *program)
{
    return file_of(program, program->stage == SITE_STAGE_CONTROLLER_PROLOG ? "prolog" : "epilog");
}

static void enqueue(struct site_task *program)
{
    program->written = store_written(program->server->store);
    DL_APPEND(program->server->programs.queue, program);
}

static void destroy(struct server *server, struct site_task *program)
{
    HASH_DEL(server->programs.by_serial, program);
    site_process_abandon(&program->process);
    free(program->run);
    free(program->epilog);
    free(program);
}

void programs_ask(void *context, uint64_t job_serial, enum site_stage stage,
                  const struct site_run *run)
{
    struct server *server = context;
    struct site_task *program;
    HASH_FIND(hh, server->programs.by_serial, &job_serial, sizeof job_serial, program);
    if (program) {
        if (program->stage != stage && !program->epilog)
            program->epilog = wire_clone(&site_run_type, run);
        return;
    }
    program = xmalloc(sizeof *program);
    *program = (struct site_task){ .server = server,
                                   .job_serial = job_serial,
                                   .stage = stage,
                                   .run = wire_clone(&site_run_type, run) };
    HASH_ADD(hh, server->programs.by_serial, job_serial, sizeof job_serial, program);
    enqueue(program);
}

static void report(struct site_task *program, const char *failure)
{
    struct server *server = program->server;
    core_program_ended(server->core, instant_now(), program->job_serial, program->stage, failure);
    program->has_ended = true;
    enqueue(program);
    server_stir(server);
}

static void on_ended(struct site_process *process, const char *failure)
{
    struct site_task *program = CONTAINER_OF(process, struct site_task, process);
    program->server->programs.running--;
    report(program, failure);
}

static void start(struct server *server, struct site_task *program)
{
    const struct settings *settings = server->configuration.settings;
    const struct site_settings *site = &settings->site;
    bool is_prolog = program->stage == SITE_STAGE_CONTROLLER_PROLOG;
    const char *path = is_prolog ? site->controller_prolog : site->controller_epilog;
    if (!path) { /* the settings have changed since */
        report(program, NULL);
        return;
    }
    FREED char *folder = xasprintf("%s/site", server->options.state_folder);
    mkdir(folder, 0700);
    FREED char *lock = file_of(program, "lock"), *outcome = outcome_of(program);
    SCOPED_ENVIRONMENT(environment);
    environment_import(&environment, program->run->variables, program->run->variables_count);
    site_environment_begin(&environment, is_prolog ? "prolog_slurmctld" : "epilog_slurmctld", NULL,
                           getenv("SLUICE_DOOR"));
    struct site_order order = {
        .title = is_prolog ? "PrologSlurmctld" : "EpilogSlurmctld",
        .program = path,
        .variables = (const char **)environment.entries,
        .variables_count = environment.count,
        .seconds = is_prolog ? site->nodes.prolog_seconds : site->nodes.epilog_seconds,
        .locks = (const char *[]){ lock },
        .locks_count = 1,
        .outcome = outcome,
        .user = settings->slurm_user,
    };
    server->programs.running++;
    site_process_start(&program->process, &order, on_ended);
}

static void forget(struct server *server, struct site_task *program)
{
    FREED char *lock = file_of(program, "lock"), *outcome = outcome_of(program);
    unlink(outcome);
    unlink(lock);
    uint64_t job_serial = program->job_serial;
    FREED struct site_run *epilog = program->epilog;
    program->epilog = NULL;
    destroy(server, program);
    if (epilog)
        programs_ask(server, job_serial, SITE_STAGE_CONTROLLER_EPILOG, epilog);
}

void programs_advance(struct server *server)
{
    struct site_task *program;
    while ((program = server->programs.queue) && program->written <= store_durable(server->store) &&
           (program->has_ended || server->programs.running < MAX_RUNNING)) {
        DL_DELETE(server->programs.queue, program);
        if (program->has_ended)
            forget(server, program);
        else
            start(server, program);
    }
}

void programs_release(struct server *server)
{
    while (server->programs.by_serial)
        destroy(server, server->programs.by_serial);
    server->programs.queue = NULL;
}
