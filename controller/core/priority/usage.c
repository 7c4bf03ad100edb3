#include "controller/core/priority/usage.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/output.h"
#include "controller/core/priority/meter.h"
#include "controller/core/priority/periods.h"
#include "schemas/values/job_name.h"

#include <math.h>

/* A meter has these, and then an amount for each TRES. */
enum { RAW, WALL, FIRST_TRES };
enum { PAYERS = 3 }; /* a job's association, its QOS, and its partition's */

struct ledger {
    uint64_t key; /* in the store: twice the id, and one more for a QOS */
    struct meter own, total;
    int64_t stored_time, reset_time;
    struct ledger *parent;
};

/* What a running job adds each second, and where. */
struct spending {
    struct ledger *ledgers[PAYERS];
    double rates[];
};

static size_t meter_size(const struct core *core)
{
    return FIRST_TRES + core->settings->tres.count;
}

static double decay_of(const struct core *core, const struct live_qos *qos)
{
    const struct priority_settings *settings = &core->settings->priority;
    bool decays = settings->multifactor && settings->half_life &&
                  !(qos && qos_has_flag(qos, QOS_FLAG_NO_DECAY));
    return decays ? M_LN2 / settings->half_life : 0;
}

static struct ledger *ledger_new(const struct core *core, uint64_t key, double decay)
{
    struct ledger *ledger = xcalloc(1, sizeof *ledger);
    ledger->key = key;
    meter_init(&ledger->own, meter_size(core), decay);
    meter_init(&ledger->total, meter_size(core), decay);
    return ledger;
}

void ledger_destroy(struct ledger **ledger)
{
    if (!*ledger)
        return;
    meter_release(&(*ledger)->own);
    meter_release(&(*ledger)->total);
    free(*ledger);
    *ledger = NULL;
}

/* Those above it have one too, and it is linked to them. */
static struct ledger *open_for_association(struct core *core, struct live_association *association)
{
    struct ledger *below = NULL;
    for (struct live_association *at = association; at; at = at->parent) {
        if (!at->ledger)
            at->ledger = ledger_new(core, (uint64_t)at->record->id * 2, decay_of(core, NULL));
        if (below)
            below->parent = at->ledger;
        below = at->ledger;
    }
    return association ? association->ledger : NULL;
}

static struct ledger *open_for_qos(struct core *core, struct live_qos *qos)
{
    if (qos && !qos->ledger)
        qos->ledger = ledger_new(core, (uint64_t)qos->record->id * 2 + 1, decay_of(core, qos));
    return qos ? qos->ledger : NULL;
}

static void add_up(struct core *core)
{
    const struct accounts *accounts = &core->accounts;
    for (size_t i = 0; i < accounts->qos_count; i++) {
        struct ledger *ledger = accounts->qos[i]->ledger;
        if (ledger) {
            meter_clear(&ledger->total);
            meter_add(&ledger->total, &ledger->own);
        }
    }
    /* A parent comes before its children, so its total is cleared before they add to it. */
    for (struct live_association *at = accounts->root; at; at = association_next(at)) {
        if (!at->ledger)
            continue;
        meter_clear(&at->ledger->total);
        for (struct ledger *above = at->ledger; above; above = above->parent)
            meter_add(&above->total, &at->ledger->own);
    }
    core->priority.has_totals = true;
}

static double total_of(struct core *core, const struct ledger *ledger, size_t index)
{
    if (!core->priority.has_totals)
        add_up(core);
    return ledger ? meter_read(&ledger->total, index, wall_time(core)) : 0;
}

double usage_raw(struct core *core, const struct ledger *ledger)
{
    return total_of(core, ledger, RAW);
}

double usage_tres_seconds(struct core *core, const struct ledger *ledger, size_t tres)
{
    return total_of(core, ledger, FIRST_TRES + tres);
}

double usage_wall_seconds(struct core *core, const struct ledger *ledger)
{
    return total_of(core, ledger, WALL);
}

