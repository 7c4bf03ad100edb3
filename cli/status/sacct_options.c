#include "cli/status/sacct_options.h"

#include "cli/command/logins.h"
#include "cli/status/history.h"
#include "schemas/base/text.h"
#include "schemas/settings/keys.h"
#include "schemas/values/duration.h"
#include "schemas/values/job_name.h"
#include "schemas/values/timestamp.h"
#include "schemas/wire/wire.h"

#include <ctype.h>
#include <unistd.h>

#define DEFAULT_FIELDS "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
#define BRIEF_FIELDS "JobID,State,ExitCode"
#define COMPLETION_FIELDS "JobID,UID,JobName,Partition,NNodes,NodeList,State,End"
#define LONG_FIELDS                                                                               \
    "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,"    \
    "MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode," \
    "MinCPUTask,AveCPU,NTasks,AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,"         \
    "ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,"              \
    "MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,"    \
    "ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,"      \
    "TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,"        \
    "TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot"

static int read_brief(const char *text, void *field, const struct option_parser *parser,
                      struct error *error)
{
    return read_more_words(BRIEF_FIELDS, field, parser, error);
}

static int read_long(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    return read_more_words(LONG_FIELDS, field, parser, error);
}

static int read_unit(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    char unit = (char)toupper((unsigned char)*text);
    if (!unit || !strchr("KMGTP", unit) || (text[1] && !text_equal_nocase(text + 1, "B")))
        return fail(error, ERROR_CODE_INVALID, "\"%s\" is no unit; use K, M, G, T or P", text);
    *(char *)field = unit;
    return 0;
}

static int read_bounds(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    struct bounds *bounds = field;
    const char *dash = strchrnul(text, '-');
    const char *least = arena_strndup(parser->arena, text, (size_t)(dash - text));
    if (text_to_u32(least, 1, UINT32_MAX, &bounds->least, error) < 0)
        return -1;
    return text_to_u32(*dash ? dash + 1 : least, bounds->least, UINT32_MAX, &bounds->most, error);
}

static int read_minutes(const char *text, void *field, const struct option_parser *parser,
                        struct error *error)
{
    return duration_parse_minutes(text, field, error);
}

static int read_owners(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    struct sacct_options *options = parser->target;
    options->all_users = text_equal(text, "-1");
    return options->all_users ? 0 : read_users(text, field, parser, error);
}

static int read_more_states(const char *text, void *field, const struct option_parser *parser,
                            struct error *error)
{
    const struct state_list *before = field;
    SCOPED_BUFFER(all);
    for (size_t i = 0; i < before->count; i++)
        buffer_printf(&all, "%s,", wire_enum_label(&job_state_enum, before->states[i]));
    buffer_add_text(&all, text);
    return read_job_states(buffer_text(&all), field, parser, error);
}

static int read_associations(const char *text, void *field, const struct option_parser *parser,
                             struct error *error)
{
    struct id_list *list = field;
    const char **items = text_split(parser->arena, text, ',', &list->count);
    list->ids = ARENA_NEW(parser->arena, uint32_t, list->count);
    for (size_t i = 0; i < list->count; i++)
        if (text_to_u32(items[i], 0, UINT32_MAX, &list->ids[i], error) < 0)
            return -1;
    return 0;
}

static int read_starters(const char *text, void *field, const struct option_parser *parser,
                         struct error *error)
{
    const struct word_list *list = field;
    read_more_words(text, field, parser, error);
    for (size_t i = 0; i < list->count; i++)
        if (choose_word(list->words[i], "SchedSubmit,SchedMain,SchedBackfill", error) < 0)
            return -1;
    return 0;
}

#define INTO(reader, member) .read = (reader), .offset = offsetof(struct sacct_options, member)

