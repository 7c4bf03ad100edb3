#include "controller/core/siblings/routes.h"

#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/siblings/parts.h"
#include "controller/core/siblings/viability.h"
#include "schemas/base/text.h"

static struct route route_for_ended_copy(struct core *core, const struct run *run,
                                         const struct job *job)
{
    bool can_ask_origin = cluster_may_answer(core, job->origin_cluster);
    if (job->runs_on && !can_ask_origin)
        return (struct route){ ROUTE_ELSEWHERE, job->runs_on };
    if (!origin_decides_for(core, job))
        return (struct route){ .way = ROUTE_HERE };
    if (!run->annex->docket)
        return (struct route){ ROUTE_ELSEWHERE, job->origin_cluster };
    /* The origin has yet to hear of this end, and has the next run once it does. */
    return (struct route){ .way = run->annex->docket->record.report->requeue ? ROUTE_LATER
                                                                             : ROUTE_HERE };
}

struct route route_for(struct core *core, const struct run *run, const struct job *job,
                       enum reach reach)
{
    if (run->is_away)
        return (struct route){ ROUTE_ELSEWHERE, job->runs_on };
    if (run->is_copy && run_has_ended(run))
        return route_for_ended_copy(core, run, job);
    if (!run_is_on_offer(run) || reach == REACH_COPY)
        return (struct route){ .way = ROUTE_HERE };
    if (reach == REACH_ORIGIN && origin_decides_for(core, job))
        return (struct route){ ROUTE_ELSEWHERE, job->origin_cluster };
    return (struct route){ .way = ROUTE_UNDER_LOCK };
}

const char *route_for_ref(struct core *core, const struct job_ref *ref)
{
    const char *origin = foreign_origin_of(core, ref->id);
    if (!origin)
        return NULL;
    if (array_find(core, ref->id))
        return cluster_may_answer(core, origin) ? origin : NULL;
    return run_by_id(core, ref->id) ? NULL : origin;
}

int route_check_revival(struct core *core, const struct job *job, struct error *error)
{
    const char *other = job->is_copy ? job->origin_cluster : job->runs_on;
    if (!other || is_fellow(core, other))
        return 0;
    return fail(error, ERROR_CODE_JOB_FINISHED,
                "job %u may still be with cluster %s, which is no longer in a federation with this "
                "one; look there, or submit it again",
                job->id, other);
}

bool route_cancel_as_origin(struct core *core, struct run *run, const char *holder, uint32_t uid)
{
    const struct live_link *link = link_find(core, holder);
    if (!run->is_away || uid == run->uid || !link || link->record->trusted ||
        !cluster_is_reachable(core, holder))
        return false;
    siblings_stop(core, run);
    return true;
}

static int fail_unattainable(const struct live_docket *docket, struct error *error)
{
    SCOPED_BUFFER(names);
    for (uint32_t party = 1; party <= docket->record.voters; party++)
        if (party != docket->self && !peer_is_reachable(docket->seats[party - 1].peer))
            buffer_printf(&names, "%s%s", names.size ? " and " : "", docket_name_of(docket, party));
    return fail(error, ERROR_CODE_UNREACHABLE,
                "job %u may have started on another cluster, and %s cannot be asked; try again "
                "later, or have an admin run sluice federation gone",
                docket->record.job_id, names.size ? buffer_text(&names) : "some");
}

int route_seize(struct core *core, struct run *run, struct job *job, enum reach reach, uint32_t uid,
                struct error *error)
{
    struct live_docket *docket = run->annex->docket;
    bool is_secret = docket->self == ORIGIN && !docket->told;
    if (!is_secret && docket->claim.state != CLAIM_WON && !lock_is_attainable(docket))
        return core->siblings->greetings.item.place ? 0 : fail_unattainable(docket, error);
    if (!is_secret && !lock_seek(core, docket))
        return 0;
    if (docket->self == ORIGIN)
        round_close(core, docket);
    else if (reach == REACH_LOCK && origin_decides_for(core, job))
        copy_cancel(core, docket, job, uid);
    else
        copy_adopt(core, docket, job);
    return 1;
}

bool route_is_blocked(const struct run *run)
{
    const struct live_docket *docket = run->annex->docket;
    if (!docket || !docket_is_open(docket))
        return false;
    return docket->claim.state == CLAIM_ASKING ||
           (docket->claim.state == CLAIM_RESTING && lock_is_attainable(docket));
}

void referrals_add(struct referrals *referrals, const char *cluster, const struct job_ref *ref)
{
    size_t at = 0;
    while (at < referrals->count && (!text_equal(referrals->items[at].cluster, cluster) ||
                                     referrals->items[at].jobs_count == MAX_WORDS))
        at++;
    if (at == referrals->count)
        APPEND(referrals->items, referrals->count,
               (struct referral){ .cluster = arena_strdup(&referrals->texts, cluster) });
    struct referral *referral = &referrals->items[at];
    struct job_ref *jobs = (struct job_ref *)referral->jobs, copy = *ref;
    copy.tasks = arena_strdup(&referrals->texts, ref->tasks);
    APPEND(jobs, referral->jobs_count, copy);
    referral->jobs = jobs;
}

/* A task is named by its index, since the last one has the id of the whole array. */
void referrals_add_job(struct referrals *referrals, const char *cluster, const struct job *job,
                       const struct job_ref *named_as)
{
    FREED char *task = job->array_job_id ? xasprintf("%u", job->array_task_id) : NULL;
    referrals_add(referrals, cluster,
                  &(struct job_ref){ .id = task ? job->array_job_id : job->id,
                                     .tasks = task,
                                     .has_step = named_as && named_as->has_step,
                                     .step_id = named_as ? named_as->step_id : 0 });
}

void referrals_release(struct referrals *referrals)
{
    for (size_t i = 0; i < referrals->count; i++)
        free((void *)referrals->items[i].jobs);
    free(referrals->items);
    arena_release(&referrals->texts);
}
