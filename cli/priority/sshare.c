/* sshare: the shares and the usage of the associations. */
#include "cli/command/clusters.h"
#include "cli/command/commands.h"
#include "cli/command/logins.h"
#include "cli/command/report.h"
#include "cli/priority/reals.h"
#include "cli/status/listing.h"
#include "schemas/base/text.h"

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

struct share_line {
    const struct share_row *share;
    const struct share_page *page;
    uint32_t indent; /* how many of the accounts above it are listed */
};

#define SHARE(member) FIELD_OF(share_line, share, share_row, member)
#define FORMULA(name) DEFINE_FORMULA(name, struct share_line, NULL)

enum { DECIMALS = 6, NEEDS_TRES = 1 };

static const struct cell blank = { .text = "" };

FORMULA(account)
{
    buffer_add_repeated(scratch, ' ', row->indent);
    buffer_add_text(scratch, row->share->account ? row->share->account : "");
    return text_cell(buffer_text(scratch));
}

FORMULA(cluster)
{
    return text_cell(row->page->cluster);
}

FORMULA(raw_shares)
{
    if (!row->share->parent)
        return blank;
    return row->share->raw_shares == SHARES_PARENT ? text_cell("parent")
                                                   : number_cell(row->share->raw_shares);
}

FORMULA(shares)
{
    return real_cell(row->share->shares, DECIMALS, scratch);
}

/* To the nearest, or decay would turn a job of one second into none. */
static int64_t whole(double number)
{
    return number < 9e18 ? (int64_t)(number + 0.5) : INT64_MAX - 1;
}

FORMULA(raw_usage)
{
    return number_cell(whole(row->share->raw_usage));
}

FORMULA(usage)
{
    return row->share->parent ? real_cell(row->share->usage, DECIMALS, scratch) : blank;
}

FORMULA(effective_usage)
{
    return real_cell(row->share->effective_usage, DECIMALS, scratch);
}

FORMULA(factor)
{
    return row->share->user || !row->page->fair_tree
               ? real_cell(row->share->factor, DECIMALS, scratch)
               : blank;
}

FORMULA(level)
{
    const struct share_row *share = row->share;
    if (!row->page->fair_tree || !share->parent || share->raw_shares == SHARES_PARENT)
        return blank;
    if (share->level_is_infinite)
        return text_cell("inf");
    if (share->level < 1000)
        return real_cell(share->level, DECIMALS, scratch);
    buffer_printf(scratch, "%.4e", share->level);
    return text_cell(buffer_text(scratch));
}

static struct cell minutes_cell(const struct tres_real *items, size_t count, struct buffer *scratch)
{
    for (size_t i = 0; i < count; i++)
        tres_real_add(scratch, items[i].tres, (double)whole(items[i].value - 0.5), 0);
    return text_cell(buffer_text(scratch));
}

