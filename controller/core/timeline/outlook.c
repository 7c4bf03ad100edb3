#include "controller/core/timeline/outlook.h"

#include "controller/core/gres/stock.h"
#include "controller/core/reservations/bounds.h"
#include "controller/core/reservations/reservation.h"
#include "controller/core/schedule/preferences.h"
#include "controller/core/workflow/licenses.h"

enum { MAX_LICENSE_ROUNDS = 256 };

struct wish wish_of(const struct run *run, const struct shape *shape)
{
    const struct partition *partition = shape->partition->declared;
    uint32_t minutes = run->time_limit           ? run->time_limit
                       : partition->default_time ? partition->default_time
                                                 : partition->max_time;
    if (run->time_min)
        minutes = MIN(MAX(minutes, run->time_min), partition->max_time);
    return (struct wish){
        .shape = shape,
        .uid = run->uid,
        .minutes = minutes,
        .least_minutes = run->time_min && !run->het_count ? MIN(run->time_min, minutes) : minutes,
        .is_solitary = shape->demand.keeps_nodes || run->keeps_to_label,
    };
}

int64_t wish_end(const struct wish *wish, int64_t start, uint32_t minutes)
{
    const struct live_reservation *reservation = wish->shape->reservation;
    int64_t end = time_after(start, minutes_in_seconds(minutes));
    return reservation ? MIN(end, reservation_cutoff(reservation, start)) : end;
}

struct outlook outlook_from(struct core *core, const struct wish *wish, int64_t start,
                            uint32_t minutes)
{
    return (struct outlook){ core, wish, start, .end = wish_end(wish, start, minutes) };
}

static uint64_t not_negative(int64_t amount)
{
    return (uint64_t)MAX(amount, 0);
}

static uint64_t amount_of(const struct stock *stock, const struct device *device)
{
    FOR_EACH_LOT (lot, stock)
        if (lot->device == device)
            return lot->total;
    return 0;
}

static int compare_with_pick(const void *node, const void *pick)
{
    uint32_t a = ((const struct live_node *)node)->order;
    uint32_t b = ((const struct pick *)pick)->node->order;
    return (a > b) - (a < b);
}

static void keep_to_cap(const struct outlook *outlook, const struct live_node *node,
                        struct room *room, struct stock *stock)
{
    const struct fit *cap = outlook->cap;
    const struct pick *pick =
        bsearch(node, cap->picks, cap->count, sizeof *cap->picks, compare_with_pick);
    room->cores = pick ? MIN(room->cores, pick->cores) : 0;
    FOR_EACH_LOT (lot, pick ? stock : NULL)
        if (!lot->device->no_consume)
            lot->free = MIN(lot->free, amount_of(pick->devices, lot->device));
}

/* Counts cannot tell who may share with whom, so such jobs keep away from each other's bookings. */
static bool must_keep_away(const struct outlook *outlook, const int64_t *least)
{
    const struct wish *wish = outlook->wish;
    if (outlook->is_now)
        return least[LESS_BOOKINGS] && (wish->is_solitary || least[LESS_KEEPERS]);
    return least[LESS_KEEPERS] || (wish->is_solitary && least[LESS_JOBS]);
}

int64_t outlook_look(const struct outlook *outlook, const struct live_node *node)
{
    struct core *core = outlook->core;
    struct timeline *timeline = core->timeline;
    const struct room *real = &core->rooms[node->rank];
    struct room *room = &timeline->rooms[node->rank];
    const struct profile *profile = timeline_of_node(core, node);
    struct track *track = &timeline->tracks[node->rank];
    int64_t least[FIRST_LOT + MAX_DEVICES], next = NEVER;
    timeline->work += 1 + profile->count / 16;

    *room = outlook->is_now ? *real : core->empty_rooms[node->rank];
    room->stock = track->stock;
    FOR_EACH_LOT (lot, track->stock)
        lot->free = outlook->is_now ? real->stock->lots[lot - track->stock->lots].free : lot->total;
    if (track->stock)
        track->stock->free_cores = outlook->is_now ? real->stock->free_cores : NULL;
    if (!outlook->ignores_bookings) {
        next = profile_least(profile, outlook->start, outlook->end, least);
        room->cores = (uint32_t)MIN(room->cores, not_negative(least[LEFT_CORES]));
        room->memory = MIN(room->memory, not_negative(least[LEFT_MEMORY]));
        room->jobs = MAX(room->jobs, (uint32_t)-least[LESS_JOBS]);
        room->is_unshared = !outlook->is_now || least[LESS_BOOKINGS];
        FOR_EACH_LOT (lot, track->stock)
            lot->free = MIN(lot->free, not_negative(least[FIRST_LOT + (lot - track->stock->lots)]));
        if (outlook->barren && !room->cores && room->is_unshared)
            hwloc_bitmap_set(outlook->barren, node->rank);
        if (must_keep_away(outlook, least))
            room->cores = 0;
    }
    if (track->reservations.count || outlook->wish->shape->reservation) {
        int64_t change = bounds_on_node(outlook, node, room);
        next = MIN(next, change);
    }
    if (outlook->cap)
        keep_to_cap(outlook, node, room, track->stock);
    return next;
}

