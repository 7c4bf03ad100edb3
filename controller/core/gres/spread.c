#include "controller/core/gres/spread.h"

#include "controller/core/state.h"

/* What a node holds, or what nodes must hold together: tasks, GPUs in all, and those of each want.
 */
enum { TASKS, GPUS, FIRST_WANT, MAX_MEASURES = FIRST_WANT + MAX_GRES_ITEMS + 1 };

struct candidate {
    uint32_t index;
    uint64_t *holds;
};

struct team {
    const struct candidate **members;
    size_t count, pinned, measures;
    uint64_t needs[MAX_MEASURES], holds[MAX_MEASURES];
};

static struct candidate candidate_for(const struct spread *spread, uint32_t index, uint32_t tasks)
{
    const struct gres_demand *demand = spread->demand;
    struct gres_supply supply = spread->supply_of(spread->context, index);
    uint64_t *holds = ARENA_NEW(spread->scratch, uint64_t, FIRST_WANT + demand->wants.count);
    uint64_t room = gres_gpu_room(demand, &supply);
    if (demand->tasks_per_gpu)
        room = MIN(room, tasks / demand->tasks_per_gpu);
    for (size_t i = 0; i < demand->wants.count; i++) {
        const struct gres_want *want = &demand->wants.items[i];
        uint64_t gpus = MIN(stock_available(supply.stock, want), want->per[PER_JOB]);
        holds[FIRST_WANT + i] = MIN(gpus, room - holds[GPUS]);
        holds[GPUS] += holds[FIRST_WANT + i];
    }
    holds[TASKS] = tasks;
    return (struct candidate){ index, holds };
}

bool spread_offer(struct spread *spread, const struct shortlist *shortlist, uint32_t index,
                  uint32_t capacity)
{
    if (!capacity)
        return false;
    struct candidate candidate = candidate_for(spread, index, capacity);
    APPEND(spread->candidates, spread->count, candidate);
    return !shortlist->pinned && shortlist->nodes.wanted <= 1 && capacity >= shortlist->tasks &&
           candidate.holds[GPUS] == spread->demand->spanning_gpus;
}

/* What the team would lack with one member for another, each need counting alike. Zero is nothing.
 */
static double shortfall(const struct team *team, const struct candidate *leaving,
                        const struct candidate *joining)
{
    double lack = 0;
    for (size_t i = 0; i < team->measures; i++) {
        uint64_t holds =
            team->holds[i] - (leaving ? leaving->holds[i] : 0) + (joining ? joining->holds[i] : 0);
        if (holds < team->needs[i])
            lack += (double)(team->needs[i] - holds) / (double)team->needs[i];
    }
    return lack;
}

static void join(struct team *team, const struct candidate *candidate)
{
    team->members[team->count++] = candidate;
    for (size_t i = 0; i < team->measures; i++)
        team->holds[i] += candidate->holds[i];
}

static void leave(struct team *team, size_t member)
{
    for (size_t i = 0; i < team->measures; i++)
        team->holds[i] -= team->members[member]->holds[i];
    team->members[member] = team->members[--team->count];
}

static void try_in_place(struct team *team, const struct candidate *candidate)
{
    double least = shortfall(team, NULL, NULL);
    size_t weakest = team->count;
    for (size_t member = team->count; member-- > team->pinned;) {
        double lack = shortfall(team, team->members[member], candidate);
        if (lack < least) {
            least = lack;
            weakest = member;
        }
    }
    if (weakest == team->count)
        return;
    leave(team, weakest);
    join(team, candidate);
}

static bool is_enough(const struct team *team, uint32_t nodes)
{
    return team->count >= nodes && shortfall(team, NULL, NULL) == 0;
}

static bool gather(const struct spread *spread, struct team *team, const struct node_counts *nodes,
                   size_t most)
{
    while (team->count > team->pinned)
        leave(team, team->count - 1);
    for (size_t i = 0; i < spread->count && !is_enough(team, nodes->wanted); i++)
        if (team->count < most)
            join(team, &spread->candidates[i]);
        else
            try_in_place(team, &spread->candidates[i]);
    for (size_t member = team->count; member-- > team->pinned && team->count > nodes->wanted;)
        if (shortfall(team, team->members[member], NULL) == 0)
            leave(team, member);
    return is_enough(team, nodes->least) && team->count <= nodes->most;
}

