#include "controller/core/history/periods.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/gres/inventory.h"
#include "controller/core/output.h"
#include "controller/core/reservations/reservations.h"
#include "schemas/base/text.h"
#include "schemas/values/tres_catalog.h"
#include "schemas/values/use_sheet.h"
#include "schemas/wire/wire.h"

#include <assert.h>

/* Many nodes register at once, and the size is a sum over all of them. */
enum { SIZE_REVIEW_SECONDS = 1 };

struct open_period {
    uint64_t key;
    struct past_period *record;
    struct open_period *prev, *next;
};

static struct open_period *keep(struct core *core, uint64_t key, const struct past_period *period)
{
    struct open_period *open = xmalloc(sizeof *open);
    *open = (struct open_period){ .key = key, .record = wire_clone(&past_period_type, period) };
    DL_APPEND(core->periods.open, open);
    return open;
}

static void forget(struct core *core, struct open_period *open)
{
    DL_DELETE(core->periods.open, open);
    free(open->record);
    free(open);
}

static void close_period(struct core *core, struct open_period *open, int64_t end)
{
    assert(open->record);
    open->record->end = MAX(end, open->record->start);
    store(core, TABLE_PERIODS, open->key, open->record);
    core->effects.erase(core->effects.context, TABLE_OPEN_PERIODS, open->key);
    forget(core, open);
}

/* Ends what the slot holds, and begins the next period unless that is NULL. */
static void succeed(struct core *core, struct open_period **slot, struct past_period *next)
{
    if (*slot)
        close_period(core, *slot, wall_time(core));
    *slot = NULL;
    if (!next)
        return;
    next->start = wall_time(core);
    *slot = keep(core, take_serial(core), next);
    store(core, TABLE_OPEN_PERIODS, (*slot)->key, next);
}

void period_restore(struct core *core, uint64_t key, const struct past_period *period)
{
    struct open_period *open = keep(core, key, period);
    struct live_node *node = node_find(core, period->nodes);
    struct live_reservation *reservation = reservation_by_id(core, period->reservation_id);
    if (period->kind == PERIOD_KIND_SIZE)
        core->periods.size = open;
    else if (reservation)
        reservation->period = open;
    else if (node)
        node->outage = open;
}

static const char *amounts_of(struct core *core, const struct live_node *nodes, size_t count,
                              const char *licenses)
{
    const struct tres_catalog *catalog = &core->settings->tres;
    uint64_t sum[MAX_TRES], more[MAX_TRES];
    tres_amounts(catalog, &(struct tres){ 0 }, licenses, sum);
    for (const struct live_node *node = nodes; node < nodes + count; node++) {
        SCRATCH_SCOPE(core);
        struct node described = { 0 };
        inventory_describe(core, node, &described);
        const struct hardware *hardware = &node->declared->hardware;
        tres_amounts(catalog,
                     &(struct tres){ .cpus = hardware->cpus,
                                     .memory = hardware->memory,
                                     .nodes = 1,
                                     .billing = hardware->cpus,
                                     .gres = described.tres },
                     NULL, more);
        for (size_t i = 0; i < catalog->count; i++)
            sum[i] += more[i];
    }
    SCOPED_BUFFER(text);
    amounts_list(catalog->names, sum, catalog->count, &text);
    return arena_strdup(&core->scratch, buffer_text(&text));
}

void periods_review_node(struct core *core, struct live_node *node)
{
    const char *state = node_is_down(node)                       ? "DOWN"
                        : node_is_drained(node) && !node->shares ? "DRAIN"
                                                                 : NULL;
    const struct past_period *last = node->outage ? node->outage->record : NULL;
    const char *reason = node->memory->reason;
    if (!core->periods.have_started || (!state && !last) ||
        (last && text_equal(last->state, state) && text_equal(last->reason, reason)))
        return;
    succeed(core, &node->outage,
            !state ? NULL
                   : &(struct past_period){ .kind = PERIOD_KIND_OUTAGE,
                                            .amounts = amounts_of(core, node, 1, NULL),
                                            .nodes = node->declared->name,
                                            .state = state,
                                            .reason = reason,
                                            .user = node->memory->reason_user });
}

static struct past_period period_of_reservation(struct core *core, const struct reservation *shown)
{
    const struct tres_catalog *catalog = &core->settings->tres;
    uint64_t amounts[MAX_TRES];
    tres_amounts(catalog, &(struct tres){ .cpus = shown->cpu_count, .nodes = shown->node_count },
                 shown->licenses, amounts);
    SCOPED_BUFFER(listed);
    SCOPED_BUFFER(flags);
    amounts_list(catalog->names, amounts, catalog->count, &listed);
    reservation_flags_format(shown->flags, 0, &flags);
    return (struct past_period){ .kind = PERIOD_KIND_RESERVATION,
                                 .amounts = arena_strdup(&core->scratch, buffer_text(&listed)),
                                 .nodes = shown->nodes,
                                 .state = arena_strdup(&core->scratch, buffer_text(&flags)),
                                 .user = shown->users,
                                 .account = shown->accounts,
                                 .name = shown->name,
                                 .reservation_id = shown->id };
}

void periods_review_reservation(struct core *core, struct open_period **slot,
                                const struct reservation *shown, int64_t time)
{
    if (!shown) {
        if (*slot)
            close_period(core, *slot, time);
        *slot = NULL;
        return;
    }
    struct past_period next = period_of_reservation(core, shown);
    const struct past_period *last = *slot ? (*slot)->record : NULL;
    if (!last || !text_equal(last->amounts, next.amounts) || !text_equal(last->nodes, next.nodes) ||
        !text_equal(last->state, next.state) || !text_equal(last->user, next.user) ||
        !text_equal(last->account, next.account))
        succeed(core, slot, &next);
}

const char *periods_present_size(struct core *core)
{
    const struct workflow_settings *workflow = &core->settings->workflow;
    SCOPED_BUFFER(licenses);
    for (size_t i = 0; i < workflow->license_count; i++)
        buffer_printf(&licenses, "%s%s:%u", i ? "," : "", workflow->licenses[i].name,
                      workflow->licenses[i].count);
    return amounts_of(core, core->nodes, core->node_count, buffer_text(&licenses));
}

static void note_size(struct core *core, struct timer *timer)
{
    const char *amounts = periods_present_size(core);
    if (!core->periods.size || !text_equal(core->periods.size->record->amounts, amounts))
        succeed(core, &core->periods.size,
                &(struct past_period){ .kind = PERIOD_KIND_SIZE, .amounts = amounts });
}

void periods_review_size(struct core *core)
{
    if (core->periods.have_started)
        timer_set(&core->timeouts, &core->periods.size_review,
                  core->now.monotonic_us + SECONDS(SIZE_REVIEW_SECONDS), note_size);
}

void periods_start(struct core *core)
{
    struct open_period *open, *next;
    DL_FOREACH_SAFE (core->periods.open, open, next)
        if (open->record->kind == PERIOD_KIND_OUTAGE && !node_find(core, open->record->nodes))
            close_period(core, open, wall_time(core));
    core->periods.have_started = true;
    note_size(core, NULL);
    for (size_t i = 0; i < core->node_count; i++)
        periods_review_node(core, &core->nodes[i]);
}

void periods_release(struct core *core)
{
    core->periods.have_started = false;
    for (size_t i = 0; i < core->node_count; i++)
        core->nodes[i].outage = NULL;
    while (core->periods.open)
        forget(core, core->periods.open);
}

void core_keep_period(struct core *core, const struct past_period *period)
{
    store(core, TABLE_PERIODS, take_serial(core), period);
}
