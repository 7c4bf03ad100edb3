/* Turns the keys of scontrol into a reservation's record, and checks it by itself. */
#pragma once

#include "controller/core/reservations/reservation.h"

/* `old` is NULL for a new one. Sets *must_choose if its nodes or times are to be found anew. */
int edits_apply(struct core *core, const struct reservation_change *change,
                const struct live_reservation *old, struct reservation *record, bool *must_choose,
                struct error *error);
