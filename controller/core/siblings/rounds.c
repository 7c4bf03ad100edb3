/* The origin's side: it opens a round for a job that waits, and follows what becomes of it. */
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/awaiting.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/siblings/parts.h"
#include "controller/core/siblings/viability.h"
#include "schemas/base/text.h"
#include "schemas/values/job_name.h"

enum {
    VOTERS = 3,
    ROUNDS_IN_A_SLICE = 256,
    TASKS_ON_OFFER = 32, /* of one array; more follow as these start */
    ANSWER_MS = 10000,
    LATER_MS = 20,
    REFUSED_MS = 60000,
    LONGEST_WAIT_MS = 3600000,
    MOST_DOUBLINGS = 20,
};

void rounds_consider(struct core *core, struct run *run)
{
    struct siblings *self = core->siblings;
    if (!self->has_started || run->is_candidate || !run->may_spread || run->annex->docket)
        return;
    run->is_candidate = true;
    APPEND(self->candidates, self->candidate_count, run->serial);
}

void rounds_consider_all(struct core *core)
{
    core->siblings->has_stranded = false;
    for (size_t i = 0; core->siblings->unfinished && i < core->slot_count; i++)
        if (core->slots[i].run)
            rounds_consider(core, core->slots[i].run);
}

/* Sets of members, with bit N for the id N. */
struct cast {
    uint64_t invited, reachable, others;
};

static struct cast cast_for(struct core *core, const struct job *job)
{
    const struct federation *federation = federation_of(core);
    struct cast cast = { .others = federation->ids & ~bit_of(federation->own_id) };
    for (uint32_t id = 1; id <= MAX_MEMBERS; id++) {
        if (!(cast.others & bit_of(id)))
            continue;
        if (cluster_is_reachable(core, federation->members[id].name))
            cast.reachable |= bit_of(id);
        if (federation->members[id].state != FED_STATE_INACTIVE)
            cast.invited |= job_places(job) << 1 & bit_of(id);
    }
    return cast;
}

/* Those that can be reached, and of those the invited, who have the shortest way to a majority. */
static uint64_t choose_voters(struct cast cast)
{
    const uint64_t choices[] = { cast.reachable & cast.invited, cast.reachable, cast.invited,
                                 cast.others };
    uint64_t voters = 0;
    int wanted = __builtin_popcountll(cast.others) >= VOTERS - 1 ? VOTERS - 1 : 0;
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        for (uint64_t left = choices[i] & ~voters; left && wanted; left &= left - 1, wanted--)
            voters |= left & -left;
    return voters;
}

static void add_parties(struct core *core, uint64_t members, uint64_t invited, const char **names,
                        struct docket *record)
{
    for (uint32_t id = 1; id <= MAX_MEMBERS; id++) {
        if (!(members & bit_of(id)))
            continue;
        names[record->parties_count++] = federation_of(core)->members[id].name;
        if (invited & bit_of(id))
            record->invited |= bit_of((uint32_t)record->parties_count);
    }
}

static void reoffer(struct core *core, struct timer *timer);

static void reoffer_within(struct core *core, struct live_docket *docket, int64_t first_ms)
{
    int64_t longest_ms = first_ms == LATER_MS ? ANSWER_MS : LONGEST_WAIT_MS;
    int64_t at_us =
        core->now.monotonic_us + MILLISECONDS(MIN(first_ms << docket->repeats, longest_ms));
    if (!docket->reoffer.item.place || at_us < docket->reoffer.at_us)
        timer_set(&core->timeouts, &docket->reoffer, at_us, reoffer);
}

/* A cluster that has refused may have had too many jobs, or a partition that was closed. */
static void offer_to(struct core *core, struct live_docket *docket, uint64_t parties)
{
    const struct docket *record = &docket->record;
    FOR_EACH_PARTY(party, docket)
    if ((parties & bit_of(party)) && !(docket->seats[party - 1].sent & bit_of(NOTE_KIND_OFFER)))
        post(docket, party, NOTE_KIND_OFFER);
    uint64_t lacking = record->invited & ~record->admitted;
    if (lacking)
        reoffer_within(core, docket, lacking & ~record->refused ? ANSWER_MS : REFUSED_MS);
}

