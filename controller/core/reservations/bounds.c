#include "controller/core/reservations/bounds.h"

#include "controller/core/reservations/reservations.h"
#include "controller/core/workflow/licenses.h"

/* The cores of a node, or else a license. */
struct commodity {
    const struct outlook *outlook;
    const struct live_node *node;
    uint32_t license;
    const struct profile *profile;
    const struct reservation_list *reservations;
    int64_t left_now;
};

/* Whether the job must leave to that reservation what it has of the node, or of a license. */
static bool binds(const struct shape *shape, const struct live_reservation *other,
                  const struct live_node *node)
{
    const struct live_reservation *own = shape->reservation;
    if (other == own || (node && shape_yields_to(shape, other->record)))
        return false;
    if (!own || (node && !hwloc_bitmap_isset(own->nodes, node->rank)))
        return true;
    return !HAS_FLAG(own, MAINT) && (!HAS_FLAG(own, OVERLAP) || HAS_FLAG(other, MAINT));
}

static int64_t reserved_by(const struct commodity *what, const struct live_reservation *live)
{
    return what->node ? reservation_cores_on(what->outlook->core, live, what->node->rank)
                      : licenses_count_of(live->licenses, what->license);
}

static bool is_present(const struct commodity *what, int64_t time)
{
    return what->outlook->is_now && time == what->outlook->start;
}

static bool runs_in(const struct commodity *what, const struct run *run, uint32_t id, int64_t time)
{
    return run->reservation_id == id && run->allocation &&
           (is_present(what, time) || timeline_end_of(what->outlook->core, run->allocation) > time);
}

static bool is_booked_in(const struct booking *booking, uint32_t id, int64_t time)
{
    return booking->reservation_id == id && booking->start <= time && time < booking->end;
}

static int64_t used_in(const struct commodity *what, const struct live_reservation *live,
                       int64_t time)
{
    const struct core *core = what->outlook->core;
    uint32_t id = live->record->id;
    int64_t used = 0;
    if (!what->node) {
        for (const struct licenses *held = core->licenses_held; held; held = held->next)
            if (runs_in(what, held->run, id, time))
                used += licenses_count_of(held, what->license);
        for (const struct booking *booking = core->timeline->placed; booking;
             booking = booking->next)
            if (is_booked_in(booking, id, time))
                used += licenses_count_of(booking->licenses, what->license);
        return used;
    }
    for (const struct share *share = what->node->shares; share; share = share->next)
        if (!share->allocation->suspended && runs_in(what, share->allocation->run, id, time))
            used += bitmap_count(share->cores);
    for (const struct claim *claim = core->timeline->tracks[what->node->rank].claims; claim;
         claim = claim->next)
        if (is_booked_in(claim->booking, id, time))
            used += claim->pick->cores;
    return used;
}

/* What there is for the job at one moment. */
struct moment {
    int64_t spare;
    int64_t worsens, improves; /* not before these times */
};

static struct moment moment_at(const struct commodity *what, int64_t time)
{
    const struct outlook *outlook = what->outlook;
    const struct shape *shape = outlook->wish->shape;
    uint32_t step = profile_step_at(what->profile, time);
    int64_t next_step = step + 1 < what->profile->count ? what->profile->times[step + 1] : NEVER;
    struct moment moment = { profile_row(what->profile, step)[LEFT_CORES], next_step, next_step };
    if (is_present(what, time))
        moment.spare = MIN(moment.spare, what->left_now);
    FOR_EACH_RESERVATION (other, what->reservations) {
        int64_t reserved = reserved_by(what, other);
        if (!reserved || !binds(shape, other, what->node))
            continue;
        struct span span =
            reservation_span(other, HAS_FLAG(other, TIME_FLOAT) ? outlook->start : time);
        if (span.end <= time || span.start >= outlook->end)
            continue;
        /* After the last step only reservations come and go, so all that are left count at once. */
        if (span.start > time && next_step < outlook->end) {
            moment.worsens = MIN(moment.worsens, span.start);
            continue;
        }
        moment.spare -= MAX(reserved - used_in(what, other, MAX(time, span.start)), 0);
        moment.improves = MIN(moment.improves, span.end);
    }
    const struct live_reservation *own = shape->reservation;
    if (what->node && own && own->cores && reservation_confines(own))
        moment.spare = MIN(moment.spare, reserved_by(what, own) - used_in(what, own, time));
    outlook->core->timeline->work += 1 + what->reservations->count;
    return moment;
}

static uint32_t least_cores(const struct outlook *outlook, const struct live_node *node)
{
    struct core *core = outlook->core;
    const struct commodity cores = { outlook, node, .profile = timeline_of_node(core, node),
                                     .reservations =
                                         &core->timeline->tracks[node->rank].reservations,
                                     .left_now = core->rooms[node->rank].cores };
    int64_t least = UINT32_MAX;
    for (int64_t time = outlook->start; time < outlook->end && least > 0;) {
        const struct moment moment = moment_at(&cores, time);
        least = MIN(least, moment.spare);
        time = moment.worsens;
    }
    return (uint32_t)MAX(least, 0);
}

int64_t bounds_on_node(const struct outlook *outlook, const struct live_node *node,
                       struct room *room)
{
    const struct shape *shape = outlook->wish->shape;
    const struct live_reservation *own = shape->reservation;
    int64_t next = NEVER;
    bool is_closed = false, is_divided = own && own->cores;
    if (own && !HAS_FLAG(own, FLEX)) {
        const struct span span = reservation_span(own, outlook->start);
        is_closed = span.start > outlook->start;
        next = is_closed ? span.start : span.end;
    }
    FOR_EACH_RESERVATION (other, &outlook->core->timeline->tracks[node->rank].reservations) {
        if (!binds(shape, other, node) ||
            !reservation_meets(other, outlook->start, outlook->end, &next))
            continue;
        is_divided |= other->cores != NULL;
        is_closed |= !other->cores;
    }
    if (is_closed || is_divided) {
        room->cores = is_closed ? 0 : MIN(room->cores, least_cores(outlook, node));
        room->is_unshared = true;
    }
    return next;
}

