#include "controller/server/parts.h"

#include "broker/runtime/clock.h"
#include "schemas/values/timestamp.h"

#include <sys/stat.h>
#include <uthash.h>

enum { SECONDS_IN_A_DAY = 24 * 60 * 60, CLOCK_READINGS = 1000 };

struct counted {
    struct request_counts counts;
    UT_hash_handle hh;
};

struct statistics statistics_new(void)
{
    int64_t before_us = clock_monotonic_us(), wall_us = 0;
    for (int i = 0; i < CLOCK_READINGS; i++)
        wall_us = clock_wall_us();
    return (struct statistics){ .since = wall_us / MICROSECONDS_PER_SECOND,
                                .began = wall_us / MICROSECONDS_PER_SECOND,
                                .clock_us = (uint64_t)(clock_monotonic_us() - before_us) };
}

static void clear(struct counted **table)
{
    struct counted *next = *table;
    HASH_CLEAR(hh, *table);
    while (next) {
        FREED struct counted *counted = next;
        next = counted->hh.next;
    }
}

void statistics_release(struct statistics *statistics)
{
    clear(&statistics->by_type);
    clear(&statistics->by_user);
}

static void reset_work(struct server *server, int64_t time)
{
    struct work_counts *work = &server->statistics.work;
    *work = (struct work_counts){ .totals = work->totals,
                                  .all_backfilled = work->all_backfilled,
                                  .backfilled_components = work->backfilled_components };
    *store_commit_counts(server->store) = (struct commit_counts){ 0 };
    server->statistics.since = time;
}

void statistics_advance(struct server *server, struct instant now)
{
    int64_t day = now.wall_us / MICROSECONDS_PER_SECOND / SECONDS_IN_A_DAY;
    if (day > server->statistics.since / SECONDS_IN_A_DAY)
        reset_work(server, day * SECONDS_IN_A_DAY);
}

static void count(struct counted **table, uint32_t id, int64_t duration_us)
{
    struct counted *counted;
    HASH_FIND(hh, *table, &id, sizeof id, counted);
    if (!counted && HASH_COUNT(*table) == MAX_COUNTED_USERS)
        return;
    if (!counted) {
        counted = xcalloc(1, sizeof *counted);
        counted->counts.id = id;
        HASH_ADD(hh, *table, counts.id, sizeof id, counted);
    }
    counted->counts.count++;
    counted->counts.total_us += (uint64_t)duration_us;
}

void statistics_count_request(struct statistics *statistics, const struct incoming *request,
                              int64_t duration_us)
{
    histogram_add(&statistics->requests, HISTOGRAM_LATENCY, duration_us);
    count(&statistics->by_type, request->message.type->tag, duration_us);
    count(&statistics->by_user, request->sender.uid, duration_us);
}

static const struct request_counts *list(const struct counted *table, struct arena *arena)
{
    struct request_counts *items = ARENA_NEW(arena, struct request_counts, HASH_COUNT(table));
    for (size_t i = 0; table; table = table->hh.next)
        items[i++] = table->counts;
    return items;
}

static uint32_t count_threads(void)
{
    struct stat status; /* a folder has two links, and one for each folder in it */
    return stat("/proc/self/task", &status) == 0 && status.st_nlink > 2
               ? (uint32_t)status.st_nlink - 2
               : 1;
}

static void report(struct server *server, const struct incoming *request)
{
    SCOPED_ARENA(arena);
    const struct statistics *statistics = &server->statistics;
    struct job_census census = core_census(server->core);
    incoming_answer(
        request, server->hub,
        &(struct diagnostics){
            .cluster = server->configuration.settings->cluster_name,
            .now = timestamp_now(),
            .since = statistics->since,
            .threads = count_threads(),
            .held_messages = outbox_count(server->outbox),
            .undurable_writes = store_written(server->store) - store_durable(server->store),
            .jobs = &statistics->work.jobs,
            .pending = census.pending,
            .running = census.running,
            .main = &statistics->work.main,
            .backfill = &statistics->work.backfill,
            .all_backfilled = statistics->work.all_backfilled,
            .backfilled_components = statistics->work.backfilled_components,
            .clock_us = statistics->clock_us,
            .commits = store_commit_counts(server->store),
            .by_type = list(statistics->by_type, &arena),
            .by_type_count = HASH_COUNT(statistics->by_type),
            .by_user = list(statistics->by_user, &arena),
            .by_user_count = HASH_COUNT(statistics->by_user),
        });
}

static void report_totals(struct server *server, const struct incoming *request)
{
    const struct statistics *statistics = &server->statistics;
    const struct work_totals *totals = &statistics->work.totals;
    const struct commit_totals *store = store_commit_totals(server->store);
    struct job_census census = core_census(server->core);
    struct duration_spread waits = histogram_spread(&totals->waits, HISTOGRAM_WAIT);
    struct duration_spread passes = histogram_spread(&totals->passes, HISTOGRAM_LATENCY);
    struct duration_spread backfills = histogram_spread(&totals->backfills, HISTOGRAM_LATENCY);
    struct duration_spread commits = histogram_spread(&store->durations, HISTOGRAM_LATENCY);
    struct duration_spread requests = histogram_spread(&statistics->requests, HISTOGRAM_LATENCY);
    incoming_answer(
        request, server->hub,
        &(struct metrics){
            .cluster = server->configuration.settings->cluster_name,
            .now = timestamp_now(),
            .since = statistics->began,
            .hidden = request->sender.hidden,
            .pending = census.pending,
            .running = census.running,
            .submitted = totals->submitted,
            .entered = totals->entered,
            .entered_count = COUNT_OF(totals->entered),
            .backfilled = statistics->work.all_backfilled,
            .waits = &waits,
            .passes = &passes,
            .backfills = &backfills,
            .commits = &commits,
            .requests = &requests,
            .failed_commits = store->failures,
            .store_failing = store_trouble(server->store) != NULL,
            .undurable_writes = store_written(server->store) - store_durable(server->store),
        });
}

bool statistics_takes(const struct wire_type *type)
{
    return type == &diagnostics_query_type || type == &diagnostics_reset_type ||
           type == &metrics_query_type;
}

/* It does not wait for the store, since it is wanted most when that is in trouble. */
int statistics_ask(struct server *server, const struct incoming *request, struct error *error)
{
    SCOPED_ARENA(arena);
    if (!message_decode(&request->message, &arena, error))
        return -1;
    if (request->message.type == &diagnostics_query_type) {
        report(server, request);
        return 0;
    }
    if (request->message.type == &metrics_query_type) {
        report_totals(server, request);
        return 0;
    }
    reset_work(server, timestamp_now());
    statistics_release(&server->statistics);
    incoming_answer(request, server->hub, &(struct ack){ 0 });
    return 0;
}
