/* The flags of reservations. */
#pragma once

#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

#define RESERVATION_BIT(name) (UINT32_C(1) << RESERVATION_FLAG_##name)
#define RESERVATION_IS(reservation, name) (((reservation)->flags & RESERVATION_BIT(name)) != 0)

#define RECURRENCE_BITS                                                            \
    (RESERVATION_BIT(HOURLY) | RESERVATION_BIT(DAILY) | RESERVATION_BIT(WEEKDAY) | \
     RESERVATION_BIT(WEEKEND) | RESERVATION_BIT(WEEKLY))

/* With commas. PURGE_COMP comes with its time, unless that is zero. */
void reservation_flags_format(uint32_t flags, uint32_t purge_minutes, struct buffer *out);
