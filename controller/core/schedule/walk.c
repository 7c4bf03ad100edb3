#include "controller/core/schedule/walk.h"

/* In a heap nothing comes before its parent, so the next ticket is always a child of one that has
 * been taken: in its lane's heap, or as the first of a lane, in its shape's. */
struct candidate {
    struct heap_item item;
    struct ticket *ticket;
    bool *is_skipped; /* one for each lane */
};

static bool comes_sooner(const struct heap_item *a, const struct heap_item *b)
{
    return ticket_is_ahead(CONTAINER_OF(a, struct candidate, item)->ticket,
                           CONTAINER_OF(b, struct candidate, item)->ticket);
}

static void add_ticket(struct queue_walk *walk, struct ticket *ticket, bool *is_skipped)
{
    struct candidate *candidate = ARENA_NEW(&walk->arena, struct candidate, 1);
    candidate->ticket = ticket;
    candidate->is_skipped = is_skipped;
    heap_put(&walk->frontier, &candidate->item);
}

static void add_lane(struct queue_walk *walk, const struct heap_item *item)
{
    if (item)
        add_ticket(walk, lane_first_ticket(CONTAINER_OF(item, struct lane, item)),
                   ARENA_NEW(&walk->arena, bool, 1));
}

void queue_walk_add_shape(struct queue_walk *walk, const struct shape *shape)
{
    walk->frontier.before = comes_sooner;
    add_lane(walk, heap_first(&shape->lanes));
}

static void add_followers(struct queue_walk *walk, const struct candidate *taken)
{
    const struct ticket *ticket = taken->ticket;
    const struct lane *lane = ticket->lane;
    for (uint32_t side = 0; side < 2; side++) {
        struct heap_item *child = heap_child(&lane->tickets, &ticket->item, side);
        if (child)
            add_ticket(walk, CONTAINER_OF(child, struct ticket, item), taken->is_skipped);
        if (ticket == lane_first_ticket(lane))
            add_lane(walk, heap_child(&ticket->shape->lanes, &lane->item, side));
    }
}

struct ticket *queue_walk_next(struct queue_walk *walk)
{
    struct heap_item *first;
    while ((first = heap_first(&walk->frontier))) {
        heap_remove(&walk->frontier, first);
        const struct candidate *candidate = CONTAINER_OF(first, struct candidate, item);
        if (*candidate->is_skipped)
            continue;
        add_followers(walk, candidate);
        walk->last_is_skipped = candidate->is_skipped;
        return candidate->ticket;
    }
    return NULL;
}

void queue_walk_skip_lane(struct queue_walk *walk)
{
    *walk->last_is_skipped = true;
}

void queue_walk_release(struct queue_walk *walk)
{
    heap_release(&walk->frontier);
    arena_release(&walk->arena);
}
