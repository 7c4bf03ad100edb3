#include "controller/sim/world.h"

#include "controller/core/base/heap.h"
#include "controller/core/base/timers.h"
#include "controller/core/core.h"
#include "schemas/wire/wire.h"

#include <sys/param.h>
#include <uthash.h>

/* With no job running or yet to come for so long, those that still wait are given up. */
enum { PATIENCE_SECONDS = 31 * 24 * 3600 };

/* A job that the core has taken and not ended. */
struct work {
    uint32_t id, index;
    int64_t seconds;  /* that it takes, from each start */
    uint64_t serial;  /* of its newest run */
    int64_t done;     /* by that run, before the present spell */
    int64_t since;    /* when that began */
    const char *node; /* of its script */
    uint64_t step;
    bool has_ended;        /* but a requeue may follow in the same instant */
    struct heap_item item; /* while it runs */
    UT_hash_handle hh;
};

struct stop {
    const char *node;
    uint64_t serial;
};

struct world {
    struct core *core;
    outcome_sink *sink;
    void *context;
    int64_t scale;           /* of the core's seconds to the workload's */
    int64_t now_us, wake_us; /* the second is when the core wants to be called */
    bool has_news;           /* since it last was */
    int64_t last_change;
    uint64_t token;
    uint32_t submitted;
    struct work *by_id, *arriving, *starting;
    struct heap running;
    struct stop *stops; /* that nodes have yet to confirm */
    size_t stop_count;
    uint32_t *ended; /* ids */
    size_t ended_count;
    bool was_refused;
    struct error refusal;
    uint64_t next_page;
};

static int64_t now(const struct world *world)
{
    return world->now_us / SECONDS(1);
}

static int64_t end_of(const struct heap_item *item)
{
    const struct work *work = CONTAINER_OF(item, struct work, item);
    return work->since + work->seconds - work->done;
}

static bool ends_first(const struct heap_item *a, const struct heap_item *b)
{
    return end_of(a) < end_of(b);
}

static struct work *work_of(struct world *world, uint32_t id)
{
    struct work *work;
    HASH_FIND(hh, world->by_id, &id, sizeof id, work);
    return work;
}

static void end_spell(struct world *world, struct work *work, const struct job *job)
{
    heap_remove(&world->running, &work->item);
    work->done += now(world) - work->since;
    world->sink(world->context, &(struct replay_outcome){ .job = work->index,
                                                          .since = work->since / world->scale,
                                                          .until = now(world) / world->scale,
                                                          .state = job->state,
                                                          .cpus = job->cpu_count,
                                                          .partition = job->partition,
                                                          .account = job->spec->account });
}

static void tell_obstacle(struct world *world, uint32_t index, const char *obstacle)
{
    world->sink(world->context, &(struct replay_outcome){ .job = index, .obstacle = obstacle });
}

static void follow_job(struct world *world, const struct job *job)
{
    struct work *work = work_of(world, job->id);
    if (!work && (work = world->arriving)) {
        world->arriving = NULL;
        work->id = job->id;
        HASH_ADD(hh, world->by_id, id, sizeof work->id, work);
    }
    if (!work || job->serial < work->serial)
        return;
    if (job->serial > work->serial) {
        work->serial = job->serial;
        work->done = 0;
        work->has_ended = false;
    }
    world->last_change = now(world);
    bool runs = job->state == JOB_STATE_RUNNING;
    if (runs && !work->item.place) {
        work->since = now(world);
        heap_put(&world->running, &work->item);
    } else if (!runs && work->item.place) {
        end_spell(world, work, job);
    }
    if (runs || job->state == JOB_STATE_PENDING || job->state == JOB_STATE_SUSPENDED ||
        work->has_ended)
        return;
    work->has_ended = true;
    APPEND(world->ended, world->ended_count, work->id);
    if (!job->placement)
        tell_obstacle(world, work->index, wire_enum_label(&job_state_enum, job->state));
}

static void put(void *context, enum table table, uint64_t key, const void *record)
{
    struct world *world = context;
    const struct step *step = record;
    if (table == TABLE_JOBS)
        follow_job(world, record);
    else if (table == TABLE_STEPS && step->state == JOB_STATE_RUNNING &&
             (world->starting = work_of(world, step->job_id)))
        world->starting->step = step->serial;
}

