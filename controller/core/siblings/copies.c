/* A sibling's side: it keeps a copy for a round, and tells the origin how that fares. */
#include "controller/core/cluster/users.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/siblings/parts.h"
#include "controller/core/siblings/viability.h"
#include "schemas/base/text.h"

/* Rounds that are kept for others, beyond twice MaxJobCount. */
enum { SPARE_DOCKETS = 1000000 };

static void revoke_copy(struct core *core, struct run *run, const char *holder)
{
    struct job *job = run_load(core, run);
    job->runs_on = holder;
    job->promise = NULL;
    run_end(core, run, job, (struct ending){ .state = JOB_STATE_REVOKED });
}

/* The copy of an earlier round keeps its row, and so its place in the queue. */
static struct run *make_row(struct core *core, struct run *earlier, struct job *job)
{
    if (earlier && earlier->annex->docket) {
        lock_abandon(core, earlier->annex->docket);
        struct live_docket *docket = earlier->annex->docket;
        docket_unlink(docket);
        docket_store(core, docket);
    }
    const struct job *old = earlier ? run_load(core, earlier) : NULL;
    if (old && old->uid == job->uid && old->restarts == job->restarts &&
        old->array_job_id == job->array_job_id &&
        text_equal(old->spec->mcs_label, job->spec->mcs_label)) {
        job->serial = earlier->serial;
        return earlier;
    }
    if (earlier)
        revoke_copy(core, earlier, NULL);
    job->serial = take_serial(core);
    return run_new(core, job);
}

static enum note_kind add_copy(struct core *core, const struct arrival *arrival,
                               struct live_docket *docket, const struct job *offered,
                               struct error *error)
{
    struct run *earlier = run_by_id(core, offered->id);
    if (earlier && run_has_ended(earlier) && !earlier->is_away)
        earlier = NULL;
    if (earlier &&
        (!earlier->is_copy || earlier->state != JOB_STATE_PENDING ||
         (earlier->annex->docket && earlier->annex->docket->record.round > docket->record.round)))
        return NOTE_KIND_LATER;
    struct job job;
    struct contents contents;
    enum note_kind answer = copy_admit(core, arrival, offered, &job, &contents, error);
    if (answer != NOTE_KIND_ADMITTED)
        return answer;
    uint64_t most = core->settings->max_job_count;
    if (!earlier && core->job_count >= most - most / 4) {
        error_set(error, ERROR_CODE_OVERLOADED,
                  "it keeps the last quarter of its MaxJobCount for its own jobs");
        return NOTE_KIND_REFUSED;
    }
    job.script_hash = keep_content(core, contents.script);
    job.command_hash = keep_content(core, contents.command);
    struct run *run = make_row(core, earlier, &job);
    docket_link(docket, run);
    run_store(core, run, &job);
    announce_job(core, &job, run == earlier ? "changed at its origin" : NULL);
    return NOTE_KIND_ADMITTED;
}

static void answer_offer(struct live_docket *docket, enum note_kind answer, const char *refusal)
{
    free(docket->refusal);
    docket->refusal = answer == NOTE_KIND_REFUSED ? xstrdup(refusal) : NULL;
    docket->answer = answer;
    post(docket, ORIGIN, answer);
}

static struct live_docket *join_round(struct core *core, const struct arrival *arrival,
                                      const struct sibling_note *note)
{
    const struct sibling_offer *offer = note->offer;
    if (!offer->voters || offer->voters > offer->parties_count ||
        !text_equal_nocase(offer->parties[0], arrival->origin) ||
        !is_origin_of(core, arrival->origin, note->job_id) ||
        HASH_COUNT(core->siblings->dockets) >
            2 * (uint64_t)core->settings->max_job_count + SPARE_DOCKETS)
        return NULL;
    for (size_t i = 0; i < offer->parties_count; i++)
        if (!peer_may_be_known(core, offer->parties[i]))
            return NULL;
    return docket_new(core, 0,
                      &(struct docket){ .job_id = note->job_id,
                                        .round = note->round,
                                        .parties = offer->parties,
                                        .parties_count = offer->parties_count,
                                        .voters = offer->voters });
}

void copy_take_offer(struct core *core, const struct arrival *arrival,
                     const struct sibling_note *note)
{
    const struct job *offered = note->offer->job;
    struct live_docket *docket = docket_find(core, note->job_id, note->round);
    if (!docket)
        docket = join_round(core, arrival, note);
    if (!docket || docket_party_of(docket, arrival->origin) != ORIGIN || !docket_is_open(docket))
        return;
    if (offered && offered->id == note->job_id) {
        struct error error = { 0 };
        enum note_kind answer =
            docket->run ? NOTE_KIND_ADMITTED : add_copy(core, arrival, docket, offered, &error);
        answer_offer(docket, answer, error.message);
    }
    docket_store(core, docket);
}

/* The report is kept for the origin, which may never hear from the holder itself. */
void copy_take_report(struct core *core, struct live_docket *docket, uint32_t party,
                      const struct run_report *report)
{
    if (!docket_is_open(docket))
        return;
    docket->record.holder = party;
    docket_set_report(docket, report);
    lock_abandon(core, docket);
    struct run *run = docket_unlink(docket);
    docket_store(core, docket);
    if (run)
        revoke_copy(core, run, docket_name_of(docket, party));
}

