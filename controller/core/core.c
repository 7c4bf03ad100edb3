#include "controller/core/core.h"

#include "controller/core/accounts/accounts.h"
#include "controller/core/accounts/transactions.h"
#include "controller/core/burdens.h"
#include "controller/core/cluster/health.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/cluster/users.h"
#include "controller/core/events/audit.h"
#include "controller/core/events/triggers.h"
#include "controller/core/history/periods.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/restoration.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/sweeps.h"
#include "controller/core/limits/limits.h"
#include "controller/core/limits/tabs.h"
#include "controller/core/links/links.h"
#include "controller/core/membership/membership.h"
#include "controller/core/output.h"
#include "controller/core/preempt/preempt.h"
#include "controller/core/priority/factors.h"
#include "controller/core/priority/habits.h"
#include "controller/core/priority/priority.h"
#include "controller/core/priority/usage.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/schedule/scheduler.h"
#include "controller/core/siblings/siblings.h"
#include "controller/core/site/checkups.h"
#include "controller/core/site/prologs.h"
#include "controller/core/steps/steps.h"
#include "controller/core/timeline/backfill.h"
#include "controller/core/workflow/fates.h"
#include "controller/core/workflow/tallies.h"

#include <sodium.h>

/* Of each clock's timers, before other work has its turn. */
enum { TIMERS_IN_A_SLICE = 512 };

const struct wire_type *const table_types[TABLE_COUNT] = {
    [TABLE_SETTINGS] = &settings_version_type,
    [TABLE_COUNTERS] = &counters_type,
    [TABLE_LINKS] = &cluster_link_type,
    [TABLE_IDENTITIES] = &identity_type,
    [TABLE_ACCOUNTS] = &account_type,
    [TABLE_USERS] = &account_user_type,
    [TABLE_ASSOCIATIONS] = &association_type,
    [TABLE_QOS] = &qos_type,
    [TABLE_WCKEYS] = &wckey_type,
    [TABLE_USAGE] = &stored_usage_type,
    [TABLE_TRANSACTIONS] = &transaction_type,
    [TABLE_HABITS] = &habit_type,
    [TABLE_NODES] = &node_memory_type,
    [TABLE_RESERVATIONS] = &reservation_type,
    [TABLE_CHART] = &chart_type,
    [TABLE_FATES] = &fate_type,
    [TABLE_TALLIES] = &array_tally_type,
    [TABLE_JOBS] = &job_type,
    [TABLE_STEPS] = &step_type,
    [TABLE_STEP_PARTS] = &step_part_type,
    [TABLE_OPEN_PERIODS] = &past_period_type,
    [TABLE_PERIODS] = &past_period_type,
    [TABLE_LEDGERS] = &sibling_ledger_type,
    [TABLE_DOCKETS] = &docket_type,
    [TABLE_TRIGGERS] = &trigger_type,
};

#define HANDLER(message)                  \
    {                                     \
        &message##_type, handle_##message \
    }

static const struct {
    const struct wire_type *type;
    handler *handle;
} handlers[] = {
    HANDLER(usage_query),       HANDLER(step_measured),   HANDLER(history_import),
    HANDLER(job_submit),        HANDLER(job_start),       HANDLER(job_await),
    HANDLER(job_release),       HANDLER(client_gone),     HANDLER(job_signal),
    HANDLER(job_hold),          HANDLER(job_update),      HANDLER(job_query),
    HANDLER(step_create),       HANDLER(step_join),       HANDLER(session_admit),
    HANDLER(step_query),        HANDLER(node_register),   HANDLER(node_heartbeat),
    HANDLER(node_drain),        HANDLER(run_prepared),    HANDLER(step_ended),
    HANDLER(run_stopped),       HANDLER(node_query),      HANDLER(settings_query),
    HANDLER(accounts_change),   HANDLER(accounts_query),  HANDLER(job_requeue),
    HANDLER(license_query),     HANDLER(topology_query),  HANDLER(node_update),
    HANDLER(cluster_shutdown),  HANDLER(job_suspend),     HANDLER(job_notify),
    HANDLER(job_top),           HANDLER(step_update),     HANDLER(weights_query),
    HANDLER(share_query),       HANDLER(history_amend),   HANDLER(reservation_change),
    HANDLER(reservation_query), HANDLER(limit_use_query), HANDLER(link_change),
    HANDLER(link_contacts),     HANDLER(link_farewell),   HANDLER(federation_change),
    HANDLER(chart_news),        HANDLER(sibling_parcel),  HANDLER(sibling_query),
    HANDLER(sibling_answer),    HANDLER(member_gone),     HANDLER(trigger_set),
    HANDLER(trigger_query),     HANDLER(trigger_clear),   HANDLER(why_query),
};

