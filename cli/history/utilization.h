/* Where a cluster's time went. There is no I/O in this. */
#pragma once

#include "schemas/values/use_sheet.h"

/* TRES-seconds. The first five add up to `reported`, unless jobs shared what they held. */
struct utilization {
    uint64_t allocated, down, planned_down, planned, idle;
    uint64_t overcommitted; /* demand beyond all that */
    uint64_t reported;
    uint64_t count; /* what the cluster last had */
};

/* The sheet is by hour, and `tres` is a place in its query. Waiting jobs count only against what
 * was idle in the same hour. */
struct utilization utilization_of(const struct use_sheet *sheet, const struct period_page *page,
                                  size_t tres);

/* The TRES-seconds that the cluster had within a window. */
uint64_t capacity_within(const struct period_page *page, const char *tres, int64_t since,
                         int64_t until);
