/* seff: how well a job used the CPUs, memory and GPUs that it had. */
#include "broker/local/client.h"
#include "broker/runtime/clock.h"
#include "cli/columns/document.h"
#include "cli/command/clusters.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/status/job_pages.h"
#include "cli/status/job_row.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/job_name.h"
#include "schemas/values/job_use.h"
#include "schemas/values/signals.h"
#include "schemas/values/usage.h"
#include "schemas/wire/wire.h"

#include <sys/param.h>

enum { MEBIBYTE = 1 << 20 };

struct seff {
    struct word_list clusters;
    bool lists_steps;
    struct document document;
    struct client *client;
    size_t shown;
};

/* Over a job's steps. Of sizes it is the largest step's. */
struct consumption {
    uint64_t cpu_us, memory, gpu_memory, gpu_percent_seconds;
    bool is_estimate, has_gpus;
    json_t *steps; /* borrowed; NULL unless it is for --json */
};

#define INTO(reader, member) .read = (reader), .offset = offsetof(struct seff, member)

// clang-format off
static const struct option_row rows[] = {
    CLUSTERS_OPTION(offsetof(struct seff, clusters)),
    { "debug", 'd', INTO(read_flag, lists_steps), "the figures of each step too" },
    NOTATION_OPTIONS(offsetof(struct seff, document.notation)),
};
// clang-format on

static const struct option_table option_table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... JOB...\n"
             "Tell how well jobs used what they had. A JOB is 17, 17_3, 17_[1-4], 17_* or 17+1.",
};

static const char *length_text(struct arena *arena, uint64_t seconds)
{
    SCOPED_BUFFER(text);
    duration_format(seconds, DURATION_FULL, &text);
    return arena_strdup(arena, buffer_text(&text));
}

static const char *size_text(struct arena *arena, double bytes)
{
    const char *unit = "MGTPE";
    for (bytes /= MEBIBYTE; bytes >= 1024 && unit[1]; unit++)
        bytes /= 1024;
    return arena_printf(arena, "%.2f %cB", bytes, *unit);
}

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

static void add_step(const struct seff *self, const struct job_row *row, struct consumption *sum)
{
    const struct usage *usage = row->usage;
    const struct task_spread *memory = usage_spread(usage, GAUGE_MEMORY);
    const struct task_spread *gpu_memory = usage_spread(usage, GAUGE_GPU_MEMORY);
    const struct task_spread *gpu_use = usage_spread(usage, GAUGE_GPU_UTILIZATION);
    if (!usage)
        return;
    sum->cpu_us += usage->user_us + usage->system_us;
    if (memory && memory->total > sum->memory) {
        sum->memory = memory->total;
        sum->is_estimate = usage->tasks > 1;
    }
    if (gpu_memory && gpu_use) {
        sum->has_gpus = true;
        sum->gpu_memory = MAX(sum->gpu_memory, gpu_memory->total);
        sum->gpu_percent_seconds += gpu_use->total * (uint64_t)row_time_used(row);
    }
    SCOPED_BUFFER(id);
    if (sum->steps) {
        json_array_append_new(
            sum->steps,
            json_pack("{so sI sf so}", "id", json_text(row_id.get(row, &id).text), "tasks",
                      (json_int_t)usage->tasks, "cpu_seconds",
                      (double)(usage->user_us + usage->system_us) / MICROSECONDS_PER_SECOND,
                      "memory_bytes", memory ? json_count(memory->total) : json_null()));
    } else if (self->lists_steps) {
        SCOPED_ARENA(arena);
        say("Step %s: %u tasks, CPU %s, memory %s", row_id.get(row, &id).text, usage->tasks,
            length_text(&arena, (usage->user_us + usage->system_us) / MICROSECONDS_PER_SECOND),
            size_text(&arena, memory ? (double)memory->total : 0));
    }
}

