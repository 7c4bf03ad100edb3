#include "controller/core/preempt/victims.h"

#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/preempt/tenures.h"
#include "controller/core/workflow/licenses.h"

/* A wider job does not move its tasks between nodes to spare a victim: each try costs a fit. */
enum { MOST_NODES_REDEALT = 32 };

struct source {
    struct echelon *echelon;
    struct terms terms;
};

struct search {
    struct trial *trial;
    struct source *sources;
    size_t source_count;
    struct tenure **drawn; /* from the sources, to be put back */
    size_t drawn_count;
    struct victim *candidates; /* in the order in which they make way */
    size_t count;
    size_t supposed;     /* so many of them, from the first, have a verdict */
    bool keeps_nodes;    /* verdicts add no nodes to the trial */
    hwloc_bitmap_t open; /* the trial's nodes before any verdict */
};

static struct tenure *first_of(const struct source *source)
{
    struct heap_item *item = heap_first(&source->echelon->tenures);
    return item ? CONTAINER_OF(item, struct tenure, in_echelon) : NULL;
}

/* A job that is suspended already loses nothing. */
static bool source_goes_first(const struct source *a, const struct source *b, bool youngest_first)
{
    const struct tenure *of_a = first_of(a), *of_b = first_of(b);
    bool a_is_free = of_a->pause_order && a->terms.action == PREEMPT_ACTION_SUSPEND;
    bool b_is_free = of_b->pause_order && b->terms.action == PREEMPT_ACTION_SUSPEND;
    if (a_is_free != b_is_free)
        return a_is_free;
    if (!youngest_first && a->terms.level != b->terms.level)
        return a->terms.level < b->terms.level;
    return tenure_goes_first(of_a, of_b, youngest_first);
}

static struct tenure *draw(struct search *search)
{
    bool youngest_first = search->trial->core->settings->preempt.youngest_first;
    const struct source *best = NULL;
    for (size_t i = 0; i < search->source_count; i++) {
        const struct source *source = &search->sources[i];
        if (first_of(source) && (!best || source_goes_first(source, best, youngest_first)))
            best = source;
    }
    if (!best)
        return NULL;
    struct tenure *tenure = first_of(best);
    heap_remove(&best->echelon->tenures, &tenure->in_echelon);
    APPEND(search->drawn, search->drawn_count, tenure);
    return tenure;
}

static void end_exemption(struct core *core, struct timer *timer)
{
    timer->at_us = 0;
    core->must_schedule = true;
}

static bool is_exempt(struct core *core, const struct tenure *tenure, struct terms terms)
{
    int64_t until = tenure->start_time + terms.exempt_seconds;
    if (until <= wall_time(core))
        return false;
    struct timer *timer = &core->preemption->exemption;
    if (!timer->at_us || SECONDS(until) < timer->at_us)
        timer_set(&core->calendar, timer, SECONDS(until), end_exemption);
    return true;
}

static bool reclaims_licenses(const struct trial *trial)
{
    return trial->spare_licenses && trial->core->settings->preempt.reclaim_licenses;
}

static bool is_of_use(const struct trial *trial, const struct tenure *tenure)
{
    FOR_EACH_SHARE (share, tenure->run->allocation)
        if (trial_may_use(trial, share->node->rank))
            return true;
    return reclaims_licenses(trial) && tenure->run->annex->licenses;
}

/* What an operator has suspended is left alone, and so is what could not be told now. */
static bool is_within_reach(const struct tenure *tenure)
{
    struct run *run = tenure->run;
    return (run->state == JOB_STATE_RUNNING || tenure->pause_order) && !run->site_stage &&
           run_is_reachable(run);
}

/* OFF if it, or another component of its job, is no candidate. */
static enum preempt_action action_for(const struct trial *trial, struct tenure *tenure)
{
    struct core *core = trial->core;
    struct tenure *party[MAX_COMPONENTS];
    size_t count = tenure_party(core, tenure, party);
    enum preempt_action action = PREEMPT_ACTION_OFF;
    for (size_t i = 0; i < count; i++) {
        struct terms terms = terms_of(core, party[i]->echelon->footing);
        party[i]->listed_in = core->preemption->searches;
        if (!trial_may_preempt(trial, party[i]) || !is_within_reach(party[i]) ||
            is_exempt(core, party[i], terms))
            return PREEMPT_ACTION_OFF;
        action = MAX(action, terms.action);
    }
    return action;
}

