/* Parcels of notes to and from other clusters. Nothing is queued but the fact that a note is owed,
 * so a cluster that is away costs no more than its rounds do, and hears only how they ended. */
#include "controller/core/output.h"
#include "controller/core/siblings/parts.h"
#include "schemas/base/text.h"

enum {
    NOTES_IN_A_PARCEL = 512,
    BYTES_IN_A_PARCEL = 1 << 20, /* the last offer may pass it */
    STALLS_IN_A_PARCEL = 64,
    /* Parcels without a receipt. Offers leave most of them to what a start waits for. */
    OFFER_WINDOW = 4,
    WINDOW = 32,
    PATIENCE_MS = 2000,
    MOST_DOUBLINGS = 4,
    MAX_PEERS = 1024,
    PROBE_MS = 1000,
    UNSTALL_MS = 5,
    SEQUENCES_RESERVED = 10000000,
};

struct peer {
    struct sibling_ledger ledger;
    uint64_t row; /* zero until it is stored */
    uint64_t last_sequence;
    bool is_reachable, must_probe;
    int64_t heard_us;
    struct seat *urgent, *offers, *stalled, *sent;
    uint64_t in_flight[WINDOW];
    size_t in_flight_count;
    unsigned timeouts; /* in a row */
    uint64_t *receipts;
    size_t receipt_count;
    struct packing late; /* notes that go once, with the next receipts */
    struct timer timer;  /* on the monotonic clock */
    struct peer *next;
};

static struct peer *peer_find(struct core *core, const char *cluster)
{
    struct peer *peer = core->siblings->peers;
    while (peer && !text_equal_nocase(peer->ledger.cluster, cluster))
        peer = peer->next;
    return peer;
}

struct peer *peer_get(struct core *core, const char *cluster)
{
    struct peer *peer = peer_find(core, cluster);
    if (peer)
        return peer;
    peer = xmalloc(sizeof *peer);
    *peer = (struct peer){ .ledger.cluster = xstrdup(cluster), .must_probe = true };
    LL_APPEND(core->siblings->peers, peer);
    return peer;
}

bool peer_may_be_known(struct core *core, const char *cluster)
{
    struct peer *peer;
    size_t count;
    if (peer_find(core, cluster))
        return true;
    LL_COUNT(core->siblings->peers, peer, count);
    return count < MAX_PEERS || link_find(core, cluster);
}

const char *peer_name(const struct peer *peer)
{
    return peer->ledger.cluster;
}

bool peer_is_reachable(const struct peer *peer)
{
    return peer->is_reachable;
}

bool cluster_is_reachable(struct core *core, const char *cluster)
{
    const struct peer *peer = peer_find(core, cluster);
    return peer && peer->is_reachable;
}

void peer_restore(struct core *core, uint64_t key, const struct sibling_ledger *ledger)
{
    struct peer *peer = peer_get(core, ledger->cluster);
    peer->row = key;
    peer->last_sequence = peer->ledger.ceiling = ledger->ceiling;
    peer->ledger.heard = ledger->heard;
}

static void store_ledger(struct core *core, struct peer *peer)
{
    if (!peer->row)
        peer->row = take_serial(core);
    store(core, TABLE_LEDGERS, peer->row, &peer->ledger);
}

void peers_release(struct core *core)
{
    struct peer *peer, *next;
    LL_FOREACH_SAFE (core->siblings->peers, peer, next) {
        timer_cancel(&core->timeouts, &peer->timer);
        free((void *)peer->ledger.cluster);
        free(peer->receipts);
        free(peer->late.notes);
        free(peer);
    }
    timer_cancel(&core->timeouts, &core->siblings->unstall);
}

static void seat_move(struct seat *seat, struct seat **queue)
{
    if (seat->queue == queue)
        return;
    if (seat->queue)
        DL_DELETE(*seat->queue, seat);
    seat->queue = queue;
    if (queue)
        DL_APPEND(*queue, seat);
}

/* A withdrawal travels with the offers, so that a changed job takes the place of its old copy. */
static void seat_enqueue(struct seat *seat)
{
    uint64_t can_wait = bit_of(NOTE_KIND_OFFER);
    if (!seat->docket->record.holder)
        can_wait |= bit_of(NOTE_KIND_VERDICT);
    seat_move(seat, seat->due & ~can_wait ? &seat->peer->urgent : &seat->peer->offers);
}

