/* sdiag: the controller's counters. Exporters match the labels, so those are Slurm's. */
#include "cli/columns/cell.h"
#include "cli/columns/document.h"
#include "cli/command/clusters.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "schemas/wire/wire.h"

#include <ctype.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <time.h>

enum order { BY_COUNT, BY_ID, BY_TOTAL_TIME, BY_MEAN_TIME };

struct sdiag {
    struct word_list clusters;
    enum notation notation;
    enum order order;
    bool reset;
};

#define ORDER_READER(name, value)                                                      \
    static int name(const char *text, void *field, const struct option_parser *parser, \
                    struct error *error)                                               \
    {                                                                                  \
        *(enum order *)field = value;                                                  \
        return 0;                                                                      \
    }

ORDER_READER(read_by_id, BY_ID)
ORDER_READER(read_by_total, BY_TOTAL_TIME)
ORDER_READER(read_by_mean, BY_MEAN_TIME)

#define INTO(reader, member) .read = (reader), .offset = offsetof(struct sdiag, member)

// clang-format off
static const struct option_row options[] = {
    { "all", 'a', INTO(read_flag_off, reset), "show the counters, as by default" },
    CLUSTERS_OPTION(offsetof(struct sdiag, clusters)),
    { "json", 0, true, .argument = "SCHEMA", INTO(read_json, notation), "as JSON" },
    { "reset", 'r', INTO(read_flag, reset), "set the counters to zero (operators only)" },
    { "sort-by-id", 'i', INTO(read_by_id, order), "order requests by their type's tag, and by uid" },
    { "sort-by-time", 't', INTO(read_by_total, order), "order them by the time that they took in all" },
    { "sort-by-time2", 'T', INTO(read_by_mean, order), "order them by their mean time" },
    { "yaml", 0, true, .argument = "SCHEMA", INTO(read_yaml, notation), "as YAML" },
};
// clang-format on

static const struct option_table option_table = {
    .rows = options,
    .count = COUNT_OF(options),
    .usage =
        "[OPTION]...\nShow the controller's counters of jobs, scheduling, commits and requests.",
};

/* One figure. Without a key it is only text, and without a label only JSON. */
struct figure {
    const char *label, *key;
    uint64_t value;
    const char *text; /* printed in the value's place */
    bool is_time;     /* in JSON, one of Slurm's optional numbers */
    bool is_hidden;   /* in the text, as a mean of nothing is */
};

static uint64_t mean(uint64_t total, uint64_t count)
{
    return count ? total / count : 0;
}

static const char *moment(int64_t seconds, struct arena *arena)
{
    char date[64];
    time_t time = seconds;
    struct tm local;
    if (!seconds || !localtime_r(&time, &local) ||
        !strftime(date, sizeof date, "%a %b %d %T %Y", &local))
        return "N/A";
    return arena_printf(arena, "%s (%" PRId64 ")", date, seconds);
}

#define MOMENT(time) (uint64_t)(time), moment(time, arena), .is_time = true

