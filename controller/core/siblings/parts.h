/* What the files of this folder share. */
#pragma once

#include "controller/core/membership/membership.h"
#include "controller/core/siblings/siblings.h"

#define MILLISECONDS(count) ((int64_t)(count)*1000)

enum { ORIGIN = 1 }; /* as a party */

static inline uint64_t bit_of(uint32_t number)
{
    return (uint64_t)1 << number;
}

/* Another party of a round, and the notes that it is owed: a bit for each note_kind. What they say
 * is worked out when they are sent. */
struct seat {
    struct live_docket *docket;
    struct peer *peer; /* NULL for this cluster's own */
    uint16_t due, sent;
    uint64_t sequence;                  /* of the last parcel that had any */
    struct seat **queue, *prev, *next;  /* while some are due */
    char *refusal;                      /* at the origin: why it takes no copy */
    struct seat *prev_sent, *next_sent; /* while some have no receipt */
};

enum claim_state { CLAIM_IDLE, CLAIM_ASKING, CLAIM_WON, CLAIM_RESTING };

/* This cluster's attempt at a lock. None of it is stored, so a restart gives it up. */
struct claim {
    enum claim_state state;
    uint64_t attempt;
    uint64_t asked, granted; /* parties */
    bool is_patient;
    uint8_t failures;
    struct live_node **nodes; /* those that it keeps closed */
    uint32_t node_count;
    struct timer timer; /* on the monotonic clock */
};

struct live_docket {
    struct docket_key {
        uint64_t round, job_id;
    } key;
    uint64_t row;
    struct docket record; /* its parties' names are the peers' */
    uint32_t self;        /* this cluster, as a party */
    struct run *run;
    struct claim claim;
    uint64_t turned_away; /* parties to tell when the vote is free */
    struct timer wish;    /* on the monotonic clock: to go after it, outside the present call */
    bool wants_lock;      /* for the round's own sake: to withdraw the job, or to adopt it */

    enum note_kind answer; /* to the offer */
    char *refusal;

    uint64_t told; /* at the origin: the parties that may know of the round */
    uint8_t repeats;
    struct timer reoffer; /* on the monotonic clock */

    struct live_docket *prev, *next; /* among those whose claims are in its state */
    UT_hash_handle hh;
    struct seat seats[]; /* by party, less one */
};

#define FOR_EACH_PARTY(party, docket) \
    for (uint32_t party = 1; party <= (docket)->record.parties_count; party++)

struct siblings {
    bool has_started;
    struct peer *peers;
    struct live_docket *dockets, *asking, *won, *resting;
    uint64_t unfinished; /* federated runs */

    uint64_t *candidates; /* serials of the runs that may be offered */
    size_t candidate_count, candidates_done;
    unsigned deferrals;
    bool has_stranded; /* some were passed over, for want of a cluster to reach */

    struct kept_room {
        struct live_docket *docket;
        struct allocation *allocation;
    } * rooms; /* of this pass */
    size_t room_count;
    uint32_t closing_claims;

    /* On the monotonic clock. The second is set while the members have had no time to answer. */
    struct timer unstall, greetings;
    struct inquiries *inquiries;
    struct plea *pleas;
};

/* dockets.c */
struct live_docket *docket_find(struct core *core, uint32_t job_id, uint64_t round);
/* Copies the record. NULL if this cluster is not among its parties. A zero row takes a new one. */
struct live_docket *docket_new(struct core *core, uint64_t row, const struct docket *record);
void docket_store(struct core *core, const struct live_docket *docket);
void docket_set_report(struct live_docket *docket, const struct run_report *report);
void docket_link(struct live_docket *docket, struct run *run);
struct run *docket_unlink(struct live_docket *docket);
bool docket_is_open(const struct live_docket *docket); /* nobody is known to have used its lock */
uint32_t docket_party_of(const struct live_docket *docket, const char *cluster); /* or zero */
const char *docket_name_of(const struct live_docket *docket, uint32_t party);
void docket_drop(struct core *core, struct live_docket *docket);
/* Drops it if nobody needs it any more. */
void docket_retire(struct core *core, struct live_docket *docket);
void dockets_release(struct core *core);

/* post.c */
struct peer *peer_get(struct core *core, const char *cluster);
bool peer_may_be_known(struct core *core, const char *cluster); /* it is, or there is room */
const char *peer_name(const struct peer *peer);
bool peer_is_reachable(const struct peer *peer);
bool cluster_is_reachable(struct core *core, const char *cluster);
void peer_restore(struct core *core, uint64_t key, const struct sibling_ledger *ledger);
void peer_greet(struct core *core, const char *cluster); /* what was sent may have been lost */
void peer_lose(struct core *core, const char *cluster);
void peers_release(struct core *core);
void post(struct live_docket *docket, uint32_t party, enum note_kind kind);
/* Answers a note of a round that is not kept here. It goes once, with the next receipts. */
void post_late(struct peer *peer, const struct sibling_note *asked, enum note_kind kind,
               const struct run_report *report);
