/* The start lock of a round: this cluster's claim to it, and its vote. tests/models/start_lock.pml
 * has the rules that keep it safe. The timers here decide only when things are tried. */
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/sweeps.h"
#include "controller/core/output.h"
#include "controller/core/siblings/parts.h"

enum {
    ASK_MS = 30000,
    ASK_WITH_NODES_MS = 5000, /* it keeps nodes from other jobs meanwhile */
    LEASE_MS = 5000,
    FIRST_REST_MS = 250,
    MOST_DOUBLINGS = 7,
};

static uint64_t first_parties(size_t count)
{
    return (bit_of((uint32_t)count) - 1) << 1;
}

static uint32_t count_of(uint64_t parties)
{
    return (uint32_t)__builtin_popcountll(parties);
}

/* Once most voters are declared gone, all the parties that are left decide in their place. */
static uint64_t electorate(const struct docket *record, uint32_t *needed)
{
    uint64_t voters = first_parties(record->voters) & ~record->gone;
    *needed = record->voters / 2 + 1;
    if (count_of(voters) >= *needed)
        return voters;
    voters = first_parties(record->parties_count) & ~record->gone;
    *needed = count_of(voters);
    return voters;
}

static bool is_enough(const struct live_docket *docket, uint64_t parties)
{
    uint32_t needed;
    uint64_t voters = electorate(&docket->record, &needed);
    return count_of(voters & parties) >= needed;
}

static uint64_t reachable_parties(const struct live_docket *docket)
{
    uint64_t parties = bit_of(docket->self);
    FOR_EACH_PARTY(party, docket)
    if (party != docket->self && peer_is_reachable(docket->seats[party - 1].peer))
        parties |= bit_of(party);
    return parties;
}

bool lock_is_attainable(const struct live_docket *docket)
{
    return is_enough(docket, reachable_parties(docket));
}

static struct live_docket **list_for(struct core *core, enum claim_state state)
{
    if (state == CLAIM_ASKING)
        return &core->siblings->asking;
    if (state == CLAIM_WON)
        return &core->siblings->won;
    return state == CLAIM_RESTING ? &core->siblings->resting : NULL;
}

bool lock_bars_start(const struct live_docket *docket)
{
    return docket->claim.state == CLAIM_ASKING || docket->claim.state == CLAIM_RESTING;
}

/* Returns whether its run is to join the queue, or to leave it. */
static bool set_state(struct core *core, struct live_docket *docket, enum claim_state state)
{
    struct live_docket **from = list_for(core, docket->claim.state), **to = list_for(core, state);
    bool was_barred = lock_bars_start(docket);
    if (from)
        DL_DELETE(*from, docket);
    if (to)
        DL_APPEND(*to, docket);
    docket->claim.state = state;
    timer_cancel(&core->timeouts, &docket->claim.timer);
    rooms_reopen(core, &docket->claim);
    sweeps_wake(core);
    return lock_bars_start(docket) != was_barred;
}

static void on_timer(struct core *core, struct timer *timer);

static void ring_in(struct core *core, struct live_docket *docket, int64_t milliseconds)
{
    timer_set(&core->timeouts, &docket->claim.timer,
              core->now.monotonic_us + MILLISECONDS(milliseconds), on_timer);
}

static void enter(struct core *core, struct live_docket *docket, enum claim_state state)
{
    if (set_state(core, docket, state) && docket->run)
        run_reconsider(core, docket->run);
}

static void free_vote(struct live_docket *docket)
{
    docket->record.vote = 0;
    docket->record.attempt = 0;
    FOR_EACH_PARTY(party, docket)
    if (docket->turned_away & bit_of(party))
        post(docket, party, NOTE_KIND_VOTE);
    docket->turned_away = 0;
}

uint64_t lock_attempt(const struct live_docket *docket)
{
    const struct claim *claim = &docket->claim;
    return claim->state == CLAIM_ASKING || claim->state == CLAIM_WON ? claim->attempt : 0;
}

void lock_abandon(struct core *core, struct live_docket *docket)
{
    docket->wants_lock = false;
    set_state(core, docket, CLAIM_IDLE);
}

static void release_votes(struct live_docket *docket)
{
    struct claim *claim = &docket->claim;
    FOR_EACH_PARTY(party, docket)
    if (claim->asked & bit_of(party))
        post(docket, party, NOTE_KIND_CLAIM);
    claim->asked = claim->granted = 0;
    if (docket->record.vote == docket->self)
        free_vote(docket);
}

void lock_give_up(struct core *core, struct live_docket *docket)
{
    struct claim *claim = &docket->claim;
    release_votes(docket);
    enter(core, docket, CLAIM_RESTING);
    if (lock_is_attainable(docket))
        ring_in(core, docket, FIRST_REST_MS << claim->failures);
    claim->failures += claim->failures < MOST_DOUBLINGS;
}

static void ask(struct live_docket *docket, uint64_t parties)
{
    FOR_EACH_PARTY(party, docket)
    if (parties & ~docket->claim.asked & bit_of(party))
        post(docket, party, NOTE_KIND_CLAIM);
    docket->claim.asked |= parties;
}

/* The origin is asked first, and the claimant's own vote waits for its answer. So there is no tie
 * unless the origin is away. */
