/* strigger: sets, lists and clears triggers. */
#include "cli/columns/cell.h"
#include "cli/columns/document.h"
#include "cli/command/clusters.h"
#include "cli/command/commands.h"
#include "cli/command/operands.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/lookup.h"
#include "schemas/base/text.h"
#include "schemas/values/trigger.h"
#include "schemas/wire/wire.h"

#include <sys/stat.h>

struct order {
    bool sets, gets, clears, no_header, is_quiet, of_nodes;
    bool on[TRIGGER_KIND_BURST_BUFFER + 1];
    uint32_t verbosity;
    enum notation notation;
    struct trigger trigger;
    struct trigger_filter filter;
    struct word_list clusters;
};

static int read_flags(const char *text, void *field, const struct option_parser *parser,
                      struct error *error)
{
    size_t count;
    const char **flags = text_split(parser->arena, text, ',', &count);
    for (size_t i = 0; i < count; i++)
        if (!text_equal_nocase(flags[i], "PERM"))
            return fail(error, ERROR_CODE_INVALID, "Invalid flag %s; the only one is PERM",
                        flags[i]);
    *(bool *)field = count > 0;
    return 0;
}

static int read_nodes(const char *text, void *field, const struct option_parser *parser,
                      struct error *error)
{
    ((struct order *)parser->target)->of_nodes = true;
    return read_text(text_is_empty(text) || text_equal(text, "*") ? NULL : text, field, parser,
                     error);
}

static int read_offset(const char *text, void *field, const struct option_parser *parser,
                       struct error *error)
{
    int64_t seconds;
    if (text_to_i64(text, -MAX_TRIGGER_OFFSET, MAX_TRIGGER_OFFSET, &seconds, error) < 0)
        return -1;
    *(int32_t *)field = (int32_t)seconds;
    return 0;
}

static int read_user(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    struct trigger_filter *filter = field;
    filter->has_uid = true;
    return lookup_uid(text, &filter->uid, error);
}

#define INTO(reader, field) .read = (reader), .offset = offsetof(struct order, field)
#define ON(kind) INTO(read_flag, on[TRIGGER_KIND_##kind])
#define NEVER_FIRES(kind, why) ON(kind), .help = "never fires", .limited = "it never fires: " why

// clang-format off
static const struct option_row rows[] = {
    { "set", INTO(read_flag, sets), .help = "set a trigger" },
    { "get", INTO(read_flag, gets), .help = "list triggers; the other options choose which" },
    { "clear", INTO(read_flag, clears), .help = "delete those of an --id, a --jobid or a --user" },
    { "program", 'p', .argument = "PATH", INTO(read_text, trigger.program),
      .help = "what to run on the controller's host, with any arguments" },
    { "jobid", 'j', .argument = "ID", INTO(read_count, filter.job_id),
      .help = "the job, or the one whose nodes are meant" },
    { "node", 'n', .optional = true, .argument = "NODES", INTO(read_nodes, trigger.nodes),
      .help = "these nodes, or else all" },
    { "offset", 'o', .argument = "SECONDS", INTO(read_offset, trigger.offset),
      .help = "run so long after the event; with --time it may be negative" },
    { "flags", .argument = "PERM", INTO(read_flags, trigger.permanent),
      .help = "keep the trigger when it has fired" },
    { "id", 'i', .argument = "ID", INTO(read_count, filter.id), .help = "the trigger with this id" },
    { "user", .argument = "USER", INTO(read_user, filter), .help = "those that this user set" },
    { "fini", 'f', ON(FINI), .help = "when the job is over" },
    { "time", 't', ON(TIME), .help = "when it reaches its time limit" },
    { "down", 'd', ON(DOWN), .help = "when a node goes DOWN" },
    { "up", 'u', ON(UP), .help = "when it returns from DOWN" },
    { "drained", 'D', ON(DRAINED), .help = "when it is drained" },
    { "fail", 'F', ON(FAIL), .help = "when it is set to FAIL" },
    { "idle", 'I', ON(IDLE), .help = "when it has been idle for the --offset" },
    { "reconfig", 'r', ON(RECONFIG), .help = "when the settings are read, or a node is changed" },
    { "primary_slurmctld_failure", 'a', ON(PRIMARY_FAILURE),
      .help = "when the standby finds the primary gone" },
    { "primary_slurmctld_resumed_operation", 'A', ON(PRIMARY_RESUMED),
      .help = "when the primary is back" },
    { "primary_slurmctld_resumed_control", 'b', ON(PRIMARY_RESUMED_CONTROL),
      .help = "when it takes control back" },
    { "backup_slurmctld_failure", 'B', ON(BACKUP_FAILURE),
      .help = "when the primary finds the standby gone" },
    { "backup_slurmctld_resumed_operation", 'c', ON(BACKUP_RESUMED),
      .help = "when the standby is back" },
    { "backup_slurmctld_assumed_control", 'C', ON(BACKUP_ASSUMED_CONTROL),
      .help = "when it takes control" },
    { "primary_database_failure", 'h', ON(DATABASE_FAILURE),
      .help = "when the store cannot be written" },
    { "primary_database_resumed_operation", 'H', ON(DATABASE_RESUMED), .help = "when it can again" },
    { "primary_slurmdbd_failure", 'g', NEVER_FIRES(DBD_FAILURE, "there is no slurmdbd") },
    { "primary_slurmdbd_resumed_operation", 'G', NEVER_FIRES(DBD_RESUMED, "there is no slurmdbd") },
    { "primary_slurmctld_acct_buffer_full", 'e', NEVER_FIRES(BUFFER_FULL, "accounting has no buffer") },
    { "burst_buffer", NEVER_FIRES(BURST_BUFFER, "there are no burst buffers") },
    { "front_end", .unsupported = "there are no front end nodes" },
    NOTATION_OPTIONS(offsetof(struct order, notation)),
    { "noheader", 'N', INTO(read_flag, no_header), .help = "print no heading" },
    { "quiet", 'Q', INTO(read_flag, is_quiet), .help = "with --clear, take no match for a success" },
    { "verbose", 'v', INTO(read_counter, verbosity), .help = "tell what was set or cleared" },
    CLUSTERS_OPTION(offsetof(struct order, clusters)),
};
// clang-format on

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "--set|--get|--clear [OPTION]...\nRuns a program when something happens.",
};

