#include "controller/core/preempt/pauses.h"

#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/suspension.h"
#include "controller/core/output.h"
#include "controller/core/preempt/tenures.h"
#include "controller/core/timeline/timeline.h"

struct runs {
    struct run **items;
    size_t count;
};

static void runs_free(struct runs *runs)
{
    free((void *)runs->items);
}

#define SCOPED_RUNS(name) OWNED(runs_free) struct runs name = { 0 }

bool has_waited_longer(const struct heap_item *a, const struct heap_item *b)
{
    return CONTAINER_OF(a, struct tenure, in_line)->pause_order <
           CONTAINER_OF(b, struct tenure, in_line)->pause_order;
}

void run_pause(struct core *core, struct run *run)
{
    SCRATCH_SCOPE(core);
    if (run->state != JOB_STATE_RUNNING)
        return;
    struct job *job = run_load(core, run);
    job->pause_order = take_serial(core);
    run_suspend(core, run, job);
}

static bool are_mates(const struct tenure *a, const struct tenure *b)
{
    return a && b && a->takes_turns && b->takes_turns &&
           a->echelon->footing.partition == b->echelon->footing.partition;
}

static bool can_be_paused(const struct tenure *tenure)
{
    return tenure->run->state == JOB_STATE_RUNNING && !tenure->is_leaving &&
           !tenure->run->site_stage;
}

/* Of a job that has some of the paused one's cores. */
static bool is_in_the_way(const struct core *core, const struct allocation *other,
                          const struct tenure *paused)
{
    const struct tenure *tenure = other->run->annex->tenure;
    if (!allocation_holds_cores(other))
        return false;
    if (are_mates(tenure, paused))
        return !other->suspended;
    if (tenure && tenure_may_preempt(core, tenure, paused))
        return true;
    const struct allocation *own = paused->run->allocation;
    return !other->suspended &&
           !(own->jobs_per_core && other->jobs_per_core && own->partition == other->partition);
}

/* With `mates`, those that could be paused and have had a turn since `since` are listed instead. */
static bool is_blocked(const struct core *core, const struct tenure *paused, struct runs *mates,
                       uint64_t since)
{
    FOR_EACH_SHARE (own, paused->run->allocation) {
        if (own->node->unsettled || own->node->pledges)
            return true;
        for (const struct share *share = own->node->shares; share; share = share->next) {
            if (share == own || !hwloc_bitmap_intersects(share->cores, own->cores) ||
                !is_in_the_way(core, share->allocation, paused))
                continue;
            struct tenure *other = share->allocation->run->annex->tenure;
            if (!mates || !are_mates(other, paused) || !can_be_paused(other) ||
                other->listed_in == since)
                return true;
            APPEND(mates->items, mates->count, other->run);
        }
    }
    return false;
}

static void resume(struct core *core, struct run *run)
{
    SCRATCH_SCOPE(core);
    run_resume(core, run, run_load(core, run));
}

/* One that was resumed has no tenure, if preemption has been turned off meanwhile. */
static bool is_paused(const struct run *run)
{
    return run->annex->tenure && run->annex->tenure->pause_order;
}

/* The components of a job go on together. */
static void resume_if_free(struct core *core, struct run *run)
{
    struct tenure *party[MAX_COMPONENTS];
    size_t count = is_paused(run) ? tenure_party(core, run->annex->tenure, party) : 0;
    for (size_t i = 0; i < count; i++)
        if (party[i]->pause_order && is_blocked(core, party[i], NULL, 0))
            return;
    for (size_t i = 0; i < count; i++)
        if (party[i]->pause_order)
            resume(core, party[i]->run);
}

/* Those that have waited longest take their cores from those that have had them. */
static void turn(struct core *core, struct timer *timer)
{
    struct preemption *preemption = core->preemption;
    uint64_t round = ++preemption->searches;
    SCOPED_RUNS(waiting);
    for (struct heap_item *item; (item = heap_first(&preemption->line));) {
        heap_remove(&preemption->line, item);
        APPEND(waiting.items, waiting.count, CONTAINER_OF(item, struct tenure, in_line)->run);
    }
    for (size_t i = 0; i < waiting.count; i++) {
        struct run *run = waiting.items[i];
        SCOPED_RUNS(mates);
        if (is_blocked(core, run->annex->tenure, &mates, round)) {
            heap_put(&preemption->line, &run->annex->tenure->in_line);
            continue;
        }
        for (size_t j = 0; j < mates.count; j++)
            run_pause(core, mates.items[j]);
        resume(core, run);
        run->annex->tenure->listed_in = round;
    }
    preemption->last_turn = wall_time(core);
}