/* Prints the figures, or adds them to an object if there is one. */
static void show_figures(const struct diagnostics *all, json_t *object, struct arena *arena)
{
    static const char stars[] = "*******************************************************";
    const struct job_counts *jobs = all->jobs;
    const struct pass_counts *strict = all->main, *fill = all->backfill;
    const struct commit_counts *commits = all->commits;
    uint64_t minutes = all->now > all->since ? (uint64_t)(all->now - all->since) / 60 : 0;
    // clang-format off
    const struct figure figures[] = {
        { stars, .text = "" },
        { "sdiag output at ", "req_time", MOMENT(all->now) },
        { "Data since      ", "req_time_start", MOMENT(all->since) },
        { stars, .text = "" },
        { "Server thread count:  ", "server_thread_count", .value = all->threads },
        { "Agent queue size:     ", "agent_queue_size", .value = all->held_messages },
        { "Agent count:          ", "agent_count", .value = 0 },
        { "Agent thread count:   ", "agent_thread_count", .value = 0 },
        { "DBD Agent queue size: ", "dbd_agent_queue_size", .value = all->undurable_writes },
        { "\nJobs submitted: ", "jobs_submitted", .value = jobs->submitted },
        { "Jobs started:   ", "jobs_started", .value = jobs->started },
        { "Jobs completed: ", "jobs_completed", .value = jobs->completed },
        { "Jobs canceled:  ", "jobs_canceled", .value = jobs->cancelled },
        { "Jobs failed:    ", "jobs_failed", .value = jobs->failed },
        { "\nJob states ts:  ", "job_states_ts", MOMENT(all->now) },
        { "Jobs pending:   ", "jobs_pending", .value = all->pending },
        { "Jobs running:   ", "jobs_running", .value = all->running },

        { "\nMain schedule statistics (microseconds):", .text = "" },
        { "\tLast cycle:   ", "schedule_cycle_last", .value = strict->last_us },
        { "\tMax cycle:    ", "schedule_cycle_max", .value = strict->max_us },
        { "\tTotal cycles: ", "schedule_cycle_total", .value = strict->count },
        { NULL, "schedule_cycle_sum", .value = strict->total_us },
        { "\tMean cycle:   ", "schedule_cycle_mean", mean(strict->total_us, strict->count), .is_hidden = !strict->count },
        { "\tMean depth cycle:  ", "schedule_cycle_mean_depth", mean(strict->total_depth, strict->count), .is_hidden = !strict->count },
        { "\tCycles per minute: ", "schedule_cycle_per_minute", .value = mean(strict->count, minutes ? minutes : 1) },
        { "\tLast queue length: ", "schedule_queue_length", .value = strict->last_queue },

        { "\nBackfilling stats", .text = "" },
        { "\tTotal backfilled jobs (since last slurm start): ", "bf_backfilled_jobs", .value = all->all_backfilled },
        { "\tTotal backfilled jobs (since last stats cycle start): ", "bf_last_backfilled_jobs", .value = jobs->backfilled },
        { "\tTotal backfilled heterogeneous job components: ", "bf_backfilled_het_jobs", .value = all->backfilled_components },
        { "\tTotal cycles: ", "bf_cycle_counter", .value = fill->count },
        { "\tLast cycle when: ", "bf_when_last_cycle", MOMENT(fill->last_time) },
        { "\tLast cycle: ", "bf_cycle_last", .value = fill->last_us },
        { "\tMax cycle:  ", "bf_cycle_max", .value = fill->max_us },
        { NULL, "bf_cycle_sum", .value = fill->total_us },
        { "\tMean cycle: ", "bf_cycle_mean", mean(fill->total_us, fill->count), .is_hidden = !fill->count },
        { "\tLast depth cycle: ", "bf_last_depth", .value = fill->last_depth },
        { "\tLast depth cycle (try sched): ", "bf_last_depth_try", .value = fill->last_tried },
        { "\tDepth Mean: ", "bf_depth_mean", mean(fill->total_depth, fill->count), .is_hidden = !fill->count },
        { "\tDepth Mean (try depth): ", "bf_depth_mean_try", mean(fill->total_tried, fill->count), .is_hidden = !fill->count },
        { "\tLast queue length: ", "bf_queue_len", .value = fill->last_queue },
        { "\tQueue length mean: ", "bf_queue_len_mean", mean(fill->total_queue, fill->count), .is_hidden = !fill->count },
        { "\tLast table size: ", "bf_table_size", .value = fill->last_table },
        { "\tMean table size: ", "bf_table_size_mean", mean(fill->total_table, fill->count), .is_hidden = !fill->count },

        { "\nStore statistics (microseconds):", .text = "" },
        { "\tCommits:        ", "commits", .value = commits->count },
        { "\tFailed commits: ", "commits_failed", .value = commits->failures },
        { "\tWrites:         ", "commit_writes", .value = commits->writes },
        { "\tLast commit:    ", "commit_time_last", .value = commits->last_us },
        { "\tMax commit:     ", "commit_time_max", .value = commits->max_us },
        { "\tMean commit:    ", "commit_time_mean", .value = mean(commits->total_us, commits->count) },

        { "\nLatency for 1000 calls to gettimeofday(): ", "gettimeofday_latency", all->clock_us, .text = arena_printf(arena, "%" PRIu64 " microseconds", all->clock_us) },
    };
    // clang-format on
    for (const struct figure *figure = figures; figure < figures + COUNT_OF(figures); figure++) {
        json_int_t value = (json_int_t)figure->value;
        if (object && figure->key)
            json_object_set_new(
                object, figure->key,
                figure->is_time ? cell_optional.json(&(struct cell){ .number = value, .set = true })
                                : json_integer(value));
        else if (!object && figure->text)
            printf("%s%s\n", figure->label, figure->text);
        else if (!object && figure->label && !figure->is_hidden)
            printf("%s%" PRIu64 "\n", figure->label, figure->value);
    }
}