static void press(struct core *core, struct live_docket *docket)
{
    struct claim *claim = &docket->claim;
    uint64_t reachable = reachable_parties(docket);
    uint32_t needed;
    uint64_t voters = electorate(&docket->record, &needed);
    if (!is_enough(docket, claim->granted | reachable)) {
        lock_give_up(core, docket);
        return;
    }
    if (docket->self != ORIGIN && (voters & reachable & ~claim->granted & bit_of(ORIGIN))) {
        ask(docket, bit_of(ORIGIN));
        return;
    }
    docket->record.vote = docket->self;
    claim->granted |= bit_of(docket->self);
    if (!is_enough(docket, claim->granted)) {
        ask(docket, voters & reachable);
        return;
    }
    federation_debug(core, "job %u: the lock is won", docket->record.job_id);
    enter(core, docket, CLAIM_WON);
    ring_in(core, docket, LEASE_MS);
}

bool lock_seek(struct core *core, struct live_docket *docket)
{
    struct claim *claim = &docket->claim;
    if (claim->state != CLAIM_IDLE)
        return claim->state == CLAIM_WON;
    if (docket->record.vote || !lock_is_attainable(docket)) {
        lock_give_up(core, docket);
        return false;
    }
    claim->attempt = take_serial(core);
    press(core, docket);
    if (claim->state == CLAIM_IDLE) {
        enter(core, docket, CLAIM_ASKING);
        ring_in(core, docket, docket->wants_lock ? ASK_MS : ASK_WITH_NODES_MS);
    }
    return claim->state == CLAIM_WON;
}

/* The docket may be gone afterwards. */
static void wake(struct core *core, struct live_docket *docket)
{
    if (docket->claim.state != CLAIM_RESTING)
        return;
    enter(core, docket, CLAIM_IDLE);
    docket_pursue(core, docket);
}

static void hand_back(struct core *core, struct live_docket *docket)
{
    release_votes(docket);
    enter(core, docket, CLAIM_IDLE);
}

static bool has_promise(const struct live_docket *docket)
{
    return docket->run && docket->run->annex->promise;
}

void locks_return_unused(struct core *core)
{
    struct live_docket *docket, *next;
    if (core->must_schedule || core->siblings->closing_claims || sweeps_have_work(core))
        return;
    DL_FOREACH_SAFE (core->siblings->won, docket, next)
        if (!docket->claim.is_patient && !has_promise(docket))
            hand_back(core, docket);
}

static void on_timer(struct core *core, struct timer *timer)
{
    struct live_docket *docket = CONTAINER_OF(timer, struct live_docket, claim.timer);
    /* A voter is silent if it does not know the round, as after a backup has been restored. */
    if (docket->claim.state == CLAIM_ASKING && docket->self == ORIGIN)
        FOR_EACH_PARTY(party, docket)
    if (docket->claim.asked & ~docket->claim.granted & bit_of(party))
        post(docket, party, NOTE_KIND_OFFER);
    if (docket->claim.state == CLAIM_RESTING)
        wake(core, docket);
    else if (docket->claim.state == CLAIM_ASKING)
        lock_give_up(core, docket);
    else if (has_promise(docket))
        ring_in(core, docket, LEASE_MS);
    else
        hand_back(core, docket);
}

void lock_take_claim(struct core *core, struct live_docket *docket, uint32_t party,
                     uint64_t attempt)
{
    struct docket *record = &docket->record;
    bool is_free = docket_is_open(docket) && (!record->vote || record->vote == party);
    if (attempt || record->holder) /* whoever has just returned may not know of that */
        post(docket, party, NOTE_KIND_VOTE);
    if (attempt && !is_free)
        docket->turned_away |= bit_of(party);
    if (!is_free || (!attempt && !record->vote))
        return;
    record->vote = party;
    record->attempt = attempt;
    if (!attempt)
        free_vote(docket);
    docket_store(core, docket);
    if (!attempt)
        wake(core, docket);
    else if (docket->claim.state == CLAIM_ASKING)
        lock_give_up(core, docket);
}

void lock_take_vote(struct core *core, struct live_docket *docket, uint32_t voter,
                    const struct sibling_note *note)
{
    struct claim *claim = &docket->claim;
    bool is_asking = claim->state == CLAIM_ASKING;
    if (!docket_is_open(docket))
        return;
    if (note->party && note->party != docket->self) {
        if (is_asking && (voter == ORIGIN || note->party < docket->self))
            lock_give_up(core, docket); /* in a tie, the later party does */
    } else if (!note->party && !is_asking) {
        wake(core, docket);
    } else if (!note->party || note->attempt != lock_attempt(docket)) {
        post(docket, voter, NOTE_KIND_CLAIM); /* it has yet to hear how things stand */
    } else if (note->attempt) {
        claim->asked |= bit_of(voter);
        claim->granted |= bit_of(voter);
        if (is_asking)
            press(core, docket);
        docket_pursue(core, docket);
    }
}

void lock_resume(struct core *core, struct live_docket *docket)
{
    struct docket *record = &docket->record;
    if (!docket_is_open(docket))
        return;
    if ((record->vote == docket->self && !lock_attempt(docket)) ||
        (record->gone & bit_of(record->vote)))
        free_vote(docket);
    if (record->vote)
        post(docket, record->vote, NOTE_KIND_VOTE);
    uint32_t needed;
    uint64_t voters = electorate(record, &needed);
    FOR_EACH_PARTY(party, docket)
    if (voters & bit_of(party))
        post(docket, party, NOTE_KIND_CLAIM);
}

void locks_review(struct core *core)
{
    struct live_docket *docket, *next;
    DL_FOREACH_SAFE (core->siblings->asking, docket, next) {
        press(core, docket);
        docket_pursue(core, docket);
    }
    DL_FOREACH (core->siblings->resting, docket)
        if (lock_is_attainable(docket))
            ring_in(core, docket, 0);
}
