/* sreport: its options, commands and conditions. */
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/history/conditions.h"
#include "cli/history/sreport/table.h"
#include "schemas/base/text.h"
#include "schemas/values/timestamp.h"

#include <stdio.h>
#include <time.h>

enum { HOUR = 3600, USUAL_TOP_COUNT = 10 };
enum {
    BY_ACCOUNT = ACCOUNTS_BY_USER | USERS_BY_ACCOUNT | TOP_USERS,
    BY_WCKEY = USERS_BY_WCKEY | WCKEYS_BY_USER,
    SIZES = SIZES_BY_ACCOUNT | SIZES_BY_WCKEY | SIZES_BY_BOTH,
};

struct sreport {
    struct report_style style;
    struct client *client;
};

// clang-format off
static const struct time_unit units[] = {
    { { "Minutes", 1 }, "Minutes", .seconds = 60 },
    { { "Seconds", 1 }, "Seconds", .seconds = 1 },
    { { "Hours", 1 }, "Hours", .seconds = HOUR },
    { { "Percent", 1 }, "Percentage of Total", 0, true },
    { { "MinPer", 4 }, "Minutes/Percentage of Total", 60, true },
    { { "SecPer", 4 }, "Seconds/Percentage of Total", 1, true },
    { { "HourPer", 5 }, "Hours/Percentage of Total", HOUR, true },
};

static const struct report_type {
    struct keyword family, name;
    enum report_subject kind;
    const struct report_maker *maker;
} types[] = {
    { { "cluster", 1 }, { "AccountUtilizationByUser", 1 }, ACCOUNTS_BY_USER, &report_owners },
    { { "cluster", 1 }, { "UserUtilizationByAccount", 2 }, USERS_BY_ACCOUNT, &report_owners },
    { { "cluster", 1 }, { "UserUtilizationByWckey", 18 }, USERS_BY_WCKEY, &report_owners },
    { { "cluster", 1 }, { "Utilization", 2 }, CLUSTER_UTILIZATION, &report_utilization },
    { { "cluster", 1 }, { "WCKeyUtilizationByUser", 1 }, WCKEYS_BY_USER, &report_owners },
    { { "job", 1 }, { "SizesByAccount", 1 }, SIZES_BY_ACCOUNT, &report_sizes },
    { { "job", 1 }, { "SizesByAccountAndWckey", 15 }, SIZES_BY_BOTH, &report_sizes },
    { { "job", 1 }, { "SizesByWckey", 8 }, SIZES_BY_WCKEY, &report_sizes },
    { { "reservation", 1 }, { "Utilization", 1 }, RESERVATIONS, &report_reservations },
    { { "user", 1 }, { "TopUsage", 1 }, TOP_USERS, &report_owners },
};

static const struct {
    struct keyword keyword;
    const char *report;
} nicknames[] = {
    { { "AU", 2 }, "AccountUtilizationByUser" },
    { { "UA", 2 }, "UserUtilizationByAccount" },
    { { "UW", 2 }, "UserUtilizationByWckey" },
    { { "WU", 2 }, "WCKeyUtilizationByUser" },
    { { "TopUsers", 6 }, "TopUsage" },
};

#define TO(reader, member) .read = (reader), .offset = offsetof(struct report, member)