int64_t bounds_on_license(const struct outlook *outlook, uint32_t index, uint32_t count)
{
    struct core *core = outlook->core;
    bool is_reserved = false;
    FOR_EACH_RESERVATION (live, &core->reservations.all)
        is_reserved |= licenses_count_of(live->licenses, index) > 0;
    if (!is_reserved)
        return outlook->start;
    const struct commodity license = {
        outlook,
        .license = index,
        .profile = timeline_of_license(core, index),
        .reservations = &core->reservations.all,
        .left_now =
            (int64_t)core->settings->workflow.licenses[index].count - core->licenses_used[index],
    };
    for (int64_t time = outlook->start; time < outlook->end;) {
        const struct moment moment = moment_at(&license, time);
        if (moment.spare < count)
            return moment.improves;
        time = moment.worsens;
    }
    return outlook->start;
}

static bool lacks_licenses(const struct outlook *outlook)
{
    FOR_EACH_NEED (need, outlook->wish->shape->licenses)
        if (bounds_on_license(outlook, need->index, need->count) != outlook->start)
            return true;
    return false;
}

static struct outlook outlook_now(struct core *core, const struct wish *wish, uint32_t minutes)
{
    struct outlook outlook = outlook_from(core, wish, wall_time(core), minutes);
    outlook.is_now = true;
    return outlook;
}

/* Takes away the nodes that are closed to it, and returns whether maintenance closes any. */
static bool take_away(const struct outlook *outlook, bool also_divided, hwloc_bitmap_t nodes)
{
    const struct shape *shape = outlook->wish->shape;
    bool is_maintenance = false;
    SCOPED_BITMAP(closed);
    FOR_EACH_RESERVATION (other, &outlook->core->reservations.all) {
        if (other == shape->reservation || shape_yields_to(shape, other->record) ||
            (other->cores && !also_divided) ||
            !reservation_meets(other, outlook->start, outlook->end, &(int64_t){ 0 }))
            continue;
        hwloc_bitmap_and(closed, other->nodes, shape->eligible);
        if (!binds(shape, other, NULL))
            hwloc_bitmap_andnot(closed, closed, shape->reservation->nodes);
        is_maintenance |= HAS_FLAG(other, MAINT) && !hwloc_bitmap_iszero(closed);
        hwloc_bitmap_andnot(nodes, nodes, closed);
    }
    return is_maintenance;
}

void bounds_narrow(struct core *core, const struct wish *wish, hwloc_bitmap_t nodes)
{
    if (!core->reservations.all.count)
        return;
    const struct outlook outlook = outlook_now(core, wish, wish->minutes);
    const struct live_reservation *own = wish->shape->reservation;
    take_away(&outlook, true, nodes);
    if (lacks_licenses(&outlook) || (own && own->cores && reservation_confines(own)))
        hwloc_bitmap_zero(nodes);
}

static enum job_reason find_reason(struct core *core, const struct wish *wish)
{
    const struct outlook outlook = outlook_now(core, wish, wish->least_minutes);
    SCOPED_BITMAP(nodes);
    hwloc_bitmap_copy(nodes, core->alive);
    bool is_maintenance = take_away(&outlook, false, nodes);
    if (!hwloc_bitmap_isequal(nodes, core->alive) &&
        !fit_find(core, wish->shape, &(struct pool){ core->empty_rooms, nodes, .uid = wish->uid },
                  NULL))
        return is_maintenance ? JOB_REASON_MAINTENANCE : JOB_REASON_NODES_RESERVED;
    return lacks_licenses(&outlook) ? JOB_REASON_LICENSES : JOB_REASON_NONE;
}

/* A listing asks for each job, and neighbours in the queue tend to be alike. */
enum job_reason bounds_reason(struct core *core, const struct run *run, struct shape *shape)
{
    if (!core->reservations.all.count)
        return JOB_REASON_NONE;
    const struct wish wish = wish_of(run, shape);
    struct shape_bounds *known = &shape->bounds;
    if (known->time != wall_time(core) || known->version != core->timeline->version ||
        known->minutes != wish.least_minutes)
        *known = (struct shape_bounds){ wall_time(core), core->timeline->version,
                                        wish.least_minutes, find_reason(core, &wish) };
    return known->reason;
}

void bounds_choose_cores(const struct core *core, const struct shape *shape,
                         const struct pick *pick, hwloc_bitmap_t chosen)
{
    const struct live_node *node = pick->node;
    FOR_EACH_RESERVATION (live, &core->timeline->tracks[node->rank].reservations) {
        if (!HAS_FLAG(live, FIRST_CORES) || !live->cores)
            continue;
        SCOPED_BITMAP(first);
        SCOPED_BITMAP(others);
        hwloc_bitmap_copy(others, node->usable_cores);
        bitmap_move_lowest(others, live->cores[node->rank], first);
        hwloc_bitmap_t side = live == shape->reservation ? first : others;
        hwloc_bitmap_and(side, side, node->free_cores);
        hwloc_bitmap_andnot(side, side, chosen);
        bitmap_move_lowest(side, pick->cores - MIN(pick->cores, bitmap_count(chosen)), chosen);
        return;
    }
}