static void reoffer(struct core *core, struct timer *timer)
{
    struct live_docket *docket = CONTAINER_OF(timer, struct live_docket, reoffer);
    docket->repeats += docket->repeats < MOST_DOUBLINGS;
    offer_to(core, docket, docket->record.invited & ~docket->record.admitted);
}

static void open_round(struct core *core, struct run *run, struct cast cast)
{
    const char *names[MAX_PARTIES] = { core->settings->cluster_name };
    struct docket record = {
        .job_id = run->id, .round = take_serial(core), .parties = names, .parties_count = 1
    };
    uint64_t voters = choose_voters(cast);
    add_parties(core, voters, cast.invited, names, &record);
    record.voters = (uint32_t)record.parties_count;
    add_parties(core, cast.invited & ~voters, cast.invited, names, &record);
    struct live_docket *docket = docket_new(core, record.round, &record);
    docket_link(docket, run);
    docket_store(core, docket);
    offer_to(core, docket, UINT64_MAX);
    federation_debug(core, "job %u: offered to %d other clusters", run->id,
                     __builtin_popcountll(record.invited));
}

/* A task that is on offer counts as one that runs, so the throttle holds for all clusters. */
static void offer_task(struct core *core, struct run *run, struct job *job, struct cast cast)
{
    struct array *array = run->member->array;
    if (array_is_at_limit(run)) {
        if (!job->array_pending && !run->tickets)
            array_hold_back(core, run);
        return;
    }
    if (job->array_pending && array->on_offer >= TASKS_ON_OFFER)
        return;
    struct run *task = job->array_pending ? array_take_next(core, run, job) : run;
    if (!task)
        return;
    open_round(core, task, cast);
    run_store(core, task, job);
}

static void offer(struct core *core, struct run *run)
{
    SCRATCH_SCOPE(core);
    struct job *job = run_load(core, run);
    struct cast cast = cast_for(core, job);
    if (!(cast.invited & cast.reachable))
        core->siblings->has_stranded = true;
    else if (run->member)
        offer_task(core, run, job, cast);
    else
        open_round(core, run, cast);
}

bool rounds_open_some(struct core *core)
{
    struct siblings *self = core->siblings;
    for (int i = 0; i < ROUNDS_IN_A_SLICE && self->candidates_done < self->candidate_count; i++) {
        struct run *run = run_by_serial(core, self->candidates[self->candidates_done++]);
        if (!run)
            continue;
        run->is_candidate = false;
        if (run->may_spread && !run->annex->docket)
            offer(core, run);
    }
    if (self->candidates_done < self->candidate_count)
        return true;
    free(self->candidates);
    self->candidates = NULL;
    self->candidate_count = self->candidates_done = 0;
    return false;
}

static void tell_verdict(struct core *core, struct live_docket *docket)
{
    lock_abandon(core, docket);
    timer_cancel(&core->timeouts, &docket->reoffer);
    FOR_EACH_PARTY(party, docket)
    {
        seat_clear(&docket->seats[party - 1]);
        if (party != docket->record.holder && (docket->told & bit_of(party)))
            post(docket, party, NOTE_KIND_VERDICT);
    }
    if (docket->record.holder && docket->record.must_stop)
        post(docket, docket->record.holder, NOTE_KIND_STOP);
}

void round_close(struct core *core, struct live_docket *docket)
{
    bool was_open = !docket->record.holder || docket->record.holder == ORIGIN;
    docket_unlink(docket);
    docket->record.is_closed = true;
    if (was_open)
        tell_verdict(core, docket);
    docket_store(core, docket);
    docket_retire(core, docket);
}

void round_withdraw(struct core *core, struct live_docket *docket)
{
    struct run *run = docket->run;
    round_close(core, docket);
    if (!run || run_has_ended(run))
        return;
    struct job *job = run_load(core, run);
    viability_review(core, job);
    run_store(core, run, job);
    if (run->member)
        array_let_in(core, run->member->array);
}