static const struct condition condition_rows[] = {
    { { "Start", 1 }, TO(read_past_moment, start) },
    { { "End", 1 }, TO(read_past_moment, end) },
    { { "Format", 1 }, TO(read_more_words, format) },
    { { "Clusters", 1 }, TO(read_words, style.clusters) },
    { { "All_Clusters", 3 }, TO(read_all_clusters, style.clusters), WITHOUT_VALUE },
    { { "Accounts", 1 }, TO(read_more_words, accounts), .only = BY_ACCOUNT | SIZES },
    { { "AcctAsParent", 4 }, TO(read_flag, accounts_are_parents), WITHOUT_VALUE, SIZES },
    { { "FlatView", 2 }, TO(read_flag, is_flat), WITHOUT_VALUE, SIZES },
    { { "GID", 2 }, TO(read_groups, groups), .only = SIZES },
    { { "Group", 1 }, TO(read_flag, groups_accounts), WITHOUT_VALUE, TOP_USERS },
    { { "Grouping", 2 }, TO(read_more_words, grouping), .only = SIZES },
    { { "Jobs", 1 }, TO(read_job_refs, jobs), .only = SIZES },
    { { "Names", 2 }, TO(read_more_words, names), .only = RESERVATIONS },
    { { "Nodes", 2 }, TO(read_hosts, nodes), .only = SIZES | RESERVATIONS },
    { { "Partitions", 2 }, TO(read_more_words, partitions), .only = SIZES },
    { { "PrintJobCount", 2 }, TO(read_flag, counts_jobs), WITHOUT_VALUE, SIZES },
    { { "TopCount", 1 }, TO(read_count, top_count), .only = TOP_USERS },
    { { "Tree", 1 }, TO(read_flag, tree), WITHOUT_VALUE, ACCOUNTS_BY_USER },
    { { "Users", 1 }, TO(read_more_words, users), .only = BY_ACCOUNT | BY_WCKEY | SIZES },
    { { "Wckeys", 1 }, TO(read_more_words, wckeys), .only = BY_WCKEY | SIZES },
};
// clang-format on

static const struct condition_table conditions = { condition_rows, COUNT_OF(condition_rows) };

static int read_unit(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    const struct time_unit *unit = text ? KEYWORD_FIND(units, text) : NULL;
    if (!unit)
        return fail(error, ERROR_CODE_INVALID,
                    "unknown time format %s; use Seconds, Minutes, Hours, Percent, SecPer, MinPer "
                    "or HourPer",
                    text ? text : "");
    *(const struct time_unit **)field = unit;
    return 0;
}

static int read_padded(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    *(enum delimiting *)field = PADDED;
    return 0;
}

static void print_reports(void)
{
    puts("\nReports, and their conditions:");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        SCOPED_BUFFER(names);
        conditions_add_names(conditions, types[i].kind, &names);
        printf("  %s %s\n     %s\n", types[i].family.name, types[i].name.name, buffer_text(&names));
    }
    puts("\nOther commands: time UNIT, parsable, parsable2, nonparsable, quiet, verbose, help, "
         "version, exit.");
    report_print_fields();
}

#define IN_STYLE(member) offsetof(struct report_style, member)
#define INTO(reader, member) .read = (reader), .offset = IN_STYLE(member)

// clang-format off
static const struct option_row option_rows[] = {
    { "all_clusters", 'a', INTO(read_all_clusters, clusters), "this cluster and all that are linked with it" },
    { "cluster", 'M', .argument = "LIST", .variables = "SREPORT_CLUSTER", INTO(read_words, clusters), "these clusters, or all" },
    { "clusters", .argument = "LIST", INTO(read_words, clusters) },
    FEDERATION_OPTION("SREPORT", IN_STYLE(breadth)),
    NOTATION_OPTIONS(IN_STYLE(notation)),
    LOCAL_OPTION("SREPORT", IN_STYLE(breadth)),
    { "noheader", 'n', INTO(read_flag, no_header), "no title and no headings" },
    { "parsable", 'p', INTO(read_parsable, delimiting), "no padding, and a | after each field" },
    { "parsable2", 'P', INTO(read_parsable2, delimiting), "no padding, and a | between fields" },
    { "quiet", 'Q', INTO(read_flag, quiet), "no notes" },
    { "time", 't', .argument = "UNIT", INTO(read_unit, unit), "Seconds, Minutes, Hours, Percent, SecPer, MinPer or HourPer (Minutes)" },
    { "tres", 'T', .argument = "LIST", .variables = "SREPORT_TRES", INTO(read_words, tres), "what to count, such as gres/gpu, or all (cpu)" },
    { "verbose", 'v', INTO(read_flag_off, quiet), "undo --quiet" },
};

