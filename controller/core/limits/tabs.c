#include "controller/core/limits/tabs.h"

#include "controller/core/priority/usage.h"
#include "schemas/base/text.h"

#include <assert.h>

struct node_use {
    uint32_t rank, jobs;
    UT_hash_handle hh;
};

/* By name, since a partition may name its QOS before anybody has added it. */
struct qos_tabs {
    struct tab *tabs;
    UT_hash_handle hh;
    char name[];
};

static struct tab *tab_new(struct core *core)
{
    struct tab *tab = xcalloc(1, sizeof *tab + (job_slot(core) + 1) * sizeof(struct dial));
    APPEND(core->limits.tabs, core->limits.tab_count, tab);
    return tab;
}

struct tab *tab_of_nothing(struct core *core)
{
    if (!core->limits.blank)
        core->limits.blank = tab_new(core);
    return core->limits.blank;
}

static void tab_destroy(struct core *core, struct tab *tab)
{
    timer_cancel(&core->calendar, &tab->retry);
    timer_cancel(&core->calendar, &tab->exhaustion);
    free(tab);
}

struct tab *tab_of_association(struct core *core, struct live_association *association)
{
    if (!association->tab) {
        association->tab = tab_new(core);
        association->tab->association = association;
    }
    return association->tab;
}

static struct qos_tabs *qos_tabs_get(struct core *core, const char *name)
{
    struct qos_tabs *found;
    size_t length = strlen(name);
    HASH_FIND(hh, core->limits.qos_tabs, name, length, found);
    if (!found) {
        found = xcalloc(1, sizeof *found + length + 1);
        memcpy(found->name, name, length + 1);
        HASH_ADD_KEYPTR(hh, core->limits.qos_tabs, found->name, length, found);
    }
    return found;
}

static struct tab *tab_among(struct core *core, struct qos_tabs *all, enum scope scope,
                             const struct debtor *debtor)
{
    uint64_t key = (uint64_t)scope << 32;
    if (scope == SCOPE_ACCOUNT && !(debtor->association && debtor->association->parent))
        return NULL;
    if (scope != SCOPE_ALL)
        key |= scope == SCOPE_USER ? debtor->uid : debtor->association->parent->record->id;
    struct tab *tab;
    HASH_FIND(hh, all->tabs, &key, sizeof key, tab);
    if (!tab) {
        tab = tab_new(core);
        tab->key = key;
        tab->qos_name = all->name;
        HASH_ADD(hh, all->tabs, key, sizeof key, tab);
    }
    return tab;
}

struct tab *tab_in_qos(struct core *core, const char *qos_name, enum scope scope,
                       const struct debtor *debtor)
{
    return tab_among(core, qos_tabs_get(core, qos_name), scope, debtor);
}

void tabs_visit(struct core *core, void (*visit)(struct core *core, struct tab *tab))
{
    for (size_t i = 0; i < core->limits.tab_count; i++)
        visit(core, core->limits.tabs[i]);
}

static void qos_tabs_destroy(struct qos_tabs *all)
{
    HASH_CLEAR(hh, all->tabs);
    free(all);
}

void tabs_release(struct core *core)
{
    HASH_DESTROY(core->limits.qos_tabs, qos_tabs_destroy);
    tabs_visit(core, tab_destroy);
    free((void *)core->limits.tabs);
}

void tab_set_add_qos(struct core *core, struct tab_set *set, const char *qos_name,
                     const struct debtor *debtor)
{
    if (!qos_name)
        return;
    for (uint32_t i = 0; i < set->count; i++)
        if (text_equal(set->in_qos[i]->qos_name, qos_name))
            return;
    struct qos_tabs *all = qos_tabs_get(core, qos_name);
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        if ((set->in_qos[set->count] = tab_among(core, all, scope, debtor)))
            set->count++;
}

struct tab_set tab_set_of(struct core *core, const struct debtor *debtor, size_t more)
{
    struct tab_set set = {
        .association = debtor->association,
        .in_qos = SCRATCH_NEW(core, struct tab *, (2 + more) * SCOPE_COUNT),
    };
    tab_set_add_qos(core, &set, debtor->qos->record->name, debtor);
    set.own_count = set.count;
    tab_set_add_qos(core, &set, debtor->partition_qos, debtor);
    return set;
}

