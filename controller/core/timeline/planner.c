#include "controller/core/timeline/planner.h"

/* Of the components of one job, each of which may put off the others. */
enum { MAX_ROUNDS = 16 };

static void lift_old(struct core *core, const struct booker *bookers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (bookers[i].old)
            booking_lift(core, &bookers[i].old->booking);
}

static bool still_holds(struct core *core, const struct booker *booker, int64_t from)
{
    struct plan *plan = booker->old;
    const struct wish *wish = &booker->wish;
    if (!plan || plan->shape_serial != wish->shape->serial ||
        plan->least_minutes != wish->least_minutes)
        return false;
    struct booking *booking = &plan->booking;
    if (booking->start == NEVER)
        return true;
    if (booking->start < from) {
        booking->end = time_after(booking->end, from - booking->start);
        booking->start = from;
    }
    const struct outlook outlook = { core, wish, booking->start, .end = booking->end };
    return outlook_holds(&outlook, &booking->fit);
}

static bool place_old(struct core *core, const struct booker *bookers, size_t count, int64_t from)
{
    for (size_t i = 0; i < count; i++) {
        if (!still_holds(core, &bookers[i], from) ||
            bookers[i].old->booking.start != bookers->old->booking.start) {
            lift_old(core, bookers, i);
            return false;
        }
        booking_place(core, &bookers[i].old->booking);
    }
    return true;
}

static void discard_found(struct core *core, struct booker *bookers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        plan_destroy(core, &bookers[i].found);
}

/* Sets each one's `found`, placed, if they can start together before `before`. They may be
 * reordered. Returns that start, NEVER if there is none, and zero if it gave up. */
static int64_t planner_seek(struct core *core, struct booker *bookers, size_t count, int64_t from,
                            int64_t before)
{
    size_t seated = 0;
    for (unsigned round = 0; seated < count && round < MAX_ROUNDS;) {
        SCRATCH_SCOPE(core);
        struct opening opening;
        if (!search_opening(core, &bookers[seated].wish, from, before, &opening)) {
            discard_found(core, bookers, seated);
            return NEVER;
        }
        if (seated && opening.start > from) {
            /* The one that has to wait chooses first, from when the others are no longer in its
             * way. */
            discard_found(core, bookers, seated);
            struct booker late = bookers[seated];
            memmove(bookers + 1, bookers, seated * sizeof *bookers);
            bookers[0] = late;
            from = round++ % 2 ? opening.start : from;
            seated = 0;
            continue;
        }
        from = opening.start;
        bookers[seated].found = plan_new(core, &bookers[seated].wish, &opening);
        booking_place(core, &bookers[seated++].found->booking);
    }
    return seated == count ? from : 0;
}

static void adopt_found(struct core *core, struct booker *bookers, size_t count)
{
    for (struct booker *booker = bookers; booker < bookers + count; booker++) {
        if (!booker->found)
            booker->found = plan_new(core, &booker->wish, NULL);
        plans_replace(core, booker->serial, booker->old, booker->found);
        booker->old = booker->found;
    }
}

/* Returns whether they have plans. */
static bool seek(struct core *core, struct planning *planning, struct booker *bookers, size_t count,
                 bool holds)
{
    int64_t before = holds ? bookers->old->booking.start : NEVER;
    lift_old(core, bookers, count);
    int64_t start = planner_seek(core, bookers, count, planning->from, before);
    if (!start && !holds)
        return false;
    if (!holds || (start && start != NEVER))
        adopt_found(core, bookers, count);
    for (size_t i = 0; i < count; i++) {
        booking_place(core, &bookers[i].old->booking);
        bookers[i].old->premises = planning->premises;
        bookers[i].old->sought_us = core->now.monotonic_us;
    }
    planning->sought_start = bookers->old->booking.start;
    return true;
}

struct plan *planner_book(struct core *core, struct planning *planning, struct booker *bookers,
                          size_t count)
{
    for (struct booker *booker = bookers; booker < bookers + count; booker++)
        booker->old =
            plan_find(core, booker->serial, booker->wish.shape->partition, planning->pass);
    bool holds = place_old(core, bookers, count, planning->from);
    const struct plan *old = bookers->old;
    if (!holds || (old->premises != planning->premises && old->booking.start > planning->from)) {
        if (planning->may_seek && (!holds || old->sought_us <= planning->renews_us))
            holds = seek(core, planning, bookers, count, holds);
        else
            planning->was_cut_short = true;
    }
    for (size_t i = 0; holds && i < count; i++)
        bookers[i].old->pass = planning->pass;
    return holds ? bookers->old : NULL;
}
