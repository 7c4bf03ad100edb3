/* Takeover between two controllers and a witness, as controller/replica does it.
 *
 * There are no timers: whatever a timeout allows may happen at any moment, so a controller that is
 * frozen, cut off or merely slow is one that takes no step for a while. Beats and the witness's
 * reports are read late, and a swap may arrive late or never. A controller may crash, which loses
 * its memory. One of the three may lose its disk, unless that has the only copy of a job.
 *
 * A store is the set of the jobs that it has, as bits. The promise is that a controller which
 * acknowledges anything holds every job that was ever acknowledged.
 *
 * WITHOUT_EPOCH_CHECK and WITHOUT_IN_STEP_CHECK each remove a rule, and must break the promise. */

#ifndef JOBS
#define JOBS 2
#endif
#ifndef LAST_EPOCH
#define LAST_EPOCH 3
#endif
#ifndef FAULTS
#define FAULTS 1
#endif
#define NOBODY 2
#define other (1 - me)
#define holds(jobs, some) (((jobs) & (some)) == (some))

/* The id of a store that is lost becomes NOBODY, since the new one has another. */
typedef Testimony {
    byte epoch; /* zero if it is blank */
    byte primary = NOBODY;
    byte in_step = NOBODY
}

/* On the controllers' disks. */
byte store[2], epoch[2] = 1, leader[2] = 0;

/* In their memory. */
byte newest[2] = 1;             /* the newest epoch that each has heard of */
bool leads[2], waits[2];
byte confirmed[2];              /* the other's store, as its last beat told of it */
bool keeps_up[2];               /* that beat was of a follower, which had not gone back */
bool is_of_old_store[2];        /* and of a store that has since been lost */
byte threshold[2];              /* what it had when it began to wait for the other */
Testimony seen[2];              /* the witness's last report */
bool is_current[2];             /* the record still has the version of that report */
Testimony swap[2];              /* on its way, if its epoch is not zero */
bool claims[2];
bool is_recorded[2];            /* the witness took its last swap, which said "behind" */

Testimony record;
byte acknowledged, submitted, faults;
bool has_lost_disk;

#ifdef WITHOUT_EPOCH_CHECK
#define takes_commits true
#define follows_me true
#else
#define takes_commits (epoch[me] == epoch[other] && epoch[me] == newest[me] && leader[me] == other)
#define follows_me (epoch[other] == epoch[me] && leader[other] == me)
#endif

#ifdef WITHOUT_IN_STEP_CHECK
#define vouches(testimony) (testimony.epoch > 0)
#else
#define vouches(testimony) (testimony.primary == me || testimony.in_step == me)
#endif

inline forget() {
    leads[me] = false; waits[me] = false; keeps_up[me] = false; confirmed[me] = 0;
    threshold[me] = 0; is_of_old_store[me] = false; is_recorded[me] = false
}

inline lose_id(id) {
    id = (id == me -> NOBODY : id)
}

inline hear_of(heard) {
    if
    :: heard > newest[me] -> newest[me] = heard; forget()
    :: else
    fi
}

inline drop_swap(whose) {
    swap[whose].epoch = 0; swap[whose].primary = NOBODY; swap[whose].in_step = NOBODY;
    claims[whose] = false
}

inline propose(its_epoch, its_in_step, is_claim) {
    swap[me].epoch = its_epoch; swap[me].primary = me; swap[me].in_step = its_in_step;
    claims[me] = is_claim; is_recorded[me] = false
}

/* Swaps that expect the old version can no longer succeed. */
inline change_version() {
    is_current[0] = false; is_current[1] = false; drop_swap(0); drop_swap(1)
}