/* So many nodes would do if all were like the largest. Zero if all of them together would not. */
static size_t fewest_members(const struct spread *spread, const struct team *team)
{
    size_t more = 0;
    for (size_t i = 0; i < team->measures; i++) {
        uint64_t largest = 0, total = team->holds[i];
        for (size_t at = 0; at < spread->count; at++) {
            largest = MAX(largest, spread->candidates[at].holds[i]);
            total += spread->candidates[at].holds[i];
        }
        if (total < team->needs[i])
            return 0;
        if (team->holds[i] < team->needs[i] && largest)
            more = MAX(more, divide_up(team->needs[i] - team->holds[i], largest));
    }
    return team->count + more;
}

static struct team team_of_pinned(const struct spread *spread, const struct shortlist *shortlist)
{
    const struct gres_wants *wants = &spread->demand->wants;
    struct team team = {
        .members =
            ARENA_NEW(spread->scratch, const struct candidate *, shortlist->count + spread->count),
        .pinned = shortlist->count,
        .measures = FIRST_WANT + wants->count,
        .needs[TASKS] = shortlist->tasks,
    };
    for (size_t i = 0; i < wants->count; i++)
        team.needs[FIRST_WANT + i] = wants->items[i].per[PER_JOB];
    struct candidate *pinned = ARENA_NEW(spread->scratch, struct candidate, shortlist->count);
    for (size_t i = 0; i < shortlist->count; i++) {
        pinned[i] =
            candidate_for(spread, shortlist->offers[i].index, shortlist->offers[i].capacity);
        join(&team, &pinned[i]);
    }
    return team;
}

bool spread_choose(struct spread *spread, struct shortlist *shortlist)
{
    const struct node_counts *nodes = &shortlist->nodes;
    struct team team = team_of_pinned(spread, shortlist);
    size_t fewest = fewest_members(spread, &team), packed = MAX(fewest, nodes->wanted);
    bool found = fewest && fewest <= nodes->most &&
                 (gather(spread, &team, nodes, packed) ||
                  (packed < nodes->most && gather(spread, &team, nodes, nodes->most)));
    for (size_t i = team.pinned; found && i < team.count; i++)
        shortlist_pin(shortlist, team.members[i]->index, (uint32_t)team.members[i]->holds[TASKS]);
    free(spread->candidates);
    spread->candidates = NULL;
    spread->count = 0;
    return found;
}

/* One GPU at a time to each node that has the fewest so far. The result is by node and measure. */
static uint64_t *deal_gpus(const struct spread *spread, const struct team *team)
{
    uint64_t *dealt = ARENA_NEW(spread->scratch, uint64_t, team->count * team->measures);
    for (size_t want = FIRST_WANT; want < team->measures; want++) {
        uint64_t left = team->needs[want];
        for (uint64_t level = 1; left && level <= MAX_DEVICES; level++) {
            for (size_t node = 0; left && node < team->count; node++) {
                uint64_t *has = &dealt[node * team->measures];
                if (has[GPUS] < level && has[want] < team->members[node]->holds[want]) {
                    has[GPUS]++;
                    has[want]++;
                    left--;
                }
            }
        }
        if (left)
            abort();
    }
    return dealt;
}

const struct stock **spread_deal(const struct spread *spread, struct shortlist *shortlist,
                                 uint32_t tasks_each)
{
    const struct gres_demand *demand = spread->demand;
    if (!demand)
        return NULL;
    const struct stock **devices =
        ARENA_NEW(spread->scratch, const struct stock *, shortlist->count);
    const uint64_t *dealt = NULL;
    if (gres_spans(demand)) {
        struct team team = team_of_pinned(spread, shortlist);
        dealt = deal_gpus(spread, &team);
    }
    for (size_t i = 0; i < shortlist->count; i++) {
        struct offer *offer = &shortlist->offers[i];
        const uint64_t *has = dealt ? &dealt[i * (FIRST_WANT + demand->wants.count)] : NULL;
        if (has && demand->tasks_per_gpu)
            offer->tasks = (uint32_t)has[GPUS] * demand->tasks_per_gpu;
        struct gres_supply supply = spread->supply_of(spread->context, offer->index);
        devices[i] = gres_choose(demand, &supply, shortlist->tasks ? offer->tasks : tasks_each,
                                 has ? has + FIRST_WANT : NULL, spread->scratch);
    }
    return devices;
}