/* Nodes' names last as long as the settings. */
static void start_batch(void *context, const char *node, const struct batch_start *start,
                        struct bytes script_hash, struct bytes command_hash)
{
    struct world *world = context;
    world->starting->node = node;
}

static void command(void *context, const char *node, const struct wire_type *type, const void *body)
{
    struct world *world = context;
    if (type == &run_stop_type)
        APPEND(world->stops, world->stop_count,
               (struct stop){ node, ((const struct run_stop *)body)->job_serial });
}

static void give_up(struct world *world, const struct reply *reply)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(encoded);
    struct job_page *page = ARENA_NEW(&arena, struct job_page, 1);
    wire_encode_with(reply->type, reply->body, reply->items, &encoded);
    wire_decode_own(reply->type, buffer_bytes(&encoded), &arena, page, &(struct error){ 0 });
    for (const struct job *job = page->jobs; job < page->jobs + page->jobs_count; job++) {
        const struct work *work = work_of(world, job->id);
        FREED char *obstacle = xasprintf("still waits at the end, for the reason %s",
                                         wire_enum_label(&job_reason_enum, job->reason));
        if (work)
            tell_obstacle(world, work->index, obstacle);
    }
    world->next_page = page->next;
}

static void reply(void *context, const struct asker *asker, const struct reply *reply)
{
    struct world *world = context;
    if (reply->type == &job_page_type)
        give_up(world, reply);
    if (reply->type != &failure_type)
        return;
    const struct failure *failure = reply->body;
    world->was_refused = true;
    error_set(&world->refusal, ERROR_CODE_INVALID, "%s", failure->message);
}

static void ignore_erasure(void *context, enum table table, uint64_t key)
{
}

static void ignore_content(void *context, struct bytes hash, struct bytes content)
{
}

static void ignore_event(void *context, const struct event *event)
{
}

static void ignore_mail(void *context, uint32_t owner_uid, const struct mail *mail)
{
}

static void ignore_line(void *context, const char *line)
{
}

static struct instant instant_of(const struct world *world)
{
    return (struct instant){ .wall_us = world->now_us, .monotonic_us = world->now_us };
}

static int handle(struct world *world, const struct host *host, const struct envelope *envelope,
                  struct request request)
{
    request.sender = sender_behind(host, envelope, 0);
    request.asker = (struct asker){ .uid = envelope->uid, .token = ++world->token };
    world->was_refused = false;
    world->has_news = true;
    core_handle(world->core, instant_of(world), &request);
    return world->was_refused ? -1 : 0;
}

static int ask_as(struct world *world, const struct identity *user, const struct wire_type *type,
                  const void *body)
{
    return handle(world, &(struct host){ .name = "login", .login = true },
                  &(struct envelope){ .vouched = true, .uid = user->uid, .gid = user->gid },
                  (struct request){ .type = type, .body = body, .identity = user });
}

static void tell_as_node(struct world *world, const char *node, const struct wire_type *type,
                         const void *body)
{
    handle(world, &(struct host){ .name = node, .node = true }, &(struct envelope){ 0 },
           (struct request){ .type = type, .body = body });
}

static void confirm_stops(struct world *world)
{
    for (size_t i = 0; i < world->stop_count; i++)
        tell_as_node(world, world->stops[i].node, &run_stopped_type,
                     &(struct run_stopped){ .job_serial = world->stops[i].serial });
    world->stop_count = 0;
}

static void end_scripts(struct world *world)
{
    const struct heap_item *first;
    while ((first = heap_first(&world->running)) && end_of(first) <= now(world)) {
        const struct work *work = CONTAINER_OF(first, struct work, item);
        tell_as_node(world, work->node, &step_ended_type,
                     &(struct step_ended){
                         .job_serial = work->serial, .step = work->step, .end_time = now(world) });
    }
    confirm_stops(world);
}

static void forget_ended(struct world *world)
{
    for (size_t i = 0; i < world->ended_count; i++) {
        struct work *work = work_of(world, world->ended[i]);
        if (work && work->has_ended) {
            HASH_DELETE(hh, world->by_id, work);
            free(work);
        }
    }
    world->ended_count = 0;
}

/* The scheduler sees all that happens in an instant at once, ends and arrivals alike. */
static void settle(struct world *world)
{
    while (world->has_news || world->wake_us <= world->now_us) {
        world->has_news = false;
        world->wake_us = core_advance(world->core, instant_of(world));
        end_scripts(world);
    }
    forget_ended(world);
}

