#include "controller/store/reports.h"

#include "controller/store/history.h"
#include "controller/store/jobs.h"
#include "controller/store/periods.h"
#include "schemas/values/job_filter.h"
#include "schemas/values/use_sheet.h"

/* For one page. */
enum { ROWS_EXAMINED = 5000, BYTES_EXAMINED = 8 << 20, ADDITIONS = 100000 };

enum { USE_IN_JOBS, USE_IN_PERIODS };

struct reckoning {
    struct use_sheet sheet;
    struct job_matcher *matcher;
    const struct audience *audience;
    uint32_t privacy; /* the kinds that bear on this query */
    int64_t now;
    size_t rows, bytes;
};

static void reckoning_release(struct reckoning *reckoning)
{
    use_sheet_release(&reckoning->sheet);
    job_matcher_destroy(&reckoning->matcher);
}

static bool has_room(struct reckoning *reckoning)
{
    return ++reckoning->rows < ROWS_EXAMINED && reckoning->bytes < BYTES_EXAMINED &&
           reckoning->sheet.additions < ADDITIONS;
}

/* Sums over everybody tell of nobody, and sums over chosen jobs tell of those jobs. */
static uint32_t privacy_of(const struct use_query *query)
{
    if (query->filter || query->grouping == USE_GROUPING_SIZE)
        return PRIVATE_USAGE | PRIVATE_JOBS;
    return query->grouping == USE_GROUPING_OWNER || query->grouping == USE_GROUPING_DAY
               ? PRIVATE_USAGE
               : 0;
}

static bool counts(const struct reckoning *reckoning, const struct job *job)
{
    return audience_sees(reckoning->audience, reckoning->privacy, job) &&
           job_matcher_accepts(reckoning->matcher, job);
}

static bool reckon_job(void *context, const struct query *row)
{
    struct reckoning *reckoning = context;
    SCOPED_ARENA(arena);
    struct job job;
    if (query_record(row, 1, &job_type, &arena, &job) && counts(reckoning, &job))
        use_sheet_add_job(&reckoning->sheet, &job, reckoning->now);
    reckoning->bytes += query_bytes(row, 1).size;
    return has_room(reckoning);
}

static bool reckon_period(void *context, uint64_t key, const struct past_period *period)
{
    struct reckoning *reckoning = context;
    struct job_spec spec = { .account = period->account, .wckey = period->wckey };
    struct job owner = { .uid = period->uid, .user = period->user, .spec = &spec };
    if (period->kind == PERIOD_KIND_USE && counts(reckoning, &owner))
        use_sheet_add_period(&reckoning->sheet, period);
    return has_room(reckoning);
}

static const struct history_place *place_of(struct arena *arena, uint32_t table, uint64_t after)
{
    struct history_place *place = ARENA_NEW(arena, struct history_place, 1);
    *place = (struct history_place){ .table = table, .after = after };
    return place;
}

static struct use_row row_in_arena(struct arena *arena, struct use_row row)
{
    size_t size = row.used_count * sizeof *row.used;
    row.user = arena_strdup(arena, row.user);
    row.account = arena_strdup(arena, row.account);
    row.wckey = arena_strdup(arena, row.wckey);
    row.used = memcpy(arena_alloc(arena, 1, size), row.used, size);
    return row;
}

int reports_use(struct database *database, const struct use_query *query,
                const struct audience *audience, int64_t now, struct arena *arena,
                struct use_page *out, struct error *error)
{
    if (!query->tres_count || query->since < 0 || query->until < query->since)
        return fail(error, ERROR_CODE_INVALID, "a report needs a TRES, and a window since 1970");
    struct job_filter filter = query->filter ? *query->filter : (struct job_filter){ 0 };
    filter.states_count = 0;
    OWNED(reckoning_release)
    struct reckoning reckoning = { .sheet.query = query,
                                   .matcher = job_matcher_new(&filter, error),
                                   .audience = audience,
                                   .privacy = privacy_of(query),
                                   .now = now };
    if (!reckoning.matcher)
        return -1;
    struct history_place at = query->from ? *query->from : (struct history_place){ 0 };
    database_begin(database);
    if (at.table == USE_IN_JOBS) {
        at.after = jobs_visit_open_since(database, query->since, at.after, reckon_job, &reckoning);
        at.table = at.after ? USE_IN_JOBS : USE_IN_PERIODS;
    }
    if (at.table == USE_IN_PERIODS)
        at.after = periods_visit(database, TABLE_PERIODS, at.after, reckon_period, &reckoning);
    out->next = at.after ? place_of(arena, at.table, at.after) : NULL;
    struct use_row *rows = ARENA_NEW(arena, struct use_row, reckoning.sheet.count);
    for (size_t i = 0; i < reckoning.sheet.count; i++)
        rows[i] = row_in_arena(arena, reckoning.sheet.rows[i]);
    out->partial = audience->hidden & reckoning.privacy;
    out->rows = rows;
    out->rows_count = reckoning.sheet.count;
    return database_end(database, error);
}

struct listing {
    const struct period_query *query;
    struct arena *arena;
    uint32_t hidden;
    struct past_period *periods;
    size_t count, rows, bytes;
};

/* A cluster's utilization needs the amounts of all periods, so only their particulars are kept
 * back. */
static struct past_period as_shown(const struct past_period *period, uint32_t hidden)
{
    if (!(period->kind == PERIOD_KIND_OUTAGE && hidden & PRIVATE_EVENTS) &&
        !(period->kind == PERIOD_KIND_RESERVATION && hidden & PRIVATE_RESERVATIONS))
        return *period;
    return (struct past_period){ .kind = period->kind,
                                 .start = period->start,
                                 .end = period->end,
                                 .amounts = period->amounts,
                                 .state = period->state,
                                 .reservation_id = period->reservation_id };
}

static bool list_period(void *context, uint64_t key, const struct past_period *period)
{
    struct listing *listing = context;
    if (period->kind != PERIOD_KIND_USE && period->start < listing->query->until &&
        (!period->end || period->end >= listing->query->since)) {
        SCOPED_BUFFER(encoded);
        struct error ignored;
        struct past_period shown = as_shown(period, listing->hidden);
        wire_encode(&past_period_type, &shown, &encoded);
        wire_decode_own(&past_period_type, buffer_bytes(&encoded), listing->arena,
                        &listing->periods[listing->count++], &ignored);
        listing->bytes += encoded.size;
    }
    return ++listing->rows < ROWS_EXAMINED && listing->count < MAX_PAGE &&
           listing->bytes < HISTORY_PAGE_BYTES;
}

int reports_periods(struct database *database, const struct period_query *query,
                    const struct audience *audience, struct arena *arena, struct period_page *out,
                    struct error *error)
{
    static const enum table tables[] = { TABLE_PERIODS, TABLE_OPEN_PERIODS };
    struct listing listing = { query, arena, audience->hidden,
                               .periods = ARENA_NEW(arena, struct past_period, MAX_PAGE) };
    struct history_place at = query->from ? *query->from : (struct history_place){ 0 };
    database_begin(database);
    for (; at.table < COUNT_OF(tables); at.table++) {
        at.after = periods_visit(database, tables[at.table], at.after, list_period, &listing);
        if (at.after)
            break;
    }
    out->hides_outages = audience->hidden & PRIVATE_EVENTS;
    out->hides_reservations = audience->hidden & PRIVATE_RESERVATIONS;
    out->periods = listing.periods;
    out->periods_count = listing.count;
    out->next = at.table < COUNT_OF(tables) ? place_of(arena, at.table, at.after) : NULL;
    return database_end(database, error);
}