static uint64_t sort_key(const struct request_counts *counts, enum order order)
{
    switch (order) {
    case BY_ID:
        return UINT32_MAX - counts->id;
    case BY_TOTAL_TIME:
        return counts->total_us;
    case BY_MEAN_TIME:
        return mean(counts->total_us, counts->count);
    default:
        return counts->count;
    }
}

static int by_falling_key(const void *left, const void *right, void *order)
{
    uint64_t a = sort_key(left, *(enum order *)order), b = sort_key(right, *(enum order *)order);
    return (a < b) - (a > b);
}

static const char *type_name(uint32_t tag, struct arena *arena)
{
    const struct wire_type *type = wire_message_by_tag(tag);
    char *name = arena_strdup(arena, type ? type->name : "unknown");
    for (char *at = name; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return name;
}

static const char *user_name(uint32_t uid, struct arena *arena)
{
    const struct passwd *user = getpwuid(uid);
    return user ? arena_strdup(arena, user->pw_name) : arena_printf(arena, "%u", uid);
}

struct grouping {
    const char *title, *key, *name_key, *id_key;
    int name_width, id_width;
    const char *(*name)(uint32_t id, struct arena *arena);
};

static const struct grouping by_type = { "message type",
                                         "rpcs_by_message_type",
                                         "message_type",
                                         "type_id",
                                         40,
                                         5,
                                         type_name },
                             by_user = {
                                 "user", "rpcs_by_user", "user", "user_id", 16, 8, user_name
                             };

static void show_requests(const struct grouping *grouping, const struct request_counts *given,
                          size_t count, enum order order, json_t *object)
{
    SCOPED_ARENA(arena);
    struct request_counts *items = ARENA_NEW(&arena, struct request_counts, count + 1);
    for (size_t i = 0; i < count; i++)
        items[i] = given[i];
    qsort_r(items, count, sizeof *items, by_falling_key, &order);
    if (object)
        json_object_set_new(object, grouping->key, json_array());
    else
        printf("\nRemote Procedure Call statistics by %s\n", grouping->title);
    for (const struct request_counts *item = items; item < items + count; item++) {
        const char *name = grouping->name(item->id, &arena);
        uint64_t mean_us = mean(item->total_us, item->count);
        if (object) {
            json_array_append_new(
                json_object_get(object, grouping->key),
                json_pack(
                    "{so sI sI sI so}", grouping->name_key, json_text(name), grouping->id_key,
                    (json_int_t)item->id, "count", (json_int_t)item->count, "total_time",
                    (json_int_t)item->total_us, "average_time",
                    cell_optional.json(&(struct cell){ .number = (int64_t)mean_us, .set = true })));
            continue;
        }
        putchar('\t');
        say("%-*s(%*u) count:%-6" PRIu64 " ave_time:%-6" PRIu64 " total_time:%" PRIu64,
            grouping->name_width, name, grouping->id_width, item->id, item->count, mean_us,
            item->total_us);
    }
}

static void show(const struct sdiag *self, const struct diagnostics *all, struct arena *arena)
{
    json_t *object = self->notation ? json_object() : NULL;
    show_figures(all, object, arena);
    show_requests(&by_type, all->by_type, all->by_type_count, self->order, object);
    show_requests(&by_user, all->by_user, all->by_user_count, self->order, object);
    if (object)
        document_print(self->notation, "statistics", object, all->cluster);
    else if (all->held_messages)
        printf("\nPending RPC statistics\n\t%" PRIu64 " wait for a commit\n", all->held_messages);
    else
        puts("\nPending RPC statistics\n\tNo pending RPCs");
}

int sdiag_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct sdiag self = { 0 };
    struct error error;
    struct option_parser parser = { .table = &option_table, .target = &self, .arena = &arena };
    int first = options_read(&parser, argc, argv, &error);
    if (first >= 0 && first < argc)
        first = fail(&error, ERROR_CODE_INVALID, "Unrecognized option: %s; see sdiag --help",
                     argv[first]);
    if (first < 0)
        return report_failure(&error);
    OWNED(client_destroy) struct client *client = client_new(NULL);
    if (clusters_enter(client, &self.clusters, &error) < 0)
        return report_failure(&error);
    const void *reply = self.reset ? client_call(client, &diagnostics_reset_type,
                                                 &(struct diagnostics_reset){ 0 }, &arena, &error)
                                   : client_call(client, &diagnostics_query_type,
                                                 &(struct diagnostics_query){ 0 }, &arena, &error);
    if (!reply)
        return report_failure(&error);
    if (self.reset)
        puts("Reset scheduling statistics");
    else
        show(&self, reply, &arena);
    return 0;
}
