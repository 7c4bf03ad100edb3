/* A login host whose users submit batch jobs, with what sbatch would send. */
#include "tests/bench/crowd/crowd.h"

#include <stdio.h>

enum { OPEN_REQUESTS = 1024, VARIABLES = 30, SHAPES = 200, LONGEST_MINUTES = 240 };

#define TICK_SECONDS 0.005

struct user {
    const char *home;
    struct buffer command;
};

struct login {
    struct crowd *crowd;
    struct demand demand;
    struct uplink *uplink;
    struct user *users;
    struct buffer storage;
    uint64_t asked; /* with those of earlier processes */
    ev_tstamp until;
    ev_timer tick;
};

static struct user user_new(uint32_t uid, struct arena *arena)
{
    struct user user = { .home = arena_printf(arena, "/home/u%u/project", uid) };
    const char *variables[VARIABLES];
    for (size_t i = 0; i < VARIABLES; i++)
        variables[i] = arena_printf(arena, "VARIABLE_%zu=%s/software/lib:/usr/lib", i, user.home);
    struct step_command command = { .environment = variables, .environment_count = VARIABLES };
    wire_encode(&step_command_type, &command, &user.command);
    return user;
}

/* For nodes of 32 CPUs and 128 GiB. A job takes half a node on average; one in twenty has two. */
static void take_shape(struct job_spec *spec, uint32_t shape)
{
    static const uint32_t cpus[] = { 1, 2, 4, 8, 12, 16, 20, 24, 32, 32 };
    spec->cpus_per_task = cpus[shape % COUNT_OF(cpus)];
    spec->memory_per_cpu = 2000 + 10 * shape;
    spec->min_nodes = spec->tasks = shape % 20 == 5 ? 2 : 1;
}

/* The same number always gives the same job. */
static uint64_t scramble(uint64_t number)
{
    number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9;
    number = (number ^ number >> 27) * 0x94d049bb133111eb;
    return number ^ number >> 31;
}

static void submit_more(struct login *login);

static void on_submitted(void *context, const struct message *reply)
{
    SCOPED_ARENA(arena);
    struct login *login = context;
    struct error error;
    if (!message_decode_reply(reply, &job_submitted_type, &arena, &error))
        crowd_fail("a job was refused", &error);
    login->crowd->tally->submitted++;
    submit_more(login);
}

static void submit(struct login *login)
{
    uint64_t chance = scramble(++login->asked);
    uint32_t index = chance % login->demand.users, shape = (chance >> 20) % SHAPES;
    const struct user *user = &login->users[index];
    char name[32], script[128];
    snprintf(name, sizeof name, "job%ju", (uintmax_t)login->asked);
    snprintf(script, sizeof script, "#!/bin/sh\nmodule load solver\nsolve --case=%u\n", shape);
    struct job_spec spec = { .name = name,
                             .work_dir = user->home,
                             .submit_dir = user->home,
                             .submit_host = "login1",
                             .submit_line = "sbatch solve.sh",
                             .command = "solve.sh",
                             .time_limit = 30 + (chance >> 40) % LONGEST_MINUTES };
    take_shape(&spec, shape);
    struct job_submit request = { .spec = &spec,
                                  .script = bytes_of_text(script),
                                  .command = buffer_bytes(&user->command) };
    struct message message = message_of(&job_submit_type, &request, &login->storage);
    message.envelope.vouched = true;
    message.envelope.uid = message.envelope.gid = login->demand.first_uid + index;
    message.envelope.ttl_ms = DEFAULT_TTL_MS;
    uplink_ask(login->uplink, &message, on_submitted, login);
}

static void submit_more(struct login *login)
{
    struct ev_loop *loop = login->crowd->bus.loop;
    const struct tally *tally = login->crowd->tally;
    bool is_over = login->demand.seconds && ev_now(loop) >= login->until;
    while (!is_over && login->asked - tally->submitted < OPEN_REQUESTS &&
           login->asked - tally->ended < login->demand.unended)
        submit(login);
    if (login->asked == tally->submitted && (is_over || !login->demand.seconds))
        ev_break(loop, EVBREAK_ALL);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    submit_more(CONTAINER_OF(timer, struct login, tick));
}

static void on_connected(void *context)
{
    struct login *login = context;
    struct ev_loop *loop = login->crowd->bus.loop;
    if (!login->until)
        login->until = ev_now(loop) + login->demand.seconds;
    ev_timer_start(loop, &login->tick);
}

static void ignore_command(void *context, const struct message *message)
{
}

static void ignore_directory(void *context)
{
}

void play_users(struct crowd *crowd, struct demand demand)
{
    static const struct uplink_handlers handlers = { .connected = on_connected,
                                                     .command = ignore_command,
                                                     .directory_changed = ignore_directory };
    SCOPED_ARENA(arena);
    struct error error;
    struct login login = { .crowd = crowd,
                           .demand = demand,
                           .users = ARENA_NEW(&arena, struct user, demand.users),
                           .asked = crowd->tally->submitted };
    for (uint32_t i = 0; i < demand.users; i++)
        login.users[i] = user_new(demand.first_uid + i, &arena);
    ev_timer_init(&login.tick, on_tick, 0, TICK_SECONDS);
    login.uplink =
        uplink_new(&crowd->bus, &crowd->passport, &crowd->hosts, &handlers, &login, &error);
    if (!login.uplink)
        crowd_fail("the login host cannot connect", &error);
    ev_run(crowd->bus.loop, 0);
    ev_timer_stop(crowd->bus.loop, &login.tick);
    uplink_destroy(&login.uplink);
    buffer_release(&login.storage);
    for (uint32_t i = 0; i < demand.users; i++)
        buffer_release(&login.users[i].command);
}
