#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/sweeps.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/siblings/inquiries.h"
#include "controller/core/siblings/parts.h"
#include "controller/core/siblings/viability.h"
#include "schemas/base/text.h"

#include <assert.h>

enum { GREETING_SECONDS = 3, MOST_DEFERRALS = 3 };

void siblings_init(struct core *core)
{
    core->siblings = xcalloc(1, sizeof *core->siblings);
    inquiries_init(core);
}

void siblings_release(struct core *core)
{
    inquiries_release(core);
    dockets_release(core);
    peers_release(core);
    timer_cancel(&core->timeouts, &core->siblings->greetings);
    free(core->siblings->candidates);
    free(core->siblings);
    core->siblings = NULL;
}

void siblings_restore(struct core *core, enum table table, uint64_t key, const void *record)
{
    if (table == TABLE_LEDGERS) {
        peer_restore(core, key, record);
        return;
    }
    struct live_docket *docket = docket_new(core, key, record);
    struct run *run = docket ? run_by_serial(core, docket->record.serial) : NULL;
    if (run)
        docket_link(docket, run);
}

bool run_is_on_offer(const struct run *run)
{
    return run->annex->docket && docket_is_open(run->annex->docket);
}

bool run_may_start(const struct run *run)
{
    return !run_is_on_offer(run) || run->annex->docket->claim.state == CLAIM_WON;
}

/* While its offers have yet to leave, the origin needs nobody's vote. */
bool siblings_let_start(struct core *core, struct run *run, bool is_patient)
{
    if (run_may_start(run))
        return true;
    struct live_docket *docket = run->annex->docket;
    if (docket->self == ORIGIN && !docket->told) {
        round_close(core, docket);
        return true;
    }
    docket->claim.is_patient = is_patient || core->settings->external_scheduler;
    return lock_seek(core, docket);
}

void docket_pursue(struct core *core, struct live_docket *docket)
{
    if (!docket->wants_lock || !docket_is_open(docket))
        return;
    bool is_secret = docket->self == ORIGIN && !docket->told;
    if (!is_secret && !lock_seek(core, docket))
        return;
    if (docket->self == ORIGIN) {
        round_withdraw(core, docket);
        return;
    }
    SCRATCH_SCOPE(core);
    struct job *job = run_load(core, docket->run);
    copy_adopt(core, docket, job);
    run_store(core, docket->run, job);
}

static void on_wish(struct core *core, struct timer *timer)
{
    docket_pursue(core, CONTAINER_OF(timer, struct live_docket, wish));
}

void docket_want_lock(struct core *core, struct live_docket *docket)
{
    docket->wants_lock = true;
    timer_set(&core->timeouts, &docket->wish, core->now.monotonic_us, on_wish);
}

enum job_reason siblings_obstacle(struct core *core, const struct run *run, const struct job *job)
{
    if (!job->origin_cluster)
        return JOB_REASON_NONE;
    const struct federation *federation = federation_of(core);
    if (!job->is_copy && !job->het_count && !job_is_placed_at_home(job))
        return JOB_REASON_OTHER_CLUSTERS;
    if (federation->members[federation->own_id].state == FED_STATE_INACTIVE)
        return JOB_REASON_CLUSTER_INACTIVE;
    return run->annex->docket && lock_bars_start(run->annex->docket) ? JOB_REASON_START_LOCK
                                                                     : JOB_REASON_NONE;
}

static void count_as_unfinished(struct core *core, struct run *run, bool is_unfinished)
{
    core->siblings->unfinished += (uint64_t)(is_unfinished - run->is_counted_sibling);
    run->is_counted_sibling = is_unfinished;
}

void siblings_derive(struct core *core, struct run *run, const struct job *job)
{
    if (!job->origin_cluster && !run->is_counted_sibling)
        return;
    count_as_unfinished(core, run, job->origin_cluster && !run->is_settled);
    run->may_spread = job->origin_cluster && !job->is_copy && job->state == JOB_STATE_PENDING &&
                      !job->spec->hold && !run->annex->wait && !run->follows_run && !job->promise &&
                      (job_places(job) & ~own_bit(core));
    rounds_consider(core, run);
    /* This task may have made room for the next. */
    for (struct member *bundle = run->member ? run->member->array->bundles : NULL; bundle;
         bundle = bundle->next)
        rounds_consider(core, bundle->run);
}

