#include "controller/core/accounts/notices.h"

#include "controller/core/limits/limits.h"
#include "controller/core/priority/usage.h"

void accounts_will_change(struct core *core, bool moved)
{
    limits_will_change(core, moved);
}

void accounts_have_changed(struct core *core, bool moved)
{
    core->must_schedule = true;
    core->priority.is_stale = true;
    usage_accounts_changed(core);
    limits_have_changed(core, moved);
}

void association_usage_reset(struct core *core, struct live_association *association)
{
    usage_reset_association(core, association);
    limits_usage_was_reset(core);
}

void qos_usage_reset(struct core *core, struct live_qos *qos)
{
    usage_reset_qos(core, qos);
    limits_usage_was_reset(core);
}

void association_dropped(struct core *core, struct live_association *association)
{
    ledger_destroy(&association->ledger);
}

void qos_dropped(struct core *core, struct live_qos *qos)
{
    ledger_destroy(&qos->ledger);
}
