#include "controller/core/reservations/tenants.h"

#include "controller/core/accounts/accounts.h"
#include "controller/core/jobs/admission.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/reservations/access.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/schedule/queue.h"
#include "schemas/base/text.h"

enum { MAX_NAMED = 32 };

int tenants_admit(struct core *core, struct job *job, struct job_spec *spec, struct error *error)
{
    size_t count = 0;
    const char **names =
        spec->reservation ? text_split(&core->scratch, spec->reservation, ',', &count) : NULL;
    job->reservation = spec->reservation = count ? spec->reservation : NULL;
    const struct live_qos *qos = qos_by_id(core, job->qos_id);
    if (!count && qos && qos_has_flag(qos, QOS_FLAG_REQUIRES_RESERVATION))
        return fail(error, ERROR_CODE_QOS, "jobs of QOS %s must name a --reservation", spec->qos);
    if (count > MAX_NAMED)
        return fail(error, ERROR_CODE_RESERVATION, "a job may name %d at most", MAX_NAMED);
    for (size_t i = 0; i < count; i++) {
        const struct live_reservation *live = reservation_find(core, names[i]);
        if (!live)
            return fail(error, ERROR_CODE_RESERVATION,
                        "there is no reservation %s; sinfo -T lists them", names[i]);
        if (HAS_FLAG(live, TIME_FLOAT))
            return fail(error, ERROR_CODE_RESERVATION_DENIED, "%s floats, and takes no jobs",
                        names[i]);
        if (!reservation_admits(core, live, job))
            return fail(error, ERROR_CODE_RESERVATION_DENIED,
                        "%s is not for user %s with account %s; see scontrol show reservation",
                        names[i], job->user, spec->account ? spec->account : "(none)");
        if (!spec->partition && count == 1)
            spec->partition = arena_strdup(&core->scratch, live->record->partition);
    }
    return 0;
}

static void add_choice(struct reservation_list *choices, struct live_reservation *live)
{
    for (size_t i = 0; i < choices->count; i++)
        if (choices->items[i] == live)
            return;
    choices->items[choices->count++] = live;
}

static bool attracts(const struct live_reservation *live)
{
    return HAS_FLAG(live, MAGNETIC) && live->is_active;
}

struct reservation_list tenants_choices(struct core *core, const struct job *job)
{
    struct reservation_list choices = { .items = SCRATCH_NEW(core, struct live_reservation *,
                                                             core->reservations.all.count + 1) };
    if (job->spec->reservation) {
        size_t count;
        const char **names = text_split(&core->scratch, job->spec->reservation, ',', &count);
        for (size_t i = 0; i < count; i++) {
            struct live_reservation *live = reservation_find(core, names[i]);
            if (live && reservation_admits(core, live, job))
                add_choice(&choices, live);
        }
        return choices;
    }
    FOR_EACH_RESERVATION (live, &core->reservations.all)
        if (attracts(live) && !job->het_count && reservation_admits(core, live, job))
            add_choice(&choices, live);
    add_choice(&choices, NULL);
    return choices;
}

bool tenants_may_enter(const struct live_reservation *live)
{
    return !live || live->is_active || HAS_FLAG(live, FLEX);
}

void tenants_derive(struct run *run, const struct job *job)
{
    const char *named = job->state == JOB_STATE_PENDING ? job->spec->reservation : NULL;
    if (named || run->annex->reservations) {
        free(run->annex->reservations);
        run_annex(run)->reservations = xstrdup(named);
    }
    run->reservation_id = job->reservation_id;
    run->yields = job->spec->warn_reservation && !job->cutoff_time;
}

static int64_t cutoff_for(const struct live_reservation *live, int64_t start)
{
    int64_t cutoff = reservation_cutoff(live, start);
    return cutoff == NEVER ? 0 : cutoff;
}

void tenants_describe_start(const struct live_reservation *live, struct job *job)
{
    job->reservation = live ? live->record->name : NULL;
    job->reservation_id = reservation_id_of(live);
    job->cutoff_time = live ? cutoff_for(live, job->start_time) : 0;
}

void tenants_show(struct core *core, struct job *job)
{
    if (job->reason != JOB_REASON_RESERVATION)
        return;
    const struct reservation_list choices = tenants_choices(core, job);
    int64_t start = NEVER;
    FOR_EACH_RESERVATION (live, &choices)
        start = MIN(start, live->record->start);
    if (start != NEVER)
        job->start_time = MAX(job->start_time, start);
}

