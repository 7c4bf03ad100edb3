/* The core of a standby. It keeps up with what grows with the queue, and leaves for the takeover
 * what is bounded by the size of the cluster. */
#include "controller/core/accounts/accounts.h"
#include "controller/core/cluster/hardware.h"
#include "controller/core/jobs/restoration.h"
#include "controller/core/workflow/fates.h"

bool core_table_is_late(enum table table)
{
    static const bool is_late[TABLE_COUNT] = {
        [TABLE_COUNTERS] = true,     [TABLE_USAGE] = true,        [TABLE_FATES] = true,
        [TABLE_TALLIES] = true,      [TABLE_STEPS] = true,        [TABLE_STEP_PARTS] = true,
        [TABLE_PERIODS] = true,      [TABLE_OPEN_PERIODS] = true, [TABLE_HABITS] = true,
        [TABLE_RESERVATIONS] = true, [TABLE_LEDGERS] = true,      [TABLE_DOCKETS] = true,
        [TABLE_TRIGGERS] = true,
    };
    return is_late[table];
}

/* The rows of a commit are in the order of their first change, so a job's may precede its QOS's. */
static bool knows_qos_of(struct core *core, const struct job *job)
{
    accounts_link(core);
    return job->qos_id <= core->accounts.qos_count;
}

bool core_follow(struct core *core, enum table table, uint64_t key, const void *record)
{
    if (table == TABLE_NODES && record)
        return hardware_follow(core, key, record);
    if (table != TABLE_JOBS && !((table == TABLE_IDENTITIES || table == TABLE_CHART) && record))
        return false;
    if (table == TABLE_JOBS && record && !knows_qos_of(core, record))
        return false;
    core_apply(core, table, key, record);
    fates_tidy(core);
    return true;
}

void core_age(struct core *core, int64_t time)
{
    core->priority.as_of = time;
    jobs_forget_some(core, time);
}