static const struct style_command {
    struct keyword keyword;
    option_reader *read;
    size_t offset;
} settings[] = {
    { { "nonparsable", 4 }, read_padded, IN_STYLE(delimiting) },
    { { "parsable", 8 }, read_parsable, IN_STYLE(delimiting) },
    { { "parsable2", 9 }, read_parsable2, IN_STYLE(delimiting) },
    { { "quiet", 4 }, read_flag, IN_STYLE(quiet) },
    { { "time", 1 }, read_unit, IN_STYLE(unit) },
    { { "verbose", 4 }, read_flag_off, IN_STYLE(quiet) },
};
// clang-format on

static const struct option_table option_table = {
    .rows = option_rows,
    .count = COUNT_OF(option_rows),
    .usage = "[OPTION]... [REPORT [CONDITION]...]\n"
             "Sum up the use of the cluster, by default yesterday's. Without a report it prompts "
             "for some.",
    .print_more = print_reports,
};

/* An End at the last second of an hour is how Slurm's users write "through that hour". */
static int choose_window(struct report *report, struct error *error)
{
    struct use_query *query = &report->query;
    int64_t now = timestamp_now(), today, yesterday;
    if (timestamp_parse("today", now, TIMESTAMP_PAST, &today, error) < 0 ||
        timestamp_parse("today", today - 1, TIMESTAMP_PAST, &yesterday, error) < 0)
        return -1;
    struct tm parts;
    localtime_r(&(time_t){ report->end.time }, &parts);
    query->since = report->start.set ? report->start.time : yesterday;
    query->until = report->end.set ? report->end.time + (parts.tm_min == 59 && parts.tm_sec == 59)
                   : query->since < today ? today
                                          : now + 1;
    if (query->since < 0 || query->until <= query->since)
        return fail(
            error, ERROR_CODE_INVALID,
            "End must come after Start, which is the beginning of yesterday unless it is given");
    return 0;
}

static int choose_tres(struct report *report, bool must_know, struct error *error)
{
    const struct tres_catalog *catalog = &report->books.tres;
    const struct word_list *wanted = &report->style.tres;
    const char **names = ARENA_NEW(report->arena, const char *, MAX_TRES);
    report->query.tres = catalog->names;
    report->query.tres_count = wanted->count || report->kind == RESERVATIONS ? catalog->count : 1;
    if (words_allow(wanted, "all"))
        return 0;
    report->query.tres = names;
    report->query.tres_count = 0;
    for (size_t i = 0; i < wanted->count && i < MAX_TRES; i++) {
        int index = tres_index(catalog, wanted->words[i]);
        if (index < 0 && must_know)
            return fail(error, ERROR_CODE_INVALID,
                        "No valid TRES given: there is no %s; sacctmgr show tres lists them",
                        wanted->words[i]);
        names[report->query.tres_count++] = index < 0 ? wanted->words[i] : catalog->names[index];
    }
    return 0;
}

static void report_release(void *found)
{
    struct report *report = found;
    use_sheet_release(&report->sums);
    edit_release(&report->books);
}

struct order {
    const struct report_maker *maker;
    struct report asked;
};

static int gather(struct source *source, void *context, struct error *error)
{
    const struct order *order = context;
    struct report *report = source->found = ARENA_NEW(&source->arena, struct report, 1);
    *report = order->asked;
    report->client = source->client;
    report->arena = &source->arena;
    report->sums.query = &report->query;
    const struct accounts_state *state = client_call(
        report->client, &accounts_query_type, &(struct accounts_query){ 0 }, report->arena, error);
    if (!state || edit_open(&report->books, state, error) < 0 ||
        choose_tres(report, source->is_own || source->canvass->count == 1, error) < 0)
        return -1;
    report->periods = past_periods(report->client, report->query.since, report->query.until,
                                   report->arena, error);
    return report->periods ? order->maker->gather(report, error) : -1;
}

