/* The controller whose reign names its own store. A commit is durable when the other has it too,
 * or when the witness has recorded that the other is behind. */
#include "controller/replica/pair.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "schemas/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    BEATS_UNTIL_HUNG = 40,
    BEATS_UNTIL_UNHELPED = 4 * BEATS_UNTIL_LOST,
};

/* Whatever it knew before, the witness may since have given control away. So it waits. */
void leader_begin(struct replica *replica)
{
    replica->led_epoch = store_reign(replica->store)->epoch;
    shipper_begin(replica->shipper, replica->led_epoch);
    memset(&replica->leader, 0, sizeof replica->leader);
    replica->leader.waits = true;
    replica->leader.threshold = store_position(replica->store).commits;
    replica->proposal = (struct testimony){ 0 };
    store_hold_back(replica->store, store_written(replica->store));
}

void leader_end(struct replica *replica)
{
    log_info("epoch %" PRIu64 " is over", replica->led_epoch);
    store_hold_back(replica->store, store_durable(replica->store));
    shipper_end(replica->shipper);
    replica->led_epoch = 0;
    replica->follower.leaderless = replica->follower.steady = 0;
    replica->follower.better_placed = 0;
}

void leader_beat(struct replica *replica)
{
    shipper_beat(replica->shipper);
    struct shipping shipping = shipper_status(replica->shipper);
    count_while(replica->leader.waits && !shipping.keeps_up &&
                    shipping.confirmed_written < shipping.newest_written,
                &replica->leader.unhelped);
    count_while(!store_is_idle(replica->store), &replica->leader.writing);
    if (replica->leader.writing == BEATS_UNTIL_HUNG)
        log_error("the store's disk has spent %.0f seconds on one commit, and counts as failed",
                  BEATS_UNTIL_HUNG * BEAT_SECONDS);
}

bool leader_is_hung(const struct replica *replica)
{
    return replica->leader.writing >= BEATS_UNTIL_HUNG;
}

static const struct replica_beat *find_follower(const struct replica *replica, unsigned patience)
{
    const struct replica_beat *other = other_if_heard(replica, patience);
    const struct reign *reign = store_reign(replica->store);
    return other && other->reign->epoch == reign->epoch && other->reign->leader == reign->store
               ? other
               : NULL;
}

static struct testimony testimony_with(const struct replica *replica, bool in_step)
{
    const struct reign *reign = store_reign(replica->store);
    return (struct testimony){ .term = reign->term,
                               .epoch = reign->epoch,
                               .primary = reign->store,
                               .standby = in_step ? replica->other->reign->store : 0,
                               .in_step = in_step };
}

/* A blank witness cannot say whether the other has taken over, so the other must: by following
 * still, after it has seen the same blank. */
static bool may_write(const struct replica *replica, const struct replica_beat *follower)
{
    const struct reign *reign = store_reign(replica->store);
    return hears_witness(replica, BEATS_UNTIL_LOST) &&
           (replica->testimony.term == reign->term || reign->alone ||
            (follower && follower->reign->term == reign->term &&
             follower->testimony == replica->testimony.version));
}

static void set_in_step(struct replica *replica, bool in_step)
{
    if (in_step == replica->leader.in_step)
        return;
    log_line(in_step ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING, "the controller %s %s",
             replica->other_name, in_step ? "is in step" : "has fallen behind");
    replica->leader.in_step = in_step;
    replica->owes_beat = true;
}

/* It waits for the other before it says that that is in step, and stops only after it has said the
 * opposite. */
