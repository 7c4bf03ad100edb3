#include "controller/core/reservations/reservation.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/workflow/licenses.h"
#include "schemas/values/hostlist.h"
#include "schemas/wire/wire.h"

#include <time.h>

enum { HOUR = 60 * 60, DAY = 24 * HOUR, SUNDAY = 0, SATURDAY = 6 };

static bool recurs_on(const struct reservation *record, int days_later, int weekday)
{
    bool is_weekend = weekday == SATURDAY || weekday == SUNDAY;
    return RESERVATION_IS(record, DAILY) ||
           (RESERVATION_IS(record, WEEKLY) && days_later % 7 == 0) ||
           (is_weekend ? RESERVATION_IS(record, WEEKEND) : RESERVATION_IS(record, WEEKDAY));
}

/* By the local calendar, so that the time of day stays when the clocks change. */
static void list_days(struct live_reservation *live)
{
    const time_t start = live->record->start;
    struct tm first;
    localtime_r(&start, &first);
    for (int days = 1; days < DAYS_IN_A_CYCLE; days++) {
        if (!recurs_on(live->record, days, (first.tm_wday + days) % 7))
            continue;
        struct tm later = first;
        later.tm_mday += days;
        later.tm_isdst = -1;
        live->starts[live->start_count++] = mktime(&later);
    }
}

static void list_starts(struct live_reservation *live)
{
    const struct reservation *record = live->record;
    live->starts[0] = record->start;
    live->start_count = 1;
    live->cycle = live->longest_gap = 0;
    if (!(record->flags & RECURRENCE_BITS))
        return;
    live->cycle = RESERVATION_IS(record, HOURLY) ? HOUR : DAYS_IN_A_CYCLE * DAY;
    if (!RESERVATION_IS(record, HOURLY))
        list_days(live);
    for (uint32_t i = 0; i < live->start_count; i++) {
        int64_t next =
            i + 1 < live->start_count ? live->starts[i + 1] : record->start + live->cycle;
        live->longest_gap =
            MAX(live->longest_gap, next - live->starts[i] - (record->end - record->start));
    }
}

static void find_nodes(struct core *core, struct live_reservation *live)
{
    SCOPED_ARENA(arena);
    const struct reservation *record = live->record;
    struct hostlist list = { 0 };
    struct error ignored;
    (void)hostlist_expand(record->nodes, &arena, &list, &ignored);
    live->nodes = bitmap_new();
    live->cores = record->cores_count ? xcalloc(core->node_count, sizeof *live->cores) : NULL;
    for (size_t i = 0; i < list.count; i++) {
        const struct live_node *node = node_find(core, list.names[i]);
        if (node)
            hwloc_bitmap_set(live->nodes, node->rank);
        if (node && i < record->cores_count)
            live->cores[node->rank] = record->cores[i];
    }
}

void reservation_fill(struct core *core, struct live_reservation *live,
                      const struct reservation *record)
{
    struct reservation *copy = wire_clone(&reservation_type, record);
    struct error ignored;
    reservation_empty(live);
    live->record = copy;
    live->version = ++core->reservations.version;
    uint32_t overrun = core->settings->reservation_overrun;
    live->overrun = overrun == INFINITE32 ? NEVER : (int64_t)overrun * 60;
    live->licenses = copy->licenses ? licenses_new(core, copy->licenses, &ignored) : NULL;
    find_nodes(core, live);
    list_starts(live);
}

void reservation_empty(struct live_reservation *live)
{
    free(live->record);
    free(live->cores);
    bitmap_destroy(&live->nodes);
    licenses_destroy(&live->licenses);
}

struct span reservation_span(const struct live_reservation *live, int64_t time)
{
    static const struct span none = { NEVER, NEVER };
    const struct reservation *record = live->record;
    int64_t length = record->end - record->start;
    if (RESERVATION_IS(record, TIME_FLOAT)) {
        struct span span = { time_after(time, record->lead), record->end };
        if (!record->has_fixed_end)
            span.end = time_after(span.start, length);
        return span.start < span.end ? span : none;
    }
    if (time < record->end)
        return (struct span){ record->start, record->end };
    if (!live->cycle || time > NEVER / 2)
        return none;
    for (int64_t shift = (time - record->end) / live->cycle * live->cycle;; shift += live->cycle)
        for (uint32_t i = 0; i < live->start_count; i++)
            if (live->starts[i] + shift + length > time)
                return (struct span){ live->starts[i] + shift, live->starts[i] + shift + length };
}

bool reservation_meets(const struct live_reservation *live, int64_t start, int64_t end,
                       int64_t *next)
{
    const struct span span = reservation_span(live, start);
    bool meets = span.start < end;
    int64_t change = NEVER;
    if (HAS_FLAG(live, TIME_FLOAT))
        change = meets && live->record->has_fixed_end ? span.end - live->record->lead : NEVER;
    else if (!meets && span.start != NEVER)
        change = start + (span.start - end) + 1;
    else if (meets && (!live->cycle || end - start <= live->longest_gap))
        change = span.end;
    *next = MIN(*next, change);
    return meets;
}

int64_t reservation_cutoff(const struct live_reservation *live, int64_t start)
{
    return HAS_FLAG(live, FLEX) ? NEVER
                                : time_after(reservation_span(live, start).end, live->overrun);
}

struct reservation reservation_show(struct core *core, const struct live_reservation *live)
{
    struct reservation shown = *live->record;
    const struct span span = reservation_span(live, wall_time(core));
    if (HAS_FLAG(live, TIME_FLOAT) && span.start != NEVER) {
        shown.start = span.start;
        shown.end = span.end;
    }
    shown.is_active = live->is_active;
    FOR_EACH_BIT (rank, live->nodes) {
        uint32_t cores = reservation_cores_on(core, live, (uint32_t)rank);
        shown.node_count++;
        shown.core_count += cores;
        shown.cpu_count += cores * core->ranked_nodes[rank]->threads;
    }
    return shown;
}