static int read_yes_or_no(const char *text, void *field, const struct option_parser *parser,
                          struct error *error)
{
    bool yes = !text || text_equal_nocase(text, "yes") || text_equal_nocase(text, "y");
    if (!yes && !text_equal_nocase(text, "no") && !text_equal_nocase(text, "n"))
        return fail(error, ERROR_CODE_INVALID, "write yes or no, not \"%s\"", text);
    *(enum choice *)field = yes ? CHOICE_YES : CHOICE_NO;
    return 0;
}

// clang-format off
static const struct option_row rows[] = {
    { "accounts", 'A', .argument = "LIST", INTO(read_more_words, accounts), "only the jobs of these accounts" },
    { "allclusters", 'L', INTO(read_all_clusters, listing.clusters), "the jobs of all clusters" },
    { "allocations", 'X', INTO(read_flag, allocations), "no steps, and so no usage" },
    { "allusers", 'a', INTO(read_flag, all_users), "everybody's jobs, as for root or with -j" },
    { "array", INTO(read_flag, each_task), "a line for each task of an array that never started" },
    { "associations", 'x', .argument = "LIST", INTO(read_associations, associations), "only the jobs of the associations with these ids" },
    { "batch-script", 'B', INTO(read_flag, scripts), "the scripts of the jobs that -j names" },
    { "brief", 'b', INTO(read_brief, fields), "the fields " BRIEF_FIELDS },
    CLUSTERS_OPTION(offsetof(struct sacct_options, listing.clusters)),
    { "completion", 'c', INTO(read_flag, only_ended), "as from a completion log: jobs that have ended, without steps" },
    { "constraints", 'C', .argument = "LIST", INTO(read_more_words, constraints), "only the jobs that asked for all these features" },
    { "delimiter", .argument = "TEXT", INTO(read_text, delimiter), "in place of | under -p and -P" },
    { "duplicates", 'D', INTO(read_flag, duplicates), "earlier runs too, and earlier jobs with the same id" },
    { "endtime", 'E', .argument = "TIME", INTO(read_past_moment, until), "only the jobs that were eligible before this (now)" },
    { "env-vars", INTO(read_flag, environments), "the environments of the jobs that -j names, under AccountingStoreFlags=job_env" },
    { "expand-patterns", INTO(read_flag, expand_patterns), "fill in %j and the like in file names" },
    FEDERATION_OPTION("SACCT", offsetof(struct sacct_options, listing.breadth)),
    { "fields", .argument = "LIST", INTO(read_more_words, fields) },
    { "file", 'f', .argument = "FILE", .unsupported = "there is no completion log to name; sluice import takes another site's history" },
    { "flags", 'F', .argument = "LIST", INTO(read_starters, starters), "only the jobs started by SchedSubmit, SchedMain or SchedBackfill" },
    { "format", 'o', .argument = "LIST", INTO(read_more_words, fields), "fields, each as NAME[%[-]WIDTH]; or all (SACCT_FORMAT)" },
    { "gid", .argument = "LIST", INTO(read_groups, groups) },
    { "group", 'g', .argument = "LIST", INTO(read_groups, groups), "only the jobs of these groups" },
    { "helpformat", 'e', INTO(read_flag, listing.help_format), "list the names of the fields" },
    { "jobs", 'j', .argument = "IDS", INTO(read_job_refs, jobs), "only these jobs or steps, of any age" },
    { "json", 0, true, .argument = "SCHEMA", INTO(read_json, listing.notation), "all fields, as JSON" },
    LOCAL_OPTION("SACCT", offsetof(struct sacct_options, listing.breadth)),
    { "long", 'l', INTO(read_long, fields), "many fields on usage" },
    { "name", .argument = "LIST", INTO(read_more_words, names), "only the jobs with these names" },
    { "ncpus", 'I', .argument = "MIN[-MAX]", INTO(read_bounds, cpu_count), "only the jobs with so many CPUs" },
    { "nnodes", 'i', .argument = "MIN[-MAX]", INTO(read_bounds, node_count), "only the jobs with so many nodes" },
    { "noconvert", INTO(read_flag, listing.units.no_convert), "write 2048M, not 2G" },
    { "nodelist", 'N', .argument = "NODES", INTO(read_text, nodes), "only the jobs that ran on any of these" },
    { "noheader", 'n', INTO(read_flag, listing.no_header), "no headings" },
    { "parsable", 'p', INTO(read_parsable, delimiting), "no padding, and a | after each field" },
    { "parsable2", 'P', INTO(read_parsable2, delimiting), "no padding, and a | between fields" },
    { "partitions", 'r', .argument = "LIST", INTO(read_more_words, partitions), "only the jobs in these partitions" },
    { "qos", 'q', .argument = "LIST", INTO(read_more_words, qos), "only the jobs with these qualities of service" },
    { "reason", 'R', .argument = "LIST", INTO(read_more_words, reasons), "only the jobs with one of these in their Reason" },
    { "starttime", 'S', .argument = "TIME", INTO(read_past_moment, since), "only the jobs not ended before this (midnight; with -s, now)" },
    { "state", 's', .argument = "LIST", INTO(read_more_states, states), "only the jobs in one of these states between -S and -E" },
    { "timelimit-max", 'K', .argument = "TIME", INTO(read_minutes, time_limit.most), "with -k: the longest time limit" },
    { "timelimit-min", 'k', .argument = "TIME", INTO(read_minutes, time_limit.least), "only the jobs with this time limit, or from it up to -K" },
    { "truncate", 'T', INTO(read_flag, truncate), "cut starts and ends to the window from -S to -E" },
    { "uid", .argument = "LIST", INTO(read_owners, users) },
    { "units", .argument = "K|M|G|T|P", INTO(read_unit, listing.units.unit), "the unit of all sizes" },
    { "use-local-uid", INTO(read_flag, local_uid), "look each UID up on this host, by the user's name" },
    { "user", 'u', .argument = "LIST", INTO(read_owners, users), "only the jobs of these users (you)" },
    { "verbose", 'v', INTO(read_counter, listing.verbose), "tell the window of time" },
    { "wckeys", 'W', .argument = "LIST", INTO(read_more_words, wckeys), "only the jobs with these wckeys" },
    { "whole-hetjob", 0, true, .argument = "yes|no", INTO(read_yes_or_no, whole_hetjob), "with -j: all components of a heterogeneous job, or only those named" },
    { "yaml", 0, true, .argument = "SCHEMA", INTO(read_yaml, listing.notation), "all fields, as YAML" },
};
// clang-format on