static void keep_step(struct replica *replica, const struct replica_beat *follower)
{
    bool alone = store_reign(replica->store)->alone && !store_reign_is_changing(replica->store);
    struct shipping shipping = shipper_status(replica->shipper);
    uint64_t durable = store_durable(replica->store);
    if (!replica->leader.waits && shipping.is_close) {
        replica->leader.waits = true;
        replica->leader.threshold = shipping.newest;
    }
    if (!shipping.keeps_up && (alone || is_recorded(replica, testimony_with(replica, false))))
        replica->leader.waits = false;
    set_in_step(replica, replica->leader.waits && shipping.keeps_up &&
                             shipping.confirmed >= replica->leader.threshold);

    bool in_step = replica->leader.in_step && !store_reign(replica->store)->alone;
    if ((in_step || !shipping.keeps_up || !replica->leader.waits) && may_write(replica, follower) &&
        !is_recorded(replica, testimony_with(replica, in_step)))
        propose(replica, testimony_with(replica, in_step), false);

    store_hold_back(replica->store,
                    replica->leader.waits ? MAX(durable, shipping.confirmed_written) : UINT64_MAX);
    if (store_durable(replica->store) > durable)
        replica->options.confirmed(replica->options.context);
}

/* To be heard is not enough: one of the others must also take what it is sent. */
static void confirm(struct replica *replica)
{
    const struct reign *reign = store_reign(replica->store);
    bool was_confirmed = replica->leader.confirmed;
    unsigned patience = was_confirmed ? BEATS_UNTIL_UNCONFIRMED : BEATS_UNTIL_LOST;
    const struct replica_beat *follower = find_follower(replica, patience);
    bool by_witness = hears_witness(replica, patience) && replica->testimony.term == reign->term &&
                      (was_confirmed || !replica->leader.waits);
    bool is_heard = by_witness || (follower && !follower->failing);
    replica->leader.confirmed =
        reign->alone || (is_heard && replica->leader.unhelped < BEATS_UNTIL_UNHELPED);
}

/* While the two are in step, or the other can take over in no case, a witness may be replaced. */
static void settle_witness(struct replica *replica, const struct replica_beat *follower)
{
    struct reign reign = *store_reign(replica->store);
    bool in_step = replica->leader.in_step;
    if (!text_equal(reign.witness, replica->chosen_witness) && (reign.alone || in_step)) {
        reign.witness = replica->chosen_witness;
        reign.term = random_u64();
    } else if (!reign.witness && !reign.alone && follower && follower->reign->term == reign.term) {
        reign.alone = true;
    } else if (reign.witness && reign.alone &&
               (in_step || is_recorded(replica, testimony_with(replica, false)))) {
        reign.alone = false;
    } else {
        return;
    }
    store_set_reign(replica->store, &reign);
}

/* The other hears of it only from this controller's disk, so no restart can undo it. */
static void hand_over(struct replica *replica, const struct replica_beat *follower)
{
    struct reign reign = *store_reign(replica->store);
    log_info("handing control to %s", replica->other_name);
    reign.epoch++;
    reign.leader = follower->reign->store;
    reign.alone = !reign.witness;
    store_set_reign(replica->store, &reign);
}

void leader_decide(struct replica *replica, bool is_serving)
{
    const struct replica_beat *follower = find_follower(replica, BEATS_UNTIL_LOST);
    shipper_advance(replica->shipper, follower);
    keep_step(replica, follower);
    confirm(replica);
    if (store_reign_is_changing(replica->store))
        return;

    bool can_yield = follower && replica->leader.in_step &&
                     follower->reign->term == store_reign(replica->store)->term;
    if (!replica->leader.yielding)
        replica->follower.has_yielded = can_yield && follower->wants_control && follower->by_hand;
    replica->leader.yielding = can_yield && (replica->leader.yielding || follower->wants_control);
    struct shipping shipping = shipper_status(replica->shipper);
    if (!replica->leader.yielding)
        settle_witness(replica, follower);
    else if (!is_serving && store_is_idle(replica->store) && shipping.confirmed == shipping.newest)
        hand_over(replica, follower);
}

enum duty leader_duty(const struct replica *replica)
{
    if (!replica->leader.confirmed)
        return DUTY_PREPARE;
    return replica->leader.yielding ? DUTY_WIND_DOWN : DUTY_SERVE;
}
