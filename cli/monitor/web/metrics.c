/* The picture, in Prometheus's text format. No label holds a name that a user chose. */
#include "cli/monitor/harmless.h"
#include "cli/monitor/web/site.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>
#include <sys/param.h>

#define MEBIBYTE 1048576.0
#define MICROSECOND 1e-6

/* The lines of one metric. */
struct family {
    struct buffer *out;
    char name[64];
};

static struct family begin(struct buffer *out, const char *prefix, const char *name,
                           const char *type, const char *help)
{
    struct family family = { .out = out };
    snprintf(family.name, sizeof family.name, "sluice_%s%s", prefix, name);
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family.name, help, family.name, type);
    return family;
}

static void add_label(struct buffer *out, const char *key, const char *value)
{
    SCOPED_BUFFER(harmless);
    add_harmless(&harmless, value, MAX_NAME);
    buffer_printf(out, "%s=\"", key);
    for (const char *at = buffer_text(&harmless); *at; at++) {
        if (*at == '"' || *at == '\\')
            buffer_add_char(out, '\\');
        buffer_add_char(out, *at);
    }
    buffer_add_char(out, '"');
}

/* A label whose value is NULL is left out. */
struct label {
    const char *key, *value;
};

static void add_sample(const struct family *family, struct label first, struct label second,
                       double value)
{
    const struct label labels[] = { first, second };
    char joint = '{';
    buffer_add_text(family->out, family->name);
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        if (!labels[i].value)
            continue;
        buffer_add_char(family->out, joint);
        add_label(family->out, labels[i].key, labels[i].value);
        joint = ',';
    }
    buffer_printf(family->out, "%s %.15g\n", joint == ',' ? "}" : "", value);
}

static const struct label unlabelled;

static void write_one(struct buffer *out, const char *name, const char *type, double value,
                      const char *help)
{
    struct family family = begin(out, "", name, type, help);
    add_sample(&family, unlabelled, unlabelled, value);
}

static void write_histogram(struct buffer *out, const char *name,
                            const struct duration_spread *spread, const char *help)
{
    struct family family = begin(out, "", name, "histogram", help);
    uint64_t count = 0;
    for (size_t i = 0; i < spread->counts_count; i++) {
        count += spread->counts[i];
        if (i < spread->bounds_count)
            buffer_printf(out, "%s_bucket{le=\"%.15g\"} %" PRIu64 "\n", family.name,
                          (double)spread->bounds[i] * MICROSECOND, count);
    }
    buffer_printf(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n%s_sum %.15g\n%s_count %" PRIu64 "\n",
                  family.name, count, family.name, (double)spread->total * MICROSECOND, family.name,
                  count);
}

static const char *state_name(size_t state)
{
    return wire_enum_value(&job_state_enum, (uint32_t)state)->name;
}

static void write_job_totals(struct buffer *out, const struct metrics *totals)
{
    write_one(out, "jobs_pending", "gauge", (double)totals->pending, "Jobs that wait.");
    write_one(out, "jobs_running", "gauge", (double)totals->running,
              "Jobs that run or are suspended.");
    write_one(out, "jobs_submitted_total", "counter", (double)totals->submitted,
              "Jobs that were submitted, with each task of an array.");
    write_one(out, "jobs_started_total", "counter",
              totals->entered_count > JOB_STATE_RUNNING ? (double)totals->entered[JOB_STATE_RUNNING]
                                                        : 0,
              "Runs that began.");
    write_one(out, "jobs_backfilled_total", "counter", (double)totals->backfilled,
              "Of the runs that began, those that backfill started.");
    struct family ended =
        begin(out, "", "jobs_ended_total", "counter", "Runs that ended, by state.");
    for (size_t state = 0; state < MIN(totals->entered_count, JOB_STATE_COUNT); state++)
        if (job_state_has_ended(state))
            add_sample(&ended, (struct label){ "state", state_name(state) }, unlabelled,
                       (double)totals->entered[state]);
    write_histogram(out, "job_wait_seconds", totals->waits,
                    "From when a job was eligible until it started.");
}

