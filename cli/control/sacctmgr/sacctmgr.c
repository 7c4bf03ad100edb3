/* sacctmgr: its options, verbs and entities. */
#include "cli/control/sacctmgr/sacctmgr.h"

#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/lookup.h"
#include "cli/control/sacctmgr/columns.h"

#include <stdio.h>

static const struct option_table table;

struct operation {
    entity_action *act; /* NULL if it is not there yet */
    enum key_scope scope;
};

static const struct entity {
    struct keyword keyword;
    struct operation add, list;
} entities[] = {
    { { "accounts", 2 }, { add_accounts, ADD_ACCOUNT }, { list_accounts, LIST_ACCOUNTS } },
    { { "acct", 4 }, { add_accounts, ADD_ACCOUNT }, { list_accounts, LIST_ACCOUNTS } },
    { { "associations", 2 }, .list = { list_associations, LIST_ASSOCIATIONS } },
    { { "users", 1 }, { add_users, ADD_USER }, { list_users, LIST_USERS } },
    { .keyword = { "clusters", 2 } },
    { .keyword = { "configuration", 3 } },
    { .keyword = { "coordinators", 3 } },
    { .keyword = { "events", 1 } },
    { .keyword = { "federations", 1 } },
    { .keyword = { "jobs", 1 } },
    { .keyword = { "problems", 1 } },
    { .keyword = { "qos", 1 } },
    { .keyword = { "reservations", 4 } },
    { .keyword = { "resources", 4 } },
    { .keyword = { "runawayjobs", 2 } },
    { .keyword = { "stats", 1 } },
    { .keyword = { "transactions", 3 } },
    { .keyword = { "tres", 3 } },
    { .keyword = { "wckeys", 1 } },
};

static int operate(struct sacctmgr *self, struct words words, bool adds, struct error *error)
{
    const char *verb = adds ? "add" : "list", *word = words_take(&words);
    const struct entity *entity = word ? KEYWORD_FIND(entities, word) : NULL;
    if (!entity)
        return fail(error, ERROR_CODE_INVALID, "No valid entity in %s command; name %s", verb,
                    adds ? "account or user" : "account, user or association");
    const struct operation *operation = adds ? &entity->add : &entity->list;
    if (!operation->act)
        return fail_not_yet(error, "command", arena_printf(self->arena, "%s %s", verb, word));
    struct specification specification;
    if (specification_read(words, operation->scope, self->arena, &specification, error) < 0)
        return -1;
    for (size_t i = 0; adds && i < specification.clusters.count; i++)
        if (require_local_cluster(self->client, specification.clusters.words[i], error) < 0)
            return -1;
    return operation->act(self, &specification, error);
}

static int add(struct sacctmgr *self, struct words words, struct error *error)
{
    if (self->read_only)
        return fail(error, ERROR_CODE_INVALID, "Can't run this command in readonly mode");
    return operate(self, words, true, error);
}

static int list(struct sacctmgr *self, struct words words, struct error *error)
{
    return operate(self, words, false, error);
}

static int be_quiet(struct sacctmgr *self, struct words words, struct error *error)
{
    self->quiet = true;
    return words_expect_end(&words, "quiet", error);
}

static int be_verbose(struct sacctmgr *self, struct words words, struct error *error)
{
    self->quiet = false;
    return words_expect_end(&words, "verbose", error);
}

static int show_version(struct sacctmgr *self, struct words words, struct error *error)
{
    options_print_version();
    return 0;
}

static int show_help(struct sacctmgr *self, struct words words, struct error *error)
{
    options_print_help(&(struct option_parser){ .table = &table });
    return 0;
}