void round_take_answer(struct core *core, struct live_docket *docket, uint32_t party,
                       const struct sibling_note *answer)
{
    struct docket *record = &docket->record;
    if (!docket_is_open(docket) || !(record->invited & bit_of(party)))
        return;
    bool is_news = answer->kind == NOTE_KIND_REFUSED && !(record->refused & bit_of(party));
    record->admitted &= ~bit_of(party);
    record->refused &= ~bit_of(party);
    if (answer->kind == NOTE_KIND_ADMITTED)
        record->admitted |= bit_of(party);
    else if (answer->kind == NOTE_KIND_REFUSED)
        record->refused |= bit_of(party);
    docket_store(core, docket);
    if (record->invited == (record->admitted | record->refused))
        timer_cancel(&core->timeouts, &docket->reoffer);
    if (record->invited != record->admitted)
        reoffer_within(core, docket, answer->kind == NOTE_KIND_LATER ? LATER_MS : REFUSED_MS);
    struct seat *seat = &docket->seats[party - 1];
    free(seat->refusal);
    seat->refusal = NULL;
    if (answer->kind != NOTE_KIND_REFUSED)
        return;
    SCOPED_BUFFER(text);
    buffer_printf(&text, "%s takes no copy: ", docket_name_of(docket, party));
    text_add_printable(&text, arena_printf(&core->scratch, "%.500s",
                                           answer->why ? answer->why : "it gives no reason"));
    seat->refusal = xstrdup(buffer_text(&text));
    if (!is_news || !docket->run)
        return;
    federation_debug(core, "job %u: %s", record->job_id, seat->refusal);
    announce_job(core, run_load(core, docket->run), seat->refusal);
}

const char **siblings_refusals(struct core *core, const struct run *run)
{
    const struct live_docket *docket = run->annex->docket;
    const char **texts = SCRATCH_NEW(core, const char *, MAX_PARTIES + 1), **next = texts;
    for (size_t i = 0; docket && i < docket->record.parties_count; i++)
        if (docket->seats[i].refusal)
            *next++ = docket->seats[i].refusal;
    return texts;
}

static uint32_t canceller(const struct job *job, const struct run_report *report)
{
    return text_equal(report->cancelled_by, job->user) ? job->uid : 0;
}

static void note_start(struct core *core, struct live_docket *docket,
                       const struct run_report *report)
{
    struct job *job = run_load(core, docket->run);
    job->runs_on = docket_name_of(docket, docket->record.holder);
    job->remote_state = JOB_STATE_RUNNING;
    job->remote_start = report->start_time ? report->start_time : wall_time(core);
    job->promise = NULL;
    run_end(core, docket->run, job, (struct ending){ .state = JOB_STATE_REVOKED });
}

static void note_end(struct core *core, struct run *run, const struct run_report *report)
{
    struct job *job = run_load(core, run);
    struct ending ending = { .state = report->state,
                             .reason = report->reason,
                             .wait_status = report->wait_status,
                             .cancelled_by = canceller(job, report) };
    if (!run_has_ended(run)) {
        run_end(core, run, job, ending);
        return;
    }
    const struct next_run *next = report->requeue;
    struct requeue requeue = { 0 };
    if (next)
        requeue = (struct requeue){ next->hold, next->hold_reason, next->special_exit, next->begin,
                                    next->is_automatic };
    bool runs_again = next || requeue_is_due(core, job, job->remote_start, &ending, &requeue);
    job->remote_state = ending.state;
    job->wait_status = ending.wait_status;
    job->cancelled_by = ending.state == JOB_STATE_CANCELLED ? ending.cancelled_by : 0;
    job->end_time = wall_time(core);
    if (runs_again && job->spec->kind == JOB_KIND_BATCH) {
        store(core, TABLE_JOBS, run->serial, job); /* those who wait for it see no end */
        announce_job(core, job, NULL);
        run_requeue(core, run, job, ending, requeue);
        return;
    }
    run_store(core, run, job);
    announce_job(core, job, NULL);
    if (run->member)
        array_let_in(core, run->member->array);
    awaiting_review(core, run);
}