static void prepare(const void *outlook, const struct live_node *node)
{
    outlook_look(outlook, node);
}

struct pool outlook_pool(const struct outlook *outlook, hwloc_const_bitmap_t nodes)
{
    struct core *core = outlook->core;
    if (outlook->ignores_bookings && !outlook->cap && !core->reservations.all.count)
        return (struct pool){ core->rooms, nodes, .uid = outlook->wish->uid };
    return (struct pool){ core->timeline->rooms, nodes,
                          outlook->wish->uid,    .prepare = prepare,
                          .context = outlook,    .is_now = outlook->is_now };
}

int64_t outlook_licensed_from(const struct outlook *outlook)
{
    struct core *core = outlook->core;
    const struct licenses *licenses = outlook->wish->shape->licenses;
    int64_t seconds = outlook->end == NEVER ? NEVER : outlook->end - outlook->start;
    int64_t start = outlook->start;
    for (int64_t tried = 0, rounds = 0; start != tried && start != NEVER;) {
        /* Reservations that recur may never leave it enough. */
        if (core->reservations.all.count && ++rounds > MAX_LICENSE_ROUNDS)
            return NEVER;
        tried = start;
        FOR_EACH_NEED (need, licenses) {
            uint32_t total = core->settings->workflow.licenses[need->index].count;
            if (outlook->is_now && core->licenses_used[need->index] +
                                           core->licenses_promised[need->index] + need->count >
                                       total)
                return NEVER;
            if (!outlook->ignores_bookings)
                start = profile_first_with(timeline_of_license(core, need->index), 0, need->count,
                                           start, seconds);
            if (core->reservations.all.count && start != NEVER) {
                struct outlook later = *outlook;
                later.start = start;
                later.end = time_after(start, seconds);
                later.is_now &= start == outlook->start;
                start = bounds_on_license(&later, need->index, need->count);
            }
        }
    }
    return start;
}

bool outlook_fit(const struct outlook *outlook, struct run *run, hwloc_const_bitmap_t nodes,
                 struct fit *out)
{
    const struct pool pool = outlook_pool(outlook, nodes);
    return outlook_licensed_from(outlook) == outlook->start &&
           preferences_fit(outlook->core, run, outlook->wish->shape, &pool, out);
}

static bool has_devices(const struct stock *stock, const struct stock *wanted)
{
    size_t found = 0;
    FOR_EACH_LOT (lot, wanted ? stock : NULL) {
        uint64_t amount = amount_of(wanted, lot->device);
        found += amount && amount <= lot_available(stock, lot);
    }
    return !wanted || found == wanted->count;
}

bool outlook_holds(const struct outlook *outlook, const struct fit *fit)
{
    struct core *core = outlook->core;
    const struct shape *shape = outlook->wish->shape;
    const struct pool pool = outlook_pool(outlook, core->alive);
    for (const struct pick *pick = fit->picks; pick < fit->picks + fit->count; pick++) {
        const struct live_node *node = pick->node;
        const struct room *room = &pool.rooms[node->rank];
        if (!hwloc_bitmap_isset(core->alive, node->rank) ||
            !fit_capacity(core, shape, &pool, node) ||
            cores_open_to(&shape->demand, node, room) < pick->cores ||
            (core->settings->count_memory && room->memory < pick->memory) ||
            !has_devices(room->stock, pick->devices))
            return false;
    }
    return outlook_licensed_from(outlook) == outlook->start;
}

uint32_t outlook_stretch(struct outlook outlook, const struct fit *fit)
{
    uint32_t low = outlook.wish->least_minutes, high = outlook.wish->minutes;
    for (uint32_t minutes = high; low < high; minutes = high - (high - low) / 2) {
        outlook.end = wish_end(outlook.wish, outlook.start, minutes);
        if (outlook_holds(&outlook, fit))
            low = minutes;
        else
            high = minutes - 1;
    }
    return low;
}