void siblings_notice(struct core *core, struct run *run, const struct job *job)
{
    if (!run->annex->docket)
        return;
    assert(job->state != JOB_STATE_RUNNING || run_may_start(run));
    if (run->annex->docket->self == ORIGIN)
        round_notice(core, run->annex->docket, job);
    else
        copy_notice(core, run->annex->docket, job);
}

void siblings_forget(struct core *core, struct run *run)
{
    if (run->annex->docket)
        docket_unlink(run->annex->docket);
    if (core->siblings)
        count_as_unfinished(core, run, false);
}

static uint64_t active_siblings(struct core *core, const struct run *run, const struct job *job)
{
    if (job->state == JOB_STATE_REVOKED)
        return job->runs_on ? member_bit(core, job->runs_on) : 0;
    if (job->state != JOB_STATE_PENDING)
        return own_bit(core);
    if (job->is_copy)
        return job->active_siblings;
    uint64_t active = job_places(job) & own_bit(core);
    if (run->annex->docket)
        FOR_EACH_PARTY(party, run->annex->docket)
    if (run->annex->docket->record.admitted & bit_of(party))
        active |= member_bit(core, docket_name_of(run->annex->docket, party));
    return active;
}

static const char *names_of(struct core *core, uint64_t members)
{
    SCOPED_BUFFER(names);
    for (uint32_t id = 1; id <= MAX_MEMBERS; id++)
        if (members & bit_of(id - 1))
            buffer_printf(&names, ",%s", federation_of(core)->members[id].name);
    return names.size ? arena_strdup(&core->scratch, buffer_text(&names) + 1) : NULL;
}

void siblings_show(struct core *core, const struct run *run, struct job *job)
{
    if (!job->origin_cluster)
        return;
    uint64_t members = federation_of(core)->ids >> 1;
    job->defaulted_count = 0;
    if (!members) {
        job_make_plain(job);
        return;
    }
    job->active_siblings = active_siblings(core, run, job) & members;
    job->viable_siblings &= members;
    job->active_names = names_of(core, job->active_siblings);
    job->viable_names = names_of(core, job->viable_siblings);
}

static void review_docket(struct core *core, struct live_docket *docket)
{
    SCRATCH_SCOPE(core);
    if (docket_is_open(docket) && (docket->self == ORIGIN ? round_has_outlived_members(core, docket)
                                                          : copy_is_orphaned(core, docket)))
        docket_want_lock(core, docket);
}

static void review_run(struct core *core, struct run *run)
{
    SCRATCH_SCOPE(core);
    struct job *job = run_load(core, run);
    uint64_t earlier = job->viable_siblings;
    if (!run->annex->docket)
        viability_review(core, job);
    if (job->viable_siblings != earlier || !job->origin_cluster)
        run_store(core, run, job);
    else
        run_reconsider(core, run);
}

static void end_greetings(struct core *core, struct timer *timer)
{
    sweeps_wake(core);
}

bool cluster_may_answer(struct core *core, const char *cluster)
{
    return core->siblings->greetings.item.place || cluster_is_reachable(core, cluster);
}

static void meet_members(struct core *core)
{
    const struct federation *federation = federation_of(core);
    if (federation->name || core->siblings->dockets)
        timer_set(&core->timeouts, &core->siblings->greetings,
                  core->now.monotonic_us + SECONDS(GREETING_SECONDS), end_greetings);
    for (uint32_t id = 1; id <= MAX_MEMBERS; id++)
        if (federation->members[id].name && id != federation->own_id)
            peer_get(core, federation->members[id].name);
    for (struct live_docket *docket = core->siblings->dockets; docket; docket = docket->hh.next)
        review_docket(core, docket);
}

void siblings_follow_membership(struct core *core)
{
    meet_members(core);
    for (size_t i = 0; core->siblings->unfinished && i < core->slot_count; i++) {
        struct run *run = core->slots[i].run;
        if (run && run->is_counted_sibling && run->state == JOB_STATE_PENDING)
            review_run(core, run);
    }
    inquiries_repeat(core);
}