void post(struct live_docket *docket, uint32_t party, enum note_kind kind)
{
    struct seat *seat = &docket->seats[party - 1];
    if (!seat->peer)
        return;
    seat->due |= (uint16_t)bit_of(kind);
    seat_enqueue(seat);
}

void post_late(struct peer *peer, const struct sibling_note *asked, enum note_kind kind,
               const struct run_report *report)
{
    if (peer->late.note_count < MAX_NOTES - NOTES_IN_A_PARCEL)
        APPEND(
            peer->late.notes, peer->late.note_count,
            (struct sibling_note){
                .kind = kind, .job_id = asked->job_id, .round = asked->round, .report = report });
}

static void seat_unsend(struct seat *seat)
{
    if (seat->sent)
        DL_DELETE2(seat->peer->sent, seat, prev_sent, next_sent);
    seat->sent = 0;
}

void seat_clear(struct seat *seat)
{
    seat_unsend(seat);
    seat_move(seat, NULL);
    seat->due = 0;
}

static void send_again(struct peer *peer)
{
    while (peer->sent) {
        struct seat *seat = peer->sent;
        seat->due |= seat->sent;
        seat_unsend(seat);
        seat_enqueue(seat);
    }
    peer->in_flight_count = 0;
}

static void set_reachable(struct core *core, struct peer *peer, bool is_reachable)
{
    if (peer->is_reachable == is_reachable)
        return;
    peer->is_reachable = is_reachable;
    peer->must_probe = !is_reachable;
    federation_debug(core, "%s %s", peer_name(peer), is_reachable ? "answers" : "does not answer");
    siblings_follow_reach(core, peer_name(peer), is_reachable);
}

void peer_greet(struct core *core, const char *cluster)
{
    struct peer *peer = peer_find(core, cluster);
    if (!peer)
        return;
    send_again(peer);
    peer->must_probe = true;
}

void peer_lose(struct core *core, const char *cluster)
{
    struct peer *peer = peer_find(core, cluster);
    if (!peer)
        return;
    send_again(peer);
    set_reachable(core, peer, false);
}

static void on_silence(struct core *core, struct timer *timer)
{
    struct peer *peer = CONTAINER_OF(timer, struct peer, timer);
    if (!peer->is_reachable)
        peer->must_probe = true;
    if (!peer->in_flight_count)
        return;
    peer->timeouts++;
    send_again(peer);
    if (core->now.monotonic_us - peer->heard_us >= MILLISECONDS(PATIENCE_MS))
        set_reachable(core, peer, false);
}

/* It waits longer each time, or a large parcel would never get through a slow link. */
static void await_receipt(struct core *core, struct peer *peer)
{
    int64_t patience_us = MILLISECONDS(PATIENCE_MS) << MIN(peer->timeouts, MOST_DOUBLINGS);
    timer_set(&core->timeouts, &peer->timer, core->now.monotonic_us + patience_us, on_silence);
}

/* By the time, so that a cluster which is set up anew under its old name is heard. */
static uint64_t take_sequence(struct core *core, struct peer *peer)
{
    peer->last_sequence = MAX(peer->last_sequence + 1, (uint64_t)core->now.wall_us);
    if (peer->last_sequence > peer->ledger.ceiling) {
        peer->ledger.ceiling = peer->last_sequence + SEQUENCES_RESERVED;
        store_ledger(core, peer);
    }
    return peer->last_sequence;
}

static void unstall(struct core *core, struct timer *timer)
{
    for (struct peer *peer = core->siblings->peers; peer; peer = peer->next)
        while (peer->stalled) { /* back to the front, in their order */
            struct seat *last = peer->stalled->prev;
            seat_enqueue(last);
            DL_DELETE(*last->queue, last);
            DL_PREPEND(*last->queue, last);
        }
}

static struct seat *next_seat(const struct peer *peer)
{
    if (!peer->is_reachable || peer->in_flight_count == WINDOW)
        return NULL;
    if (peer->urgent)
        return peer->urgent;
    return peer->in_flight_count < OFFER_WINDOW && !peer->stalled ? peer->offers : NULL;
}

