/* Chooses the nodes and cores of a reservation. Each of these writes them into the record. */
#pragma once

#include "controller/core/reservations/reservation.h"

/* The draft has the nodes that were named, or else those that it would rather keep. Fails unless
 * all that it asks for, licenses too, is free of other reservations and of running jobs. */
int choice_make(struct core *core, const struct live_reservation *draft, struct reservation *record,
                struct error *error);

/* These return whether they changed anything. */
bool choice_replace_nodes(struct core *core, const struct live_reservation *live,
                          struct reservation *record);
bool choice_follow_settings(struct core *core, const struct live_reservation *live,
                            struct reservation *record);