static int make_report(const struct sreport *self, const struct report_type *type,
                       struct words words, struct arena *arena, struct error *error)
{
    struct order order = { type->maker, { self->style, type->kind, .top_count = USUAL_TOP_COUNT } };
    struct report *asked = &order.asked;
    struct option_parser parser = { .command = type->kind, .target = asked, .arena = arena };
    if (conditions_read(conditions, words, &parser, error) < 0 || choose_window(asked, error) < 0)
        return -1;
    SCOPED_CANVASS(canvass, self->client, asked->style.clusters, asked->style.breadth, gather,
                   report_release, .context = &order);
    if (canvass_take(&canvass, error) < 0)
        return -1;
    struct report_set set = { ARENA_NEW(arena, struct report *, canvass.count), 0,
                              canvass.federation ? arena_printf(arena, "FED:%s", canvass.federation)
                                                 : NULL };
    /* The first gives the order of the TRES. */
    for (int is_own = 1; is_own >= 0; is_own--)
        FOR_EACH_SOURCE (source, &canvass)
            if (!source->has_failed && (canvass.federation ? source->is_own == is_own : is_own))
                set.items[set.count++] = source->found;
    if (set.count && type->maker->print(set, error) < 0)
        return -1;
    return canvass_report_failures(&canvass);
}

static int find_report(const struct sreport *self, const char *family, struct words words,
                       struct arena *arena, struct error *error)
{
    SCOPED_BUFFER(choices);
    const char *name = words_take(&words);
    if (name && KEYWORD_FIND(nicknames, name))
        name = KEYWORD_FIND(nicknames, name)->report;
    for (const struct report_type *type = types; type < types + COUNT_OF(types); type++) {
        if (!keyword_matches(&type->family, family))
            continue;
        if (name && keyword_matches(&type->name, name))
            return make_report(self, type, words, arena, error);
        buffer_printf(&choices, "%s%s", choices.size ? ", " : "", type->name.name);
    }
    if (!choices.size)
        return fail(error, ERROR_CODE_INVALID, "invalid keyword: %s; see sreport --help", family);
    return fail(error, ERROR_CODE_INVALID, "Not valid report %s; name one of %s",
                name ? name : family, buffer_text(&choices));
}

static int change_style(struct sreport *self, const struct style_command *setting,
                        struct words words, struct error *error)
{
    const char *argument = setting->read == read_unit ? words_take(&words) : NULL;
    if (words_expect_end(&words, setting->keyword.name, error) < 0)
        return -1;
    return setting->read(argument, (char *)&self->style + setting->offset, NULL, error);
}

static int run_command(void *context, struct words words, struct arena *arena)
{
    static const struct keyword help = { "help", 1 }, version = { "version", 4 };
    static const struct keyword ends[] = { { "exit", 1 }, { "quit", 4 } };
    struct sreport *self = context;
    struct error error;
    const char *word = words_take(&words);
    const struct style_command *setting = KEYWORD_FIND(settings, word);
    if (KEYWORD_FIND(ends, word))
        return COMMAND_QUIT;
    int status = 0;
    if (keyword_matches(&help, word))
        options_print_help(&(struct option_parser){ .table = &option_table });
    else if (keyword_matches(&version, word))
        options_print_version();
    else
        status = setting ? change_style(self, setting, words, &error)
                         : find_report(self, word, words, arena, &error);
    return status < 0 ? report_failure(&error) : status;
}

int sreport_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct sreport self = { .style.unit = &units[0] };
    struct option_parser parser = { .table = &option_table,
                                    .target = &self.style,
                                    .arena = &arena };
    int first = options_read(&parser, argc, argv, &error);
    if (first < 0)
        return report_failure(&error);
    OWNED(client_destroy) struct client *client = self.client = client_new(NULL);
    return run_commands(words_from(argc, argv, first), run_command, &self);
}
