#include "controller/core/workflow/dependencies.h"

#include "controller/core/jobs/admission.h"
#include "controller/core/jobs/lifecycle.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/siblings/inquiries.h"
#include "controller/core/workflow/mail.h"
#include "controller/core/workflow/namesakes.h"
#include "controller/core/workflow/pairs.h"
#include "controller/core/workflow/syntax.h"

struct judgement {
    enum verdict verdict;
    int64_t due; /* if time alone could change an undecided one: when */
};

enum verdict fate_verdict(const struct fate *fate, enum dependency_kind kind)
{
    if (kind == DEPENDENCY_KIND_AFTER)
        return fate->start_time ? MET : UNDECIDED;
    if (!fate->is_over)
        return UNDECIDED;
    if (kind == DEPENDENCY_KIND_AFTER_OK || kind == DEPENDENCY_KIND_AFTER_CORR)
        return fate->succeeded ? MET : NEVER_MET;
    return kind == DEPENDENCY_KIND_AFTER_NOT_OK && (fate->succeeded || fate->is_unknown) ? NEVER_MET
                                                                                         : MET;
}

static struct judgement judge_one(const struct core *core, const struct dependency *dependency,
                                  const struct link *link)
{
    if (dependency->kind == DEPENDENCY_KIND_SINGLETON)
        return (struct judgement){ .verdict = namesakes_let_go(link->wait->run) &&
                                                      singleton_is_cleared(core, link->wait->run)
                                                  ? MET
                                                  : UNDECIDED };
    if (!link->fate)
        return (struct judgement){ .verdict = NEVER_MET };
    enum verdict verdict = fate_verdict(&link->fate->record, dependency->kind);
    int64_t due = link->fate->record.start_time + (int64_t)dependency->minutes * 60;
    if (verdict == MET && dependency->minutes && due > wall_time(core))
        return (struct judgement){ UNDECIDED, due };
    return (struct judgement){ .verdict = verdict };
}

static struct judgement judge(const struct core *core, const struct wait *wait,
                              const struct job *job)
{
    enum verdict decisive = wait->for_any ? MET : NEVER_MET;
    struct judgement all = { .verdict = wait->for_any ? NEVER_MET : MET };
    for (uint32_t i = 0; i < wait->count; i++) {
        struct judgement one = judge_one(core, &job->dependencies[i], &wait->links[i]);
        if (one.verdict == decisive)
            return one;
        if (one.verdict == UNDECIDED)
            all.verdict = UNDECIDED;
        if (one.due && (!all.due || (wait->for_any ? one.due < all.due : one.due > all.due)))
            all.due = one.due;
    }
    return all;
}

enum verdict dependency_verdict(const struct core *core, const struct run *run,
                                const struct job *job, size_t index, int64_t *due)
{
    struct judgement judgement =
        judge_one(core, &job->dependencies[index], &run->annex->wait->links[index]);
    *due = judgement.due;
    return judgement.verdict;
}

void dependencies_clear(struct core *core, struct job *job)
{
    job->dependencies_count = 0;
    job->any_dependency = job->dependency_failed = false;
    job->eligible_time = job_eligible_time(core, job);
}

static const char *describe(struct core *core, const struct wait *wait, const struct job *job)
{
    SCOPED_BUFFER(text);
    for (uint32_t i = 0; i < wait->count; i++) {
        enum verdict verdict = judge_one(core, &job->dependencies[i], &wait->links[i]).verdict;
        if (verdict == MET)
            continue;
        if (text.size)
            buffer_add_char(&text, wait->for_any ? '?' : ',');
        dependency_format(&job->dependencies[i], &text);
        buffer_add_text(&text, verdict == NEVER_MET ? "(failed)" : "(unfulfilled)");
    }
    return text.size ? arena_strdup(&core->scratch, buffer_text(&text)) : NULL;
}

void dependencies_show(struct core *core, const struct run *run, struct job *job)
{
    if (run->annex->wait)
        job->dependency = describe(core, run->annex->wait, job);
    job->dependencies_count = 0;
}

