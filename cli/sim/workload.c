#include "cli/sim/workload.h"

#include "schemas/base/text.h"
#include "schemas/wire/frames.h"

#include <inttypes.h>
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

/* From gres/gpu=4,gres/gpu:a100=4,gres/nic=2, which are totals. */
static const struct gres_request *gres_as_held(const char *tres, uint32_t nodes,
                                               struct arena *arena)
{
    struct gres_request *request = ARENA_NEW(arena, struct gres_request, 1);
    SCOPED_BUFFER(others);
    uint64_t gpus = 0;
    size_t count;
    for (const char **item = text_split(arena, tres, ',', &count); *item; item++) {
        const char *name = text_after(*item, "gres/"), *digits = strchr(*item, '=');
        uint64_t amount;
        if (!name || !digits++ || !text_scan_u64(&digits, &amount) || !amount)
            continue;
        name = arena_strndup(arena, name, strcspn(name, "="));
        const char *type = text_after(name, "gpu:");
        if (type ? amount >= gpus : text_equal(name, "gpu") && amount > gpus) {
            gpus = amount;
            request->gpus =
                arena_printf(arena, "%s%s%" PRIu64, type ? type : "", type ? ":" : "", amount);
        } else if (!strchr(name, ':') && !text_after(name, "gpu")) {
            buffer_printf(&others, ",%s:%" PRIu64, name, MAX(amount / nodes, 1));
        }
    }
    request->per_node = others.size ? arena_strdup(arena, buffer_text(&others) + 1) : NULL;
    return request->gpus || request->per_node ? request : NULL;
}

/* sacct does not tell what a job asked for, such as --exclusive, but it tells what the job held. */
static void ask_as_held(const struct job *job, struct job_spec *spec, struct arena *arena)
{
    const struct placement *held = job->placement;
    const char *tres = held->tres ? held->tres : job->request_tres;
    uint32_t nodes = MAX(job->node_count, 1);
    spec->tasks = job->cpu_count;
    spec->min_nodes = spec->max_nodes = nodes;
    spec->memory_per_cpu = job->memory_per_cpu;
    spec->memory_per_node = job->memory_per_node;
    if (!job->memory_per_cpu && !job->memory_per_node && held->memory_count)
        spec->memory_per_node = held->memory[held->memory_count - 1];
    spec->gres = tres ? gres_as_held(tres, nodes, arena) : NULL;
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
    spec.array = spec.dependency = spec.mail_user = spec.reservation = NULL;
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
    if (workload->cpus && job->cpu_count > workload->cpus) {
        workload->omitted[OMITTED_TOO_WIDE]++;
        return 0;
    }
    SCOPED_ARENA(arena);
    struct job_spec spec = standing_alone(job);
    if (workload->cpus) /* that machine has nothing else */
        spec =
            (struct job_spec){ .tasks = job->cpu_count, .account = spec.account, .qos = spec.qos };
    else if (!spec.submit_host) /* it was not submitted here */
        ask_as_held(job, &spec, &arena);
    int64_t seconds = job->end_time - job->start_time - job->suspended_seconds;
    int64_t arrival = job->eligible_time ? job->eligible_time : job->submit_time;
    return workload_add(
        workload,
        (struct replay_job){ .arrival = MIN(arrival, job->start_time),
                             .run_seconds = (uint32_t)MIN(MAX(seconds, 1), INT32_MAX),
                             .limit_seconds =
                                 (uint32_t)MIN((uint64_t)job->spec->time_limit * 60, INFINITE32),
                             .user = text_is_empty(job->user) ? "unknown" : job->user,
                             .spec = &spec },
        job->cpu_count, error);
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