static void step_towards(struct world *world, int64_t time)
{
    settle(world);
    const struct heap_item *first = heap_first(&world->running);
    world->now_us = MIN(world->wake_us, SECONDS(first ? MIN(end_of(first), time) : time));
    end_scripts(world);
}

static uint32_t limit_minutes(const struct world *world, uint32_t seconds)
{
    return seconds == INFINITE32 ? seconds : (uint32_t)((seconds * world->scale + 59) / 60);
}

void world_submit(struct world *world, const struct replay_job *job)
{
    while (now(world) < job->arrival * world->scale)
        step_towards(world, job->arrival * world->scale);
    struct job_spec spec = *job->spec;
    spec.time_limit = limit_minutes(world, job->limit_seconds);
    uint32_t index = world->submitted++;
    world->arriving = xmalloc(sizeof *world->arriving);
    *world->arriving = (struct work){ .index = index, .seconds = job->run_seconds * world->scale };
    if (ask_as(world, &(struct identity){ .uid = job->uid, .gid = job->uid, .name = job->user },
               &job_submit_type,
               &(struct job_submit){ .spec = &spec, .script = bytes_of_text("#!/bin/sh\n") }) < 0)
        tell_obstacle(world, index, world->refusal.message);
    free(world->arriving);
    world->arriving = NULL;
}

void world_finish(struct world *world)
{
    for (settle(world); world->by_id; settle(world)) {
        const struct heap_item *first = heap_first(&world->running);
        int64_t until = first ? end_of(first) : world->last_change + PATIENCE_SECONDS;
        if (until <= now(world))
            break;
        step_towards(world, until);
    }
    do
        ask_as(world, &(struct identity){ .name = "root" }, &job_query_type,
               &(struct job_query){ .hidden = true, .after = world->next_page });
    while (world->next_page);
}

/* What a simulation has no means to run or to look up. */
static void simplify(struct settings *settings)
{
    settings->site = (struct site_settings){ 0 };
    settings->min_job_age = 1;
    settings->accounting.enforce &= ~(unsigned)ENFORCE_WCKEYS;
    for (size_t i = 0; i < settings->partition_count; i++)
        settings->partitions[i].allow_groups = NULL;
}

static void restore_accounts(struct core *core, const struct account_rows *rows)
{
#define RESTORE(table, list)                        \
    for (size_t i = 0; i < rows->list##_count; i++) \
    core_apply(core, table, rows->list[i].id, &rows->list[i])
    RESTORE(TABLE_ACCOUNTS, accounts);
    RESTORE(TABLE_USERS, users);
    RESTORE(TABLE_ASSOCIATIONS, associations);
    RESTORE(TABLE_QOS, qos);
    RESTORE(TABLE_WCKEYS, wckeys);
}

struct world *world_new(struct settings *settings, const struct replay_plan *plan, int64_t time,
                        outcome_sink *sink, void *context)
{
    struct world *world = xmalloc(sizeof *world);
    *world = (struct world){ .sink = sink,
                             .context = context,
                             .scale = plan->exact_limits ? 60 : 1,
                             .running.before = ends_first };
    world->now_us = SECONDS(time * world->scale);
    simplify(settings);
    const struct effects effects = { .context = world,
                                     .put = put,
                                     .erase = ignore_erasure,
                                     .put_content = ignore_content,
                                     .event = ignore_event,
                                     .reply = reply,
                                     .command = command,
                                     .start_batch = start_batch,
                                     .mail = ignore_mail,
                                     .log = ignore_line };
    world->core = core_new(settings, &(struct signing_key){ 0 }, 0, &effects);
    core_simulate(world->core);
    restore_accounts(world->core, plan->accounts);
    core_start(world->core, instant_of(world));
    for (size_t i = 0; i < settings->node_count; i++)
        tell_as_node(
            world, settings->nodes[i].name, &node_register_type,
            &(struct node_register){ .incarnation = 1, .trusted = true, .constrains = true });
    return world;
}

void world_destroy(struct world **pointer)
{
    struct world *world = *pointer;
    core_destroy(&world->core);
    struct work *work = world->by_id;
    HASH_CLEAR(hh, world->by_id);
    for (struct work *next; work; work = next) {
        next = work->hh.next;
        free(work);
    }
    heap_release(&world->running);
    free(world->stops);
    free(world->ended);
    free(world);
    *pointer = NULL;
}
