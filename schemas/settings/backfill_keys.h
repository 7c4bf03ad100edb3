/* The bf_ items of SchedulerParameters. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_BACKFILL_DEPTH = 50000 };

/* Zero is no limit. */
struct backfill_settings {
    uint32_t window;               /* minutes */
    uint32_t resolution, max_time; /* seconds */
    uint32_t max_tested, max_starts, max_booked, max_array_tasks;
    uint32_t max_of_user, max_of_association, max_of_partition, max_of_user_in_partition;
    uint32_t least_age, least_priority; /* for a booking */
    bool one_booking_a_job;
    bool is_off; /* bf_interval=-1 */
};

extern const struct backfill_settings usual_backfill;

struct assignment;

/* As in Slurm, a number that is out of range draws a warning and is not used. */
void backfill_settings_parse(const struct assignment *assignment);