proctype controller(byte me) {
end:
    do
    /* What either does. */
    :: d_step { !is_current[me] ->
            seen[me].epoch = record.epoch; seen[me].primary = record.primary;
            seen[me].in_step = record.in_step; is_current[me] = true; hear_of(record.epoch) }
    :: d_step { epoch[other] > newest[me] -> hear_of(epoch[other]) }
    :: d_step { faults < FAULTS -> faults++; forget(); newest[me] = epoch[me] }
    :: d_step { faults < FAULTS && !has_lost_disk && holds(store[other], acknowledged) ->
            faults++; has_lost_disk = true;
            forget(); store[me] = 0; epoch[me] = 0; newest[me] = 0; leader[me] = NOBODY;
            lose_id(leader[other]); lose_id(record.primary); lose_id(record.in_step);
            lose_id(seen[other].primary); lose_id(seen[other].in_step);
            lose_id(swap[other].in_step); is_of_old_store[other] = keeps_up[other];
            drop_swap(me); is_current[me] = false; seen[me].epoch = 0;
            seen[me].primary = NOBODY; seen[me].in_step = NOBODY }

    /* The leader. */
    :: d_step { !leads[me] && leader[me] == me && epoch[me] == newest[me] ->
            forget(); leads[me] = true; waits[me] = true; drop_swap(me);
            confirmed[me] = store[me]; threshold[me] = store[me] }
    :: d_step { leads[me] && submitted < JOBS ->
            store[me] = store[me] | (1 << submitted); submitted++ }
    :: d_step { leads[me] && follows_me && holds(store[other], confirmed[me]) &&
                holds(store[me], store[other]) ->
            keeps_up[me] = true; confirmed[me] = store[other]; is_of_old_store[me] = false }
    :: d_step { leads[me] && keeps_up[me] -> keeps_up[me] = false; is_of_old_store[me] = false }
#define durable (!waits[me] -> store[me] : (keeps_up[me] -> confirmed[me] : 0))
    :: d_step { leads[me] && !holds(acknowledged, durable) ->
            assert(holds(store[me], acknowledged));
            acknowledged = acknowledged | durable }
    :: d_step { leads[me] && keeps_up[me] && !waits[me] ->
            waits[me] = true; threshold[me] = store[me] }
    :: d_step { leads[me] && waits[me] && is_recorded[me] -> waits[me] = false; threshold[me] = 0 }
    /* A blank record is written only if the other follows still, and has seen the same blank. */
#define may_write (is_current[me] && (seen[me].epoch > 0 || (follows_me && is_current[other])))
#define is_in_step (waits[me] && keeps_up[me] && holds(confirmed[me], threshold[me]) && \
                    !is_of_old_store[me])
    :: d_step { leads[me] && may_write -> propose(epoch[me], NOBODY, false) }
    :: d_step { leads[me] && may_write && is_in_step -> propose(epoch[me], other, false) }
    :: d_step { leads[me] && is_in_step && confirmed[me] == store[me] && epoch[me] < LAST_EPOCH ->
            epoch[me]++; newest[me]++; leader[me] = other; forget() }

    /* The follower. A snapshot and the commits since come to the same as taking the whole store. */
    :: d_step { !leads[me] && leads[other] && takes_commits -> store[me] = store[other] }
    :: d_step { !leads[me] && epoch[other] > epoch[me] && epoch[other] >= newest[me] &&
                (leads[other] || leader[other] == me) ->
            epoch[me] = epoch[other]; newest[me] = epoch[me]; leader[me] = leader[other] }
    :: d_step { !leads[me] && epoch[me] > 0 && is_current[me] && vouches(seen[me]) &&
                newest[me] < LAST_EPOCH ->
            propose(newest[me] + 1, NOBODY, true) }
    :: d_step { !leads[me] && seen[me].primary == me && seen[me].epoch > epoch[me] &&
                seen[me].epoch == newest[me] ->
            epoch[me] = seen[me].epoch; leader[me] = me }

    /* The witness, when this one's swap reaches it. */
    :: d_step { swap[me].epoch > 0 &&
                (swap[me].epoch > record.epoch ||
                 (!claims[me] && swap[me].epoch == record.epoch && record.primary == me)) &&
                (!claims[me] || vouches(record)) ->
            record.epoch = swap[me].epoch; record.primary = me; record.in_step = swap[me].in_step;
            is_recorded[me] = leads[me] && !claims[me] && record.in_step == NOBODY &&
                              record.epoch == epoch[me];
            change_version() }
    od
}

active proctype witness_disk() {
end:
    do
    :: d_step { faults < FAULTS && !has_lost_disk && record.epoch > 0 ->
            faults++; has_lost_disk = true;
            record.epoch = 0; record.primary = NOBODY; record.in_step = NOBODY; change_version() }
    od
}

init { atomic { run controller(0); run controller(1) } }