struct core *core_new(const struct settings *settings, const struct signing_key *key,
                      uint32_t operator_uid, const struct effects *effects)
{
    struct core *core = xmalloc(sizeof *core);
    *core =
        (struct core){ .settings = settings, .key = *key, .effects = *effects, .next_serial = 1 };
    core->operator_uid = operator_uid;
    core->hash_key = hash_of(bytes_of(key->secret_key, sizeof key->secret_key));
    timers_init(&core->calendar);
    timers_init(&core->timeouts);
    membership_init(core);
    backfill_init(core);
    nodes_init(core);
    preempt_init(core);
    siblings_init(core);
    triggers_init(core);
    return core;
}

void core_simulate(struct core *core)
{
    core->is_simulated = true;
}

void core_destroy(struct core **pointer)
{
    struct core *core = *pointer;
    if (!core)
        return;
    triggers_release(core);
    periods_release(core);
    sweeps_release(core);
    siblings_release(core);
    tallies_release(core); /* first, or the arrays would erase them as they go */
    runs_release(core);
    tabs_release(core);
    preempt_release(core);
    fates_release(core);
    shapes_release(core);
    reservations_release(core);
    backfill_release(core);
    nodes_release(core);
    users_release(core);
    links_release(core);
    accounts_release(core);
    factors_forget_supply(core);
    habits_release(core);
    membership_release(core);
    burdens_release(core);
    timers_release(&core->calendar);
    timers_release(&core->timeouts);
    arena_release(&core->scratch);
    sodium_memzero(&core->key, sizeof core->key);
    free(core);
    *pointer = NULL;
}

/* At the end of each call, when nothing points into what is moved or freed. */
static void tidy(struct core *core)
{
    siblings_end_pass(core);
    runs_tidy(core);
    shapes_trim(core);
    arena_release(&core->scratch);
}

void core_apply(struct core *core, enum table table, uint64_t key, const void *record)
{
    if (table > TABLE_WCKEYS)
        accounts_link(core);
    if (table > TABLE_JOBS)
        jobs_restore_deferred(core);
    switch (table) {
    case TABLE_COUNTERS:
        core->counters = *(const struct counters *)record;
        core->next_serial = MAX(core->counters.next_serial, 1);
        break;
    case TABLE_LINKS:
        link_restore(core, key, record);
        break;
    case TABLE_IDENTITIES:
        user_restore(core, record);
        break;
    case TABLE_ACCOUNTS:
    case TABLE_USERS:
    case TABLE_ASSOCIATIONS:
    case TABLE_QOS:
    case TABLE_WCKEYS:
        accounts_restore(core, table, record);
        break;
    case TABLE_USAGE:
        usage_restore(core, key, record);
        break;
    case TABLE_TRANSACTIONS:
        transaction_restore(core, record);
        break;
    case TABLE_HABITS:
        habits_restore(core, (uint32_t)key, record);
        break;
    case TABLE_NODES:
        node_restore(core, key, record);
        break;
    case TABLE_RESERVATIONS:
        reservation_restore(core, record);
        break;
    case TABLE_CHART:
        membership_restore(core, record);
        break;
    case TABLE_FATES:
        fate_restore(core, record);
        break;
    case TABLE_TALLIES:
        tally_restore(core, record);
        break;
    case TABLE_JOBS:
        job_restore(core, key, record, bytes_of(NULL, 0));
        break;
    case TABLE_STEPS:
        step_restore(core, record);
        break;
    case TABLE_STEP_PARTS:
        step_part_restore(core, key, record);
        break;
    case TABLE_OPEN_PERIODS:
        period_restore(core, key, record);
        break;
    case TABLE_LEDGERS:
    case TABLE_DOCKETS:
        siblings_restore(core, table, key, record);
        break;
    case TABLE_TRIGGERS:
        trigger_restore(core, record);
        break;
    case TABLE_PERIODS:
    case TABLE_SETTINGS:
    case TABLE_COUNT:
        break;
    }
    tidy(core);
}