#define MINUTES(list)                                                             \
    FORMULA(list)                                                                 \
    {                                                                             \
        return minutes_cell(row->share->list, row->share->list##_count, scratch); \
    }

MINUTES(minutes_limit)
MINUTES(minutes_used)
MINUTES(minutes_running)

/* An abbreviation means the first that it fits. */
// clang-format off
static const struct column columns[] = {
    { 0, "Account", NULL, &cell_text, BY(account), NULL, NULL, "the account, indented by its place in the tree", -20 },
    { 0, "Cluster", NULL, &cell_text, BY(cluster), NULL, NULL, "the cluster", 10 },
    { 0, "EffectvUsage", NULL, &cell_number, BY(effective_usage), NULL, NULL, "the usage that the formula goes by", 13 },
    { 0, "FairShare", NULL, &cell_number, BY(factor), NULL, NULL, "the fair share factor", 10 },
    { 0, "GrpTRESMins", NULL, &cell_text, BY(minutes_limit), NULL, NULL, "the limit on TRES-minutes", 30, .traits = NEEDS_TRES },
    { 0, "GrpTRESRaw", NULL, &cell_text, BY(minutes_used), NULL, NULL, "the TRES-minutes that count against it", 30, .traits = NEEDS_TRES },
    { 0, "ID", NULL, &cell_number, FROM(SHARE(id)), NULL, NULL, "the association's id", 6 },
    { 0, "LevelFS", NULL, &cell_number, BY(level), NULL, NULL, "in Fair Tree: NormShares over EffectvUsage", 10 },
    { 0, "NormShares", NULL, &cell_number, BY(shares), NULL, NULL, "its shares, as a fraction", 11 },
    { 0, "NormUsage", NULL, &cell_number, BY(usage), NULL, NULL, "its usage, as a fraction of the cluster's", 11 },
    { 0, "Partition", NULL, &cell_text, FROM(SHARE(partition)), NULL, NULL, "the partition, if it holds for one alone", 12 },
    { 0, "RawShares", NULL, &cell_number, BY(raw_shares), NULL, NULL, "its shares", 10 },
    { 0, "RawUsage", NULL, &cell_number, BY(raw_usage), NULL, NULL, "billing times seconds, after decay", 11 },
    { 0, "TRESRunMins", NULL, &cell_text, BY(minutes_running), NULL, NULL, "the TRES-minutes that its running jobs have left", 30, .traits = NEEDS_TRES },
    { 0, "User", NULL, &cell_text, FROM(SHARE(user)), NULL, NULL, "the user", 10 },
};
// clang-format on

static const struct column_table table = { columns, COUNT_OF(columns), "association" };

struct sshare {
    struct listing_options listing;
    struct word_list accounts, users;
    bool all, only_users, partitions, parsable, parsable2;

    struct client *client;
    struct share_line *lines;
    size_t count;
    const char *listed[MAX_ACCOUNT_DEPTH + 1]; /* the last account at each indent */
    uint32_t listed_count;
    size_t tables;   /* printed so far, one for each cluster */
    json_t *objects; /* of all the clusters, for --json */
};

#define INTO(reader, member) .read = (reader), .offset = offsetof(struct sshare, member)

// clang-format off
static const struct option_row options[] = {
    { "accounts", 'A', .argument = "LIST", INTO(read_more_words, accounts), "only these accounts" },
    { "all", 'a', INTO(read_flag, all), "all users, not only you" },
    CLUSTERS_OPTION(offsetof(struct sshare, listing.clusters)),
    { "format", 'o', .argument = "LIST", INTO(read_text, listing.format.text), "fields by name, each as NAME[%[-]WIDTH]" },
    { "helpformat", 'e', INTO(read_flag, listing.help_format), "list the fields" },
    { "json", 0, true, .argument = "SCHEMA", INTO(read_json, listing.notation), "all fields, as JSON" },
    { "long", 'l', INTO(read_flag, listing.is_long), "more fields" },
    { "noheader", 'n', INTO(read_flag, listing.no_header), "no headings" },
    { "parsable", 'p', INTO(read_flag, parsable), "a | after each field" },
    { "parsable2", 'P', INTO(read_flag, parsable2), "a | between the fields" },
    { "partition", 'm', INTO(read_flag, partitions), "the associations' partitions too" },
    { "users", 'u', .argument = "LIST", INTO(read_more_words, users), "these users, not you" },
    { "Users", 'U', INTO(read_flag, only_users), "only the lines of users" },
    { "verbose", 'v', INTO(read_counter, listing.verbose), "tell what was asked of the controller" },
    { "yaml", 0, true, .argument = "SCHEMA", INTO(read_yaml, listing.notation), "all fields, as YAML" },
};
// clang-format on

static void print_fields(void)
{
    columns_print_help(&table);
}

static const struct option_table option_table = {
    .rows = options,
    .count = COUNT_OF(options),
    .usage = "[OPTION]...\nShow the shares and the usage of accounts and users.",
    .print_more = print_fields,
};

static void add_line(struct sshare *self, const struct share_page *page,
                     const struct share_row *share)
{
    uint32_t indent = self->listed_count;
    while (indent && !text_equal(self->listed[indent - 1], share->parent))
        indent--;
    APPEND(self->lines, self->count, (struct share_line){ share, page, indent });
    if (share->user || indent == COUNT_OF(self->listed))
        return;
    self->listed[indent] = share->account;
    self->listed_count = indent + 1;
}

/* Returns the last page. */
static const struct share_page *fetch_lines(struct sshare *self, bool with_tres,
                                            struct arena *arena, struct error *error)
{
    struct persona own = login_own(arena);
    const struct passwd *me = self->all || self->users.count || own.name ? NULL : getpwuid(own.uid);
    const char *own_name = me         ? me->pw_name
                           : own.name ? own.name
                                      : arena_printf(arena, "%u", own.uid);
    struct word_list users = self->users.count ? self->users : (struct word_list){ &own_name, 1 };
    struct share_query query = { WORDS_FIELD(accounts, self->accounts),
                                 LIST_FIELD(users, users.words, self->all ? 0 : users.count),
                                 .only_users = self->only_users, .with_tres = with_tres };
    const struct share_page *page;
    do {
        if (!(page = client_call(self->client, &share_query_type, &query, arena, error)))
            return NULL;
        for (size_t i = 0; i < page->rows_count; i++)
            add_line(self, page, &page->rows[i]);
        if (self->listing.verbose)
            report_note("received a page of %zu associations", page->rows_count);
        query.from_id = page->next;
    } while (query.from_id);
    return page;
}

static json_t *optional_real(double number, bool is_infinite)
{
    return json_pack("{sb sb sf}", "set", !is_infinite, "infinite", is_infinite, "number", number);
}

static json_t *minutes_json(const struct tres_real *items, size_t count, double scale)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_pack("{so so}", "name", json_text(items[i].tres), "value",
                                              optional_real(items[i].value * scale, false)));
    return list;
}

