/* The picture is renewed in rounds: a few questions in turn, whose answers are adopted together. An
 * event begins a round, which reads only the jobs that events have named. Priorities, reasons and
 * plans change without events, so some rounds sweep the whole queue. A rest in proportion to the
 * rows that were read follows each. */
#include "cli/monitor/mirror.h"

#include "broker/runtime/clock.h"
#include "schemas/values/timestamp.h"
#include "schemas/wire/wire.h"

#include <sys/param.h>

static const double SHORTEST_REST = 0.25, QUIET_REST = 5, REST_AFTER_FAILURE = 1;
static const double BUSY_SWEEP_GAP = 2, QUIET_SWEEP_GAP = 15;
static const double ROWS_IN_A_SECOND = 10000, SWEPT_IN_A_SECOND = 5000;

enum {
    PATIENCE_MS = 8000,
    SWEEPS_AFTER_EVENTS = 2, /* backfill makes its plans a little after the change */
    EVENTS_FROM_THE_PAST = 4 * RECENT_EVENTS,
};

struct mirror {
    struct ev_loop *loop;
    struct client *client;
    void (*changed)(void *context);
    void *context;
    struct picture picture;
    ev_timer next_round;
    double rested_at, swept_at;
    uint64_t cursor; /* the last event that was read; INFINITE64 before the first */
    unsigned sweeps_owed;
    bool must_sweep; /* events were missed */
    bool bell_is_set, bell_has_rung, in_round;

    struct round {
        struct scenery scenery;
        struct job_list jobs;
        uint32_t *ids; /* that events named */
        size_t id_count, rows;
        bool sweeps;
    } round;
};

static double seconds_now(void)
{
    return (double)clock_monotonic_us() / MICROSECONDS_PER_SECOND;
}

static double sweep_due(const struct mirror *mirror)
{
    double gap = mirror->must_sweep ? 0 : mirror->sweeps_owed ? BUSY_SWEEP_GAP : QUIET_SWEEP_GAP;
    return mirror->swept_at + MAX(gap, (double)mirror->picture.jobs.count / SWEPT_IN_A_SECOND);
}

static void plan_round(struct mirror *mirror)
{
    double now = seconds_now();
    bool is_urgent = mirror->bell_has_rung || mirror->picture.trouble;
    double due = is_urgent ? now : MIN(now + QUIET_REST, sweep_due(mirror));
    ev_timer_stop(mirror->loop, &mirror->next_round);
    ev_now_update(mirror->loop);
    ev_timer_set(&mirror->next_round, MAX(due, mirror->rested_at) - now, 0);
    ev_timer_start(mirror->loop, &mirror->next_round);
}

static void round_release(struct round *round)
{
    scenery_release(&round->scenery);
    job_list_release(&round->jobs);
    free(round->ids);
    *round = (struct round){ 0 };
}

static void adopt(struct mirror *mirror)
{
    struct round *round = &mirror->round;
    uint32_t none = 0, *ids = round->ids ? round->ids : &none;
    picture_renew(&mirror->picture, &round->scenery, &round->jobs, round->sweeps ? NULL : ids,
                  round->id_count);
    mirror->picture.read_at = picture_now(&mirror->picture);
    if (round->sweeps) {
        mirror->swept_at = seconds_now();
        mirror->must_sweep = false;
        mirror->sweeps_owed -= mirror->sweeps_owed > 0;
    }
}

static void end_round(struct mirror *mirror, const struct error *error)
{
    struct picture *picture = &mirror->picture;
    if (error)
        mirror->must_sweep = true;
    else
        adopt(mirror);
    free(picture->trouble);
    picture->trouble = error ? xstrdup(error->message) : NULL;
    picture->version++;
    mirror->rested_at = seconds_now() + MAX(error ? REST_AFTER_FAILURE : SHORTEST_REST,
                                            (double)mirror->round.rows / ROWS_IN_A_SECOND);
    round_release(&mirror->round);
    mirror->in_round = false;
    plan_round(mirror);
    mirror->changed(mirror->context);
}

static void on_reservations(void *context, const void *reply, const struct error *error)
{
    struct mirror *mirror = context;
    struct scenery *scenery = &mirror->round.scenery;
    const struct reservation_page *page = reply;
    for (size_t i = 0; page && i < page->reservations_count; i++)
        APPEND(scenery->reservations, scenery->reservation_count,
               wire_clone(&reservation_type, &page->reservations[i]));
    if (page && page->next)
        client_ask(mirror->client, &reservation_query_type,
                   &(struct reservation_query){ .after = page->next }, on_reservations, mirror);
    else
        end_round(mirror, error);
}

