#include "controller/core/accounts/notices.h"

void accounts_will_change(struct core *core, bool moved)
{
}

void accounts_have_changed(struct core *core, bool moved)
{
    core->must_schedule = true;
}

void association_usage_reset(struct core *core, struct live_association *association)
{
}

void qos_usage_reset(struct core *core, struct live_qos *qos)
{
}

void association_dropped(struct core *core, struct live_association *association)
{
}

void qos_dropped(struct core *core, struct live_qos *qos)
{
}
