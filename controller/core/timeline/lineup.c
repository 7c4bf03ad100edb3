#include "controller/core/timeline/lineup.h"

#include "controller/core/jobs/runs.h"
#include "controller/core/schedule/walk.h"
#include "controller/core/timeline/timeline.h"

enum {
    USUAL_DEPTH = 500,
    /* Unless the site sets a depth, a crowd of one shape does not hide the jobs of other shapes. */
    LATECOMERS_OF_A_SHAPE = 8,
    MAX_LATECOMERS = 2048,
    WORK_FOR_A_TICKET = 8,
};

struct headcount {
    struct headcount_key {
        uint64_t kind, who;
        const void *where;
    } key;
    uint32_t count;
    UT_hash_handle hh;
};

struct census {
    struct headcount *counts;
    struct arena arena;
};

static void census_release(struct census *census)
{
    HASH_CLEAR(hh, census->counts);
    arena_release(&census->arena);
}

static uint32_t *count_of(struct census *census, struct headcount_key key)
{
    struct headcount *found;
    HASH_FIND(hh, census->counts, &key, sizeof key, found);
    if (!found) {
        found = ARENA_NEW(&census->arena, struct headcount, 1);
        found->key = key;
        HASH_ADD(hh, census->counts, key, sizeof key, found);
    }
    return &found->count;
}

/* Counts it, unless bf_max_job_user or one of its like has been reached. */
static bool is_let_in(const struct core *core, struct census *census, const struct ticket *ticket)
{
    const struct backfill_settings *settings = &core->settings->backfill;
    const struct run *run = ticket->run;
    const struct {
        uint32_t most;
        uint64_t who;
        const void *where;
    } quotas[] = {
        { settings->max_of_user, run->uid, NULL },
        { settings->max_of_association, run->uid, run->association },
        { settings->max_of_partition, 0, ticket->shape->partition },
        { settings->max_of_user_in_partition, run->uid, ticket->shape->partition },
    };
    uint32_t *counts[COUNT_OF(quotas)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(quotas); i++) {
        if (!quotas[i].most)
            continue;
        counts[count] =
            count_of(census, (struct headcount_key){ i, quotas[i].who, quotas[i].where });
        if (*counts[count++] >= quotas[i].most)
            return false;
    }
    while (count--)
        ++*counts[count];
    return true;
}

static void add(struct lineup *lineup, const struct ticket *ticket)
{
    APPEND(lineup->places, lineup->count,
           (struct place_in_line){ ticket->run->serial, ticket->shape->partition, ticket->choice });
}

static const struct shape *shape_at(const struct live_partition *partition, uint32_t i)
{
    return CONTAINER_OF(heap_at(&partition->shapes, i), struct shape, item);
}

static int in_queue_order(const void *left, const void *right)
{
    const struct ticket *a = *(struct ticket *const *)left, *b = *(struct ticket *const *)right;
    return ticket_is_ahead(b, a) - ticket_is_ahead(a, b);
}

static void add_latecomers(struct core *core, struct lineup *lineup, struct census *census,
                           const struct ticket *last)
{
    FREED const struct ticket **tickets = NULL;
    size_t count = 0;
    for (size_t p = 0; p < core->partition_count; p++) {
        const struct live_partition *partition = &core->partitions[p];
        if (!hwloc_bitmap_intersects(partition->nodes, core->open))
            continue;
        for (uint32_t i = 0; i < partition->shapes.count && count < MAX_LATECOMERS; i++) {
            OWNED(queue_walk_release) struct queue_walk walk = { 0 };
            queue_walk_add_shape(&walk, shape_at(partition, i));
            const struct ticket *ticket;
            for (int n = 0; n < LATECOMERS_OF_A_SHAPE && (ticket = queue_walk_next(&walk)); n++)
                if (ticket_is_ahead(last, ticket))
                    APPEND(tickets, count, ticket);
        }
    }
    core->timeline->work += 2 * count * WORK_FOR_A_TICKET;
    if (count)
        qsort((void *)tickets, count, sizeof(struct ticket *), in_queue_order);
    for (size_t i = 0; i < count; i++)
        if (is_let_in(core, census, tickets[i]))
            add(lineup, tickets[i]);
}

