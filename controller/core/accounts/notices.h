/* Where the rest of the core hears of changes to the accounts. */
#pragma once

#include "controller/core/accounts/accounts.h"

/* Around each change. `moved` says that some account gets another parent. */
void accounts_will_change(struct core *core, bool moved);
void accounts_have_changed(struct core *core, bool moved);

/* RawUsage=0. */
void association_usage_reset(struct core *core, struct live_association *association);
void qos_usage_reset(struct core *core, struct live_qos *qos);

/* The core is being destroyed, and its runs are gone. */
void association_dropped(struct core *core, struct live_association *association);
void qos_dropped(struct core *core, struct live_qos *qos);