static void ask_reservations(struct mirror *mirror)
{
    client_ask(mirror->client, &reservation_query_type, &(struct reservation_query){ 0 },
               on_reservations, mirror);
}

static void ask_jobs(struct mirror *mirror, uint64_t after);

static void on_jobs(void *context, const void *reply, const struct error *error)
{
    struct mirror *mirror = context;
    struct round *round = &mirror->round;
    const struct job_page *page = reply;
    if (!page && error->code != ERROR_CODE_JOB_ID) { /* which only says that a job is forgotten */
        end_round(mirror, error);
        return;
    }
    for (size_t i = 0; page && i < page->jobs_count; i++)
        APPEND(round->jobs.items, round->jobs.count, seen_job_new(&page->jobs[i]));
    if (page && !round->sweeps)
        round->rows += page->jobs_count;
    if (page && page->next)
        ask_jobs(mirror, page->next);
    else
        ask_reservations(mirror);
}

static void ask_jobs(struct mirror *mirror, uint64_t after)
{
    SCOPED_ARENA(arena);
    const struct round *round = &mirror->round;
    struct job_ref *refs = ARENA_NEW(&arena, struct job_ref, round->id_count);
    for (size_t i = 0; i < round->id_count; i++)
        refs[i].id = round->ids[i];
    struct job_filter named = { .jobs = refs,
                                .jobs_count = round->id_count,
                                .whole_hetjob = CHOICE_NO };
    struct job_query query = seen_job_query(&arena);
    query.filter = round->sweeps ? NULL : &named;
    query.after = after;
    client_ask(mirror->client, &job_query_type, &query, on_jobs, mirror);
}

static void ask_nodes(struct mirror *mirror, uint64_t after);

static void on_nodes(void *context, const void *reply, const struct error *error)
{
    struct mirror *mirror = context;
    struct round *round = &mirror->round;
    const struct node_page *page = reply;
    if (!page) {
        end_round(mirror, error);
        return;
    }
    scenery_add_nodes(&round->scenery, page);
    round->rows += page->nodes_count;
    round->sweeps = seconds_now() >= sweep_due(mirror);
    if (page->next)
        ask_nodes(mirror, page->next);
    else if (round->sweeps || round->id_count)
        ask_jobs(mirror, 0);
    else
        ask_reservations(mirror);
}

static void ask_nodes(struct mirror *mirror, uint64_t after)
{
    struct node_query query = { .hidden = true,
                                .partitions_only = picture_hides(&mirror->picture, PRIVATE_NODES),
                                .after = after };
    client_ask(mirror->client, &node_query_type, &query, on_nodes, mirror);
}

static void on_bell(void *context, const void *reply, const struct error *error)
{
    struct mirror *mirror = context;
    mirror->bell_is_set = false;
    mirror->bell_has_rung = true;
    if (!mirror->in_round)
        plan_round(mirror);
}

/* A request that waits for the next event. It outlasts restarts and takeovers, since the door asks
 * again. What it brings is read again by the round, with all that has come in the rest before. */
static void set_bell(struct mirror *mirror)
{
    mirror->bell_has_rung = false;
    if (mirror->bell_is_set)
        return;
    mirror->bell_is_set = true;
    client_ask(mirror->client, &event_replay_type,
               &(struct event_replay){ .after = mirror->cursor, .wait = true }, on_bell, mirror);
}

static void take_event(struct mirror *mirror, const struct event *event)
{
    struct round *round = &mirror->round;
    mirror->sweeps_owed = SWEEPS_AFTER_EVENTS;
    if (event->withheld || event->topic == TOPIC_STEP)
        return;
    picture_note_event(&mirror->picture, event);
    mirror->must_sweep |= event->topic == TOPIC_CLUSTER;
    /* The start of a task also changes the row of those that still wait. */
    uint32_t id = event->array_job_id ? event->array_job_id : event->job_id;
    bool is_known = !id;
    for (size_t i = round->id_count; !is_known && i-- > 0;)
        is_known = round->ids[i] == id;
    if (!is_known)
        APPEND(round->ids, round->id_count, id);
}