static void list_candidates(struct search *search, size_t wanted)
{
    const struct trial *trial = search->trial;
    struct tenure *tenure;
    while (search->count < wanted && (tenure = draw(search))) {
        if (tenure->listed_in == trial->core->preemption->searches || !is_of_use(trial, tenure))
            continue;
        const struct victim victim = { tenure->run, action_for(trial, tenure) };
        if (victim.action)
            APPEND(search->candidates, search->count, victim);
    }
}

static void judge(struct search *search, const struct victim *victim, bool makes_way)
{
    struct trial *trial = search->trial;
    struct tenure *party[MAX_COMPONENTS];
    size_t count = tenure_party(trial->core, victim->run->annex->tenure, party);
    if (makes_way == (victim->run->annex->tenure->verdict != PREEMPT_ACTION_OFF))
        return;
    for (size_t i = 0; i < count; i++) {
        party[i]->verdict = makes_way ? victim->action : PREEMPT_ACTION_OFF;
        if (reclaims_licenses(trial) && victim->action != PREEMPT_ACTION_SUSPEND)
            licenses_add_to(trial->spare_licenses, party[i]->run->annex->licenses,
                            makes_way ? 1 : -1);
        FOR_EACH_SHARE (share, party[i]->run->allocation) {
            uint32_t rank = share->node->rank;
            if (search->keeps_nodes ? hwloc_bitmap_isset(trial->nodes, rank)
                                    : trial_may_use(trial, rank))
                trial_take_node(trial, rank);
        }
    }
}

static bool fits_without_first(struct search *search, size_t count)
{
    while (search->supposed < count)
        judge(search, &search->candidates[search->supposed++], true);
    while (search->supposed > count)
        judge(search, &search->candidates[--search->supposed], false);
    return trial_fits(search->trial);
}

/* Leaves the shortest run of candidates that will do with their verdicts. */
static bool suppose_enough(struct search *search)
{
    size_t too_few = 0, enough = 0;
    while (!fits_without_first(search, enough)) {
        too_few = enough;
        list_candidates(search, MAX(2 * too_few, 1));
        enough = MIN(MAX(2 * too_few, 1), search->count);
        if (enough == too_few)
            return false;
    }
    while (too_few + 1 < enough) {
        size_t middle = too_few + (enough - too_few) / 2;
        *(fits_without_first(search, middle) ? &enough : &too_few) = middle;
    }
    return fits_without_first(search, enough);
}

static int by_node_order(const void *node, const void *pick)
{
    uint32_t a = ((const struct live_node *)node)->order;
    uint32_t b = ((const struct pick *)pick)->node->order;
    return (a > b) - (a < b);
}

static bool crowds_a_pick(const struct trial *trial, const struct victim *victim)
{
    const struct bid *bid = trial->bids;
    const struct pool pool = { trial->core->preemption->rooms, trial->nodes, .uid = bid->run->uid };
    FOR_EACH_SHARE (share, victim->run->allocation) {
        const struct pick *pick =
            bsearch(share->node, bid->fit.picks, bid->fit.count, sizeof *pick, by_node_order);
        if (pick && fit_capacity(trial->core, bid->shape, &pool, share->node) < pick->tasks)
            return true;
    }
    return false;
}

static bool touches(const struct trial *trial, const struct victim *victim)
{
    FOR_EACH_SHARE (share, victim->run->allocation)
        if (hwloc_bitmap_isset(trial->nodes, share->node->rank))
            return true;
    return victim->run->het_count || (reclaims_licenses(trial) && victim->run->annex->licenses);
}

