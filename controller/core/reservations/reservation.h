/* One reservation: what it has, and when. All of it follows from its record. */
#pragma once

#include "controller/core/state.h"
#include "controller/core/timeline/profile.h"
#include "schemas/values/reservation.h"

/* Occurrences are worked out by the calendar for so many days, and beyond those taken to repeat. */
enum { DAYS_IN_A_CYCLE = 35 };

struct span {
    int64_t start, end;
};

struct live_reservation {
    struct reservation *record;
    uint64_t version; /* another for each record */
    hwloc_bitmap_t nodes;
    uint32_t *cores; /* by rank; NULL if it has its nodes whole */
    struct licenses *licenses;
    int64_t starts[DAYS_IN_A_CYCLE];
    uint32_t start_count;
    int64_t cycle, longest_gap; /* zero if it does not recur */
    int64_t overrun;            /* for which its jobs may outlast it */

    bool is_active;
    int64_t idle_since; /* zero while it has jobs */
    struct timer timer; /* on the wall clock */
    struct open_period *period;
};

#define HAS_FLAG(live, name) RESERVATION_IS((live)->record, name)

/* Copies the record. Nodes and licenses that the settings have lost are left out. */
void reservation_fill(struct core *core, struct live_reservation *live,
                      const struct reservation *record);
void reservation_empty(struct live_reservation *live);

/* The first occurrence that ends after that time, or NEVER twice. One that floats is seen as it
 * would be then. */
struct span reservation_span(const struct live_reservation *live, int64_t time);

/* Whether it lasts at some time from `start` to before `end`. Lowers *next to the next start at
 * which the answer for a span of that length may differ. */
bool reservation_meets(const struct live_reservation *live, int64_t start, int64_t end,
                       int64_t *next);

/* By when a job that starts in it at that time must end. */
int64_t reservation_cutoff(const struct live_reservation *live, int64_t start);

static inline uint32_t reservation_id_of(const struct live_reservation *live)
{
    return live ? live->record->id : 0;
}

/* What it has of one of its nodes. */
static inline uint32_t reservation_cores_on(const struct core *core,
                                            const struct live_reservation *live, uint32_t rank)
{
    return MIN(live->cores ? live->cores[rank] : UINT32_MAX, core->empty_rooms[rank].cores);
}

/* Whether its jobs must keep to its nodes and cores. */
static inline bool reservation_confines(const struct live_reservation *live)
{
    return !HAS_FLAG(live, FLEX) && !HAS_FLAG(live, ANY_NODES);
}

/* The record as clients see it. */
struct reservation reservation_show(struct core *core, const struct live_reservation *live);