/* While one script is being read, those of the next offers are asked for too. */
static void stall(struct core *core, struct peer *peer, struct seat *seat)
{
    seat_move(seat, &peer->stalled);
    for (int i = 0; i < STALLS_IN_A_PARCEL && peer->offers; i++) {
        struct packing unsent = { 0 };
        SCRATCH_SCOPE(core);
        notes_pack(core, peer->offers, &unsent);
        free(unsent.notes);
        free(unsent.contents);
        seat_move(peer->offers, &peer->stalled);
    }
    timer_set(&core->timeouts, &core->siblings->unstall,
              core->now.monotonic_us + MILLISECONDS(UNSTALL_MS), unstall);
}

static void pack(struct core *core, struct peer *peer, uint64_t sequence, struct packing *packing)
{
    struct seat *seat;
    while (packing->note_count < NOTES_IN_A_PARCEL && packing->size < BYTES_IN_A_PARCEL &&
           (seat = next_seat(peer))) {
        if (!notes_pack(core, seat, packing)) {
            stall(core, peer, seat);
            continue;
        }
        uint16_t kinds = seat->due | seat->sent;
        seat_clear(seat);
        seat->sent = kinds;
        seat->sequence = sequence;
        DL_APPEND2(peer->sent, seat, prev_sent, next_sent);
        seat->docket->told |= bit_of((uint32_t)(seat - seat->docket->seats) + 1);
    }
}

static void send_parcel(struct core *core, struct peer *peer)
{
    SCRATCH_SCOPE(core);
    struct packing packing = peer->late;
    peer->late = (struct packing){ 0 };
    uint64_t sequence = take_sequence(core, peer);
    pack(core, peer, sequence, &packing);
    bool has_seats = peer->sent && peer->sent->prev_sent->sequence == sequence;
    if (has_seats || peer->must_probe || peer->receipt_count)
        tell_cluster(core, peer_name(peer), &sibling_parcel_type,
                     &(struct sibling_parcel){ .sequence = sequence,
                                               .receipts = peer->receipts,
                                               .receipts_count = peer->receipt_count,
                                               .wants_receipt = has_seats || peer->must_probe,
                                               .notes = packing.notes,
                                               .notes_count = packing.note_count,
                                               .contents = packing.contents,
                                               .contents_count = packing.content_count });
    if (has_seats)
        peer->in_flight[peer->in_flight_count++] = sequence;
    if (has_seats && peer->in_flight_count == 1)
        await_receipt(core, peer);
    if (!peer->is_reachable)
        timer_set(&core->timeouts, &peer->timer, core->now.monotonic_us + MILLISECONDS(PROBE_MS),
                  on_silence);
    peer->must_probe = false;
    free(peer->receipts);
    peer->receipts = NULL;
    peer->receipt_count = 0;
    free(packing.notes);
    free(packing.contents);
}

void post_flush(struct core *core)
{
    for (struct peer *peer = core->siblings->peers; peer; peer = peer->next)
        while ((peer->must_probe || peer->receipt_count || next_seat(peer)) &&
               link_is_up(core, peer_name(peer)))
            send_parcel(core, peer);
}

static void take_receipt(struct core *core, struct peer *peer, uint64_t sequence)
{
    if (!peer->in_flight_count || sequence < peer->in_flight[0])
        return;
    if (sequence > peer->in_flight[0]) { /* that parcel was lost, or its receipt */
        send_again(peer);
        return;
    }
    peer->timeouts = 0;
    memmove(peer->in_flight, peer->in_flight + 1, --peer->in_flight_count * sizeof sequence);
    await_receipt(core, peer);
    while (peer->sent && peer->sent->sequence <= sequence) {
        struct seat *seat = peer->sent;
        seat_unsend(seat);
        docket_retire(core, seat->docket);
    }
}

struct peer *post_receive(struct core *core, const char *cluster,
                          const struct sibling_parcel *parcel)
{
    struct peer *peer = peer_get(core, cluster);
    if (parcel->sequence <= peer->ledger.heard)
        return NULL;
    peer->ledger.heard = parcel->sequence;
    if (parcel->notes_count || parcel->receipts_count)
        store_ledger(core, peer);
    peer->heard_us = core->now.monotonic_us;
    if (parcel->wants_receipt && peer->receipt_count < MAX_NOTES)
        APPEND(peer->receipts, peer->receipt_count, parcel->sequence);
    for (size_t i = 0; i < parcel->receipts_count; i++)
        take_receipt(core, peer, parcel->receipts[i]);
    set_reachable(core, peer, true);
    return peer;
}