static bool names(const struct run *run, const struct live_reservation *live)
{
    return run->annex->reservations && text_list_has(run->annex->reservations, live->record->name);
}

static bool runs_in(const struct run *run, const struct live_reservation *live)
{
    return run->reservation_id == live->record->id && !run_has_ended(run);
}

static bool is_queued_for(const struct run *run, const struct live_reservation *live)
{
    for (const struct ticket *ticket = run->tickets; ticket; ticket = ticket->next)
        if (ticket->shape->reservation == live)
            return true;
    return false;
}

const struct run *tenants_first(const struct core *core, const struct live_reservation *live)
{
    for (size_t i = 0; i < core->slot_count; i++) {
        const struct run *run = core->slots[i].run;
        if (run && (runs_in(run, live) || names(run, live)))
            return run;
    }
    return NULL;
}

static void set_cutoff(struct core *core, struct run *run, struct job *job, int64_t cutoff)
{
    job->cutoff_time = cutoff;
    run_store(core, run, job);
    FOR_EACH_SHARE (share, run->allocation)
        share_send_deadline(core, share);
}

/* One that is left over from an earlier occurrence keeps the time that it has. */
static void follow_end(struct core *core, struct run *run, const struct live_reservation *live)
{
    struct job *job = run_load(core, run);
    int64_t cutoff = cutoff_for(live, wall_time(core));
    if (live->is_active && job->cutoff_time != cutoff &&
        (!live->cycle || job->start_time >= live->record->start))
        set_cutoff(core, run, job, cutoff);
}

void tenants_follow(struct core *core, const struct live_reservation *live)
{
    for (size_t i = 0; i < core->slot_count; i++) {
        SCRATCH_SCOPE(core);
        struct run *run = core->slots[i].run;
        if (!run)
            continue;
        if (runs_in(run, live))
            follow_end(core, run, live);
        else if (names(run, live) || is_queued_for(run, live) ||
                 (run->tickets && attracts(live) && reservation_admits_run(core, live, run)))
            run_reconsider(core, run);
    }
}

static void withdraw(struct core *core, struct run *run, const struct live_reservation *live)
{
    struct job *job = run_load(core, run);
    struct job_spec *spec = job_edit_spec(core, job);
    SCOPED_BUFFER(others);
    size_t count;
    const char **named = text_split(&core->scratch, spec->reservation, ',', &count);
    for (size_t i = 0; i < count; i++)
        if (!text_equal(named[i], live->record->name))
            buffer_printf(&others, ",%s", named[i]);
    job->reservation = spec->reservation = others.size ? buffer_text(&others) + 1 : NULL;
    if (!others.size && !HAS_FLAG(live, NO_HOLD)) {
        spec->hold = MAX(spec->hold, HOLD_USER);
        job->hold_reason = JOB_REASON_RESERVATION_DELETED;
        job_review_eligibility(core, job);
    }
    run_store(core, run, job);
    announce_job(core, job, "its reservation has ended");
}

void tenants_leave(struct core *core, const struct live_reservation *live)
{
    for (size_t i = 0; i < core->slot_count; i++) {
        SCRATCH_SCOPE(core);
        struct run *run = core->slots[i].run;
        if (run && names(run, live))
            withdraw(core, run, live);
        else if (run && is_queued_for(run, live))
            run_reconsider(core, run);
    }
}

static bool has_queue(const struct core *core, const struct live_reservation *live)
{
    for (const struct shape *shape = core->shapes_by_key; shape; shape = shape->hh.next)
        if (shape->lanes.count && shape->reservation == live)
            return true;
    return false;
}

static void give_notice(struct core *core, struct run *run)
{
    SCRATCH_SCOPE(core);
    struct job *job = run_load(core, run);
    const struct job_spec *spec = job->spec;
    if (!job->warned)
        run_send_signal(core, run, spec->warn_batch ? SIGNAL_SCOPE_BATCH : SIGNAL_SCOPE_STEPS,
                        spec->warn_signal);
    job->warned = true;
    set_cutoff(core, run, job, wall_time(core) + spec->warn_seconds);
}

void tenants_clear_the_way(struct core *core, const struct live_reservation *live)
{
    if (!live->record->max_start_delay || !live->is_active || !has_queue(core, live))
        return;
    FOR_EACH_BIT (rank, live->nodes)
        for (struct share *share = core->ranked_nodes[rank]->shares; share; share = share->next) {
            struct run *run = share->allocation->run;
            if (run->yields && !run_has_ended(run) && !runs_in(run, live))
                give_notice(core, run);
        }
}