static void write_controller(struct buffer *out, const struct picture *picture)
{
    const struct metrics *totals = picture->totals;
    struct family info =
        begin(out, "", "controller_info", "gauge", "Which controller is in control.");
    add_sample(&info, (struct label){ "cluster", totals->cluster },
               (struct label){ "host", picture->pair->host }, 1);
    write_one(out, "controller_start_time_seconds", "gauge", (double)totals->since,
              "When it took control, and began to count.");
    write_one(out, "controller_epoch", "gauge", (double)picture->pair->epoch,
              "Rises with each change of control.");
    write_histogram(out, "request_seconds", totals->requests,
                    "What a request took of the controller's main thread.");
    write_histogram(out, "scheduler_pass_seconds", totals->passes,
                    "Passes of the scheduler in the queue's order.");
    write_histogram(out, "backfill_pass_seconds", totals->backfills, "Passes of backfill.");
    write_histogram(out, "commit_seconds", totals->commits,
                    "Commits to the controller's own disk.");
    write_one(out, "commit_failures_total", "counter", (double)totals->failed_commits,
              "Commits that failed.");
    write_one(out, "store_failing", "gauge", totals->store_failing,
              "Whether the last commit failed, so that changes are refused.");
    write_one(out, "store_waiting_writes", "gauge", (double)totals->undurable_writes,
              "Writes that are not yet durable.");
    struct family hidden =
        begin(out, "", "private", "gauge", "Whether PrivateData keeps these out of the metrics.");
    add_sample(&hidden, (struct label){ "data", "jobs" }, unlabelled,
               picture_hides(picture, PRIVATE_JOBS));
    add_sample(&hidden, (struct label){ "data", "nodes" }, unlabelled,
               picture_hides(picture, PRIVATE_NODES));
    add_sample(&hidden, (struct label){ "data", "partitions" }, unlabelled,
               picture_hides(picture, PRIVATE_PARTITIONS));
}

static void write_standby(struct buffer *out, const struct controller_status *pair)
{
    write_one(out, "standby_up", "gauge", pair->hears_other, "Whether the standby is in touch.");
    write_one(out, "standby_in_step", "gauge", pair->in_step,
              "Whether the standby holds all that was acknowledged.");
    write_one(out, "standby_lag_commits", "gauge", (double)pair->lag_commits,
              "Commits that the standby has not confirmed.");
    write_one(out, "standby_lag_seconds", "gauge", (double)pair->lag_ms / 1000,
              "For how long the standby has been behind.");
    if (pair->witness)
        write_one(out, "witness_up", "gauge", pair->hears_witness,
                  "Whether the witness is in touch.");
}

/* The sums that share a family: the cluster's alone, or one for each partition or type of GPU. */
struct scope {
    const char *prefix, *label;
    struct sum_list sums;
};

static struct label label_of(const struct scope *scope, const struct sum *sum)
{
    return (struct label){ scope->label, scope->label ? sum->name : NULL };
}

#define FOR_EACH_SUM(sum, scope)                      \
    for (const struct sum *sum = (scope)->sums.items; \
         sum < (scope)->sums.items + (scope)->sums.count; sum++)

static const struct resource {
    const char *name, *help;
    size_t offset;
    double unit;
} resources[] = {
    { "gpus", "GPUs, by state.", offsetof(struct sum, gpus), 1 },
    { "cpus", "CPUs, by state.", offsetof(struct sum, cpus), 1 },
    { "memory_bytes", "Memory, by state.", offsetof(struct sum, memory), MEBIBYTE },
};

static void write_resource(struct buffer *out, const struct scope *scope,
                           const struct resource *resource)
{
    struct family family = begin(out, scope->prefix, resource->name, "gauge", resource->help);
    FOR_EACH_SUM (sum, scope) {
        const struct load *load = (const void *)((const char *)sum + resource->offset);
        const char *states[] = { "allocated", "idle", "unavailable" };
        uint64_t amounts[] = { load->used, load->total - load->used - load->unavailable,
                               load->unavailable };
        for (size_t i = 0; i < COUNT_OF(states); i++)
            add_sample(&family, label_of(scope, sum), (struct label){ "state", states[i] },
                       (double)amounts[i] * resource->unit);
    }
}

