#include "controller/core/limits/charges.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/limits/accrual.h"
#include "controller/core/limits/gates.h"
#include "controller/core/limits/quotas.h"
#include "schemas/base/text.h"

struct stint {
    struct charge *charge;
    struct holding holding;
    struct timer overrun; /* on the wall clock */
    uint64_t amounts[];   /* and then the ranks */
};

bool charge_holds(const struct charge *charge, size_t slot)
{
    return charge->stint->amounts[slot];
}

static void loosen(struct core *core, const struct charge *charge)
{
    FOR_EACH_TAB (tab, core, &charge->tabs)
        gates_loosen(core, tab);
}

/* A job that runs past its limit has nothing left, and not less. */
static void overrun(struct core *core, struct timer *timer)
{
    struct stint *stint = CONTAINER_OF(timer, struct stint, overrun);
    tabs_count(core, &stint->charge->tabs, &stint->holding, -1);
    stint->holding.end = 0;
    tabs_count(core, &stint->charge->tabs, &stint->holding, 1);
}

static struct holding holding_of(const struct charge *charge, const struct job *job)
{
    struct holding holding = { .factor = qos_factor(charge->debtor.qos),
                               .is_running = job->state == JOB_STATE_RUNNING };
    int64_t end =
        job->start_time + job->suspended_seconds + (int64_t)counted_minutes(job->time_limit) * 60;
    if (holding.is_running)
        holding.end = end;
    else
        holding.seconds_left = MAX(end - job->suspend_time, 0);
    return holding;
}

/* A preemptor counts from when it is promised room, or several could pass a limit side by side. */
static struct holding promised_holding(struct core *core, const struct charge *charge,
                                       const struct job *job)
{
    const struct live_partition *partition = partition_find(core, job->promise->partition);
    uint32_t minutes = partition ? job_shortest_limit(partition->declared, job) : 0;
    return (struct holding){ .amounts = amounts_of_promise(core, job),
                             .factor = qos_factor(charge->debtor.qos),
                             .seconds_left = (int64_t)counted_minutes(minutes) * 60 };
}

static void stint_begin(struct core *core, struct charge *charge, struct holding holding)
{
    const struct amounts amounts = holding.amounts;
    size_t amounts_size = (job_slot(core) + 1) * sizeof *amounts.in_all;
    size_t ranks_size = amounts.in_all[TRES_NODE] * sizeof *amounts.ranks;
    struct stint *stint = charge->stint = xmalloc(sizeof *stint + amounts_size + ranks_size);
    *stint = (struct stint){ .charge = charge, .holding = holding };
    stint->holding.amounts = (struct amounts){
        .in_all = memcpy(stint->amounts, amounts.in_all, amounts_size),
        .ranks = memcpy(stint->amounts + job_slot(core) + 1, amounts.ranks, ranks_size),
    };
    tabs_count(core, &charge->tabs, &stint->holding, 1);
    if (stint->holding.end)
        timer_set(&core->calendar, &stint->overrun, SECONDS(stint->holding.end), overrun);
    DL_APPEND2(core->limits.running, charge, earlier, later);
    FOR_EACH_TAB (tab, core, &charge->tabs)
        quotas_watch(core, tab);
}

static void stint_end(struct core *core, struct charge *charge)
{
    if (!charge->stint)
        return;
    tabs_count(core, &charge->tabs, &charge->stint->holding, -1);
    timer_cancel(&core->calendar, &charge->stint->overrun);
    DL_DELETE2(core->limits.running, charge, earlier, later);
    free(charge->stint);
    charge->stint = NULL;
    loosen(core, charge);
}

/* A job's record is stored again for each of its steps. */
static bool stint_stands(const struct charge *charge, const struct job *job)
{
    if (!charge->stint)
        return false;
    const struct holding *had = &charge->stint->holding, now = holding_of(charge, job);
    return had->amounts.in_all[TRES_NODE] == charge->run->allocation->held &&
           had->amounts.in_all[TRES_CPU] == job->cpu_count && had->end == now.end &&
           had->is_running == now.is_running && had->seconds_left == now.seconds_left;
}

static void count_jobs(struct core *core, const struct charge *charge, int64_t more)
{
    FOR_EACH_TAB (tab, core, &charge->places)
        tab->submitted += (uint64_t)more;
}

