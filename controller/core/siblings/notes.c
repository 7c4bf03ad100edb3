/* What a note says when its turn comes, and who takes one that arrives. */
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/sweeps.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/siblings/parts.h"
#include "controller/core/siblings/viability.h"
#include "schemas/wire/wire.h"

static bool has_content(const struct packing *packing, struct bytes content)
{
    for (size_t i = packing->content_count; i-- > 0;)
        if (packing->contents[i].bytes.data == content.data)
            return true;
    return !content.size;
}

static bool pack_contents(struct core *core, const struct job *job, struct packing *packing)
{
    const struct bytes hashes[] = { job->script_hash, job->command_hash };
    struct bytes contents[COUNT_OF(hashes)] = { 0 };
    bool has_all = true;
    for (size_t i = 0; i < COUNT_OF(hashes); i++)
        if (hashes[i].size)
            has_all &= core->effects.find_content(core->effects.context, hashes[i], &contents[i]);
    for (size_t i = 0; has_all && i < COUNT_OF(hashes); i++) {
        if (has_content(packing, contents[i]))
            continue;
        APPEND(packing->contents, packing->content_count, (struct sibling_content){ contents[i] });
        packing->size += contents[i].size;
    }
    return has_all;
}

static const struct sibling_offer *pack_offer(struct core *core, const struct live_docket *docket,
                                              uint32_t party, struct packing *packing)
{
    const struct docket *record = &docket->record;
    struct sibling_offer *offer = SCRATCH_NEW(core, struct sibling_offer, 1);
    *offer = (struct sibling_offer){ .parties = record->parties,
                                     .parties_count = record->parties_count,
                                     .voters = record->voters };
    const struct run *run = docket->run;
    if (!(record->invited & ~record->admitted & bit_of(party)) || !run || run_has_ended(run))
        return offer;
    offer->job = job_for_offer(core, run_load(core, run));
    if (!pack_contents(core, offer->job, packing))
        return NULL;
    packing->size += run->record_size;
    return offer;
}

/* Returns whether there is still something of that kind to tell. */
static bool compose(const struct live_docket *docket, struct sibling_note *note)
{
    const struct docket *record = &docket->record;
    switch (note->kind) {
    case NOTE_KIND_OFFER:
        return docket_is_open(docket);
    case NOTE_KIND_ADMITTED:
    case NOTE_KIND_REFUSED:
    case NOTE_KIND_LATER:
        note->why = docket->refusal;
        return note->kind == docket->answer && docket_is_open(docket);
    case NOTE_KIND_CLAIM:
        note->attempt = lock_attempt(docket);
        return docket_is_open(docket); /* whoever has used the lock keeps its votes */
    case NOTE_KIND_VOTE:
        note->party = record->holder ? record->holder : record->vote;
        note->attempt = record->holder ? 0 : record->attempt;
        note->report = record->report;
        return !record->is_closed;
    case NOTE_KIND_REPORT:
        note->report = record->report;
        return record->report;
    case NOTE_KIND_VERDICT:
        note->party = record->holder;
        return true;
    case NOTE_KIND_STOP:
        return !record->is_closed;
    }
    return false;
}

bool notes_pack(struct core *core, const struct seat *seat, struct packing *packing)
{
    const struct live_docket *docket = seat->docket;
    uint32_t party = (uint32_t)(seat - docket->seats) + 1;
    for (enum note_kind kind = NOTE_KIND_OFFER; kind <= NOTE_KIND_VERDICT; kind++) {
        struct sibling_note note = { .kind = kind,
                                     .job_id = docket->record.job_id,
                                     .round = docket->record.round };
        if (!(seat->due & bit_of(kind)) || !compose(docket, &note))
            continue;
        if (kind == NOTE_KIND_OFFER && !(note.offer = pack_offer(core, docket, party, packing)))
            return false;
        APPEND(packing->notes, packing->note_count, note);
    }
    return true;
}

