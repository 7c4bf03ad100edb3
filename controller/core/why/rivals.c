/* Who is ahead of a pending job, and by which factor of priority. */
#include "controller/core/accounts/accounts.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/priority/factors.h"
#include "controller/core/rights.h"
#include "controller/core/schedule/walk.h"
#include "controller/core/why/inquest.h"
#include "schemas/base/text.h"

#include <inttypes.h>

enum { RIVALS_COUNTED = 2000, SHAPES_SEARCHED = 4096 };

enum {
    BY_AGE,
    BY_FAIR_SHARE,
    BY_ASSOCIATION,
    BY_SIZE,
    BY_PARTITION,
    BY_QOS,
    BY_TRES,
    BY_SITE,
    BY_NICE,
    FACTOR_COUNT
};

static const char *const factor_names[FACTOR_COUNT] = {
    "time in the queue",
    "fair share",
    "its association's priority",
    "size",
    "partition",
    "QOS",
    "the resources that it asks for",
    "the site's factor",
    "--nice",
};

struct score {
    uint32_t priority;
    bool is_fixed;
    double points[FACTOR_COUNT];
};

/* As sprio shows it. */
static struct score score_of(struct core *core, const struct ticket *ticket)
{
    const struct factors *weights = &core->settings->priority.weights;
    FREED struct job_factors *rows = NULL;
    size_t count = 0;
    priority_explain(core, ticket->run, run_load(core, ticket->run), &rows, &count);
    for (size_t i = 0; i < count; i++) {
        const struct factors *of = rows[i].factors;
        if (!text_equal(rows[i].partition, ticket->shape->partition->declared->name))
            continue;
        struct score score = { rows[i].priority, .is_fixed = !of,
                               .points = {
                                   [BY_SITE] = (double)rows[i].site, [BY_NICE] = -rows[i].nice } };
        if (!of || !core->settings->priority.multifactor)
            return score;
        score.points[BY_AGE] = weights->age * of->age;
        score.points[BY_FAIR_SHARE] = weights->fair_share * of->fair_share;
        score.points[BY_ASSOCIATION] = weights->association * of->association;
        score.points[BY_SIZE] = weights->size * of->size;
        score.points[BY_PARTITION] = weights->partition * of->partition;
        score.points[BY_QOS] = weights->qos * of->qos;
        score.points[BY_TRES] = factors_weighted(
            core, &(struct factors){ .tres = of->tres, .tres_count = of->tres_count });
        return score;
    }
    return (struct score){ ticket->run->priority, .is_fixed = true };
}

static const char *lead_in_points(const struct inquest *inquest, const struct ticket *own,
                                  const struct ticket *other)
{
    struct core *core = inquest->core;
    struct arena *arena = inquest->story->arena;
    const struct sender *sender = &inquest->request->sender;
    const struct score mine = score_of(core, own), theirs = score_of(core, other);
    if (theirs.priority <= mine.priority)
        return "it has the same priority, and came first";
    size_t best = 0;
    for (size_t i = 0; i < FACTOR_COUNT; i++)
        if (theirs.points[i] - mine.points[i] > theirs.points[best] - mine.points[best])
            best = i;
    bool is_shown = may_see(core, sender, other->run);
    const char *lead = is_shown ? arena_printf(arena, "its priority is %u against %u",
                                               theirs.priority, mine.priority)
                                : "its priority is higher";
    if (mine.is_fixed || theirs.is_fixed)
        return arena_printf(arena, "%s, and %s was set by hand", lead,
                            theirs.is_fixed ? "it" : "this job's");
    if (theirs.points[best] - mine.points[best] < 0.5)
        return lead;
    const struct live_association *association = other->run->association;
    if (!is_shown || best == BY_NICE ||
        (best == BY_FAIR_SHARE && association && !may_see_usage(core, sender, association->record)))
        return arena_printf(arena, "%s, mostly by %s", lead, factor_names[best]);
    return arena_printf(arena, "%s, mostly by %s (%.0f points against %.0f)", lead,
                        factor_names[best], theirs.points[best], mine.points[best]);
}

