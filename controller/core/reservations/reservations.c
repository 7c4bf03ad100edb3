#include "controller/core/reservations/reservations.h"

#include "controller/core/history/periods.h"
#include "controller/core/output.h"
#include "controller/core/reservations/choice.h"
#include "controller/core/reservations/tenants.h"
#include "controller/core/timeline/timeline.h"
#include "controller/core/workflow/licenses.h"
#include "schemas/base/text.h"

/* Upkeep goes through jobs and nodes, so a busy cluster does it no more often than this. */
enum { UPKEEP_SECONDS = 1 };

struct live_reservation *reservation_find(const struct core *core, const char *name)
{
    FOR_EACH_RESERVATION (live, &core->reservations.all)
        if (text_equal(live->record->name, name))
            return live;
    return NULL;
}

struct live_reservation *reservation_by_id(const struct core *core, uint32_t id)
{
    FOR_EACH_RESERVATION (live, &core->reservations.all)
        if (live->record->id == id)
            return live;
    return NULL;
}

static void unlist(struct reservation_list *list, const struct live_reservation *live)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] != live)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

static void mark_timeline(struct core *core, struct live_reservation *live, bool is_on)
{
    FOR_EACH_BIT (rank, live->nodes) {
        struct reservation_list *list = &core->timeline->tracks[rank].reservations;
        if (is_on)
            APPEND(list->items, list->count, live);
        else
            unlist(list, live);
    }
    core->timeline->version++;
    core->must_schedule = true;
}

static struct live_reservation *remember(struct core *core, const struct reservation *record)
{
    struct live_reservation *live = reservation_by_id(core, record->id);
    if (live) {
        mark_timeline(core, live, false);
    } else {
        live = xcalloc(1, sizeof *live);
        APPEND(core->reservations.all.items, core->reservations.all.count, live);
    }
    reservation_fill(core, live, record);
    mark_timeline(core, live, true);
    return live;
}

void reservation_restore(struct core *core, const struct reservation *record)
{
    remember(core, record);
}

static void ring(struct core *core, struct timer *timer);

static int64_t ending_time(const struct live_reservation *live)
{
    const struct reservation *record = live->record;
    if (HAS_FLAG(live, TIME_FLOAT))
        return record->has_fixed_end ? record->end - record->lead : NEVER;
    if (HAS_FLAG(live, PURGE_COMP) && live->is_active && live->idle_since)
        return MIN(record->end, live->idle_since + (int64_t)record->purge_minutes * 60);
    return record->end;
}

static void set_timer(struct core *core, struct live_reservation *live)
{
    int64_t time =
        live->is_active || HAS_FLAG(live, TIME_FLOAT) ? ending_time(live) : live->record->start;
    if (time == NEVER)
        timer_cancel(&core->calendar, &live->timer);
    else
        timer_set(&core->calendar, &live->timer, SECONDS(time), ring);
}

static void tell(struct core *core, const struct reservation *record, const char *state)
{
    announce(core, (struct event){ .topic = TOPIC_RESERVATION,
                                   .state = state,
                                   .name = record->name,
                                   .nodes = record->nodes });
}

/* Brings all that depends on it up to date with its record and the time. */
static void settle(struct core *core, struct live_reservation *live)
{
    const struct span span = reservation_span(live, wall_time(core));
    bool was_active = live->is_active;
    live->is_active = span.start <= wall_time(core);
    if (live->is_active && !was_active)
        live->idle_since = wall_time(core);
    if (live->is_active != was_active && core->reservations.have_started)
        tell(core, live->record, live->is_active ? "ACTIVE" : "INACTIVE");
    const struct reservation shown = reservation_show(core, live);
    periods_review_reservation(core, &live->period, live->is_active ? &shown : NULL,
                               wall_time(core));
    tenants_follow(core, live);
    set_timer(core, live);
    core->must_schedule = true;
}

void reservation_put(struct core *core, const struct reservation *record)
{
    store(core, TABLE_RESERVATIONS, record->id, record);
    tell(core, record, reservation_by_id(core, record->id) ? "UPDATED" : "CREATED");
    settle(core, remember(core, record));
}

