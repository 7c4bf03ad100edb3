#include "controller/core/timeline/timeline.h"

#include "controller/core/gres/stock.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/workflow/licenses.h"

void timeline_init(struct core *core)
{
    core->timeline = xmalloc(sizeof *core->timeline);
    size_t nodes = core->settings->node_count;
    *core->timeline = (struct timeline){
        .tracks = xcalloc(nodes, sizeof(struct track)),
        .rooms = xcalloc(nodes, sizeof(struct room)),
        .licenses = xcalloc(core->settings->workflow.license_count, sizeof(struct profile)),
    };
}

void timeline_release(struct core *core)
{
    struct timeline *timeline = core->timeline;
    for (size_t i = 0; i < core->settings->node_count; i++) {
        profile_release(&timeline->tracks[i].profile);
        free(timeline->tracks[i].stock);
        free((void *)timeline->tracks[i].reservations.items);
    }
    for (size_t i = 0; i < core->settings->workflow.license_count; i++)
        profile_release(&timeline->licenses[i]);
    timer_cancel(&core->calendar, &timeline->patience);
    free(timeline->tracks);
    free(timeline->rooms);
    free(timeline->licenses);
    free(timeline);
}

void timeline_touch_node(struct core *core, const struct live_node *node)
{
    core->timeline->tracks[node->rank].is_fresh = false;
    core->timeline->version++;
}

void timeline_set_end(struct core *core, struct allocation *allocation, int64_t end)
{
    if (allocation->expected_end == end)
        return;
    allocation->expected_end = end;
    FOR_EACH_SHARE (share, allocation)
        timeline_touch_node(core, share->node);
    if (allocation->run->annex->licenses)
        timeline_touch_licenses(core);
    core->must_schedule = true;
}

void timeline_touch_licenses(struct core *core)
{
    core->timeline->are_licenses_fresh = false;
    core->timeline->version++;
}

static int64_t round_end(const struct core *core, int64_t end)
{
    int64_t unit = core->settings->backfill.resolution;
    return end == NEVER ? NEVER : (end + unit - 1) / unit * unit;
}

int64_t timeline_end_of(const struct core *core, const struct allocation *allocation)
{
    return allocation->expected_end ? round_end(core, allocation->expected_end) : NEVER;
}

struct departure {
    int64_t time;
    const void *what;
};

static struct departure departure_of(const struct core *core, const struct allocation *allocation,
                                     const void *what)
{
    return (struct departure){ timeline_end_of(core, allocation), what };
}

