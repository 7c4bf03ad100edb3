/* Node daemons that say all that real ones say, and run nothing. */
#include "tests/bench/crowd/crowd.h"

#include "broker/runtime/install.h"
#include "schemas/values/timestamp.h"

#include <utlist.h>

/* A real node checks every signature, on a CPU of its own. */
enum { ONE_VERIFIED_IN = 64 };

#define TICK_SECONDS 0.005

struct mimic {
    struct herd *herd;
    struct passport passport;
    uint64_t incarnation;
    struct uplink *uplink;
    uint64_t request;  /* the registration or heartbeat that awaits its reply */
    uint64_t commands; /* since it registered */
    bool is_registered;
    ev_timer heartbeat;
    struct script *scripts;
};

/* It is held from its start until its end is acknowledged, which is also that of its run here. */
struct script {
    struct mimic *node;
    struct held_step step;
    ev_tstamp ends;
    bool has_ended;
    struct script *prev, *next;               /* on its node */
    struct script *prev_ending, *next_ending; /* while it runs */
};

struct herd {
    struct crowd *crowd;
    struct mimic *nodes;
    uint32_t count, connecting;
    double task_seconds;
    struct script *running; /* in the order of their ends */
    ev_timer tick;
};

static void register_node(void *context);

static void set_registered(struct mimic *node, bool is_registered)
{
    node->herd->crowd->tally->registered += (uint64_t)(is_registered - node->is_registered);
    node->is_registered = is_registered;
}

static void ask(struct mimic *node, const struct wire_type *type, const void *request,
                reply_handler *handler)
{
    uplink_forget(node->uplink, node->request);
    node->request = uplink_call(node->uplink, type, request, handler, node);
}

static void on_pulse(void *context, const void *reply, const struct error *error)
{
    struct mimic *node = context;
    const struct node_pulse *pulse = reply;
    if (pulse && (!pulse->registered || pulse->commands != node->commands))
        register_node(node);
}

static void on_heartbeat(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct mimic *node = CONTAINER_OF(timer, struct mimic, heartbeat);
    if (node->is_registered)
        ask(node, &node_heartbeat_type,
            &(struct node_heartbeat){ .load = 100, .free_memory = 100000 }, on_pulse);
}

static void on_registered(void *context, const void *reply, const struct error *error)
{
    struct mimic *node = context;
    const struct node_registered *registered = reply;
    if (!registered)
        crowd_fail("a node cannot register", error);
    node->commands = 0;
    set_registered(node, true);
    node->heartbeat.repeat = registered->settings->heartbeat_ms / 1e3;
    ev_timer_again(node->herd->crowd->bus.loop, &node->heartbeat);
}

static void register_node(void *context)
{
    struct mimic *node = context;
    FREED struct held_step *steps = NULL;
    size_t count = 0;
    for (const struct script *script = node->scripts; script; script = script->next)
        APPEND(steps, count, script->step);
    set_registered(node, false);
    ask(node, &node_register_type,
        &(struct node_register){ .incarnation = node->incarnation,
                                 .steps = steps,
                                 .steps_count = count,
                                 .version = sluice_version,
                                 .architecture = "x86_64",
                                 .system = "Linux 6.1.0",
                                 .hostname = node->passport.name,
                                 .trusted = true,
                                 .unsurveyed = true },
        on_registered);
}

static void on_lost(void *context)
{
    set_registered(context, false);
}

static void on_end_stored(void *context, const void *reply, const struct error *error)
{
    FREED struct script *script = context;
    if (!reply)
        crowd_fail("the end of a script or a run was refused", error);
    if (!script)
        return;
    DL_DELETE(script->node->scripts, script);
    script->node->herd->crowd->tally->ended++;
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct herd *herd = CONTAINER_OF(timer, struct herd, tick);
    while (herd->running && herd->running->ends <= ev_now(loop) && !herd->crowd->tally->is_frozen) {
        struct script *script = herd->running;
        DL_DELETE2(herd->running, script, prev_ending, next_ending);
        script->has_ended = true;
        struct usage usage = { .user_us = 900000, .system_us = 100000, .tasks = 1 };
        uplink_call(script->node->uplink, &step_ended_type,
                    &(struct step_ended){ .job_serial = script->step.job_serial,
                                          .step = script->step.serial,
                                          .end_time = timestamp_now(),
                                          .usage = &usage,
                                          .run_stopped = true },
                    on_end_stored, script);
    }
    if (!herd->running)
        ev_timer_stop(loop, timer);
}

