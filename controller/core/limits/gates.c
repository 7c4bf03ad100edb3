#include "controller/core/limits/gates.h"

#include "controller/core/limits/accrual.h"

enum {
    FIRST_BATCH = 16, /* it doubles while those that went through leave the gates open */
    LARGEST_BATCH = 2048,
    RETRY_SECONDS = 10,
};

enum latch {
    LATCH_SHUT,  /* until the limits change */
    LATCH_LEVEL, /* until the tab has room for the need */
    LATCH_NODES, /* until it is loosened, and has a node to spare or one with free cores */
    LATCH_BRIEF, /* until it is loosened */
};

/* It has no padding: it is hashed. */
struct gate_key {
    uint64_t version, epoch, slot;
    double need, value;
    enum latch latch;
    enum measure measure;
};

struct gate {
    struct gate_key key;
    struct tab *tab;
    struct lane *list;
    struct heap lanes;
    struct heap_item item; /* among the open ones, during a round */
    UT_hash_handle hh;
};

static struct lane *lane_of(const struct heap_item *item)
{
    return CONTAINER_OF(item, struct lane, at_gate);
}

static bool lane_is_before(const struct heap_item *a, const struct heap_item *b)
{
    return ticket_is_ahead(lane_first_ticket(lane_of(a)), lane_first_ticket(lane_of(b)));
}

static bool gate_is_before(const struct heap_item *a, const struct heap_item *b)
{
    return lane_is_before(heap_first(&CONTAINER_OF(a, struct gate, item)->lanes),
                          heap_first(&CONTAINER_OF(b, struct gate, item)->lanes));
}

static bool has_free_cores(const struct core *core, const struct tab *tab)
{
    SCOPED_BITMAP(nodes);
    tab_nodes(tab, nodes);
    return hwloc_bitmap_intersects(nodes, core->open);
}

static bool is_open(struct core *core, const struct tab *tab, const struct gate_key *key)
{
    if (key->version != core->limits.version)
        return true;
    double used = tab_read(core, tab, key->measure, key->slot);
    switch (key->latch) {
    case LATCH_LEVEL:
        return used + key->need <= key->value;
    case LATCH_NODES:
        return key->epoch != tab->epoch && (used < key->value || has_free_cores(core, tab));
    case LATCH_BRIEF:
        return key->epoch != tab->epoch;
    default:
        return false;
    }
}

/* Minutes run down and decay, and other groups' jobs leave nodes, without the tab's being told. */
static bool opens_unannounced(const struct gate_key *key)
{
    return key->latch != LATCH_SHUT && !(key->latch == LATCH_LEVEL && key->measure == MEASURE_HELD);
}

static void retry_soon(struct core *core, struct tab *tab);

static void retry(struct core *core, struct timer *timer)
{
    struct tab *tab = CONTAINER_OF(timer, struct tab, retry);
    gates_loosen(core, tab);
    for (const struct gate *gate = tab->gates; gate; gate = gate->hh.next)
        if (opens_unannounced(&gate->key))
            retry_soon(core, tab);
}

static void retry_soon(struct core *core, struct tab *tab)
{
    if (!tab->retry.item.place)
        timer_set(&core->calendar, &tab->retry, core->now.wall_us + SECONDS(RETRY_SECONDS), retry);
}

static void hold_at(struct core *core, struct tab *tab, struct gate_key key, struct lane *lane,
                    enum job_reason reason)
{
    key.version = core->limits.version;
    key.epoch = key.latch == LATCH_NODES || key.latch == LATCH_BRIEF ? tab->epoch : 0;
    struct gate *gate;
    HASH_FIND(hh, tab->gates, &key, sizeof key, gate);
    if (!gate) {
        gate = xmalloc(sizeof *gate);
        *gate = (struct gate){ .key = key, .tab = tab, .lanes.before = lane_is_before };
        HASH_ADD(hh, tab->gates, key, sizeof key, gate);
    }
    if (opens_unannounced(&key))
        retry_soon(core, tab);
    lane->gate = gate;
    lane->last_limit = reason;
    lane_park(core, lane, reason, &gate->list);
}