static int set(struct client *client, const struct order *order, struct error *error)
{
    SCOPED_ARENA(arena);
    const char *program = order->trigger.program;
    struct stat status;
    if (!program)
        return fail(error, ERROR_CODE_INVALID, "You must specify a --program value");
    if (order->trigger.job_id && order->of_nodes)
        return fail(error, ERROR_CODE_INVALID, "give --jobid or --node, and not both");
    const char *path = arena_strndup(&arena, program, strcspn(program, " "));
    if (*path == '/' && !order->clusters.count &&
        (stat(path, &status) < 0 || !S_ISREG(status.st_mode)))
        return fail(error, ERROR_CODE_INVALID, "Invalid --program value, file not found: %s", path);
    const struct trigger_list *list = client_call(
        client, &trigger_set_type, &(struct trigger_set){ &order->trigger }, &arena, error);
    if (!list)
        return -1;
    if (order->trigger.kinds & TRIGGERS_THAT_NEVER_FIRE && !order->is_quiet)
        report_warning("Sluice has no slurmdbd, accounting buffer or burst buffer that could fail");
    if (order->verbosity && list->triggers_count)
        report_note("trigger %u set", list->triggers->id);
    return 0;
}

static int clear(struct client *client, const struct order *order, struct error *error)
{
    SCOPED_ARENA(arena);
    const struct trigger_filter *filter = &order->filter;
    if (!filter->id && !filter->job_id && !filter->has_uid)
        return fail(error, ERROR_CODE_INVALID,
                    "You must specify a --id, --jobid, or --user to clear");
    if (!client_call(client, &trigger_clear_type, &(struct trigger_clear){ filter }, &arena, error))
        return order->is_quiet && error->code == ERROR_CODE_INVALID ? 0 : -1;
    if (order->verbosity)
        report_note("triggers cleared");
    return 0;
}

static const char *resource_of(const struct trigger *trigger)
{
    if (trigger->job_id)
        return "job";
    if (trigger->kinds & (TRIGGERS_OF_NODES | TRIGGER_ON(IDLE) | TRIGGER_ON(RECONFIG)))
        return "node";
    if (trigger->kinds & (TRIGGER_ON(DBD_FAILURE) | TRIGGER_ON(DBD_RESUMED)))
        return "slurmdbd";
    if (trigger->kinds & (TRIGGER_ON(DATABASE_FAILURE) | TRIGGER_ON(DATABASE_RESUMED)))
        return "database";
    return trigger->kinds & TRIGGER_ON(BURST_BUFFER) ? "other" : "slurmctld";
}