void core_apply_job(struct core *core, const struct job *job, struct bytes encoded)
{
    accounts_link(core);
    job_restore(core, job->serial, job, encoded);
    tidy(core);
}

static void resume(struct core *core, struct run *run)
{
    SCRATCH_SCOPE(core);
    deadlines_holder_seen(core, run);
    if (!run->allocation)
        return;
    uint64_t serial = run->serial;
    run_check_nodes(core, run);
    if ((run = run_by_serial(core, serial)) && run->site_stage)
        prologs_pursue(core, run, run_load(core, run));
}

void core_start(struct core *core, struct instant now)
{
    jobs_restore_deferred(core);
    core->now = now;
    announce(core, (struct event){ .topic = TOPIC_CLUSTER,
                                   .state = core->has_predecessor ? "RECONFIGURED" : "STARTED",
                                   .name = core->settings->cluster_name });
    accounts_start(core);
    periods_start(core);
    priority_start(core);
    limits_start(core);
    tallies_start(core);
    health_start(core);
    checkups_start(core);
    reservations_start(core);
    siblings_start(core);
    triggers_start(core);
    for (size_t i = 0, count = core->slot_count; i < count; i++)
        if (core->slots[i].run)
            resume(core, core->slots[i].run);
    tidy(core);
}

static handler *handler_for(const struct wire_type *type)
{
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (handlers[i].type == type)
            return handlers[i].handle;
    return NULL;
}

bool core_handles(const struct wire_type *type)
{
    return handler_for(type);
}

void core_handle(struct core *core, struct instant now, const struct request *request)
{
    core->now = now;
    struct error error;
    core->recall = request->recall;
    handler *handle = handler_for(request->type);
    if (!handle)
        error_set(&error, ERROR_CODE_UNSUPPORTED, "%s is not taken here", request->type->name);
    core->actor = audit_takes(request->type) ? &request->sender : NULL;
    if (!handle || handle(core, request, &error) < 0) {
        if (request->sender.roles & ROLE_PEER)
            note(core, "refused %s from cluster %s: %s", request->type->name, peer_of(request),
                 error.message);
        else
            refuse(core, &request->asker, &error);
    } else if (core->actor) {
        audit_request(core, request);
    }
    core->recall = NULL;
    core->actor = NULL;
    tidy(core);
}

void core_node_unreachable(struct core *core, const char *name)
{
    struct live_node *node = node_find(core, name);
    if (!node)
        return;
    node->registered = false;
    node_refresh(core, node);
}

void core_node_revoked(struct core *core, struct instant now, const char *name)
{
    struct live_node *node = node_find(core, name);
    core->now = now;
    if (node)
        node_revoke(core, node);
    tidy(core);
}

void core_link_changed(struct core *core, struct instant now, const char *cluster, bool is_up)
{
    core->now = now;
    link_set_up(core, cluster, is_up);
    tidy(core);
}

void core_program_ended(struct core *core, struct instant now, uint64_t job_serial,
                        enum site_stage stage, const char *failure)
{
    core->now = now;
    struct run *run = run_by_serial(core, job_serial);
    if (run)
        prologs_controller_answered(core, run, stage, failure);
    tidy(core);
}

static void ring_due(struct core *core, struct timers *timers, int64_t now_us)
{
    struct timer *timer;
    for (int i = 0; i < TIMERS_IN_A_SLICE && (timer = timers_take_due(timers, now_us)); i++) {
        SCRATCH_SCOPE(core);
        timer->ring(core, timer);
    }
}

int64_t core_advance(struct core *core, struct instant now)
{
    core->now = now;
    ring_due(core, &core->timeouts, now.monotonic_us);
    ring_due(core, &core->calendar, now.wall_us);
    sweeps_advance(core);
    priority_advance(core);
    scheduler_run(core);
    if (!core->pass_waits)
        preempt_advance(core);
    bool has_offers = siblings_advance(core);
    fates_tidy(core);
    tidy(core);
    if ((core->must_schedule && !core->pass_waits) || core->limits.loosened || has_offers ||
        sweeps_have_work(core))
        return now.monotonic_us;
    int64_t next = timers_next(&core->timeouts), next_wall = timers_next(&core->calendar);
    if (next_wall != INT64_MAX)
        next = MIN(next, now.monotonic_us + (next_wall - now.wall_us));
    return MAX(next, now.monotonic_us);
}
