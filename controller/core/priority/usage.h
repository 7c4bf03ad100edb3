/* What associations and QOS have used, after decay and times the jobs' UsageFactor. Running jobs
 * count up to this second, and an account's usage includes all that is beneath it. */
#pragma once

#include "controller/core/accounts/accounts.h"

/* Each takes the ledger of an association or a QOS, which is NULL while nothing has been used. */
double usage_raw(struct core *core, const struct ledger *ledger); /* billing times seconds */
double usage_tres_seconds(struct core *core, const struct ledger *ledger, size_t tres);
double usage_wall_seconds(struct core *core, const struct ledger *ledger); /* with no factor */

/* After each change to a run's record. Without a job, the run is being forgotten. */
void usage_follow(struct core *core, struct run *run, const struct job *job);
/* Charges a job that ended elsewhere, as old as it is, to the association and QOS with its ids. */
void usage_add_past(struct core *core, const struct job *job);

void usage_reset_association(struct core *core, struct live_association *top); /* with all below */
void usage_reset_qos(struct core *core, struct live_qos *qos);
void usage_reset_all(struct core *core);

void usage_restore(struct core *core, uint64_t key, const struct stored_usage *stored);
void usage_accounts_changed(struct core *core);
void ledger_destroy(struct ledger **ledger);