void siblings_start(struct core *core)
{
    struct live_docket *docket, *next;
    core->siblings->has_started = true;
    HASH_ITER (hh, core->siblings->dockets, docket, next) {
        if (docket->run && docket->run->member)
            run_reconsider(core, docket->run); /* it counts towards its array's throttle */
        if (docket->self == ORIGIN)
            round_resume(core, docket);
        else
            copy_resume(docket);
        lock_resume(core, docket);
        docket_retire(core, docket);
    }
    meet_members(core);
    rounds_consider_all(core);
    inquiries_repeat(core);
}

bool siblings_advance(struct core *core)
{
    struct siblings *self = core->siblings;
    if (!self->unfinished)
        membership_drained(core);
    /* While the scheduler has more to start, what is new may yet find room here. */
    bool defers = self->candidate_count && core->must_schedule && self->deferrals < MOST_DEFERRALS;
    self->deferrals = defers ? self->deferrals + 1 : 0;
    bool has_more = defers || rounds_open_some(core);
    locks_return_unused(core);
    inquiries_flush(core);
    post_flush(core);
    return has_more;
}

void siblings_follow_reach(struct core *core, const char *cluster, bool is_reachable)
{
    locks_review(core);
    sweeps_wake(core);
    if (is_reachable && core->siblings->has_stranded)
        rounds_consider_all(core);
    if (is_reachable)
        inquiries_repeat(core);
}

static bool hangs_on(const struct live_docket *docket, uint32_t party)
{
    const struct docket *record = &docket->record;
    return party && !(record->gone & bit_of(party)) && !record->is_closed &&
           (record->holder ? docket->self == ORIGIN && record->holder == party
                           : docket->run != NULL);
}

static int check_removal(struct core *core, const char *cluster, struct error *error)
{
    for (struct live_docket *docket = core->siblings->dockets; docket; docket = docket->hh.next)
        if (hangs_on(docket, docket_party_of(docket, cluster)))
            return fail(error, ERROR_CODE_BUSY,
                        "federated job %u still involves %s; let it end, or if that cluster is "
                        "lost, run sluice federation gone %s",
                        docket->record.job_id, cluster, cluster);
    return 0;
}

/* It may be back with an older store, so it is told which runs it is thought to have. */
static void greet(struct core *core, const char *cluster)
{
    peer_greet(core, cluster);
    for (struct live_docket *docket = core->siblings->dockets; docket; docket = docket->hh.next)
        if (docket->self == ORIGIN && !docket->record.is_closed &&
            text_equal_nocase(docket_name_of(docket, docket->record.holder), cluster))
            post(docket, docket->record.holder, NOTE_KIND_VOTE);
}

const struct link_watcher siblings_watcher = { .came_up = greet,
                                               .was_lost = peer_lose,
                                               .check_removal = check_removal };

int handle_member_gone(struct core *core, const struct request *request, struct error *error)
{
    const char *cluster = ((const struct member_gone *)request->body)->cluster;
    if (text_equal_nocase(cluster, core->settings->cluster_name) || link_is_up(core, cluster))
        return fail(error, ERROR_CODE_BUSY,
                    "cluster %s is not gone: %s can reach it. To have it leave, set its "
                    "FedState to DRAIN+REMOVE",
                    cluster, core->settings->cluster_name);
    uint32_t changed = 0;
    struct live_docket *docket, *next;
    HASH_ITER (hh, core->siblings->dockets, docket, next) {
        uint32_t party = docket_party_of(docket, cluster);
        struct docket *record = &docket->record;
        if (!party || record->is_closed || (record->holder && record->holder != party))
            continue;
        changed += docket->self == ORIGIN;
        record->gone |= bit_of(party);
        lock_resume(core, docket);
        docket_store(core, docket);
        if (record->holder && docket->self == ORIGIN)
            round_bury(core, docket);
    }
    note(core, "uid %u has declared cluster %s gone", request->sender.uid, cluster);
    locks_review(core);
    answer(core, &request->asker, &job_results_type, &(struct job_results){ .changed = changed });
    return 0;
}