/* Spares each that the job can do without, from the last, and returns the others. */
static size_t reprieve(struct search *search, struct victim *out)
{
    struct trial *trial = search->trial;
    hwloc_bitmap_copy(trial->nodes, search->open);
    for (size_t i = 0; i < trial->bid_count; i++)
        for (uint32_t j = 0; j < trial->bids[i].fit.count; j++)
            hwloc_bitmap_set(trial->nodes, trial->bids[i].fit.picks[j].node->rank);
    search->keeps_nodes = true;
    size_t count = 0;
    for (size_t i = search->supposed; i-- > 0;) {
        const struct victim *victim = &search->candidates[i];
        judge(search, victim, false);
        if (!touches(trial, victim))
            continue;
        bool is_wide = trial->bids->fit.count > MOST_NODES_REDEALT;
        if ((is_wide && crowds_a_pick(trial, victim)) || !trial_fits(trial)) {
            judge(search, victim, true);
            out[count++] = *victim;
        }
    }
    while (search->supposed)
        judge(search, &search->candidates[--search->supposed], false);
    search->keeps_nodes = false;
    hwloc_bitmap_copy(trial->nodes, search->open);
    return count;
}

static void search_release(struct search *search)
{
    search->keeps_nodes = true;
    hwloc_bitmap_zero(search->trial->nodes);
    while (search->supposed)
        judge(search, &search->candidates[--search->supposed], false);
    for (size_t i = 0; i < search->drawn_count; i++)
        heap_put(&search->drawn[i]->echelon->tenures, &search->drawn[i]->in_echelon);
    free((void *)search->drawn);
    free(search->candidates);
    bitmap_destroy(&search->open);
}

static void take_open_nodes(struct trial *trial)
{
    struct core *core = trial->core;
    SCOPED_BITMAP(nodes);
    hwloc_bitmap_copy(nodes, core->open);
    for (const struct tenure *tenure = core->preemption->leaving; tenure; tenure = tenure->next)
        FOR_EACH_SHARE (share, tenure->run->allocation)
            hwloc_bitmap_set(nodes, share->node->rank);
    FOR_EACH_BIT (rank, nodes)
        if (trial_may_use(trial, (uint32_t)rank))
            trial_take_node(trial, (uint32_t)rank);
}

static struct search search_new(struct trial *trial)
{
    struct core *core = trial->core;
    struct echelon *echelons = core->preemption->echelons;
    struct search search = { trial, SCRATCH_NEW(core, struct source, HASH_COUNT(echelons)),
                             .open = bitmap_new() };
    core->preemption->searches++;
    for (struct echelon *echelon = echelons; echelon; echelon = echelon->hh.next)
        if (footing_outranks(core, trial->bids->footing, echelon->footing))
            search.sources[search.source_count++] =
                (struct source){ echelon, terms_of(core, echelon->footing) };
    trial_count_licenses(trial);
    take_open_nodes(trial);
    hwloc_bitmap_copy(search.open, trial->nodes);
    return search;
}

/* The last that was needed may make several before it needless, so each further round tries it
 * first. */
bool victims_choose(struct trial *trial, struct victim **out, size_t *count)
{
    struct core *core = trial->core;
    const struct preempt_settings *settings = &core->settings->preempt;
    OWNED(search_release) struct search search = search_new(trial);
    struct fit *best = SCRATCH_NEW(core, struct fit, trial->bid_count);
    *count = SIZE_MAX;
    for (uint32_t round = 0; suppose_enough(&search); round++) {
        size_t needed = search.supposed;
        struct victim *victims = SCRATCH_NEW(core, struct victim, needed);
        size_t victim_count = reprieve(&search, victims);
        if (victim_count < *count) {
            *out = victims;
            *count = victim_count;
            for (size_t i = 0; i < trial->bid_count; i++)
                best[i] = trial->bids[i].fit;
        }
        if (*count < 2 || settings->strict_order || round == settings->reorder_count)
            break;
        struct victim last = search.candidates[needed - 1];
        memmove(search.candidates + 1, search.candidates, (needed - 1) * sizeof last);
        search.candidates[0] = last;
    }
    for (size_t i = 0; i < trial->bid_count; i++)
        trial->bids[i].fit = best[i];
    if (*count == SIZE_MAX)
        core->preemption->effort += search.drawn_count + bitmap_count(trial->nodes);
    return *count != SIZE_MAX;
}