static const char *qos_of_partition(struct core *core, const char *name)
{
    const struct live_partition *partition = partition_find(core, name);
    return partition ? partition->declared->qos : NULL;
}

/* A job that waits is submitted to the QOS of each of its partitions. One with a promise holds room
 * in one of them, and keeps its places in the others in case the promise is withdrawn. */
static struct charge charge_of(struct core *core, struct run *run, const struct job *job)
{
    struct debtor debtor = { .association = run->association, .qos = run->qos, .uid = run->uid };
    size_t count;
    const char **names = text_split(&core->scratch, job->partition, ',', &count);
    debtor.partition_qos =
        qos_of_partition(core, job->promise ? job->promise->partition : job->partition);
    const struct tab_set held = tab_set_of(core, &debtor, count);
    struct tab_set places = held;
    for (size_t i = 0; i < count; i++)
        tab_set_add_qos(core, &places, qos_of_partition(core, names[i]), &debtor);
    return (struct charge){
        .run = run, .debtor = debtor, .tabs = job->promise ? held : places, .places = places
    };
}

static bool are_same(const struct tab_set *a, const struct tab_set *b)
{
    return a->association == b->association && a->count == b->count &&
           memcmp((void *)a->in_qos, (void *)b->in_qos, a->count * sizeof *a->in_qos) == 0;
}

static struct charge *charge_get(struct core *core, struct run *run, const struct job *job)
{
    const struct charge wanted = charge_of(core, run, job);
    struct charge *charge = run->charge;
    if (charge && charge->tabs.count == wanted.tabs.count &&
        are_same(&charge->places, &wanted.places)) {
        charge->debtor = wanted.debtor;
        return charge;
    }
    charges_drop(core, run);
    size_t size = wanted.places.count * sizeof *wanted.places.in_qos;
    charge = run->charge = xmalloc(sizeof *charge + size);
    *charge = wanted;
    charge->tabs.in_qos = charge->places.in_qos =
        (struct tab **)memcpy((void *)charge->in_qos, (void *)wanted.places.in_qos, size);
    return charge;
}

void charges_update(struct core *core, struct run *run, const struct job *job)
{
    bool has_started = job->state == JOB_STATE_RUNNING || job->state == JOB_STATE_SUSPENDED;
    if (!limits_are_enforced(core) || run->is_settled) {
        charges_drop(core, run);
        return;
    }
    struct charge *charge = charge_get(core, run, job);
    count_jobs(core, charge, (int64_t)run->job_count - charge->jobs);
    charge->jobs = run->job_count;
    accrual_update(core, charge,
                   job->state == JOB_STATE_PENDING && !job->spec->hold && !run->annex->wait &&
                       job->spec->begin <= wall_time(core));
    if (has_started && stint_stands(charge, job))
        return;
    stint_end(core, charge);
    if (has_started) {
        struct holding holding = holding_of(charge, job);
        holding.amounts = amounts_of_run(core, run, job);
        stint_begin(core, charge, holding);
    } else if (job->state == JOB_STATE_PENDING && job->promise) {
        stint_begin(core, charge, promised_holding(core, charge, job));
    }
}

void charges_lift_promise(struct core *core, const struct run *run)
{
    if (run->charge)
        stint_end(core, run->charge);
}

void charges_drop(struct core *core, struct run *run)
{
    struct charge *charge = run->charge;
    if (!charge)
        return;
    accrual_update(core, charge, false);
    stint_end(core, charge);
    count_jobs(core, charge, -(int64_t)charge->jobs);
    loosen(core, charge); /* only now are the cores of an ended job free */
    free(charge);
    run->charge = NULL;
}

void charges_count_all(struct core *core, int sign)
{
    for (size_t i = 0; i < core->slot_count; i++) {
        const struct charge *charge = core->slots[i].run ? core->slots[i].run->charge : NULL;
        if (!charge)
            continue;
        count_jobs(core, charge, (int64_t)charge->jobs * sign);
        if (charge->is_accruing)
            accrual_count(core, charge, sign);
        if (charge->stint)
            tabs_count(core, &charge->tabs, &charge->stint->holding, sign);
    }
}
