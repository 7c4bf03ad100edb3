#include "cli/history/utilization.h"

#include "cli/history/bookings.h"
#include "schemas/base/text.h"
#include "schemas/values/job_use.h"

#include <sys/param.h>

enum { HOUR = 3600 };

enum figure {
    CAPACITY,
    USED,
    WAITED,
    OUT,
    OUT_AS_PLANNED,
    BOOKED,
    USED_OF_BOOKED,
    CLOSED,
    USED_OF_CLOSED,
    FIGURE_COUNT
};

struct hours {
    const struct period_page *page;
    const char *tres;
    int64_t since, until;
    size_t count;
    uint64_t (*figures)[FIGURE_COUNT];
};

static uint64_t less(uint64_t amount, uint64_t by)
{
    return amount - MIN(amount, by);
}

static void spread(struct hours *hours, enum figure figure, const char *amounts, int64_t start,
                   int64_t end)
{
    uint64_t amount = amount_listed(amounts, hours->tres);
    end = MIN(end, hours->until);
    for (int64_t at = MAX(start, hours->since), next; at < end; at = next) {
        int64_t hour = (at - hours->since) / HOUR;
        next = MIN(hours->since + (hour + 1) * HOUR, end);
        hours->figures[hour][figure] += amount * (uint64_t)(next - at);
    }
}

/* A node that is down for its maintenance must not count twice. */
static void add_maintenance(struct hours *hours, const struct past_period *reservation)
{
    const struct period_page *page = hours->page;
    int64_t end = period_end(reservation, page->now);
    spread(hours, CLOSED, reservation->amounts, reservation->start, end);
    for (const struct past_period *outage = page->periods;
         outage < page->periods + page->periods_count; outage++) {
        int64_t from = MAX(outage->start, reservation->start),
                to = MIN(period_end(outage, page->now), end);
        if (outage->kind == PERIOD_KIND_OUTAGE && from < to && outage->nodes &&
            nodes_meet(outage->nodes, reservation->nodes))
            spread(hours, OUT_AS_PLANNED, outage->amounts, from, to);
    }
}

static void add_period(struct hours *hours, const struct past_period *period)
{
    int64_t end = period_end(period, hours->page->now);
    if (period->kind == PERIOD_KIND_SIZE)
        spread(hours, CAPACITY, period->amounts, period->start, end);
    else if (period->kind == PERIOD_KIND_OUTAGE)
        spread(hours, OUT, period->amounts, period->start, end);
    else if (vacancy_of(period) == VACANCY_ALLOCATED)
        spread(hours, BOOKED, period->amounts, period->start, end);
    else if (vacancy_of(period) == VACANCY_PLANNED_DOWN)
        add_maintenance(hours, period);
}

static enum vacancy vacancy_by_id(const struct period_page *page, uint32_t id)
{
    for (size_t i = 0; id && i < page->periods_count; i++)
        if (page->periods[i].kind == PERIOD_KIND_RESERVATION &&
            page->periods[i].reservation_id == id)
            return vacancy_of(&page->periods[i]);
    return VACANCY_IDLE;
}

static void add_use(struct hours *hours, const struct use_row *row, size_t tres)
{
    size_t hour = (size_t)((row->time - hours->since) / HOUR);
    if (hour >= hours->count)
        return;
    uint64_t *figures = hours->figures[hour];
    enum vacancy vacancy = vacancy_by_id(hours->page, row->reservation_id);
    figures[USED] += row->used[tres];
    figures[USED_OF_BOOKED] += vacancy == VACANCY_ALLOCATED ? row->used[tres] : 0;
    figures[USED_OF_CLOSED] += vacancy == VACANCY_PLANNED_DOWN ? row->used[tres] : 0;
    figures[WAITED] += text_equal(hours->tres, "cpu") ? row->waited : 0;
}

static uint64_t take(uint64_t *left, uint64_t wanted)
{
    uint64_t taken = MIN(*left, wanted);
    *left -= taken;
    return taken;
}

/* Imported jobs ran before any size was known, so such an hour has at least what they used. */
static void add_hour(struct utilization *sum, const uint64_t *figures)
{
    uint64_t capacity = figures[CAPACITY] ? figures[CAPACITY] : figures[USED];
    uint64_t left = less(capacity, figures[USED]);
    sum->reported += capacity;
    sum->allocated += figures[USED] + take(&left, less(figures[BOOKED], figures[USED_OF_BOOKED]));
    sum->planned_down += take(&left, less(figures[CLOSED], figures[USED_OF_CLOSED]));
    sum->down += take(&left, less(figures[OUT], figures[OUT_AS_PLANNED]));
    uint64_t planned = take(&left, figures[WAITED]);
    sum->planned += planned;
    sum->overcommitted += figures[WAITED] - planned;
    sum->idle += left;
}

struct utilization utilization_of(const struct use_sheet *sheet, const struct period_page *page,
                                  size_t tres)
{
    const struct use_query *query = sheet->query;
    struct hours hours = { page, query->tres[tres], query->since,
                           .until = MAX(MIN(query->until, page->now), query->since) };
    hours.count = (size_t)((hours.until - hours.since + HOUR - 1) / HOUR);
    FREED void *storage = hours.figures = xcalloc(hours.count + 1, sizeof *hours.figures);
    struct utilization sum = { 0 };
    for (const struct past_period *period = page->periods;
         period < page->periods + page->periods_count; period++) {
        add_period(&hours, period);
        if (period->kind == PERIOD_KIND_SIZE)
            sum.count = amount_listed(period->amounts, hours.tres);
    }
    for (size_t i = 0; i < sheet->count; i++)
        add_use(&hours, &sheet->rows[i], tres);
    for (size_t i = 0; i < hours.count; i++)
        add_hour(&sum, hours.figures[i]);
    return sum;
}

uint64_t capacity_within(const struct period_page *page, const char *tres, int64_t since,
                         int64_t until)
{
    uint64_t capacity = 0;
    for (const struct past_period *size = page->periods; size < page->periods + page->periods_count;
         size++)
        if (size->kind == PERIOD_KIND_SIZE)
            capacity += amount_listed(size->amounts, tres) *
                        seconds_shared(size->start, period_end(size, page->now), since, until);
    return capacity;
}