static const struct verb {
    struct keyword keyword;
    int (*run)(struct sacctmgr *self, struct words words, struct error *error);
    const char *help;
    bool quits;
} verbs[] = {
    { { "add", 3 },
      add,
      .help = "add account NAMES [parent=NAME] [description=TEXT] [organization=TEXT]\n"
              "  add user NAMES account=NAMES [defaultaccount=NAME]" },
    { { "create", 3 }, .run = add },
    { { "list", 3 },
      list,
      .help = "list account|user [NAMES] [withassoc] [where KEY=NAMES...] [format=FIELDS]\n"
              "  list association [tree] [where KEY=NAMES...] [format=FIELDS]" },
    { { "show", 3 }, .run = list },
    { { "help", 2 }, show_help, .help = "help" },
    { { "version", 4 }, show_version, .help = "version" },
    { { "quiet", 4 }, .run = be_quiet },
    { { "verbose", 4 }, .run = be_verbose },
    { { "exit", 4 }, .quits = true, .help = "exit" },
    { { "quit", 4 }, .quits = true },
    { .keyword = { "archive", 3 } },
    { .keyword = { "clear", 3 } },
    { .keyword = { "delete", 3 } },
    { .keyword = { "dump", 3 } },
    { .keyword = { "load", 2 } },
    { .keyword = { "modify", 1 } },
    { .keyword = { "ping", 4 } },
    { .keyword = { "reconfigure", 4 } },
    { .keyword = { "remove", 3 } },
    { .keyword = { "rollup", 2 } },
    { .keyword = { "shutdown", 4 } },
    { .keyword = { "update", 1 } },
};

static void print_verbs(void)
{
    puts("\nCommands (create is add, and show is list):");
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (verbs[i].help)
            printf("  %s\n", verbs[i].help);
    columns_print_help(&association_columns);
    puts("Each may have a width, as in Account%30 or Account%-30.");
}

static int read_bar_after_each(const char *text, void *field, const struct option_parser *parser,
                               struct error *error)
{
    *(enum table_layout *)field = LAYOUT_BAR_AFTER_EACH;
    return 0;
}

static int read_bar_between(const char *text, void *field, const struct option_parser *parser,
                            struct error *error)
{
    *(enum table_layout *)field = LAYOUT_BAR_BETWEEN;
    return 0;
}

#define INTO(reader, field) .read = (reader), .offset = offsetof(struct sacctmgr, field)

// clang-format off
static const struct option_row rows[] = {
    { .name = "associations", .letter = 's', INTO(read_flag, with_associations),
      .help = "list each association of an account or user" },
    { .name = "immediate", .letter = 'i', INTO(read_flag, immediate),
      .help = "make changes without asking" },
    { .name = "json", .argument = "VERSION", .optional = true, .unsupported = "use --parsable2" },
    { .name = "noheader", .letter = 'n', INTO(read_flag, no_header), .help = "print no headings" },
    { .name = "parsable", .letter = 'p', INTO(read_bar_after_each, layout),
      .help = "put | after each field" },
    { .name = "parsable2", .letter = 'P', INTO(read_bar_between, layout),
      .help = "put | between fields" },
    { .name = "quiet", .letter = 'Q', INTO(read_flag, quiet),
      .help = "with --immediate, do not say what was added" },
    { .name = "readonly", .letter = 'r', INTO(read_flag, read_only), .help = "refuse changes" },
    { .name = "verbose", .letter = 'v', INTO(read_flag_off, quiet), .help = "undo --quiet" },
    { .name = "yaml", .argument = "VERSION", .optional = true, .unsupported = "use --parsable2" },
};
// clang-format on

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... [COMMAND]\n"
             "Adds and lists accounts and users. Without a command it prompts for them.",
    .print_more = print_verbs,
};

static int run_command(void *context, struct words words, struct arena *arena)
{
    struct sacctmgr *self = context;
    struct error error;
    const char *word = words_take(&words);
    const struct verb *verb = KEYWORD_FIND(verbs, word);
    int status;
    self->arena = arena;
    if (!verb)
        status = fail(&error, ERROR_CODE_INVALID, "invalid keyword: %s; see sacctmgr --help", word);
    else if (verb->quits)
        return COMMAND_QUIT;
    else if (!verb->run)
        status = fail_not_yet(&error, "command", verb->keyword.name);
    else
        status = verb->run(self, words, &error);
    return status < 0 ? report_failure(&error) : status;
}

int sacctmgr_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct sacctmgr self = { 0 };
    struct option_parser parser = { .table = &table, .target = &self, .arena = &arena };
    int first = options_read(&parser, argc, argv, &error);
    if (first < 0)
        return report_failure(&error);
    OWNED(client_destroy) struct client *client = client_new(NULL);
    self.client = client;
    return run_commands(words_from(argc, argv, first), run_command, &self);
}