struct tab *tab_walk_next(struct core *core, struct tab_walk *walk)
{
    if (walk->index < walk->set->count)
        return walk->set->in_qos[walk->index++];
    struct live_association *association = walk->association;
    if (!association)
        return NULL;
    walk->association = association->parent;
    return tab_of_association(core, association);
}

static struct node_use *node_use_find(const struct tab *tab, uint32_t rank)
{
    struct node_use *use;
    HASH_FIND(hh, tab->nodes, &rank, sizeof rank, use);
    return use;
}

static void count_node(struct tab *tab, uint32_t rank, int sign)
{
    struct node_use *use = node_use_find(tab, rank);
    if (!use) {
        use = xcalloc(1, sizeof *use);
        use->rank = rank;
        HASH_ADD(hh, tab->nodes, rank, sizeof rank, use);
    }
    use->jobs += (uint32_t)sign;
    if (use->jobs)
        return;
    assert(tab->nodes);
    HASH_DELETE(hh, tab->nodes, use);
    free(use);
}

static void count_on(struct core *core, struct tab *tab, const struct holding *holding, int sign)
{
    const struct amounts *amounts = &holding->amounts;
    for (size_t slot = 0; slot <= job_slot(core); slot++) {
        if (!amounts->in_all[slot])
            continue;
        struct dial *dial = &tab->dials[slot];
        wide amount = (wide)amounts->in_all[slot] * sign;
        wide weighed = amount * (slot == job_slot(core) ? FACTOR_UNIT : holding->factor);
        dial->held += (uint64_t)amount;
        dial->owed += weighed * (holding->end ? holding->end : holding->seconds_left);
        dial->pace += holding->end ? weighed : 0;
        dial->burn += holding->is_running ? weighed : 0;
    }
    if (!amounts->ranks)
        return;
    for (uint64_t i = 0; i < amounts->in_all[TRES_NODE]; i++)
        count_node(tab, amounts->ranks[i], sign);
}

void tabs_count(struct core *core, const struct tab_set *set, const struct holding *holding,
                int sign)
{
    FOR_EACH_TAB (tab, core, set)
        count_on(core, tab, holding, sign);
}

static double minutes_left(const struct core *core, const struct dial *dial)
{
    return (double)MAX(dial->owed - dial->pace * wall_time(core), 0) / (60 * FACTOR_UNIT);
}

double tab_spent(struct core *core, const struct tab *tab, size_t slot)
{
    const struct live_qos *qos = tab->qos_name ? qos_find(core, tab->qos_name) : NULL;
    if (!qos && !tab->association)
        return 0;
    const struct ledger *ledger = qos ? qos->ledger : tab->association->ledger;
    if (slot == job_slot(core))
        return usage_wall_seconds(core, ledger) / 60;
    return usage_tres_seconds(core, ledger, slot) / 60;
}

double tab_read(struct core *core, const struct tab *tab, enum measure measure, size_t slot)
{
    const struct dial *dial = &tab->dials[slot];
    switch (measure) {
    case MEASURE_SUBMITTED:
        return (double)tab->submitted;
    case MEASURE_ACCRUING:
        return (double)tab->accruing;
    case MEASURE_HELD:
        return (double)(slot == TRES_NODE ? HASH_COUNT(tab->nodes) : dial->held);
    case MEASURE_LEFT:
        return minutes_left(core, dial);
    case MEASURE_SPENT:
        return tab_spent(core, tab, slot) + (quotas_are_safe(core) ? minutes_left(core, dial) : 0);
    default:
        return 0;
    }
}

uint32_t tab_new_nodes(const struct tab *tab, const struct amounts *amounts)
{
    uint32_t count = (uint32_t)amounts->in_all[TRES_NODE], known = 0;
    for (uint32_t i = 0; amounts->ranks && i < count; i++)
        known += node_use_find(tab, amounts->ranks[i]) != NULL;
    return count - known;
}

void tab_nodes(const struct tab *tab, hwloc_bitmap_t ranks)
{
    for (const struct node_use *use = tab->nodes; use; use = use->hh.next)
        hwloc_bitmap_set(ranks, use->rank);
}

uint32_t counted_minutes(uint32_t time_limit)
{
    enum { YEAR = 365 * 24 * 60 };
    return time_limit == INFINITE32 ? YEAR : time_limit;
}

uint32_t qos_factor(const struct live_qos *qos)
{
    return (uint32_t)MIN(MAX(qos->record->usage_factor, 0) * FACTOR_UNIT + 0.5, INT32_MAX);
}
