/* The jobs of reservations. */
#pragma once

#include "controller/core/reservations/reservation.h"

/* Checks the reservations that a job names, and gives it their partition if it names none. */
int tenants_admit(struct core *core, struct job *job, struct job_spec *spec, struct error *error);

/* Where a job may run, best first: the reservations that it names and may use, or else the magnetic
 * ones that take it and then NULL, which is outside of any. In the scratch arena. */
struct reservation_list tenants_choices(struct core *core, const struct job *job);
/* Whether a job can be queued for it now. */
bool tenants_may_enter(const struct live_reservation *live);

void tenants_derive(struct run *run, const struct job *job);
void tenants_describe_start(const struct live_reservation *live, struct job *job); /* or NULL */
/* Gives a job that waits for a reservation the start of that. */
void tenants_show(struct core *core, struct job *job);

/* One that waits for it or runs in it; NULL if there is none. */
const struct run *tenants_first(const struct core *core, const struct live_reservation *live);

/* After it has changed, begun or ended; and after it has left the table. */
void tenants_follow(struct core *core, const struct live_reservation *live);
void tenants_leave(struct core *core, const struct live_reservation *live);

/* MaxStartDelay: if its jobs wait, gives notice to those on its nodes that agreed to make way. */
void tenants_clear_the_way(struct core *core, const struct live_reservation *live);