/* In the order of ticket_is_ahead. */
static const char *lead_of(const struct inquest *inquest, const struct ticket *own,
                           const struct ticket *other)
{
    const struct partition *mine = own->shape->partition->declared,
                           *theirs = other->shape->partition->declared;
    if (other->shape->reservation && !own->shape->reservation)
        return "jobs of reservations go first";
    if (theirs->priority_tier == mine->priority_tier)
        return lead_in_points(inquest, own, other);
    if (is_hidden(inquest, PRIVATE_PARTITIONS) ||
        !may_see(inquest->core, &inquest->request->sender, other->run))
        return "its partition has a higher PriorityTier";
    return arena_printf(inquest->story->arena, "its partition %s has PriorityTier=%u against %u",
                        theirs->name, theirs->priority_tier, mine->priority_tier);
}

/* Returns whether those were all. The top of a heap has the best, so a cut leaves out the worst. */
static bool walk_rivals(struct core *core, const struct ticket *own, struct queue_walk *walk)
{
    bool is_whole = true;
    for (size_t p = 0; p < core->partition_count; p++) {
        const struct heap *shapes = &core->partitions[p].shapes;
        if (!hwloc_bitmap_intersects(core->partitions[p].nodes, own->shape->eligible))
            continue;
        is_whole &= shapes->count <= SHAPES_SEARCHED;
        for (uint32_t i = 0; i < MIN(shapes->count, SHAPES_SEARCHED); i++) {
            const struct shape *shape = CONTAINER_OF(heap_at(shapes, i), struct shape, item);
            if (ticket_is_ahead(queue_first_ticket(shape), own) &&
                hwloc_bitmap_intersects(shape_wanted_nodes(shape), own->shape->eligible))
                queue_walk_add_shape(walk, shape);
        }
    }
    return is_whole;
}

/* A job that has several tickets among them counts for its best. */
static bool is_best_of_its_run(const struct ticket *ticket, const struct ticket *own)
{
    for (const struct ticket *each = ticket->run->tickets; each; each = each->next)
        if (each != ticket && !each->lane->list && ticket_is_ahead(each, ticket) &&
            hwloc_bitmap_intersects(shape_wanted_nodes(each->shape), own->shape->eligible))
            return false;
    return true;
}

bool explain_rivals(const struct inquest *inquest, const struct ticket *own)
{
    struct story *story = inquest->story;
    OWNED(queue_walk_release) struct queue_walk walk = { 0 };
    bool is_whole = walk_rivals(inquest->core, own, &walk);
    const struct ticket *first[NAMED_IN_A_STORY], *ticket;
    size_t named = 0, seen = 0;
    uint64_t jobs = 0, owners = 0;
    for (;
         seen < RIVALS_COUNTED && (ticket = queue_walk_next(&walk)) && ticket_is_ahead(ticket, own);
         seen++) {
        const struct run *run = ticket->run;
        bool is_of_same_job = run->id - run->het_offset == own->run->id - own->run->het_offset;
        if (is_of_same_job || !is_best_of_its_run(ticket, own))
            continue;
        jobs += run->job_count;
        owners += run->uid == own->run->uid ? run->job_count : 0;
        if (named < (story->prefix ? 1 : COUNT_OF(first)))
            first[named++] = ticket;
    }
    if (!jobs)
        return false;
    bool is_cut = !is_whole || seen == RIVALS_COUNTED;
    if (jobs > 1)
        narrate(story, WHY_KIND_AHEAD, "%s%" PRIu64 " jobs are ahead of it for these nodes%s.",
                is_cut ? "At least " : "", jobs,
                !owners || is_cut ? ""
                : owners == jobs
                    ? ", all of the same user"
                    : arena_printf(story->arena, ", %" PRIu64 " of the same user", owners));
    for (size_t i = 0; i < named; i++)
        narrate(story, WHY_KIND_AHEAD, "%s is ahead: %s.",
                opening_words(story, other_job_words(inquest, first[i]->run)),
                lead_of(inquest, own, first[i]));
    return true;
}