static void print_fields(void)
{
    columns_print_help(&history_columns);
}

static const struct option_table option_table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]...\nList past and present jobs, and their steps.",
    .print_more = print_fields,
};

static int choose_window(struct sacct_options *options, struct error *error)
{
    struct history_query *query = &options->query;
    bool by_id = options->jobs.count > 0, by_state = options->states.count > 0;
    int64_t now = timestamp_now();
    if (options->since.set || by_id)
        query->since = options->since.time;
    else if (by_state)
        query->since = now;
    else if (timestamp_parse("today", now, TIMESTAMP_PAST, &query->since, error) < 0)
        return -1;
    if (options->until.set)
        query->until = options->until.time > 0 ? options->until.time : 1;
    else if (by_state && options->since.set)
        query->until = query->since;
    else if (!by_id) /* a job that is named shows even if the controller's clock is ahead */
        query->until = now;
    if (!query->until || query->since <= query->until)
        return 0;
    SCOPED_BUFFER(since);
    SCOPED_BUFFER(until);
    timestamp_format_standard(query->since, &since);
    timestamp_format_standard(query->until, &until);
    return fail(error, ERROR_CODE_INVALID,
                "Start time (%s) requested is after end time (%s); give both -S and -E",
                buffer_text(&since), buffer_text(&until));
}