static json_t *line_json(const struct share_line *line)
{
    const struct share_row *share = line->share;
    // clang-format off
    return json_pack(
        "{sI so so so so so so so so sI s{so so} s{so so so} s[s]}",
        "id", (json_int_t)share->id,
        "cluster", json_text(line->page->cluster),
        "name", json_text(share->user ? share->user : share->account),
        "parent", json_text(share->parent),
        "partition", json_text(share->partition),
        "shares_normalized", optional_real(share->shares, false),
        "shares", json_pack("{sb sb sI}", "set", true, "infinite", false, "number", (json_int_t)share->raw_shares),
        "effective_usage", optional_real(share->effective_usage, false),
        "usage_normalized", optional_real(share->usage, false),
        "usage", (json_int_t)whole(share->raw_usage),
        "fairshare",
            "factor", optional_real(share->factor, false),
            "level", optional_real(share->level, share->level_is_infinite),
        "tres",
            "run_seconds", minutes_json(share->minutes_running, share->minutes_running_count, 60),
            "group_minutes", minutes_json(share->minutes_limit, share->minutes_limit_count, 1),
            "usage", minutes_json(share->minutes_used, share->minutes_used_count, 60),
        "type", share->user ? "USER" : "ASSOCIATION");
    // clang-format on
}

static void add_objects(const struct sshare *self)
{
    for (size_t i = 0; i < self->count; i++)
        json_array_append_new(self->objects, line_json(&self->lines[i]));
}

static void print_table(struct sshare *self, struct layout *layout)
{
    SCOPED_BUFFER(text);
    if (self->parsable || self->parsable2)
        layout_delimit(layout, "|", !self->parsable2);
    if (!self->listing.no_header)
        layout_add_headings(layout, &text);
    if (!self->listing.no_header && !self->parsable && !self->parsable2)
        layout_add_rule(layout, &text);
    for (size_t i = 0; i < self->count; i++)
        layout_add_row(layout, &self->lines[i], &text);
    fputs(buffer_text(&text), stdout);
}

static const char *default_format(const struct sshare *self, bool fair_tree, struct arena *arena)
{
    bool is_long = self->listing.is_long;
    return arena_printf(
        arena, "Account,User%s,RawShares,NormShares,RawUsage%s,EffectvUsage,FairShare%s%s",
        self->partitions ? ",Partition" : "", is_long ? ",NormUsage" : "",
        is_long && fair_tree ? ",LevelFS" : "", is_long ? ",GrpTRESMins,TRESRunMins" : "");
}

static int show(void *context, struct error *error)
{
    struct sshare *self = context;
    SCOPED_ARENA(scratch);
    struct arena *arena = &scratch;
    const struct listing_options *listing = &self->listing;
    SCOPED_LAYOUT(layout);
    if (listing->format.text &&
        layout_parse_report(&layout, &table, listing->format.text, arena, error) < 0)
        return -1;
    bool with_tres = listing->is_long || listing->notation;
    for (size_t i = 0; i < layout.count; i++)
        with_tres |= layout.slots[i].column->traits & NEEDS_TRES;
    self->count = self->listed_count = 0;
    const struct share_page *page = fetch_lines(self, with_tres, arena, error);
    if (!page)
        return -1;
    if (listing->notation) {
        add_objects(self);
        return 0;
    }
    if (!layout.count &&
        layout_parse_report(&layout, &table, default_format(self, page->fair_tree, arena), arena,
                            error) < 0)
        return -1;
    if (self->tables++)
        putchar('\n');
    clusters_print_title(page->cluster, &listing->clusters);
    print_table(self, &layout);
    return 0;
}

static void sshare_release(struct sshare *self)
{
    free(self->lines);
    json_decref(self->objects);
    client_destroy(&self->client);
}

int sshare_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    OWNED(sshare_release) struct sshare self = { 0 };
    struct error error;
    struct option_parser parser = { .table = &option_table, .target = &self, .arena = &arena };
    int first = options_read(&parser, argc, argv, &error);
    if (first >= 0 && first < argc)
        first =
            fail(&error, ERROR_CODE_INVALID,
                 "Unrecognized option: %s; name users with -u and accounts with -A", argv[first]);
    if (first < 0)
        return report_failure(&error);
    if (self.listing.help_format) {
        columns_print_names(&table);
        return 0;
    }
    self.client = client_new(NULL);
    self.objects = json_array();
    int missed = clusters_visit(self.client, &self.listing.clusters, show, &self, &error);
    if (missed >= 0 && self.listing.notation)
        document_print(self.listing.notation, "shares", json_pack("{sO}", "shares", self.objects),
                       clusters_ask_name(self.client, &arena));
    return missed < 0 ? report_failure(&error) : missed > 0;
}