static void ledger_store(struct core *core, struct ledger *ledger)
{
    const struct tres_catalog *catalog = &core->settings->tres;
    meter_advance(&ledger->own, wall_time(core));
    const double *amounts = ledger->own.amounts;
    struct tres_real items[MAX_TRES];
    struct stored_usage stored = { .time = ledger->stored_time = ledger->own.time,
                                   .reset_time = ledger->reset_time,
                                   .raw = amounts[RAW],
                                   .wall_seconds = amounts[WALL],
                                   .tres_seconds = items };
    for (size_t i = 0; i < catalog->count; i++)
        if (amounts[FIRST_TRES + i] != 0)
            items[stored.tres_seconds_count++] =
                (struct tres_real){ catalog->names[i], amounts[FIRST_TRES + i] };
    store(core, TABLE_USAGE, ledger->key, &stored);
}

void usage_restore(struct core *core, uint64_t key, const struct stored_usage *stored)
{
    uint32_t id = (uint32_t)(key / 2);
    struct ledger *ledger = key % 2 ? open_for_qos(core, qos_by_id(core, id))
                                    : open_for_association(core, association_by_id(core, id));
    if (!ledger)
        return;
    core->priority.as_of = MAX(core->priority.as_of, stored->time);
    ledger->own.time = ledger->stored_time = stored->time;
    ledger->reset_time = stored->reset_time;
    ledger->own.amounts[RAW] = stored->raw;
    ledger->own.amounts[WALL] = stored->wall_seconds;
    for (size_t i = 0; i < stored->tres_seconds_count; i++) {
        int index = tres_index(&core->settings->tres, stored->tres_seconds[i].tres);
        if (index >= 0)
            ledger->own.amounts[FIRST_TRES + index] = stored->tres_seconds[i].value;
    }
    core->priority.has_totals = false;
}

static size_t spending_size(const struct core *core)
{
    return sizeof(struct spending) + meter_size(core) * sizeof(double);
}

static struct live_qos *partition_qos_of(struct core *core, const struct job *job)
{
    const struct live_partition *partition =
        job->partition ? partition_find(core, job->partition) : NULL;
    const char *name = partition ? partition->declared->qos : NULL;
    return name ? qos_find(core, name) : NULL;
}

static struct spending *spending_new(struct core *core, const struct job *job)
{
    const struct tres_catalog *catalog = &core->settings->tres;
    struct live_qos *qos = qos_by_id(core, job->qos_id);
    struct spending *spending = xcalloc(1, spending_size(core));
    spending->ledgers[0] = open_for_association(core, association_by_id(core, job->association_id));
    spending->ledgers[1] = open_for_qos(core, qos);
    struct live_qos *of_partition = partition_qos_of(core, job);
    spending->ledgers[2] = of_partition == qos ? NULL : open_for_qos(core, of_partition);

    uint64_t amounts[MAX_TRES];
    struct tres held = tres_placed(job->placement);
    tres_amounts(catalog, &held, job->spec->licenses, amounts);
    double factor = qos ? qos->record->usage_factor : 1;
    for (size_t i = 0; i < catalog->count; i++)
        spending->rates[FIRST_TRES + i] = (double)amounts[i] * factor;
    spending->rates[RAW] = spending->rates[FIRST_TRES + TRES_BILLING];
    spending->rates[WALL] = 1;
    return spending;
}

typedef void flow_change(struct meter *meter, const double *rates, int64_t time);

static void change_flow(struct core *core, struct ledger *ledger, flow_change *change,
                        const double *rates, int64_t time)
{
    change(&ledger->own, rates, time);
    for (; ledger && core->priority.has_totals; ledger = ledger->parent)
        change(&ledger->total, rates, time);
}

#define FOR_EACH_PAYER(ledger, spending)                             \
    for (struct ledger *const *next_ = (spending)->ledgers, *ledger; \
         next_ < (spending)->ledgers + PAYERS; next_++)              \
        if ((ledger = *next_))

/* A start is not stored: a restart finds the job, and counts it from the ledger's time or its own.
 */