static void print_identity(const struct job *job, const char *cluster)
{
    say("Job ID: %u", job->id);
    if (job->array_job_id) {
        SCOPED_BUFFER(id);
        job_id_format(job, &id);
        say("Array Job ID: %s", buffer_text(&id));
    }
    say("Cluster: %s", cluster);
    say("User/Group: %s/%s", job->user ? job->user : "", job->group ? job->group : "");
    const char *state = wire_enum_label(&job_state_enum, job->state);
    if (job_state_has_ended(job->state))
        say("State: %s (exit code %d)", state, wait_status_exit_code(job->wait_status));
    else
        say("State: %s", state);
    if (job->cpu_count <= 1) {
        say("Cores: %u", job->cpu_count);
        return;
    }
    say("Nodes: %u", job->node_count);
    say("Cores per node: %u", job->cpu_count / MAX(job->node_count, 1));
}

static uint64_t seconds_held(const struct job_row *row, const char *tres)
{
    return job_use_of(row->job, tres, 0, row->view->now, row->view->now);
}

static double bytes_held(const struct job *job)
{
    return (double)tres_placed(job->placement).memory * MEBIBYTE;
}

static bool has_started(const struct job *job)
{
    return job->placement && job->state != JOB_STATE_PENDING;
}

static json_t *percent_json(double part, double whole)
{
    return whole > 0 ? json_real(percent(part, whole)) : json_null();
}

static void add_efficiency(const struct job_row *row, const struct consumption *sum, json_t *object)
{
    double cpu_seconds = (double)sum->cpu_us / MICROSECONDS_PER_SECOND;
    uint64_t core_seconds = seconds_held(row, "cpu"), gpu_seconds = seconds_held(row, "gres/gpu");
    double memory = bytes_held(row->job);
    json_object_set_new(object, "elapsed", json_integer(row_time_used(row)));
    json_object_set_new(object, "cpu",
                        json_pack("{sf so so}", "used_seconds", cpu_seconds, "allocated_seconds",
                                  json_count(core_seconds), "efficiency",
                                  percent_json(cpu_seconds, (double)core_seconds)));
    json_object_set_new(object, "memory",
                        json_pack("{so sI so sb}", "used_bytes", json_count(sum->memory),
                                  "allocated_bytes", (json_int_t)memory, "efficiency",
                                  percent_json((double)sum->memory, memory), "is_estimate",
                                  sum->is_estimate));
    if (sum->has_gpus)
        json_object_set_new(
            object, "gpu",
            json_pack("{so so so}", "allocated_seconds", json_count(gpu_seconds), "efficiency",
                      percent_json((double)sum->gpu_percent_seconds / 100, (double)gpu_seconds),
                      "memory_bytes", json_count(sum->gpu_memory)));
}

static json_t *identity_json(const struct job *job, const char *cluster)
{
    SCOPED_BUFFER(id);
    job_id_format(job, &id);
    return json_pack("{sI so so so so ss so sI sI sn sn sn sn s[]}", "job_id", (json_int_t)job->id,
                     "id", json_text(buffer_text(&id)), "cluster", json_text(cluster), "user",
                     json_text_or_null(job->user), "group", json_text_or_null(job->group), "state",
                     wire_enum_label(&job_state_enum, job->state), "exit_code",
                     job_state_has_ended(job->state)
                         ? json_integer(wait_status_exit_code(job->wait_status))
                         : json_null(),
                     "nodes", (json_int_t)job->node_count, "cpus", (json_int_t)job->cpu_count,
                     "elapsed", "cpu", "memory", "gpu", "steps");
}

static void print_efficiency(const struct job_row *row, const struct consumption *sum)
{
    SCOPED_ARENA(arena);
    const struct job *job = row->job;
    uint64_t core_seconds = seconds_held(row, "cpu"), gpu_seconds = seconds_held(row, "gres/gpu");
    double memory = bytes_held(job);
    double cpu_seconds = (double)sum->cpu_us / MICROSECONDS_PER_SECOND;
    say("CPU Utilized: %s", length_text(&arena, (uint64_t)(cpu_seconds + 0.5)));
    say("CPU Efficiency: %.2f%% of %s core-walltime", percent(cpu_seconds, (double)core_seconds),
        length_text(&arena, core_seconds));
    say("Job Wall-clock time: %s", length_text(&arena, (uint64_t)row_time_used(row)));
    say("Memory Utilized: %s%s", size_text(&arena, (double)sum->memory),
        sum->is_estimate ? " (estimated maximum)" : "");
    uint32_t parts = MAX(job->memory_per_cpu ? job->cpu_count : job->node_count, 1);
    say("Memory Efficiency: %.2f%% of %s (%s/%s)", percent((double)sum->memory, memory),
        size_text(&arena, memory), size_text(&arena, memory / parts),
        job->memory_per_cpu ? "core" : "node");
    if (sum->has_gpus && gpu_seconds)
        say("GPU Efficiency: %.2f%% of %s GPU-walltime",
            (double)sum->gpu_percent_seconds / (double)gpu_seconds,
            length_text(&arena, gpu_seconds));
    if (sum->has_gpus)
        say("GPU Memory Utilized: %s", size_text(&arena, (double)sum->gpu_memory));
    if (!job_state_has_ended(job->state))
        say("WARNING: Efficiency statistics may be misleading for RUNNING jobs: steps count once "
            "they have ended. See sstat.");
}