static struct script *script_of(const struct mimic *node, uint64_t job_serial)
{
    struct script *script;
    DL_SEARCH_SCALAR(node->scripts, script, step.job_serial, job_serial);
    return script;
}

static void start_script(struct mimic *node, const struct batch_start *start, struct arena *arena)
{
    struct herd *herd = node->herd;
    struct crowd *crowd = herd->crowd;
    struct error error;
    const struct credential *credential =
        crowd->tally->started % ONE_VERIFIED_IN
            ? credential_read(start->grant, arena, &error)
            : credential_verify(start->grant, crowd->hosts.directory->signing_key, start->command,
                                arena, &error);
    if (!credential)
        crowd_fail("a credential is bad", &error);
    if (script_of(node, credential->job->serial))
        return;
    struct script *script = xmalloc(sizeof *script);
    *script = (struct script){ .node = node,
                               .step = { credential->job->serial, credential->serial },
                               .ends = ev_now(crowd->bus.loop) + herd->task_seconds };
    DL_APPEND(node->scripts, script);
    DL_APPEND2(herd->running, script, prev_ending, next_ending);
    ev_timer_start(crowd->bus.loop, &herd->tick);
    crowd->tally->started++;
}

/* Only a job's first node has its script. */
static void stop_run(struct mimic *node, const struct run_stop *stop)
{
    struct script *script = script_of(node, stop->job_serial);
    if (script && script->has_ended)
        return;
    if (script) {
        DL_DELETE2(node->herd->running, script, prev_ending, next_ending);
        script->has_ended = true;
    }
    uplink_call(node->uplink, &run_stopped_type,
                &(struct run_stopped){ .job_serial = stop->job_serial }, on_end_stored, script);
}

static void on_command(void *context, const struct message *message)
{
    SCOPED_ARENA(arena);
    struct mimic *node = context;
    struct error error;
    const void *body = message_decode_own(message, &arena, &error);
    if (!body)
        crowd_fail("a command cannot be read", &error);
    node->commands++;
    if (message->type == &batch_start_type)
        start_script(node, body, &arena);
    else if (message->type == &run_stop_type)
        stop_run(node, body);
    else if (message->type == &node_recall_type)
        register_node(node);
}

static void connect_nodes(struct herd *herd, uint32_t count);

/* The first has fetched the directory, which the others share. */
static void on_directory(void *context)
{
    struct herd *herd = ((struct mimic *)context)->herd;
    connect_nodes(herd, herd->count);
}

static void connect_nodes(struct herd *herd, uint32_t count)
{
    static const struct uplink_handlers handlers = { .connected = register_node,
                                                     .command = on_command,
                                                     .lost = on_lost,
                                                     .directory_changed = on_directory };
    struct crowd *crowd = herd->crowd;
    while (herd->connecting < count) {
        struct mimic *node = &herd->nodes[herd->connecting++];
        struct error error;
        node->uplink =
            uplink_new(&crowd->bus, &node->passport, &crowd->hosts, &handlers, node, &error);
        if (!node->uplink)
            crowd_fail("a node cannot connect", &error);
    }
}

void play_nodes(struct crowd *crowd, uint32_t first, uint32_t count, double task_seconds)
{
    struct arena names = { 0 };
    struct herd herd = { .crowd = crowd,
                         .nodes = xcalloc(count, sizeof *herd.nodes),
                         .count = count,
                         .task_seconds = task_seconds };
    ev_timer_init(&herd.tick, on_tick, TICK_SECONDS, TICK_SECONDS);
    for (uint32_t i = 0; i < count; i++) {
        herd.nodes[i] =
            (struct mimic){ .herd = &herd,
                            .passport = crowd_passport(&crowd->passport, first + i, &names),
                            .incarnation = first + i };
        ev_init(&herd.nodes[i].heartbeat, on_heartbeat);
    }
    connect_nodes(&herd, 1);
    for (;;)
        ev_run(crowd->bus.loop, 0);
}
