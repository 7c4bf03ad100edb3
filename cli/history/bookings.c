#include "cli/history/bookings.h"

#include "schemas/base/text.h"
#include "schemas/values/job_use.h"

#include <sys/param.h>

/* The last with this id that had begun by then, or else its first. */
static struct booking *booking_at(const struct bookings *all, uint32_t id, int64_t time)
{
    struct booking *found = NULL;
    for (size_t i = all->count; i-- && !(found && found->start <= time);)
        if (all->items[i].period->reservation_id == id)
            found = &all->items[i];
    return found;
}

/* A change ends one period and begins the next, and jobs run on through it. */
static void add_period(struct bookings *all, const struct past_period *period, int64_t now,
                       const struct use_query *query, struct arena *arena)
{
    struct booking *booking = booking_at(all, period->reservation_id, period->start);
    if (!booking || booking->end < period->start) {
        booking = &all->items[all->count++];
        *booking = (struct booking){ .start = period->start,
                                     .held = ARENA_NEW(arena, uint64_t, query->tres_count),
                                     .used = ARENA_NEW(arena, uint64_t, query->tres_count) };
    }
    booking->period = period;
    booking->end = period_end(period, now);
    uint64_t seconds = seconds_shared(period->start, booking->end, query->since, query->until);
    for (size_t i = 0; i < query->tres_count; i++)
        booking->held[i] += seconds * amount_listed(period->amounts, query->tres[i]);
}

int bookings_gather(struct client *client, const struct period_page *page, struct use_query query,
                    struct arena *arena, struct bookings *out, struct error *error)
{
    *out = (struct bookings){ .items = ARENA_NEW(arena, struct booking, page->periods_count) };
    for (size_t i = 0; i < page->periods_count; i++)
        if (page->periods[i].kind == PERIOD_KIND_RESERVATION)
            add_period(out, &page->periods[i], page->now, &query, arena);
    if (!out->count)
        return 0;
    int64_t last_end = 0;
    for (size_t i = 0; i < out->count; i++)
        last_end = MAX(last_end, out->items[i].end);
    query.grouping = USE_GROUPING_RESERVATION;
    query.since = MAX(query.since, out->items[0].start);
    query.until = MAX(MIN(query.until, last_end), query.since);
    SCOPED_SHEET(sheet, &query);
    if (past_sum_use(client, &sheet, &(bool){ false }, error) < 0)
        return -1;
    for (const struct use_row *row = sheet.rows; row < sheet.rows + sheet.count; row++) {
        struct booking *booking = booking_at(out, row->reservation_id, row->time);
        for (size_t i = 0; booking && row->time <= booking->end && i < row->used_count; i++)
            booking->used[i] += row->used[i];
    }
    return 0;
}

uint64_t booking_idle(const struct booking *booking, size_t tres)
{
    return booking->held[tres] - MIN(booking->used[tres], booking->held[tres]);
}

enum vacancy vacancy_of(const struct past_period *reservation)
{
    return text_list_has(reservation->state, "IGNORE_JOBS") ? VACANCY_IDLE
           : text_list_has(reservation->state, "MAINT")     ? VACANCY_PLANNED_DOWN
                                                            : VACANCY_ALLOCATED;
}

bool booking_admits(const struct past_period *reservation, const struct association *association)
{
    bool names_account = text_list_has(reservation->account, association->account);
    if (text_is_empty(reservation->user) || *reservation->user == '-')
        return !association->user && names_account;
    return association->user && text_list_has(reservation->user, association->user) &&
           (names_account || text_is_empty(reservation->account));
}

void reservation_add_associations(const struct past_period *reservation, const struct book *book,
                                  struct buffer *ids)
{
    FOR_EACH_ENTRY (entry, book, SHELF_ASSOCIATIONS)
        if (booking_admits(reservation, entry->association))
            buffer_printf(ids, "%s%u", ids->size ? "," : "", entry->id);
}