void usage_follow(struct core *core, struct run *run, const struct job *job)
{
    FREED struct spending *earlier = run->annex->spending;
    struct spending *spending =
        job && job->state == JOB_STATE_RUNNING ? spending_new(core, job) : NULL;
    if (earlier || spending)
        run_annex(run)->spending = spending;
    if (!job || (earlier && spending && memcmp(earlier, spending, spending_size(core)) == 0))
        return;
    int64_t now = wall_time(core);
    if (earlier) {
        int64_t end = job_state_has_ended(job->state) ? MIN(job->end_time, now) : now;
        FOR_EACH_PAYER(ledger, earlier)
        {
            change_flow(core, ledger, meter_close, earlier->rates, MAX(end, ledger->reset_time));
            ledger_store(core, ledger);
        }
    }
    if (!spending)
        return;
    FOR_EACH_PAYER(ledger, spending)
    {
        if (earlier && ledger->stored_time < now)
            ledger_store(core, ledger);
        int64_t since = MAX(job->start_time, job->suspend_time);
        change_flow(core, ledger, meter_open, spending->rates, MAX(since, ledger->stored_time));
    }
}

/* When it was suspended is not known, so that time is taken off its beginning. */
void usage_add_past(struct core *core, const struct job *job)
{
    if (!job->start_time)
        return;
    FREED struct spending *spending = spending_new(core, job);
    int64_t start = MAX(job->start_time + job->suspended_seconds, usage_period_start(core));
    int64_t end = MIN(job->end_time, wall_time(core));
    FOR_EACH_PAYER(ledger, spending)
    {
        if (end <= MAX(start, ledger->reset_time))
            continue;
        change_flow(core, ledger, meter_open, spending->rates, MAX(start, ledger->reset_time));
        change_flow(core, ledger, meter_close, spending->rates, end);
        ledger_store(core, ledger);
    }
    core->priority.is_stale = true;
}

static void reset(struct core *core, struct ledger *ledger)
{
    if (!ledger)
        return;
    ledger->reset_time = wall_time(core);
    meter_clear_amounts(&ledger->own, ledger->reset_time);
    ledger_store(core, ledger);
    core->priority.has_totals = false;
    core->priority.is_stale = true;
}

void usage_reset_association(struct core *core, struct live_association *top)
{
    for (const struct entry *entry = top->entry; entry; entry = entry_next(entry, top->entry))
        reset(core, association_by_id(core, entry->id)->ledger);
}

void usage_reset_qos(struct core *core, struct live_qos *qos)
{
    reset(core, qos->ledger);
}

void usage_reset_all(struct core *core)
{
    usage_reset_association(core, core->accounts.root);
    for (size_t i = 0; i < core->accounts.qos_count; i++)
        if (!qos_has_flag(core->accounts.qos[i], QOS_FLAG_NO_DECAY))
            usage_reset_qos(core, core->accounts.qos[i]);
}

static bool is_deleted(const struct core *core, const struct ledger *ledger)
{
    return association_by_id(core, (uint32_t)(ledger->key / 2))->record->deleted;
}

/* Its account keeps the usage, so that deleting a user and adding them again frees no quota. */
static void bequeath(struct core *core, struct ledger *ledger)
{
    struct ledger *heir = ledger->parent;
    while (heir && is_deleted(core, heir))
        heir = heir->parent;
    if (!heir)
        return;
    meter_add(&heir->own, &ledger->own);
    ledger_store(core, heir);
    reset(core, ledger);
}

static void follow_associations(struct core *core)
{
    const struct accounts *accounts = &core->accounts;
    for (size_t i = 0; i < accounts->association_count; i++) {
        struct live_association *association = accounts->associations[i];
        struct ledger *ledger = association->ledger;
        if (ledger && association->record->deleted && ledger->own.amounts[WALL] != 0)
            bequeath(core, ledger);
    }
    for (struct live_association *at = accounts->root; at; at = association_next(at)) {
        if (at->ledger && at->parent &&
            (!at->parent->ledger || at->ledger->parent != at->parent->ledger)) {
            open_for_association(core, at);
            core->priority.has_totals = false;
        }
    }
}

static void follow_qos(struct core *core, struct live_qos *qos)
{
    struct ledger *ledger = qos->ledger;
    if (ledger && qos->record->deleted && ledger->own.amounts[WALL] != 0)
        reset(core, ledger);
    if (!ledger || ledger->own.decay == decay_of(core, qos))
        return;
    ledger_store(core, ledger);
    ledger->own.decay = ledger->total.decay = decay_of(core, qos);
    core->priority.has_totals = false;
}

void usage_accounts_changed(struct core *core)
{
    follow_associations(core);
    for (size_t i = 0; i < core->accounts.qos_count; i++)
        follow_qos(core, core->accounts.qos[i]);
}
