/* Who may use a reservation, see one, and make one. */
#pragma once

#include "controller/core/reservations/reservation.h"

bool reservation_admits_run(struct core *core, const struct live_reservation *live,
                            const struct run *run); /* perhaps; it does not load the job */
bool reservation_admits(struct core *core, const struct live_reservation *live,
                        const struct job *job);
bool reservation_is_shown(struct core *core, const struct request *request,
                          const struct live_reservation *live);

/* For a caller who is no operator: one of the partitions whose AllowReserve names them, with that
 * name unless it is NULL. */
const struct live_partition *access_to_reserve(struct core *core, const struct request *request,
                                               const char *name, struct error *error);
/* Whether a reservation that has an owner keeps within what its partition allows. */
int access_check_owned(struct core *core, const struct live_reservation *draft,
                       struct error *error);