static void give_up(struct core *core, struct run *run, struct job *job)
{
    enum choice choice = job->spec->kill_on_invalid_dependency;
    bool by_default = core->settings->workflow.kill_invalid_depend;
    mail_about(core, job, MAIL_TYPE_INVALID_DEPEND);
    if (choice ? choice == CHOICE_YES : by_default) {
        job->dependency = describe(core, run->annex->wait, job);
        run_end(
            core, run, job,
            (struct ending){ .state = JOB_STATE_CANCELLED, .reason = JOB_REASON_DEPENDENCY_NEVER });
        return;
    }
    job->dependency_failed = true;
    run_store(core, run, job);
    announce_job(core, job, "dependency never satisfied");
}

static void review(struct core *core, struct timer *timer)
{
    struct wait *wait = CONTAINER_OF(timer, struct wait, timer);
    struct run *run = wait->run;
    struct job *job = run_load(core, run);
    struct judgement judgement = judge(core, wait, job);
    if (wait->for_namesakes && judgement.verdict == UNDECIDED && namesakes_let_go(run))
        singleton_canvass(core, run);
    if (judgement.verdict == MET) {
        dependencies_clear(core, job);
        run_store(core, run, job);
        announce_job(core, job, "dependency satisfied");
    } else if (judgement.verdict == NEVER_MET && !job->dependency_failed) {
        give_up(core, run, job);
    } else if (judgement.due) {
        timer_set(&core->calendar, timer, SECONDS(judgement.due), review);
    }
}

/* As a time, a serial is long past, and has the runs woken in the order of their submission. */
void wait_wake(struct core *core, struct wait *wait)
{
    timer_set(&core->calendar, &wait->timer, (int64_t)wait->run->serial, review);
}

void link_review(struct core *core, struct link *link)
{
    struct wait *wait = link->wait;
    enum verdict verdict = fate_verdict(&link->fate->record, link->kind);
    if (link->is_decided || verdict == UNDECIDED)
        return;
    link->is_decided = true;
    if (--wait->undecided == 0 || verdict == (wait->for_any ? MET : NEVER_MET))
        wait_wake(core, wait);
}

static void attach(struct core *core, struct wait *wait, const struct job *job, size_t index)
{
    const struct dependency *dependency = &job->dependencies[index];
    struct link *link = &wait->links[index];
    *link = (struct link){ .wait = wait, .kind = dependency->kind };
    wait->for_namesakes |= dependency->kind == DEPENDENCY_KIND_SINGLETON;
    if (!dependency->fate)
        return;
    fate_attach(core, dependency, link);
    link->is_decided = fate_verdict(&link->fate->record, link->kind) != UNDECIDED;
    wait->undecided += !link->is_decided;
    if (dependency_is_paired(dependency, job))
        pairs_enrol(link->fate, job->array_job_id);
}

void dependencies_update(struct core *core, struct run *run, const struct job *job)
{
    dependencies_forget(core, run);
    if (job->state != JOB_STATE_PENDING || !job->dependencies_count)
        return;
    struct wait *wait = xmalloc(sizeof *wait + job->dependencies_count * sizeof(struct link));
    *wait = (struct wait){ .run = run,
                           .for_any = job->any_dependency,
                           .is_hopeless = job->dependency_failed,
                           .count = (uint32_t)job->dependencies_count };
    run_annex(run)->wait = wait;
    for (size_t i = 0; i < wait->count; i++)
        attach(core, wait, job, i);
    struct judgement judgement = judge(core, wait, job);
    bool must_canvass = wait->for_namesakes && job->origin_cluster && namesakes_let_go(run);
    if (!wait->is_hopeless && (judgement.verdict != UNDECIDED || judgement.due || must_canvass))
        wait_wake(core, wait);
}

void dependencies_forget(struct core *core, struct run *run)
{
    struct wait *wait = run->annex->wait;
    if (!wait)
        return;
    for (uint32_t i = 0; i < wait->count; i++)
        if (wait->links[i].fate)
            fate_detach(core, &wait->links[i]);
    timer_cancel(&core->calendar, &wait->timer);
    free(wait);
    run_annex(run)->wait = NULL;
}