static void write_nodes(struct buffer *out, const struct scope *scope)
{
    struct family family = begin(out, scope->prefix, "nodes", "gauge", "Nodes, by state.");
    FOR_EACH_SUM (sum, scope)
        for (size_t look = 0; look < LOOK_COUNT; look++)
            add_sample(&family, label_of(scope, sum),
                       (struct label){ "state", node_look_names[look] }, (double)sum->nodes[look]);
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        write_resource(out, scope, &resources[i]);
}

static void write_queue(struct buffer *out, const struct scope *scope, int64_t now)
{
    struct family family =
        begin(out, scope->prefix, "jobs", "gauge", "Jobs in the queue, by state.");
    FOR_EACH_SUM (sum, scope)
        for (size_t state = 0; state < JOB_STATE_COUNT; state++)
            if (state <= JOB_STATE_SUSPENDED || (sum->jobs[state] && !job_state_has_ended(state)))
                add_sample(&family, label_of(scope, sum),
                           (struct label){ "state", state_name(state) }, (double)sum->jobs[state]);
    family = begin(out, scope->prefix, "pending_cpus", "gauge", "CPUs that waiting jobs ask for.");
    FOR_EACH_SUM (sum, scope)
        add_sample(&family, label_of(scope, sum), unlabelled,
                   (double)sum->phases[PHASE_PENDING].cpus);
    family = begin(out, scope->prefix, "pending_gpus", "gauge", "GPUs that waiting jobs ask for.");
    FOR_EACH_SUM (sum, scope)
        add_sample(&family, label_of(scope, sum), unlabelled,
                   (double)sum->phases[PHASE_PENDING].gpus);
    family = begin(out, scope->prefix, "longest_wait_seconds", "gauge",
                   "The longest that a job which only lacks room has been eligible.");
    FOR_EACH_SUM (sum, scope)
        add_sample(&family, label_of(scope, sum), unlabelled,
                   sum->waiting_since ? (double)MAX(now - sum->waiting_since, 0) : 0);
}

static void write_sums(struct buffer *out, const struct picture *picture)
{
    const struct sums *sums = &picture->sums;
    struct sum cluster = sums->cluster;
    const struct scope scopes[] = { { "", NULL, { &cluster, 1 } },
                                    { "partition_", "partition", sums->partitions } };
    for (const struct scope *scope = scopes; scope < scopes + COUNT_OF(scopes); scope++) {
        if (scope->sums.count && !picture_hides(picture, PRIVATE_NODES))
            write_nodes(out, scope);
        if (scope->sums.count && !picture_hides(picture, PRIVATE_JOBS))
            write_queue(out, scope, picture->read_at);
    }
    if (sums->gpu_types.count)
        write_resource(out, &(struct scope){ "type_", "type", sums->gpu_types }, &resources[0]);
    if (!sums->reasons.count || picture_hides(picture, PRIVATE_JOBS))
        return;
    const struct scope reasons = { "reason_", "reason", sums->reasons };
    struct family family =
        begin(out, reasons.prefix, "jobs", "gauge", "Jobs that wait, by reason.");
    FOR_EACH_SUM (sum, &reasons)
        add_sample(&family, label_of(&reasons, sum), unlabelled,
                   (double)sum->phases[PHASE_PENDING].jobs);
}

/* What is not known now is left out, so that no graph goes on with an old value. */
void metrics_write(const struct picture *picture, struct buffer *out)
{
    write_one(out, "controller_up", "gauge", picture->is_answered, "Whether a controller answers.");
    write_one(out, "last_reading_time_seconds", "gauge", (double)picture->read_at,
              "When the jobs and nodes were last read.");
    if (!picture->is_answered)
        return;
    write_controller(out, picture);
    write_job_totals(out, picture->totals);
    if (picture->pair->paired)
        write_standby(out, picture->pair);
    if (!picture->trouble)
        write_sums(out, picture);
}