static void close_period(struct core *core, struct live_reservation *live)
{
    int64_t end = HAS_FLAG(live, TIME_FLOAT) ? NEVER : live->record->end;
    periods_review_reservation(core, &live->period, NULL, MIN(wall_time(core), end));
    if (live->is_active)
        tell(core, live->record, "INACTIVE");
    live->is_active = false;
}

static void destroy(struct core *core, struct live_reservation *live)
{
    timer_cancel(&core->calendar, &live->timer);
    reservation_empty(live);
    free(live);
}

void reservation_remove(struct core *core, struct live_reservation *live)
{
    close_period(core, live);
    tell(core, live->record, "DELETED");
    mark_timeline(core, live, false);
    unlist(&core->reservations.all, live);
    core->effects.erase(core->effects.context, TABLE_RESERVATIONS, live->record->id);
    tenants_leave(core, live);
    destroy(core, live);
}

void reservation_pass(struct core *core, struct live_reservation *live)
{
    if (!live->cycle) {
        note(core, "reservation %s has ended", live->record->name);
        reservation_remove(core, live);
        return;
    }
    close_period(core, live);
    struct reservation next = *live->record;
    const struct span span = reservation_span(live, MAX(next.end, wall_time(core)));
    next.start = span.start;
    next.end = span.end;
    reservation_put(core, &next);
}

static void review_idleness(struct core *core, struct live_reservation *live)
{
    if (!HAS_FLAG(live, PURGE_COMP) || !live->is_active)
        return;
    if (tenants_first(core, live))
        live->idle_since = 0;
    else if (!live->idle_since)
        live->idle_since = wall_time(core);
    set_timer(core, live);
}

static void ring(struct core *core, struct timer *timer)
{
    struct live_reservation *live = CONTAINER_OF(timer, struct live_reservation, timer);
    review_idleness(core, live);
    if (ending_time(live) <= wall_time(core))
        reservation_pass(core, live);
    else
        settle(core, live);
}

void reservations_start(struct core *core)
{
    /* From the last, since one may be removed. */
    for (size_t i = core->reservations.all.count; i-- > 0;) {
        SCRATCH_SCOPE(core);
        struct live_reservation *live = core->reservations.all.items[i];
        struct reservation record = *live->record;
        if (choice_follow_settings(core, live, &record)) {
            store(core, TABLE_RESERVATIONS, record.id, &record);
            remember(core, &record);
        }
        ring(core, &live->timer);
    }
    core->reservations.have_started = true;
}

void reservations_release(struct core *core)
{
    FOR_EACH_RESERVATION (live, &core->reservations.all)
        destroy(core, live);
    free((void *)core->reservations.all.items);
    timer_cancel(&core->timeouts, &core->reservations.upkeep);
}

static void keep_up(struct core *core, struct timer *timer)
{
    core->reservations.is_upkeep_due = false;
    FOR_EACH_RESERVATION (live, &core->reservations.all) {
        SCRATCH_SCOPE(core);
        struct reservation record = *live->record;
        if (choice_replace_nodes(core, live, &record)) {
            note(core, "reservation %s now has %s", record.name, record.nodes);
            reservation_put(core, &record);
        }
        review_idleness(core, live);
        tenants_clear_the_way(core, live);
    }
}

void reservations_notice_changes(struct core *core)
{
    if (!core->reservations.all.count || !core->must_schedule || core->reservations.is_upkeep_due)
        return;
    core->reservations.is_upkeep_due = true;
    timer_set(&core->timeouts, &core->reservations.upkeep,
              core->now.monotonic_us + SECONDS(UPKEEP_SECONDS), keep_up);
}

void reservations_describe_node(const struct core *core, const struct live_node *live,
                                struct node *node)
{
    FOR_EACH_RESERVATION (reservation, &core->timeline->tracks[live->rank].reservations) {
        if (!reservation->is_active)
            continue;
        node->reservation = reservation->record->name;
        node->is_reserved |= !reservation->cores;
        node->in_maintenance |= HAS_FLAG(reservation, MAINT);
    }
}

uint32_t reservations_count_license(const struct core *core, uint32_t index)
{
    uint64_t count = 0;
    FOR_EACH_RESERVATION (live, &core->reservations.all)
        count += live->is_active ? licenses_count_of(live->licenses, index) : 0;
    return (uint32_t)MIN(count, core->settings->workflow.licenses[index].count);
}
