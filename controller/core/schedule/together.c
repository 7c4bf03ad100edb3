#include "controller/core/schedule/together.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/gres/stock.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/limits.h"
#include "controller/core/schedule/labels.h"
#include "controller/core/schedule/queue.h"
#include "controller/core/timeline/plans.h"
#include "schemas/base/text.h"

/* A component that finds its nodes taken by an earlier one chooses first in the next order. */
enum { MAX_ORDERS = 4 };

struct seeker {
    struct run *run; /* NULL before submission */
    uint32_t offset;
    const struct shape **shapes; /* one for each of its partitions */
    size_t shape_count;
    const struct shape *chosen;
    struct fit fit;
};

struct party {
    struct core *core;
    struct seeker *seekers;
    size_t count;
    uint32_t uid;
    hwloc_const_bitmap_t nodes; /* NULL for all */
    struct room *rooms;         /* of an idle cluster, to try things out on; NULL takes real ones */
    const struct chance *chance; /* if it is starting */
};

/* Nodes that are taken or given back on trial are no news, or each pass would ask for another. */
static void occupy(const struct party *party, const struct seeker *seeker)
{
    if (!party->rooms) {
        bool must_schedule = party->core->must_schedule;
        allocation_create(party->core, seeker->run, seeker->chosen, &seeker->fit);
        party->core->must_schedule = must_schedule;
        return;
    }
    for (uint32_t i = 0; i < seeker->fit.count; i++) {
        const struct pick *pick = &seeker->fit.picks[i];
        struct room *room = &party->rooms[pick->node->rank];
        room->cores -= MIN(pick->cores, room->cores);
        if (party->core->settings->count_memory)
            room->memory -= MIN(pick->memory, room->memory);
        room->jobs++;
        if (pick->devices) {
            struct stock *left = stock_copy(room->stock, &party->core->scratch);
            stock_take(left, pick->devices);
            room->stock = left;
        }
    }
}

static void vacate(const struct party *party, const struct seeker *seeker)
{
    FREED int64_t *last_busy = xcalloc(seeker->fit.count, sizeof *last_busy);
    for (uint32_t i = 0; i < seeker->fit.count; i++)
        last_busy[i] = seeker->fit.picks[i].node->last_busy;
    bool must_schedule = party->core->must_schedule;
    allocation_destroy(party->core, &seeker->run->allocation);
    party->core->must_schedule = must_schedule;
    for (uint32_t i = 0; i < seeker->fit.count; i++)
        seeker->fit.picks[i].node->last_busy = last_busy[i];
}

static bool fits_to_start(const struct party *party, struct seeker *seeker,
                          hwloc_const_bitmap_t nodes)
{
    const struct wish wish = wish_of(seeker->run, seeker->chosen);
    const struct outlook outlook = chance_outlook(party->core, party->chance, &wish, wish.minutes);
    return outlook_fit(&outlook, seeker->run, nodes, &seeker->fit);
}

static bool seat(const struct party *party, struct seeker *seeker)
{
    struct core *core = party->core;
    OWNED(bitmap_destroy) hwloc_bitmap_t allowed = NULL;
    hwloc_const_bitmap_t nodes =
        party->rooms ? party->nodes : labels_allow(core, seeker->run, party->nodes, &allowed);
    for (size_t i = 0; i < seeker->shape_count; i++) {
        const struct shape *shape = seeker->chosen = seeker->shapes[i];
        const struct pool pool = { .rooms = party->rooms ? party->rooms : core->rooms,
                                   .nodes = nodes ? nodes : shape->eligible,
                                   .uid = party->uid };
        if (party->chance ? fits_to_start(party, seeker, pool.nodes)
                          : fit_find(core, shape, &pool, &seeker->fit)) {
            occupy(party, seeker);
            return true;
        }
    }
    return false;
}

/* After a failure, the seeker who was left without room is the first. */
static bool seat_all(const struct party *party)
{
    const struct core *core = party->core;
    struct seeker *seekers = party->seekers;
    for (unsigned order = 0; order < MAX_ORDERS; order++) {
        if (party->rooms)
            memcpy(party->rooms, core->empty_rooms, core->node_count * sizeof *party->rooms);
        size_t seated = 0;
        while (seated < party->count && seat(party, &seekers[seated]))
            seated++;
        if (seated == party->count)
            return true;
        if (seated == 0)
            break;
        for (size_t i = 0; !party->rooms && i < seated; i++)
            vacate(party, &seekers[i]);
        struct seeker left_out = seekers[seated];
        memmove(seekers + 1, seekers, seated * sizeof *seekers);
        seekers[0] = left_out;
    }
    return false;
}

