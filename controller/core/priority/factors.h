/* The factors of priority/multifactor. One whose weight is zero is zero. */
#pragma once

#include "controller/core/accounts/accounts.h"

/* Since when its wait counts; zero if it does not. */
int64_t job_accrue_time(const struct core *core, const struct run *run, const struct job *job);

/* Each of these fills in its own factors, and leaves the others. */
void factors_of_owner(const struct core *core, const struct live_association *association,
                      const struct live_qos *qos, struct factors *out);
/* The list of TRES is in the scratch arena. */
void factors_of_request(struct core *core, const struct job *job,
                        const struct live_partition *partition, struct factors *out);
double factor_of_age(const struct core *core, int64_t seconds);

double factors_weighted(const struct core *core, const struct factors *factors);
/* SiteFactor, with what shortest_first adds. It has no weight, and counts with priority/basic too.
 */
double site_points(const struct core *core, const struct job *job,
                   const struct live_partition *partition);

/* Finds the highest priorities of the associations and QOS, which the others are fractions of. */
void factors_review_accounts(struct core *core);
void factors_forget_supply(struct core *core); /* when a node turns out to have more */