static int make_query(struct sacct_options *options, const struct option_parser *parser,
                      struct error *error)
{
    if (options->all_users)
        options->users.count = 0;
    else if (!options->users.count && !options->jobs.count && login_own(parser->arena).uid != 0)
        read_me(NULL, &options->users, parser, error);
    options->filter = (struct job_filter){
        LIST_FIELD(jobs, options->jobs.refs, options->jobs.count),
        LIST_FIELD(uids, options->users.ids, options->users.count),
        LIST_FIELD(gids, options->groups.ids, options->groups.count),
        LIST_FIELD(states, options->states.states, options->states.count),
        WORDS_FIELD(accounts, options->accounts),
        WORDS_FIELD(partitions, options->partitions),
        WORDS_FIELD(names, options->names),
        WORDS_FIELD(qos, options->qos),
        WORDS_FIELD(wckeys, options->wckeys),
        .nodes = options->nodes,
        .whole_hetjob = options->whole_hetjob,
    };
    options->query = (struct history_query){
        .filter = &options->filter,
        .steps = !options->allocations && !options->scripts && !options->only_ended,
        .duplicates = options->duplicates,
    };
    return choose_window(options, error);
}

int sacct_options_read(struct sacct_options *options, int argc, char **argv, struct arena *arena,
                       struct error *error)
{
    struct option_parser parser = { .table = &option_table, .target = options, .arena = arena };
    *options = (struct sacct_options){ .delimiter = "|" };
    int first = options_read(&parser, argc, argv, error);
    if (first < 0)
        return -1;
    if (first < argc)
        return fail(error, ERROR_CODE_INVALID,
                    "Unknown arguments: %s; name jobs with -j, and see sacct --help", argv[first]);
    if (options->scripts && options->environments)
        return fail(error, ERROR_CODE_INVALID, "give --batch-script or --env-vars, not both");
    options->scripts |= options->environments;
    if (options->scripts && !options->jobs.count)
        return fail(error, ERROR_CODE_INVALID, "--%s needs jobs; name them with -j",
                    options->environments ? "env-vars" : "batch-script");
    if (options->time_limit.most && !options->time_limit.least)
        options->time_limit.least = 1;
    else if (!options->time_limit.most)
        options->time_limit.most = options->time_limit.least;
    const char *usual = getenv("SACCT_FORMAT");
    if (text_is_empty(usual))
        usual = options->only_ended ? COMPLETION_FIELDS : DEFAULT_FIELDS;
    if (!options->fields.count)
        read_words(usual, &options->fields, &parser, error);
    return make_query(options, &parser, error);
}

static bool is_within(struct bounds bounds, uint32_t number)
{
    return number >= bounds.least && (!bounds.most || number <= bounds.most);
}

static bool asks_for_feature(const char *expression, const char *feature)
{
    static const char operators[] = "&|,()[]*";
    for (const char *at = expression; at && *(at += strspn(at, operators));) {
        size_t length = strcspn(at, operators);
        if (length == strlen(feature) && strncmp(at, feature, length) == 0)
            return true;
        at += length;
    }
    return false;
}

static bool allows_id(const struct id_list *list, uint32_t id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->ids[i] == id)
            return true;
    return !list->count;
}

bool sacct_accepts(const struct sacct_options *options, const struct job *job)
{
    for (size_t i = 0; i < options->constraints.count; i++)
        if (!job->spec || !asks_for_feature(job->spec->features, options->constraints.words[i]))
            return false;
    return is_within(options->node_count, job->node_count) &&
           is_within(options->cpu_count, job->cpu_count) &&
           is_within(options->time_limit, job->time_limit) &&
           (!options->only_ended || job_state_has_ended(job->state)) &&
           allows_id(&options->associations, job->association_id) &&
           words_allow(&options->starters, history_starter(job)) &&
           words_allow(&options->reasons, history_obstacle(job));
}