static int sooner_first(const void *left, const void *right)
{
    const struct departure *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static void add_devices(const struct stock *stock, const struct stock *taken, int64_t *row)
{
    FOR_EACH_LOT (part, taken)
        FOR_EACH_LOT (lot, stock)
            if (lot->device == part->device && !lot->device->no_consume)
                row[FIRST_LOT + (lot - stock->lots)] += (int64_t)MIN(part->total, INT64_MAX / 4);
}

static bool keeps_node(const struct share *share)
{
    return share->allocation->keeps_nodes || share->allocation->run->keeps_to_label;
}

/* A core may be in several shares, and is given back by the last of them to go. */
static uint32_t *count_cores_freed(struct core *core, const struct live_node *node,
                                   const struct departure *departures, size_t count)
{
    uint32_t *freed = xcalloc(count, sizeof *freed);
    SCOPED_BITMAP(staying);
    hwloc_bitmap_copy(staying, node->free_cores);
    for (uint32_t known = core->rooms[node->rank].cores; count-- > 0; known += freed[count]) {
        const struct share *share = departures[count].what;
        if (allocation_holds_cores(share->allocation))
            hwloc_bitmap_or(staying, staying, share->cores);
        freed[count] = bitmap_count(staying) - known;
    }
    return freed;
}

static void trace_shares(struct core *core, const struct live_node *node, struct profile *profile)
{
    const struct room *room = &core->rooms[node->rank];
    int64_t *row = profile_reset(profile, FIRST_LOT + (room->stock ? room->stock->count : 0));
    row[LEFT_CORES] = room->cores;
    row[LEFT_MEMORY] = (int64_t)room->memory;
    row[LESS_JOBS] = -(int64_t)room->jobs;
    FOR_EACH_LOT (lot, room->stock)
        row[FIRST_LOT + (lot - room->stock->lots)] = (int64_t)MIN(lot->free, INT64_MAX / 4);
    if (!node->shares)
        return;
    FREED struct departure *departures = xcalloc(room->jobs, sizeof *departures);
    size_t count = 0;
    for (const struct share *share = node->shares; share; share = share->next) {
        departures[count++] = departure_of(core, share->allocation, share);
        row[LESS_KEEPERS] -= keeps_node(share);
    }
    qsort(departures, count, sizeof *departures, sooner_first);
    core->timeline->work += 4 * count;
    if (departures[0].time == NEVER)
        return;
    FREED uint32_t *freed = count_cores_freed(core, node, departures, count);
    for (size_t i = 0; i < count && departures[i].time != NEVER; i++) {
        const struct share *share = departures[i].what;
        row = profile_extend(profile, departures[i].time);
        row[LEFT_CORES] += freed[i];
        row[LEFT_MEMORY] += (int64_t)share->memory_taken;
        row[LESS_JOBS]++;
        row[LESS_KEEPERS] += keeps_node(share);
        add_devices(room->stock, share->devices, row);
    }
}

static void trace_claim(struct core *core, const struct claim *claim, struct profile *profile)
{
    const struct pick *pick = claim->pick;
    int64_t amounts[FIRST_LOT + MAX_DEVICES];
    memset(amounts, 0, profile->width * sizeof *amounts);
    amounts[LEFT_CORES] = pick->cores;
    amounts[LEFT_MEMORY] = core->settings->count_memory ? (int64_t)pick->memory : 0;
    amounts[LESS_JOBS] = amounts[LESS_BOOKINGS] = 1;
    amounts[LESS_KEEPERS] = claim->booking->is_solitary;
    add_devices(core->rooms[pick->node->rank].stock, pick->devices, amounts);
    profile_subtract(profile, claim->booking->start, round_end(core, claim->booking->end), amounts);
    core->timeline->work += 1 + profile->count / 8;
}

const struct profile *timeline_of_node(struct core *core, const struct live_node *node)
{
    struct track *track = &core->timeline->tracks[node->rank];
    if (track->is_fresh)
        return &track->profile;
    trace_shares(core, node, &track->profile);
    for (const struct claim *claim = track->claims; claim; claim = claim->next)
        trace_claim(core, claim, &track->profile);
    free(track->stock);
    track->stock = stock_copy(core->rooms[node->rank].stock, NULL);
    track->is_fresh = true;
    return &track->profile;
}

static void trace_booked_licenses(struct core *core, const struct booking *booking)
{
    FOR_EACH_NEED (need, booking->licenses)
        profile_subtract(&core->timeline->licenses[need->index], booking->start,
                         round_end(core, booking->end), &(int64_t){ need->count });
}

static void trace_licenses(struct core *core)
{
    struct timeline *timeline = core->timeline;
    const struct workflow_settings *settings = &core->settings->workflow;
    for (size_t i = 0; i < settings->license_count; i++)
        *profile_reset(&timeline->licenses[i], 1) =
            (int64_t)settings->licenses[i].count - core->licenses_used[i];
    FREED struct departure *departures = NULL;
    size_t count = 0;
    for (const struct licenses *held = core->licenses_held; held; held = held->next)
        if (held->run->allocation)
            APPEND(departures, count, departure_of(core, held->run->allocation, held));
    if (count)
        qsort(departures, count, sizeof *departures, sooner_first);
    timeline->work += 4 * count;
    for (size_t i = 0; i < count && departures[i].time != NEVER; i++)
        FOR_EACH_NEED (need, (const struct licenses *)departures[i].what)
            *profile_extend(&timeline->licenses[need->index], departures[i].time) += need->count;
    for (const struct booking *booking = timeline->placed; booking; booking = booking->next)
        trace_booked_licenses(core, booking);
    timeline->are_licenses_fresh = true;
}

const struct profile *timeline_of_license(struct core *core, uint32_t index)
{
    if (!core->timeline->are_licenses_fresh)
        trace_licenses(core);
    return &core->timeline->licenses[index];
}

void booking_init(struct booking *booking, int64_t start, int64_t end, const struct fit *fit,
                  const struct licenses *licenses)
{
    *booking = (struct booking){ .start = start, .end = end, .licenses = licenses_copy(licenses) };
    if (!fit)
        return;
    booking->fit = *fit;
    booking->fit.picks = xcalloc(fit->count, sizeof *fit->picks);
    booking->claims = xcalloc(fit->count, sizeof *booking->claims);
    for (uint32_t i = 0; i < fit->count; i++) {
        struct pick *pick = &booking->fit.picks[i];
        *pick = fit->picks[i];
        pick->devices = stock_copy(pick->devices, NULL);
        booking->claims[i] = (struct claim){ .booking = booking, .pick = pick };
    }
}

void booking_release(struct core *core, struct booking *booking)
{
    booking_lift(core, booking);
    for (uint32_t i = 0; i < booking->fit.count; i++)
        free((void *)booking->fit.picks[i].devices);
    free(booking->fit.picks);
    free(booking->claims);
    licenses_destroy(&booking->licenses);
}

void booking_place(struct core *core, struct booking *booking)
{
    struct timeline *timeline = core->timeline;
    if (booking->is_placed || booking->start == NEVER)
        return;
    booking->is_placed = true;
    DL_APPEND(timeline->placed, booking);
    for (uint32_t i = 0; i < booking->fit.count; i++) {
        struct claim *claim = &booking->claims[i];
        struct track *track = &timeline->tracks[claim->pick->node->rank];
        DL_APPEND(track->claims, claim);
        if (track->is_fresh)
            trace_claim(core, claim, &track->profile);
    }
    if (timeline->are_licenses_fresh)
        trace_booked_licenses(core, booking);
}

void booking_lift(struct core *core, struct booking *booking)
{
    struct timeline *timeline = core->timeline;
    if (!booking->is_placed)
        return;
    booking->is_placed = false;
    DL_DELETE(timeline->placed, booking);
    for (uint32_t i = 0; i < booking->fit.count; i++) {
        struct claim *claim = &booking->claims[i];
        struct track *track = &timeline->tracks[claim->pick->node->rank];
        DL_DELETE(track->claims, claim);
        track->is_fresh = false;
    }
    timeline->are_licenses_fresh &= !booking->licenses;
}