/* Of two that run on one core, the later to have come waits. */
static void pause_newcomers(struct core *core, const struct live_node *node)
{
    for (const struct share *share = node->sharers > 1 ? node->shares : NULL; share;
         share = share->next) {
        struct run *run = share->allocation->run;
        if (!run->annex->tenure || !run->annex->tenure->takes_turns ||
            !can_be_paused(run->annex->tenure))
            continue;
        for (const struct share *other = node->shares; other; other = other->next) {
            const struct tenure *mate = other->allocation->run->annex->tenure;
            if (other != share && are_mates(mate, run->annex->tenure) &&
                !other->allocation->suspended &&
                (mate->is_leaving || mate->start_time < run->annex->tenure->start_time ||
                 (mate->start_time == run->annex->tenure->start_time &&
                  mate->run->serial < run->serial)) &&
                hwloc_bitmap_intersects(share->cores, other->cores)) {
                run_pause(core, run);
                break;
            }
        }
    }
}

/* What it has left, after the jobs that have its cores; zero if that is not known. */
static int64_t foresee_end(struct core *core, struct run *run)
{
    SCRATCH_SCOPE(core);
    const struct job *job = run_load(core, run);
    if (run->annex->tenure->takes_turns || !job_limit_time(job))
        return 0;
    int64_t resumption = wall_time(core);
    FOR_EACH_SHARE (own, run->allocation)
        for (const struct share *share = own->node->shares; share; share = share->next) {
            if (share == own || !hwloc_bitmap_intersects(share->cores, own->cores) ||
                !is_in_the_way(core, share->allocation, run->annex->tenure))
                continue;
            if (!share->allocation->expected_end)
                return 0;
            resumption = MAX(resumption, share->allocation->expected_end);
        }
    return resumption + MAX(job_limit_time(job) - job->suspend_time, 0);
}

static int by_pause_order(const void *left, const void *right)
{
    uint64_t a = (*(struct run *const *)left)->annex->tenure->pause_order;
    uint64_t b = (*(struct run *const *)right)->annex->tenure->pause_order;
    return (a > b) - (a < b);
}

static void resume_on(struct core *core, hwloc_const_bitmap_t nodes)
{
    uint64_t round = ++core->preemption->searches;
    SCOPED_RUNS(paused);
    FOR_EACH_BIT (rank, nodes) {
        for (struct share *share = core->ranked_nodes[rank]->shares; share; share = share->next) {
            struct tenure *tenure = share->allocation->run->annex->tenure;
            if (!tenure || !tenure->pause_order || tenure->listed_in == round)
                continue;
            tenure->listed_in = round;
            APPEND(paused.items, paused.count, tenure->run);
        }
    }
    if (paused.count)
        qsort((void *)paused.items, paused.count, sizeof *paused.items, by_pause_order);
    for (size_t i = 0; i < paused.count; i++)
        resume_if_free(core, paused.items[i]);
    /* The latest first, since those that were paused earlier may be waiting for it. */
    for (size_t i = paused.count; i-- > 0;)
        if (is_paused(paused.items[i]))
            timeline_set_end(core, paused.items[i]->allocation, foresee_end(core, paused.items[i]));
}

void pauses_review(struct core *core, hwloc_const_bitmap_t nodes)
{
    struct preemption *preemption = core->preemption;
    FOR_EACH_BIT (rank, nodes)
        pause_newcomers(core, core->ranked_nodes[rank]);
    if (preemption->pauses)
        resume_on(core, nodes);
    struct heap_item *first = heap_first(&preemption->line);
    if (!first) {
        timer_cancel(&core->calendar, &preemption->turn);
        return;
    }
    int64_t since =
        MAX(CONTAINER_OF(first, struct tenure, in_line)->suspend_time, preemption->last_turn);
    timer_set(&core->calendar, &preemption->turn,
              SECONDS(since + core->settings->preempt.time_slice), turn);
}