/* An allocation is stopped mostly because its owner's srun is gone, and a script by an admin. */
static void cancel_run(struct core *core, struct run *run)
{
    if (!run || run_has_ended(run))
        return;
    struct job *job = run_load(core, run);
    bool is_tied = job->spec->kind == JOB_KIND_INTERACTIVE;
    run_end(core, run, job,
            (struct ending){ .state = JOB_STATE_CANCELLED,
                             .cancelled_by = is_tied ? run->uid : 0,
                             .abandoned = is_tied });
}

void copy_take_stop(struct core *core, struct live_docket *docket)
{
    if (docket->record.holder == docket->self)
        cancel_run(core, docket->run);
}

/* One that names this cluster says that it has been declared gone. */
void copy_take_verdict(struct core *core, struct live_docket *docket, uint32_t holder)
{
    const char *name = docket_name_of(docket, holder);
    struct run *run = docket->run;
    if (docket->record.holder == docket->self && holder != docket->self)
        return;
    docket_drop(core, docket);
    if (run && run->is_copy && run->state == JOB_STATE_PENDING)
        revoke_copy(core, run, name);
    else
        cancel_run(core, run);
}

/* All are told, for the origin may be away. */
static void use_lock(struct core *core, struct live_docket *docket, const struct run_report *report)
{
    docket->record.holder = docket->self;
    lock_abandon(core, docket);
    docket_set_report(docket, report);
    docket_store(core, docket);
    copy_resume(docket);
}

const struct run_report forgotten_run = { .state = JOB_STATE_NODE_FAIL,
                                          .reason = JOB_REASON_NODE_DOWN };

void copy_disown(struct core *core, struct live_docket *docket)
{
    if (!docket_is_open(docket))
        return;
    struct run *run = docket_unlink(docket);
    use_lock(core, docket, &forgotten_run);
    if (run)
        revoke_copy(core, run, NULL);
}

void copy_resume(struct live_docket *docket)
{
    if (docket->record.holder != docket->self)
        return;
    FOR_EACH_PARTY(party, docket)
    post(docket, party, NOTE_KIND_REPORT);
}

static const char *name_of_user(struct core *core, const struct job *job, uint32_t uid)
{
    const struct identity *identity = user_find(core, uid);
    if (uid == job->uid)
        return job->user;
    return identity ? identity->name : NULL;
}

static void report_end(struct core *core, struct live_docket *docket, const struct job *job)
{
    struct run_report report = { .state = job->state,
                                 .reason = job->reason,
                                 .start_time = job->start_time,
                                 .wait_status = job->wait_status,
                                 .requeue = docket->record.report->requeue };
    if (job->state == JOB_STATE_CANCELLED)
        report.cancelled_by = name_of_user(core, job, job->cancelled_by);
    docket_unlink(docket);
    docket_set_report(docket, &report);
    docket_store(core, docket);
    post(docket, ORIGIN, NOTE_KIND_REPORT);
}

void copy_notice(struct core *core, struct live_docket *docket, const struct job *job)
{
    if (!docket_is_open(docket)) {
        if (docket->run->is_settled)
            report_end(core, docket, job);
    } else if (job->state == JOB_STATE_RUNNING) {
        use_lock(core, docket,
                 &(struct run_report){ .state = JOB_STATE_RUNNING, .start_time = job->start_time });
    } else if (run_has_ended(docket->run)) {
        docket_unlink(docket);
        docket->wants_lock = false;
        lock_give_up(core, docket);
        docket_store(core, docket);
        answer_offer(docket, NOTE_KIND_REFUSED, "its copy has been ended there");
    }
}

bool origin_decides_for(struct core *core, const struct job *job)
{
    return job->is_copy && is_fellow(core, job->origin_cluster);
}

bool siblings_take_requeue(struct core *core, struct run *run, struct job *job,
                           struct ending ending, struct requeue requeue)
{
    if (!job->is_copy)
        return false;
    if (!origin_decides_for(core, job)) {
        job_make_plain(job);
        return false;
    }
    struct live_docket *docket = run->annex->docket;
    if (docket) {
        struct run_report report = *docket->record.report;
        report.requeue = &(struct next_run){ .hold = MAX(requeue.hold, job->spec->hold),
                                             .hold_reason = requeue.hold_reason,
                                             .special_exit = requeue.special_exit,
                                             .begin = requeue.begin,
                                             .is_automatic = requeue.is_automatic };
        docket_set_report(docket, &report);
        docket_store(core, docket);
    }
    ending.with_others = true; /* so that it is not requeued once more */
    if (!run_has_ended(run))
        run_end(core, run, job, ending);
    return true;
}

bool copy_is_orphaned(struct core *core, const struct live_docket *docket)
{
    if (!docket->run || is_fellow(core, docket_name_of(docket, ORIGIN)))
        return false;
    return __builtin_popcountll(run_load(core, docket->run)->active_siblings) == 1;
}

void copy_adopt(struct core *core, struct live_docket *docket, struct job *job)
{
    federation_debug(core, "job %u: its origin has left, and it stays here", job->id);
    use_lock(core, docket, &(struct run_report){ .state = JOB_STATE_RUNNING });
    job_make_plain(job);
}

void copy_cancel(struct core *core, struct live_docket *docket, const struct job *job, uint32_t uid)
{
    docket_unlink(docket);
    use_lock(core, docket,
             &(struct run_report){ .state = JOB_STATE_CANCELLED,
                                   .cancelled_by = name_of_user(core, job, uid) });
}