void round_take_report(struct core *core, struct live_docket *docket, uint32_t party,
                       const struct run_report *report)
{
    struct docket *record = &docket->record;
    bool has_ended = job_state_has_ended(report->state);
    if (record->is_closed || (record->holder && record->holder != party))
        return;
    if (!record->holder) {
        federation_debug(core, "job %u: %s has used the lock", record->job_id,
                         docket_name_of(docket, party));
        record->holder = party;
        tell_verdict(core, docket);
        docket_store(core, docket);
        if (docket->run && run_has_ended(docket->run))
            docket_unlink(docket);
        if (docket->run && (report->start_time || !has_ended))
            note_start(core, docket, report);
    }
    if (!has_ended)
        return;
    struct run *run = docket->run;
    struct run_report last = *report;
    if (record->must_stop && (report->requeue || report->state != JOB_STATE_COMPLETED))
        last = (struct run_report){ .state = JOB_STATE_CANCELLED,
                                    .wait_status = report->wait_status,
                                    .cancelled_by = report->cancelled_by };
    round_close(core, docket);
    if (run)
        note_end(core, run, &last);
}

/* As after the failure of a node. Should the holder return, the verdict ends what it still runs. */
void round_bury(struct core *core, struct live_docket *docket)
{
    SCRATCH_SCOPE(core);
    struct run_report report = { .state = JOB_STATE_NODE_FAIL, .reason = JOB_REASON_NODE_DOWN };
    const struct next_run next = { .is_automatic = true };
    if (docket->run && run_load(core, docket->run)->may_requeue)
        report.requeue = &next;
    post(docket, docket->record.holder, NOTE_KIND_VERDICT);
    round_take_report(core, docket, docket->record.holder, &report);
}

void round_take_hearsay(struct core *core, struct live_docket *docket, uint32_t holder,
                        const struct run_report *report)
{
    if (!docket_is_open(docket) || holder <= ORIGIN)
        return;
    bool is_lost = (docket->record.gone & bit_of(holder)) && !job_state_has_ended(report->state);
    round_take_report(core, docket, holder, report);
    if (is_lost)
        round_bury(core, docket);
}

void siblings_stop(struct core *core, struct run *run)
{
    struct live_docket *docket = run->annex->docket;
    if (!docket || docket->record.must_stop)
        return;
    docket->record.must_stop = true;
    docket_store(core, docket);
    post(docket, docket->record.holder, NOTE_KIND_STOP);
}

/* Requests win the lock first. What ends or holds a job from within, such as its deadline or the
 * loss of its srun, cannot wait for that, so the round is withdrawn afterwards. */
void round_notice(struct core *core, struct live_docket *docket, const struct job *job)
{
    if (!docket_is_open(docket))
        return;
    if (job->state == JOB_STATE_RUNNING) {
        docket->record.holder = ORIGIN;
        round_close(core, docket);
        return;
    }
    if (job_state_has_ended(job->state)) {
        docket->record.must_stop = true;
        docket_unlink(docket);
        docket_store(core, docket);
    }
    if (docket->record.must_stop || job->spec->hold)
        docket_want_lock(core, docket);
}

/* If the job has no place left but with those who are no longer members, it stays with them. */
bool round_has_outlived_members(struct core *core, const struct live_docket *docket)
{
    bool has_stranger = false;
    FOR_EACH_PARTY(party, docket)
    has_stranger |= !is_fellow(core, docket_name_of(docket, party));
    if (!has_stranger || !docket->run)
        return false;
    struct job *job = run_load(core, docket->run);
    if (job_is_placed_at_home(job))
        return true;
    viability_review(core, job);
    return job_places(job);
}

void round_resume(struct core *core, struct live_docket *docket)
{
    const struct docket *record = &docket->record;
    docket->told = UINT64_MAX;
    if (!docket_is_open(docket)) {
        tell_verdict(core, docket);
        if (record->is_closed && record->holder)
            post(docket, record->holder, NOTE_KIND_VERDICT);
        return;
    }
    offer_to(core, docket, ~(record->admitted | record->refused));
    if (!docket->run || run_has_ended(docket->run) ||
        docket->run->obstacle == JOB_REASON_HELD_USER ||
        docket->run->obstacle == JOB_REASON_HELD_ADMIN)
        docket_want_lock(core, docket);
}