#define LAYOUT "%7s %-9s %7s %-35s %6s %-8s %-5s %s"

static void add_kinds(const struct trigger *trigger, struct buffer *out)
{
    for (uint32_t kind = 0; kind <= TRIGGER_KIND_BURST_BUFFER; kind++)
        if (trigger->kinds >> kind & 1)
            buffer_printf(out, "%s%s", out->size ? "," : "",
                          wire_enum_label(&trigger_kind_enum, kind));
}

static json_t *trigger_json(const struct trigger *trigger)
{
    SCOPED_BUFFER(kinds);
    add_kinds(trigger, &kinds);
    return json_pack("{sI ss so so so si so so so}", "id", (json_int_t)trigger->id, "resource_type",
                     resource_of(trigger), "job_id", json_number_or_null(trigger->job_id), "nodes",
                     json_text_or_null(trigger->nodes), "types", json_words(buffer_text(&kinds)),
                     "offset", trigger->offset, "user", json_text_or_null(trigger->user), "flags",
                     json_words(trigger->permanent ? "PERM" : NULL), "program",
                     json_text(trigger->program));
}

static void print(const struct trigger *trigger)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(kinds);
    add_kinds(trigger, &kinds);
    const char *subject =
        trigger->job_id ? arena_printf(&arena, "%u", trigger->job_id) : trigger->nodes;
    say(LAYOUT, arena_printf(&arena, "%u", trigger->id), resource_of(trigger),
        subject ? subject : "*", buffer_text(&kinds), arena_printf(&arena, "%d", trigger->offset),
        trigger->user, trigger->permanent ? "PERM" : "", trigger->program);
}

static bool is_chosen(const struct order *order, const struct trigger *trigger)
{
    const struct trigger *like = &order->trigger;
    return (!like->kinds || trigger->kinds & like->kinds) &&
           (!order->of_nodes || text_equal(resource_of(trigger), "node"));
}

static int get(struct client *client, const struct order *order, struct error *error)
{
    struct trigger_query query = { .filter = &order->filter };
    struct document document = { order->notation, .key = "triggers" };
    bool needs_header = !order->no_header && !order->notation;
    do {
        SCOPED_ARENA(arena);
        const struct trigger_list *page =
            client_call(client, &trigger_query_type, &query, &arena, error);
        if (!page)
            return -1;
        for (size_t i = 0; i < page->triggers_count; i++) {
            if (!is_chosen(order, &page->triggers[i]))
                continue;
            if (needs_header)
                say(LAYOUT, "TRIG_ID", "RES_TYPE", "RES_ID", "TYPE", "OFFSET", "USER", "FLAGS",
                    "PROGRAM");
            needs_header = false;
            if (order->notation)
                document_add(&document, trigger_json(&page->triggers[i]));
            else
                print(&page->triggers[i]);
        }
        query.after = page->next;
    } while (query.after);
    SCOPED_ARENA(arena);
    if (order->notation)
        document_end(&document, clusters_ask_name(client, &arena));
    return 0;
}

static int obey(struct client *client, struct order *order, struct error *error)
{
    if (order->sets + order->gets + order->clears != 1)
        return fail(error, ERROR_CODE_INVALID,
                    "You must use exactly one of the following options: --set, --get or --clear");
    if (order->notation && !order->gets)
        return fail(error, ERROR_CODE_INVALID, "--json and --yaml go with --get");
    for (size_t kind = 0; kind < COUNT_OF(order->on); kind++)
        order->trigger.kinds |= (uint32_t)order->on[kind] << kind;
    order->trigger.job_id = order->filter.job_id;
    SCOPED_ARENA(arena);
    const uint32_t *uid = &order->filter.uid;
    if (clusters_enter(client, &order->clusters, error) < 0 ||
        clusters_match_uids(client, &uid, order->filter.has_uid, &arena, error) < 0)
        return -1;
    order->filter.uid = *uid;
    return (order->sets ? set : order->gets ? get : clear)(client, order, error);
}

int strigger_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct order order = { 0 };
    struct option_parser parser = { .table = &table, .target = &order, .arena = &arena };
    if (read_options_alone(&parser, argc, argv, NULL, &error) < 0)
        return report_failure(&error);
    OWNED(client_destroy) struct client *client = client_new(NULL);
    return obey(client, &order, &error) < 0 ? report_failure(&error) : 0;
}
