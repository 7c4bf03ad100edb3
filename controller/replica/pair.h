/* What the replica's own files share. */
#pragma once

#include "broker/bus/witness.h"
#include "controller/replica/links.h"
#include "controller/replica/receiver.h"
#include "controller/replica/replica.h"
#include "controller/replica/shipper.h"

/* Silence, in beats. A leader that nobody confirms can acknowledge nothing that matters, so it need
 * not hurry to stop. */
enum { BEATS_UNTIL_UNCONFIRMED = 2 * BEATS_UNTIL_LOST };

struct replica {
    struct ev_loop *loop;
    struct replica_options options;
    struct store *store;
    struct links *links;
    struct shipper *shipper;
    struct receiver receiver;
    uint64_t life;

    /* From the settings. */
    char *other_name, *chosen_witness;
    bool is_primary;
    uint32_t failback_delay;

    ev_timer beat;
    int64_t beaten_us;
    bool owes_beat, is_warm;
    enum wish wish;
    uint64_t newest_epoch; /* that anybody has told of */

    struct replica_beat *other; /* its last; NULL before the first */
    unsigned other_silence;
    const char *mismatch; /* why its beats are passed over, or NULL */

    uint64_t term;              /* that the witness's word belongs to */
    struct testimony testimony; /* as last reported */
    unsigned witness_silence;
    struct witness_swap swap; /* the last that was sent, with this: */
    struct testimony proposal;
    bool swapped_this_beat;

    uint64_t led_epoch; /* zero while it follows */
    struct {
        unsigned beats;     /* since it began */
        unsigned writing;   /* beats that its disk has spent on one commit */
        unsigned unhelped;  /* beats in which neither of the others has let it acknowledge that */
        bool waits;         /* for the other at each commit */
        uint64_t threshold; /* the last commit that it did not wait for */
        bool in_step, confirmed, yielding;
    } leader;
    struct {
        unsigned leaderless, steady; /* beats without a leader, and in step with one */
        unsigned better_placed;      /* beats in which only this one has heard the witness */
        bool has_yielded;            /* to an admin's takeover, so it does not fail back */
    } follower;

    struct buffer trouble;
};

/* replica.c */
void count_while(bool holds, unsigned *beats); /* for each beat; it begins again otherwise */
const struct replica_beat *other_if_heard(const struct replica *replica, unsigned patience);
bool hears_witness(const struct replica *replica, unsigned patience);
/* Asks the witness to replace the record that it last reported. `wanted` has no version. */
void propose(struct replica *replica, struct testimony wanted, bool claims);
/* Whether the witness has taken the last proposal, and that was this. */
bool is_recorded(const struct replica *replica, struct testimony wanted);

/* leader.c */
void leader_begin(struct replica *replica);
void leader_end(struct replica *replica);
void leader_beat(struct replica *replica);
bool leader_is_hung(const struct replica *replica); /* on its disk */
void leader_decide(struct replica *replica, bool is_serving);
enum duty leader_duty(const struct replica *replica);

/* follower.c */
void follower_beat(struct replica *replica);
void follower_decide(struct replica *replica);
enum duty follower_duty(const struct replica *replica);
bool follower_wants_control(const struct replica *replica);
bool witness_vouches(const struct replica *replica, uint64_t store);

/* trouble.c */
void trouble_describe(const struct replica *replica, struct buffer *out);