static struct seeker seeker_of_job(struct core *core, const struct job *job)
{
    size_t count;
    const char **names = text_split(&core->scratch, job->partition, ',', &count);
    struct seeker seeker = { .offset = job->het_offset,
                             .shapes = SCRATCH_NEW(core, const struct shape *, count) };
    for (size_t i = 0; i < count; i++) {
        struct error ignored;
        const struct shape *shape = shape_get(core, job, partition_find(core, names[i]), &ignored);
        if (shape && !shape->obstacle)
            seeker.shapes[seeker.shape_count++] = shape;
    }
    return seeker;
}

int together_check(struct core *core, const struct job *components, size_t count,
                   struct error *error)
{
    struct party party = { .core = core,
                           .seekers = SCRATCH_NEW(core, struct seeker, count),
                           .uid = components->uid,
                           .rooms = SCRATCH_NEW(core, struct room, core->node_count) };
    /* One that has no shape was admitted to wait for its partition to change. */
    for (size_t i = 0; i < count; i++) {
        party.seekers[party.count] = seeker_of_job(core, &components[i]);
        party.count += party.seekers[party.count].shape_count > 0;
    }
    if (seat_all(&party))
        return 0;
    return fail(error, ERROR_CODE_NODE_CONFIG,
                "the components must run at the same time, and even with every node idle the "
                "others leave too little for component %u",
                party.seekers->offset);
}

static struct party party_of(struct core *core, const struct run *run, hwloc_const_bitmap_t nodes)
{
    struct party party = { .core = core,
                           .seekers = SCRATCH_NEW(core, struct seeker, run->het_count),
                           .uid = run->uid,
                           .nodes = nodes };
    for (uint32_t offset = 0; offset < run->het_count; offset++) {
        struct run *component = component_of(core, run, offset);
        if (!component || component->state != JOB_STATE_PENDING)
            continue;
        struct seeker *seeker = &party.seekers[party.count++];
        const struct ticket *ticket;
        size_t count;
        LL_COUNT(component->tickets, ticket, count);
        *seeker = (struct seeker){
            .run = component,
            .offset = offset,
            .shapes = SCRATCH_NEW(core, const struct shape *, count),
        };
        LL_FOREACH (component->tickets, ticket)
            seeker->shapes[seeker->shape_count++] = ticket->shape;
    }
    return party;
}

static bool has_idle_choice(const struct core *core, const struct seeker *seeker)
{
    for (size_t i = 0; i < seeker->shape_count; i++)
        FOR_EACH_BIT (rank, seeker->shapes[i]->eligible)
            if (core->rooms[rank].jobs)
                return false;
    return true;
}

bool together_can_wait(struct core *core, const struct run *run)
{
    SCRATCH_SCOPE(core);
    struct party party = party_of(core, run, core->alive);
    party.rooms = SCRATCH_NEW(core, struct room, core->node_count);
    if (components_obstacle(core, run) || !seat_all(&party))
        return false;
    /* The trial counts only cores and memory, so the real nodes have the last word. */
    for (size_t i = 0; i < party.count; i++)
        if (!has_idle_choice(core, &party.seekers[i]))
            return true;
    party.rooms = NULL;
    if (!seat_all(&party))
        return false;
    for (size_t i = 0; i < party.count; i++)
        vacate(&party, &party.seekers[i]);
    return true;
}

static int leader_last(const void *left, const void *right)
{
    const struct seeker *a = left, *b = right;
    return (a->offset < b->offset) - (a->offset > b->offset);
}

static bool is_within_limits(const struct party *party)
{
    struct seating *seatings = SCRATCH_NEW(party->core, struct seating, party->count);
    for (size_t i = 0; i < party->count; i++) {
        const struct seeker *seeker = &party->seekers[i];
        seatings[i] = (struct seating){ seeker->run->tickets, &seeker->fit };
        while (seatings[i].ticket->shape != seeker->chosen)
            seatings[i].ticket = seatings[i].ticket->next;
    }
    if (limits_allow_together(party->core, seatings, party->count))
        return true;
    for (size_t i = 0; i < party->count; i++)
        vacate(party, &party->seekers[i]);
    return false;
}

bool together_start(struct core *core, const struct run *run, const struct chance *chance)
{
    SCRATCH_SCOPE(core);
    struct party party = party_of(core, run, chance->open);
    party.chance = chance;
    if (components_obstacle(core, run) || !seat_all(&party) || !is_within_limits(&party))
        return false;
    /* The leader's script, or its client, is told where the others run. */
    qsort(party.seekers, party.count, sizeof *party.seekers, leader_last);
    for (const struct seeker *seeker = party.seekers; seeker < party.seekers + party.count;
         seeker++) {
        struct job *job = run_load(core, seeker->run);
        job->backfilled = chance->passes_others;
        plans_drop(core, job->serial);
        run_start(core, seeker->run, job, seeker->chosen, &seeker->fit);
    }
    return true;
}
