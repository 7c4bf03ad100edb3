#include "cli/sim/workload.h"

#include "schemas/base/text.h"
#include "schemas/wire/frames.h"

#include <sys/param.h>

enum { FIRST_UID = 1000 };

const struct omission_words omissions[OMISSION_COUNT] = {
    [OMITTED_NO_RUN] = { "no_run_time", "with no run time" },
    [OMITTED_UNFINISHED] = { "unfinished", "unfinished" },
    [OMITTED_NO_LIMIT] = { "no_time_limit", "with no time limit" },
    [OMITTED_NO_CPUS] = { "no_cpus", "with no count of CPUs" },
    [OMITTED_TOO_WIDE] = { "too_wide", "wider than the machine" },
    [OMITTED_DAMAGED] = { "damaged", "damaged" },
};

void workload_release(struct workload *workload)
{
    free(workload->jobs);
    buffer_release(&workload->frames);
    names_release(&workload->users);
    names_release(&workload->qos);
    names_release(&workload->members);
}

int workload_add(struct workload *workload, struct replay_job job, uint32_t cpus,
                 struct error *error)
{
    if (job.arrival < workload->since || (workload->until && job.arrival >= workload->until))
        return 0;
    if (workload->count == MAX_REPLAY_JOBS)
        return fail(error, ERROR_CODE_OVERLOADED,
                    "there are more than %d jobs; take fewer with --starttime and --endtime",
                    MAX_REPLAY_JOBS);
    job.uid = FIRST_UID + names_number(&workload->users, job.user);
    if (job.spec->qos)
        names_number(&workload->qos, job.spec->qos);
    if (job.spec->account) {
        FREED char *member = xasprintf("%s\n%s", job.spec->account, job.user);
        names_number(&workload->members, member);
    }
    workload->has_odd_limits |= job.limit_seconds % 60 && job.limit_seconds != INFINITE32;
    size_t offset = workload->frames.size;
    frame_add(&replay_job_type, &job, &workload->frames);
    APPEND(workload->jobs, workload->count,
           (struct past_job){ job.arrival, job.run_seconds, cpus, offset,
                              workload->frames.size - offset });
    return 0;
}

/* Each run is replayed alone, from the moment when it could have started. */
static struct job_spec standing_alone(const struct job *job)
{
    struct job_spec spec = *job->spec;
    spec.kind = JOB_KIND_BATCH;
    spec.hold = HOLD_NONE;
    spec.begin = spec.deadline = 0;
    spec.priority = spec.mail_types = spec.warn_signal = 0;
    spec.nice = MAX(spec.nice, 0);
    spec.array = spec.dependency = spec.mail_user = NULL;
    spec.comment = spec.extra = spec.submit_line = spec.command = NULL;
    spec.work_dir = spec.submit_dir = spec.input = spec.output = spec.error = NULL;
    if (!spec.partition)
        spec.partition = job->partition;
    return spec;
}

int workload_add_recorded(struct workload *workload, const struct job *job, struct error *error)
{
    bool is_live = job->state == JOB_STATE_PENDING || job->state == JOB_STATE_RUNNING ||
                   job->state == JOB_STATE_SUSPENDED;
    if (is_live || !job->start_time || !job->placement || job->end_time < job->start_time) {
        workload->omitted[is_live ? OMITTED_UNFINISHED : OMITTED_NO_RUN]++;
        return 0;
    }
    struct job_spec spec = standing_alone(job);
    int64_t seconds = job->end_time - job->start_time - job->suspended_seconds;
    int64_t arrival = job->eligible_time ? job->eligible_time : job->submit_time;
    return workload_add(
        workload,
        (struct replay_job){ .arrival = MIN(arrival, job->start_time),
                             .run_seconds = (uint32_t)MIN(MAX(seconds, 1), INT32_MAX),
                             .limit_seconds =
                                 (uint32_t)MIN((uint64_t)job->time_limit * 60, INFINITE32),
                             .user = text_is_empty(job->user) ? "unknown" : job->user,
                             .spec = &spec },
        MAX(job->request_cpus ? job->request_cpus : job->cpu_count, 1), error);
}

void workload_describe_omissions(const struct workload *workload, struct buffer *out)
{
    const char *separator = "";
    for (size_t i = 0; i < OMISSION_COUNT; i++) {
        if (!workload->omitted[i])
            continue;
        buffer_printf(out, "%s%zu %s", separator, workload->omitted[i], omissions[i].text);
        separator = ", ";
    }
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct past_job *a = left, *b = right;
    if (a->arrival != b->arrival)
        return a->arrival < b->arrival ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

int workload_finish(struct workload *workload, struct error *error)
{
    if (workload->count) {
        qsort(workload->jobs, workload->count, sizeof *workload->jobs, compare_arrivals);
        return 0;
    }
    SCOPED_BUFFER(omitted);
    workload_describe_omissions(workload, &omitted);
    return fail(error, ERROR_CODE_INVALID, "%s has no job to replay%s%s%s", workload->name,
                workload->since || workload->until ? " between --starttime and --endtime" : "",
                omitted.size ? "; left out: " : "", buffer_text(&omitted));
}