/* Returns the number of shapes. */
static size_t walk_all(struct core *core, struct queue_walk *walk)
{
    size_t shapes = 0;
    for (size_t p = 0; p < core->partition_count; p++) {
        for (uint32_t i = 0; i < core->partitions[p].shapes.count; i++)
            queue_walk_add_shape(walk, shape_at(&core->partitions[p], i));
        shapes += core->partitions[p].shapes.count;
    }
    core->timeline->work += shapes;
    return shapes;
}

/* The next that is ahead of the draft, and not the one that it would replace. */
static const struct ticket *next_ahead_of(struct core *core, struct queue_walk *walk,
                                          const struct ticket *draft)
{
    const struct ticket *ticket = queue_walk_next(walk);
    while (ticket && ticket->run->serial == draft->run->serial)
        ticket = queue_walk_next(walk);
    core->timeline->work += WORK_FOR_A_TICKET;
    return ticket && ticket_is_ahead(ticket, draft) ? ticket : NULL;
}

bool lineup_would_have(struct core *core, const struct ticket *draft, size_t tickets)
{
    uint32_t set_depth = core->settings->backfill.max_tested;
    OWNED(census_release) struct census census = { 0 };
    OWNED(queue_walk_release) struct queue_walk walk = { 0 }, alike = { 0 };
    size_t shapes = walk_all(core, &walk);
    for (size_t i = 1; i < tickets; i++)
        is_let_in(core, &census, draft);
    for (size_t places = tickets - 1, seen = 0;
         places < (set_depth ? set_depth : USUAL_DEPTH) && seen < MAX_BACKFILL_DEPTH; seen++) {
        const struct ticket *ticket = next_ahead_of(core, &walk, draft);
        if (!ticket)
            return is_let_in(core, &census, draft);
        places += is_let_in(core, &census, ticket);
    }
    if (set_depth || shapes >= MAX_LATECOMERS / LATECOMERS_OF_A_SHAPE)
        return false;
    queue_walk_add_shape(&alike, draft->shape);
    for (int n = 0; n < LATECOMERS_OF_A_SHAPE; n++)
        if (!next_ahead_of(core, &alike, draft))
            return is_let_in(core, &census, draft);
    return false;
}

void lineup_make(struct core *core, struct lineup *lineup)
{
    uint32_t set_depth = core->settings->backfill.max_tested;
    OWNED(census_release) struct census census = { 0 };
    OWNED(queue_walk_release) struct queue_walk walk = { 0 };
    walk_all(core, &walk);
    lineup_release(lineup);
    const struct ticket *ticket = NULL;
    size_t seen = 0;
    for (; lineup->count < (set_depth ? set_depth : USUAL_DEPTH) && seen < MAX_BACKFILL_DEPTH &&
           (ticket = queue_walk_next(&walk));
         seen++)
        if (is_let_in(core, &census, ticket))
            add(lineup, ticket);
    core->timeline->work += seen * WORK_FOR_A_TICKET;
    lineup->plannable = lineup->count;
    if (ticket && !set_depth && !core->settings->strict_fifo)
        add_latecomers(core, lineup, &census, ticket);
}

void lineup_release(struct lineup *lineup)
{
    free(lineup->places);
    *lineup = (struct lineup){ 0 };
}

struct ticket *lineup_ticket(struct core *core, struct place_in_line place)
{
    const struct run *run = run_by_serial(core, place.serial);
    struct ticket *ticket = run ? run->tickets : NULL;
    while (ticket &&
           (ticket->shape->partition != place.partition || ticket->choice != place.choice))
        ticket = ticket->next;
    return ticket && !ticket->lane->list ? ticket : NULL;
}