void seat_clear(struct seat *seat);
void post_flush(struct core *core);
/* Returns the sender, or NULL if the parcel is out of date. */
struct peer *post_receive(struct core *core, const char *cluster,
                          const struct sibling_parcel *parcel);

/* notes.c */
struct packing {
    struct sibling_note *notes;
    size_t note_count;
    struct sibling_content *contents;
    size_t content_count;
    size_t size;
};

/* Adds the notes that are due. False, with nothing added, if a script has yet to be read. */
bool notes_pack(struct core *core, const struct seat *seat, struct packing *packing);

/* lock.c */
bool lock_is_attainable(const struct live_docket *docket);
uint64_t lock_attempt(const struct live_docket *docket); /* zero without a claim */
/* Claims it, unless that is under way or must rest. Returns whether it is held. */
bool lock_seek(struct core *core, struct live_docket *docket);
void lock_abandon(struct core *core, struct live_docket *docket); /* the round is decided */
void lock_give_up(struct core *core, struct live_docket *docket);
void lock_take_claim(struct core *core, struct live_docket *docket, uint32_t party,
                     uint64_t attempt);
void lock_take_vote(struct core *core, struct live_docket *docket, uint32_t voter,
                    const struct sibling_note *note);
void lock_resume(struct core *core, struct live_docket *docket); /* after a restart */
bool lock_bars_start(const struct live_docket *docket); /* so its run is out of the queue */
/* After the scheduler: a job that has the lock and could not start after all leaves it to others.
 */
void locks_return_unused(struct core *core);
void locks_review(struct core *core); /* other clusters can be reached, or no longer */

/* rooms.c */
void rooms_reopen(struct core *core, struct claim *claim);

/* rounds.c */
void rounds_consider(struct core *core, struct run *run);
void rounds_consider_all(struct core *core);
bool rounds_open_some(struct core *core); /* whether more are left */
/* With the lock, or while nobody else knows of the round. The docket may be gone afterwards. */
void round_close(struct core *core, struct live_docket *docket);
void round_take_answer(struct core *core, struct live_docket *docket, uint32_t party,
                       const struct sibling_note *note);
void round_take_report(struct core *core, struct live_docket *docket, uint32_t party,
                       const struct run_report *report);
/* The holder has been declared gone. The docket may be gone afterwards. */
void round_bury(struct core *core, struct live_docket *docket);
/* A voter's word that another party has used the lock. */
void round_take_hearsay(struct core *core, struct live_docket *docket, uint32_t holder,
                        const struct run_report *report);
void round_notice(struct core *core, struct live_docket *docket, const struct job *job);
void round_resume(struct core *core, struct live_docket *docket);
void round_withdraw(struct core *core, struct live_docket *docket);
bool round_has_outlived_members(struct core *core, const struct live_docket *docket);

/* offers.c */
struct arrival {
    const char *origin;
    bool is_trusted;
    const struct sibling_parcel *parcel; /* NULL for a question */
    const struct hash *hashes;           /* of its contents */
};

struct contents {
    struct bytes script, command;
};

/* The job as others are told of it. */
struct job *job_for_offer(struct core *core, const struct job *job);
/* Makes this cluster's record of an offered job. Says admitted, refused or later. */
enum note_kind copy_admit(struct core *core, const struct arrival *arrival,
                          const struct job *offered, struct job *out, struct contents *contents,
                          struct error *error);

/* copies.c */
void copy_take_offer(struct core *core, const struct arrival *arrival,
                     const struct sibling_note *note);
void copy_take_report(struct core *core, struct live_docket *docket, uint32_t party,
                      const struct run_report *report);
/* A holder keeps its round until the origin has its last report. So if the origin names a holder
 * that knows of no such run, a store has been restored from before it. */
extern const struct run_report forgotten_run;
void copy_disown(struct core *core, struct live_docket *docket);
void copy_take_stop(struct core *core, struct live_docket *docket);
void copy_take_verdict(struct core *core, struct live_docket *docket, uint32_t holder);
void copy_notice(struct core *core, struct live_docket *docket, const struct job *job);
void copy_resume(struct live_docket *docket);
bool copy_is_orphaned(struct core *core, const struct live_docket *docket);
/* These use the lock, and edit the record for the caller to store. */
void copy_adopt(struct core *core, struct live_docket *docket, struct job *job);
void copy_cancel(struct core *core, struct live_docket *docket, const struct job *job,
                 uint32_t uid);

/* siblings.c. Goes on with a docket that wants its lock, which may be gone afterwards. */
void docket_pursue(struct core *core, struct live_docket *docket);
void docket_want_lock(struct core *core, struct live_docket *docket);
bool cluster_may_answer(struct core *core,
                        const char *cluster); /* it does, or has just been greeted */
void siblings_follow_reach(struct core *core, const char *cluster, bool is_reachable);