void gate_hold_briefly(struct core *core, struct lane *lane, enum job_reason reason)
{
    hold_at(core, tab_of_nothing(core), (struct gate_key){ .latch = LATCH_BRIEF }, lane, reason);
}

void gate_hold_for_other_fit(struct core *core, struct lane *lane, const struct breach *breach)
{
    hold_at(core, breach->tab ? breach->tab : tab_of_nothing(core),
            (struct gate_key){ .latch = LATCH_BRIEF }, lane, breach_reason(core, breach));
}

void gate_hold(struct core *core, struct lane *lane, const struct breach *breach)
{
    enum job_reason reason = breach_reason(core, breach);
    const struct bound *bound = &breach->bound;
    if (!breach->tab || breach->need > bound->value) {
        hold_at(core, tab_of_nothing(core), (struct gate_key){ .latch = LATCH_SHUT }, lane, reason);
        return;
    }
    struct gate_key key = { .version = core->limits.version,
                            .slot = bound->slot,
                            .need = breach->need,
                            .value = bound->value,
                            .latch = breach_is_of_nodes(breach) ? LATCH_NODES : LATCH_LEVEL,
                            .measure = bound->rule->measure };
    if (key.latch == LATCH_LEVEL && is_open(core, breach->tab, &key)) /* by a rounding error */
        gate_hold_briefly(core, lane, reason);
    else
        hold_at(core, breach->tab, key, lane, reason);
}

void gates_review_lane(struct lane *lane)
{
    struct gate *gate = lane->gate;
    if (!gate)
        return;
    if (lane->list) {
        heap_put(&gate->lanes, &lane->at_gate);
        return;
    }
    heap_remove(&gate->lanes, &lane->at_gate);
    lane->gate = NULL;
    lane->releases++;
    if (gate->lanes.count)
        return;
    HASH_DELETE(hh, gate->tab->gates, gate);
    heap_release(&gate->lanes);
    free(gate);
}

static void reorder(struct core *core, struct tab *tab)
{
    for (struct gate *gate = tab->gates; gate; gate = gate->hh.next)
        heap_reorder(&gate->lanes);
}

void gates_reorder(struct core *core)
{
    tabs_visit(core, reorder);
}

void gates_loosen(struct core *core, struct tab *tab)
{
    if (!tab->gates && !tab->accruers)
        return;
    tab->epoch++;
    core->must_schedule = true;
    if (tab->batch)
        return;
    tab->batch = FIRST_BATCH;
    DL_APPEND(core->limits.loosened, tab);
}

void gates_open_all(struct core *core)
{
    core->limits.version++;
    tabs_visit(core, gates_loosen);
}

/* Whether some gate is still open. */
static bool let_through(struct core *core, struct tab *tab)
{
    OWNED(heap_release) struct heap open = { .before = gate_is_before };
    for (struct gate *gate = tab->gates; gate; gate = gate->hh.next)
        if (is_open(core, tab, &gate->key))
            heap_put(&open, &gate->item);
    for (uint32_t left = tab->batch; left && open.count; left--) {
        struct gate *gate = CONTAINER_OF(heap_first(&open), struct gate, item);
        bool has_more = gate->lanes.count > 1;
        heap_remove(&open, &gate->item);
        lane_unpark(core, lane_of(heap_first(&gate->lanes)));
        if (has_more)
            heap_put(&open, &gate->item);
    }
    for (uint32_t i = 0; i < open.count; i++)
        heap_at(&open, i)->place = 0;
    return open.count;
}

void gates_let_through(struct core *core)
{
    struct tab *tab, *next;
    DL_FOREACH_SAFE (core->limits.loosened, tab, next) {
        bool has_accruers = accrual_let_in(core, tab, tab->batch);
        if (let_through(core, tab) || has_accruers) {
            tab->batch = MIN(tab->batch * 2, LARGEST_BATCH);
        } else {
            tab->batch = 0;
            DL_DELETE(core->limits.loosened, tab);
        }
    }
}