static struct consumption sum_steps(const struct seff *self, const struct job_row *row,
                                    const struct job_page *page, json_t *steps)
{
    struct consumption sum = { .steps = steps };
    for (const struct step *step = page->steps; step < page->steps + page->steps_count; step++) {
        if (step->job_serial == row->job->serial) {
            struct job_row of_step = step_row_of(row->view, row->job, step);
            add_step(self, &of_step, &sum);
        }
    }
    return sum;
}

static void add_job(struct seff *self, const struct job_row *row, const struct job_page *page)
{
    json_t *object = identity_json(row->job, page->cluster);
    if (has_started(row->job)) {
        struct consumption sum = sum_steps(self, row, page, json_object_get(object, "steps"));
        add_efficiency(row, &sum, object);
    }
    document_add(&self->document, object);
}

static void show_job(struct seff *self, const struct job *job, const struct job_page *page)
{
    struct job_view view = { .now = page->now };
    struct job_row row = job_row_of(&view, job);
    if (self->shown++ && !self->document.notation)
        say("%s", "");
    if (self->document.notation) {
        add_job(self, &row, page);
        return;
    }
    print_identity(job, page->cluster);
    if (!has_started(job)) {
        say("Efficiency not available for jobs %s.",
            job->state == JOB_STATE_PENDING ? "in the PENDING state" : "that never started");
        return;
    }
    struct consumption sum = sum_steps(self, &row, page, NULL);
    print_efficiency(&row, &sum);
}

/* A plain number means the one job that has it, even if it is an array's too. */
static int show_named(struct seff *self, const char *name, struct error *error)
{
    SCOPED_ARENA(lasting);
    struct job_ref ref;
    if (job_ref_parse(name, &lasting, &ref, error) < 0)
        return -1;
    size_t shown_before = self->shown;
    struct history_query query = { .filter = &(struct job_filter){ .jobs = &ref, .jobs_count = 1 },
                                   .steps = true };
    SCOPED_JOB_PAGES(pages, self->client, &query);
    FOR_EACH_JOB_PAGE (page, &pages, error)
        for (const struct job *job = page->jobs; job < page->jobs + page->jobs_count; job++)
            if (job->id == ref.id || strpbrk(name, "_+"))
                show_job(self, job, page);
    if (pages.status < 0)
        return -1;
    if (self->shown == shown_before)
        return fail(error, ERROR_CODE_INVALID, "Job not found: there is no record of %s", name);
    return 0;
}

int seff_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct seff self = { .document.key = "jobs" };
    struct error error;
    struct option_parser parser = { .table = &option_table, .target = &self, .arena = &arena };
    int first = options_read(&parser, argc, argv, &error), status = 0;
    if (first < 0)
        return report_failure(&error);
    if (first == argc) {
        report_error("which job? Give its id, as in seff 17");
        return 1;
    }
    OWNED(client_destroy) struct client *client = self.client = client_new(NULL);
    if (clusters_enter(client, &self.clusters, &error) < 0)
        return report_failure(&error);
    for (int i = first; i < argc; i++)
        if (show_named(&self, argv[i], &error) < 0)
            status = report_failure(&error);
    if (self.document.notation && self.shown)
        document_end(&self.document, clusters_ask_name(client, &arena));
    return status;
}
