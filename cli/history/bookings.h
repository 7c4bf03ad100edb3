/* Each time that a reservation was in force, with how much of it jobs used. */
#pragma once

#include "cli/history/past.h"
#include "schemas/accounts/book.h"

struct booking {
    const struct past_period *period; /* as it last was */
    int64_t start, end;
    uint64_t *held, *used; /* TRES-seconds, for each of the query's */
};

struct bookings {
    struct booking *items; /* in order of start */
    size_t count;
};

/* Counts what lies within the window of the query, which gives the TRES too. */
int bookings_gather(struct client *client, const struct period_page *page, struct use_query query,
                    struct arena *arena, struct bookings *out, struct error *error);

uint64_t booking_idle(const struct booking *booking, size_t tres);

/* How a cluster's utilization counts the time that no job used. */
enum vacancy { VACANCY_ALLOCATED, VACANCY_PLANNED_DOWN, VACANCY_IDLE };
enum vacancy vacancy_of(const struct past_period *reservation);

/* The users that it names, within any accounts that it names; or else those accounts themselves. */
bool booking_admits(const struct past_period *reservation, const struct association *association);
void reservation_add_associations(const struct past_period *reservation, const struct book *book,
                                  struct buffer *ids);
