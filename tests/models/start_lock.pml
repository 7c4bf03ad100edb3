/* The start lock of one round of a federated job, as controller/core/siblings does it.
 *
 * Three clusters vote, and the first is the origin. There are no timers: a claim may be given up,
 * and the origin may be passed over, at any moment. A note tells how things stand when it is sent.
 * It may be late, and a later one may take its place, which is how notes are lost. A crash loses a
 * cluster's claim and nothing that it has stored, so it is the same as giving up.
 *
 * The promise is that the lock is used once at most: to start the job, or to withdraw it so that it
 * can be cancelled, held or changed. It must hold although clusters forget the round.
 *
 * Each of these removes a rule, and must break the promise:
 * WITHOUT_ATTEMPTS       a vote counts for any attempt of the party that has it
 * WITHOUT_STORED_VOTES   a crash loses the vote
 * WITHOUT_VERDICT        a voter forgets the round on the holder's word, not the origin's
 *
 * PROVE_USE makes it a fault to start the job without the origin's vote, which SPIN must find. */

#ifndef ATTEMPTS
#define ATTEMPTS 2
#endif
#ifndef IN_FLIGHT
#define IN_FLIGHT 2 /* notes at one time; above six there is no bound */
#endif
#define ORIGIN 0
#define NOBODY 3
#define slot(from, to) notes[(from) * 3 + (to)]
#define busy(i) (notes[i].kind != 0)
#define has_room (busy(1) + busy(2) + busy(3) + busy(5) + busy(6) + busy(7) < IN_FLIGHT)

mtype = { OFFER, CLAIM, VOTE, REPORT, VERDICT };

typedef Note {
    mtype kind;
    byte party, attempt
}

Note notes[9];

/* On the clusters' disks. */
bool knows[3];
byte vote[3] = NOBODY, voted_attempt[3], holder[3] = NOBODY;

/* In their memory. */
byte attempt[3]; /* zero without a claim */
byte grants[3];  /* a bit for each voter */

byte attempts, uses;
bool has_crashed;

inline send(to, what, whom, which)
{
    slot(me, to).kind = what;
    slot(me, to).party = whom;
    slot(me, to).attempt = which
}

inline give_up()
{
    attempt[me] = 0;
    grants[me] = 0;
    if
    :: vote[me] == me -> vote[me] = NOBODY; voted_attempt[me] = 0
    :: else
    fi
}

inline forget()
{
    give_up();
    knows[me] = false;
    vote[me] = NOBODY;
    voted_attempt[me] = 0;
    holder[me] = NOBODY
}

inline take_claim(from)
{
    if
    :: holder[me] == NOBODY && (vote[me] == NOBODY || vote[me] == from) ->
        vote[me] = (slot(from, me).attempt -> from : NOBODY);
        voted_attempt[me] = slot(from, me).attempt
    :: else
    fi;
    if
    :: slot(from, me).attempt -> send(from, VOTE, vote[me], voted_attempt[me])
    :: else
    fi
}

#ifdef WITHOUT_ATTEMPTS
#define is_present(which) true
#else
#define is_present(which) (which == attempt[me])
#endif

inline take_vote(from)
{
    if
    :: attempt[me] && slot(from, me).party == me && is_present(slot(from, me).attempt) ->
        grants[me] = grants[me] | (1 << from)
    :: else
    fi
}

inline take_report(from)
{
#ifdef WITHOUT_VERDICT
    if
    :: me != ORIGIN -> forget()
    :: else -> give_up(); holder[me] = from
    fi
#else
    give_up();
    holder[me] = from
#endif
}

inline receive(from)
{
    if
    :: slot(from, me).kind == OFFER -> knows[me] = true
    :: slot(from, me).kind == CLAIM && knows[me] -> take_claim(from)
    :: slot(from, me).kind == VOTE && knows[me] -> take_vote(from)
    :: slot(from, me).kind == REPORT && knows[me] -> take_report(from)
    :: slot(from, me).kind == VERDICT -> forget()
    :: else
    fi;
    slot(from, me).kind = 0;
    slot(from, me).party = 0;
    slot(from, me).attempt = 0
}

#define is_open (knows[me] && holder[me] == NOBODY)
#define has_majority (grants[me] == 3 || grants[me] >= 5)

#define DEALINGS_WITH(other) \
    :: d_step { slot(other, me).kind -> receive(other) } \
    :: d_step { has_room && me == ORIGIN && is_open -> send(other, OFFER, 0, 0) } \
    :: d_step { has_room && me == ORIGIN && !is_open -> send(other, VERDICT, 0, 0) } \
    :: d_step { has_room && is_open && attempts -> send(other, CLAIM, 0, attempt[me]) } \
    :: d_step { has_room && me != ORIGIN && holder[me] == me -> send(other, REPORT, 0, 0) }

proctype cluster(byte me, left, right)
{
end:
    do
    DEALINGS_WITH(left)
    DEALINGS_WITH(right)
    :: d_step { is_open && !attempt[me] && attempts < ATTEMPTS -> attempts++; attempt[me] = attempts }
    :: d_step {
        is_open && attempt[me] && vote[me] == NOBODY ->
        vote[me] = me;
        grants[me] = grants[me] | (1 << me)
    }
    :: d_step { attempt[me] -> give_up() }
    :: d_step {
        is_open && has_majority ->
#ifdef PROVE_USE
        assert(grants[me] != 6);
#endif
        holder[me] = me;
        attempt[me] = 0;
        grants[me] = 0;
        uses++;
        assert(uses == 1)
    }
#ifdef WITHOUT_STORED_VOTES
    :: d_step { !has_crashed -> has_crashed = true; give_up(); vote[me] = NOBODY }
#endif
    od
}

init
{
    atomic {
        knows[ORIGIN] = true;
        run cluster(0, 1, 2);
        run cluster(1, 0, 2);
        run cluster(2, 0, 1)
    }
}