static reply_handler on_events;

static void ask_events(struct mirror *mirror)
{
    client_ask(mirror->client, &event_replay_type,
               &(struct event_replay){ .after = mirror->cursor }, on_events, mirror);
}

static void on_events(void *context, const void *reply, const struct error *error)
{
    struct mirror *mirror = context;
    const struct events *page = reply;
    if (!page) {
        end_round(mirror, error);
        return;
    }
    if (mirror->cursor > page->newest) { /* at the start, or after a backup was restored */
        picture_forget_events(&mirror->picture);
        mirror->must_sweep = true;
        mirror->cursor = page->newest - MIN(page->newest, EVENTS_FROM_THE_PAST);
        ask_events(mirror);
        return;
    }
    for (size_t i = 0; i < page->events_count; i++)
        take_event(mirror, &page->events[i]);
    mirror->round.rows += page->events_count;
    /* More than a page of them is left to a sweep. */
    mirror->must_sweep |=
        page->purged ||
        (page->events_count && page->events[page->events_count - 1].sequence < page->newest);
    mirror->cursor = page->newest;
    set_bell(mirror);
    ask_nodes(mirror, 0);
}

static void on_pair(void *context, const void *reply, const struct error *error)
{
    struct mirror *mirror = context;
    if (!reply) {
        mirror->picture.is_answered = false;
        end_round(mirror, error);
        return;
    }
    free(mirror->picture.pair);
    mirror->picture.pair = wire_clone(&controller_status_type, reply);
    mirror->picture.is_answered = true;
    ask_events(mirror);
}

/* What has become private goes at once, without waiting for its turn to be swept. */
static void start_afresh(struct mirror *mirror)
{
    picture_renew(&mirror->picture, &(struct scenery){ 0 }, &(struct job_list){ 0 }, NULL, 0);
    picture_forget_events(&mirror->picture);
    mirror->picture.version++;
    mirror->cursor = INFINITE64;
}

static void on_totals(void *context, const void *reply, const struct error *error)
{
    struct mirror *mirror = context;
    struct picture *picture = &mirror->picture;
    const struct metrics *totals = reply;
    if (!totals) {
        picture->is_answered = false;
        end_round(mirror, error);
        return;
    }
    if (picture->totals && picture->totals->hidden != totals->hidden)
        start_afresh(mirror);
    free(picture->totals);
    picture->totals = wire_clone(&metrics_type, totals);
    int64_t skew = totals->now - timestamp_now();
    picture->skew = llabs(skew) > 1 ? skew : 0; /* a second is only rounding */
    client_ask(mirror->client, &controller_query_type, &(struct controller_query){ 0 }, on_pair,
               mirror);
}

static void begin_round(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct mirror *mirror = CONTAINER_OF(timer, struct mirror, next_round);
    mirror->in_round = true;
    client_ask(mirror->client, &metrics_query_type, &(struct metrics_query){ 0 }, on_totals,
               mirror);
}

struct client *monitor_client_new(struct ev_loop *loop, bool is_anonymous)
{
    struct client *client = client_new(loop);
    if (!getenv("SLUICE_TIMEOUT"))
        client_set_ttl(client, PATIENCE_MS);
    if (is_anonymous)
        client_be_anonymous(client);
    return client;
}

struct mirror *mirror_new(struct ev_loop *loop, bool is_anonymous, void (*changed)(void *context),
                          void *context)
{
    struct mirror *mirror = xmalloc(sizeof *mirror);
    *mirror = (struct mirror){ .loop = loop,
                               .client = monitor_client_new(loop, is_anonymous),
                               .changed = changed,
                               .context = context,
                               .cursor = INFINITE64,
                               .must_sweep = true };
    ev_timer_init(&mirror->next_round, begin_round, 0, 0);
    ev_timer_start(loop, &mirror->next_round);
    return mirror;
}

void mirror_destroy(struct mirror **pointer)
{
    struct mirror *mirror = *pointer;
    if (!mirror)
        return;
    *pointer = NULL;
    ev_timer_stop(mirror->loop, &mirror->next_round);
    client_destroy(&mirror->client);
    round_release(&mirror->round);
    picture_release(&mirror->picture);
    free(mirror);
}

struct picture *mirror_picture(struct mirror *mirror)
{
    return &mirror->picture;
}
