/* The cluster's reservations, and their lives: each begins, ends, and perhaps comes again. */
#pragma once

#include "controller/core/reservations/reservation.h"

#define FOR_EACH_RESERVATION(name, list)                                                  \
    for (struct live_reservation * name, *const *name##_at = (list)->items;               \
         name##_at && name##_at < (list)->items + (list)->count && ((name) = *name##_at); \
         name##_at++)

void reservation_restore(struct core *core, const struct reservation *record);
void reservations_start(struct core *core);
void reservations_release(struct core *core); /* after the runs */

/* These return NULL if there is none. */
struct live_reservation *reservation_find(const struct core *core, const char *name);
struct live_reservation *reservation_by_id(const struct core *core, uint32_t id);

/* Stores a new one, or one with a known id in place of that, and has the jobs follow. */
void reservation_put(struct core *core, const struct reservation *record);
/* Ends this occurrence, and with it a reservation that does not recur. */
void reservation_pass(struct core *core, struct live_reservation *live);
void reservation_remove(struct core *core, struct live_reservation *live);

/* Call it before the scheduler. What jobs and nodes do to reservations is looked at soon after. */
void reservations_notice_changes(struct core *core);

void reservations_describe_node(const struct core *core, const struct live_node *live,
                                struct node *node);
uint32_t reservations_count_license(const struct core *core, uint32_t index); /* those active */
