/* The controller that is not in control. It comes to be when the other hands that over, or when the
 * witness grants it the next epoch. */
#include "controller/replica/pair.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "controller/store/lineage.h"

/* Longer than the witness may take to dial the other again. */
enum { BEATS_UNTIL_BETTER_PLACED = BEATS_UNTIL_REDIAL + BEATS_UNTIL_UNCONFIRMED };

/* The witness stands for the rest of the cluster: a controller that has lost it, while the other
 * has not, has most likely lost the nodes and the users too. */
void follower_beat(struct replica *replica)
{
    const struct replica_beat *other = other_if_heard(replica, BEATS_UNTIL_LOST);
    bool in_step = other && other->in_step, hears = hears_witness(replica, BEATS_UNTIL_LOST);
    count_while(in_step && (hears || other->lacks_witness), &replica->follower.steady);
    count_while(in_step && hears && other->lacks_witness, &replica->follower.better_placed);
}

bool witness_vouches(const struct replica *replica, uint64_t store)
{
    return hears_witness(replica, BEATS_UNTIL_LOST) &&
           replica->testimony.term == store_reign(replica->store)->term &&
           testimony_vouches_for(&replica->testimony, store);
}

static bool should_adopt(const struct replica *replica, const struct replica_beat *other)
{
    const struct reign *own = store_reign(replica->store), *theirs = other->reign;
    if (theirs->epoch < replica->newest_epoch)
        return false;
    if (theirs->epoch == own->epoch)
        return other->leads && (theirs->term != own->term || theirs->leader != own->leader);
    return other->leads || theirs->leader == own->store;
}

static void take_control(struct replica *replica, struct reign reign, uint64_t epoch)
{
    reign.epoch = epoch;
    reign.leader = reign.store;
    reign.alone = false;
    store_set_reign(replica->store, &reign);
}

static bool is_granted(const struct replica *replica)
{
    const struct reign *reign = store_reign(replica->store);
    const struct testimony *testimony = &replica->testimony;
    return testimony->term == reign->term && testimony->primary == reign->store &&
           testimony->epoch > reign->epoch && testimony->epoch == replica->newest_epoch;
}

void follower_decide(struct replica *replica)
{
    const struct reign *reign = store_reign(replica->store);
    const struct replica_beat *other = other_if_heard(replica, BEATS_UNTIL_LOST);
    if (store_reign_is_changing(replica->store))
        return;
    if (other && should_adopt(replica, other)) {
        log_info(other->leads ? "following the controller %s" : "%s has handed over control",
                 replica->other_name);
        store_set_reign(replica->store, other->reign);
    } else if (is_granted(replica)) {
        log_warning("taking over from %s, by leave of the witness", replica->other_name);
        take_control(replica, *reign, replica->testimony.epoch);
    } else if (other && replica->newest_epoch == 0 && replica->is_primary) {
        /* Both are new, though the daemons may remember the epochs of stores that are gone. */
        struct reign first = { .store = reign->store,
                               .witness = replica->chosen_witness,
                               .term = random_u64() };
        take_control(replica, first, epoch_far_ahead(0));
    } else if (replica->follower.leaderless >= BEATS_UNTIL_LOST &&
               witness_vouches(replica, reign->store) && !store_trouble(replica->store)) {
        struct testimony claim = { .term = reign->term,
                                   .epoch = replica->newest_epoch + 1,
                                   .primary = reign->store };
        propose(replica, claim, true);
    }
}

enum duty follower_duty(const struct replica *replica)
{
    const struct reign *reign = store_reign(replica->store);
    return is_granted(replica) || reign->leader == reign->store ? DUTY_PREPARE : DUTY_FOLLOW;
}

bool follower_wants_control(const struct replica *replica)
{
    bool fails_back = replica->is_primary && !replica->follower.has_yielded &&
                      replica->follower.steady * BEAT_SECONDS > replica->failback_delay;
    return replica->is_warm && (replica->wish != WISH_NONE || fails_back ||
                                replica->follower.better_placed >= BEATS_UNTIL_BETTER_PLACED);
}