/* Of a vote from the origin. One that it has merely lent to another party has an attempt. */
static bool names_holder(const struct sibling_note *note)
{
    return note->kind == NOTE_KIND_VOTE && note->party > ORIGIN && !note->attempt;
}

static void take_stray_note(struct core *core, struct peer *peer, const struct sibling_note *note)
{
    bool is_own_job =
        job_id_prefix(core) && note->job_id >> LOCAL_ID_BITS == federation_of(core)->own_id;
    bool is_from_origin = is_origin_of(core, peer_name(peer), note->job_id);
    if (note->kind == NOTE_KIND_CLAIM && is_own_job) /* as from a store that was restored */
        post_late(peer, note, NOTE_KIND_VERDICT, NULL);
    else if (note->kind == NOTE_KIND_OFFER && !is_from_origin)
        post_late(peer, note, NOTE_KIND_LATER, NULL); /* news of the members may be on its way */
    else if (is_from_origin && names_holder(note))    /* the origin heeds it only from the holder */
        post_late(peer, note, NOTE_KIND_REPORT, &forgotten_run);
}

static void take_note(struct core *core, struct peer *peer, const struct sibling_note *note)
{
    struct live_docket *docket = docket_find(core, note->job_id, note->round);
    uint32_t party = docket ? docket_party_of(docket, peer_name(peer)) : 0;
    if (!docket)
        take_stray_note(core, peer, note);
    if (!party || party == docket->self || note->party > docket->record.parties_count)
        return;
    switch (note->kind) {
    case NOTE_KIND_OFFER:
        break;
    case NOTE_KIND_ADMITTED:
    case NOTE_KIND_REFUSED:
    case NOTE_KIND_LATER:
        if (docket->self == ORIGIN)
            round_take_answer(core, docket, party, note);
        break;
    case NOTE_KIND_CLAIM:
        lock_take_claim(core, docket, party, note->attempt);
        break;
    case NOTE_KIND_VOTE:
        if (docket->self == ORIGIN && note->report)
            round_take_hearsay(core, docket, note->party, note->report);
        else if (party == ORIGIN && names_holder(note) && note->party == docket->self)
            copy_disown(core, docket);
        else if (party == ORIGIN && names_holder(note))
            copy_take_verdict(core, docket, note->party);
        else
            lock_take_vote(core, docket, party, note);
        break;
    case NOTE_KIND_REPORT:
        if (note->report && docket->self != ORIGIN)
            copy_take_report(core, docket, party, note->report);
        else if (note->report)
            round_take_report(core, docket, party, note->report);
        break;
    case NOTE_KIND_STOP:
        if (party == ORIGIN)
            copy_take_stop(core, docket);
        break;
    case NOTE_KIND_VERDICT:
        if (party == ORIGIN)
            copy_take_verdict(core, docket, note->party);
        break;
    }
}

/* Offers come first, so that a copy is replaced before the verdict on its round would revoke it. */
int handle_sibling_parcel(struct core *core, const struct request *request, struct error *error)
{
    const struct sibling_parcel *parcel = request->body;
    struct peer *peer = post_receive(core, peer_of(request), parcel);
    if (!peer)
        return 0;
    struct hash *hashes = SCRATCH_NEW(core, struct hash, parcel->contents_count);
    for (size_t i = 0; i < parcel->contents_count; i++)
        hashes[i] = hash_of(parcel->contents[i].bytes);
    const struct arrival arrival = { peer_name(peer), request->sender.host->trusted, parcel,
                                     hashes };
    for (size_t i = 0; i < parcel->notes_count; i++) {
        SCRATCH_SCOPE(core);
        if (parcel->notes[i].kind == NOTE_KIND_OFFER && parcel->notes[i].offer)
            copy_take_offer(core, &arrival, &parcel->notes[i]);
    }
    for (size_t i = 0; i < parcel->notes_count; i++) {
        SCRATCH_SCOPE(core);
        take_note(core, peer, &parcel->notes[i]);
    }
    sweeps_wake(core);
    return 0;
}
