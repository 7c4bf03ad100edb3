#include "controller/server/trigger_programs.h"

#include "broker/runtime/log.h"
#include "broker/runtime/site_process.h"
#include "schemas/base/text.h"
#include "schemas/values/trigger.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>

enum { MAX_RUNNING = 32, LIMIT_SECONDS = 300 };

struct trigger_program {
    struct server *server;
    struct trigger *firing;
    struct trigger_line *line;
    struct site_process process;
    uint64_t written; /* it waits until the store has this much durable */
    struct trigger_program *prev, *next;
    UT_hash_handle hh;
};

struct trigger_line {
    struct trigger_program *waiting;
    unsigned running;
};

/* Users' programs never hold up the site's. Those that tell of the store cannot wait for it. */
enum { LINE_OF_SITE, LINE_OF_USERS, LINE_OF_STORE, LINE_COUNT };

struct trigger_programs {
    struct trigger_program *by_serial, *ended;
    struct trigger_line lines[LINE_COUNT];
};

static char *file_of(const struct trigger_program *program, const char *suffix)
{
    return xasprintf("%s/site/%" PRIu64 ".%s", program->server->options.state_folder,
                     program->firing->serial, suffix);
}

static void destroy(struct trigger_programs *self, struct trigger_program *program)
{
    HASH_DEL(self->by_serial, program);
    site_process_abandon(&program->process);
    free(program->firing);
    free(program);
}

void trigger_programs_ask(void *context, const struct trigger *firing)
{
    struct server *server = context;
    if (!server->trigger_programs)
        server->trigger_programs = xcalloc(1, sizeof *server->trigger_programs);
    struct trigger_programs *self = server->trigger_programs;
    struct trigger_program *program;
    HASH_FIND(hh, self->by_serial, &firing->serial, sizeof firing->serial, program);
    if (program)
        return;
    bool is_of_store = store_trouble(server->store) && firing->kinds & TRIGGER_ON(DATABASE_FAILURE);
    int line = firing->uid == server->configuration.operator_uid ? LINE_OF_SITE : LINE_OF_USERS;
    program = xmalloc(sizeof *program);
    *program =
        (struct trigger_program){ .server = server,
                                  .firing = wire_clone(&trigger_type, firing),
                                  .line = &self->lines[is_of_store ? LINE_OF_STORE : line],
                                  .written = is_of_store ? 0 : store_written(server->store) };
    HASH_ADD_KEYPTR(hh, self->by_serial, &program->firing->serial, sizeof firing->serial, program);
    DL_APPEND(program->line->waiting, program);
}

static void on_ended(struct site_process *process, const char *failure)
{
    struct trigger_program *program = CONTAINER_OF(process, struct trigger_program, process);
    struct server *server = program->server;
    if (failure)
        log_warning("%s", failure);
    program->line->running--;
    core_trigger_ended(server->core, instant_now(), program->firing->serial);
    program->written = store_written(server->store);
    DL_APPEND(server->trigger_programs->ended, program);
    server_stir(server);
}

static void start(struct server *server, struct trigger_program *program)
{
    SCOPED_ARENA(arena);
    const struct trigger *firing = program->firing;
    const char *title = arena_printf(&arena, "trigger %u", firing->id);
    program->line->running++;
    if (geteuid() != 0 && geteuid() != firing->uid) {
        on_ended(&program->process,
                 arena_printf(&arena, "%s is not run: this controller cannot become user %s", title,
                              firing->user));
        return;
    }
    size_t count;
    const char **words = text_split(&arena, firing->program, ' ', &count);
    if (firing->argument)
        words[count++] = firing->argument; /* in the place of the NULL */
    mkdir(arena_printf(&arena, "%s/site", server->options.state_folder), 0700);
    FREED char *lock = file_of(program, "lock"), *outcome = file_of(program, "trigger");
    SCOPED_ENVIRONMENT(environment);
    site_environment_begin(&environment, "trigger", NULL, getenv("SLUICE_DOOR"));
    struct site_order order = {
        .title = title,
        .program = words[0],
        .is_path = true,
        .arguments = words + 1,
        .arguments_count = count - 1,
        .variables = (const char **)environment.entries,
        .variables_count = environment.count,
        .seconds = LIMIT_SECONDS,
        .locks = (const char *[]){ lock },
        .locks_count = program->written != 0, /* a full disk has no room for one */
        .outcome = outcome,
        .user = firing->user,
    };
    site_process_start(&program->process, &order, on_ended);
}

void trigger_programs_advance(struct server *server)
{
    struct trigger_programs *self = server->trigger_programs;
    struct trigger_program *program;
    if (!self)
        return;
    uint64_t durable = store_durable(server->store);
    for (struct trigger_line *line = self->lines; line < self->lines + LINE_COUNT; line++) {
        while ((program = line->waiting) && program->written <= durable &&
               line->running < MAX_RUNNING) {
            DL_DELETE(line->waiting, program);
            start(server, program);
        }
    }
    while ((program = self->ended) && program->written <= durable) {
        FREED char *lock = file_of(program, "lock"), *outcome = file_of(program, "trigger");
        unlink(outcome);
        unlink(lock);
        DL_DELETE(self->ended, program);
        destroy(self, program);
    }
}

void trigger_programs_release(struct server *server)
{
    struct trigger_programs *self = server->trigger_programs;
    while (self && self->by_serial)
        destroy(self, self->by_serial);
    free(self);
    server->trigger_programs = NULL;
}
