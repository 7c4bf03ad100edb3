/* sacctmgr: its options, verbs and entities. */
#include "cli/control/sacctmgr/sacctmgr.h"

#include "cli/command/clusters.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/sacctmgr/attributes.h"
#include "cli/history/records.h"

#include <stdio.h>
#include <sys/param.h>

static const struct option_table table;

enum operation { ADD, MODIFY, DELETE, LIST, OPERATION_COUNT };

static int not_yet(struct sacctmgr *self, enum entity entity, struct words words,
                   struct error *error)
{
    return fail_not_yet(error, "command", self->command);
}

// clang-format off
#define ALL_OPERATIONS { add_rows, modify_rows, delete_rows, list_rows }

static const struct entity_row {
    struct keyword keyword;
    enum entity entity;
    entity_action *actions[OPERATION_COUNT]; /* NULL where it makes no sense */
} entities[] = {
    { { "accounts", 2 }, ENTITY_ACCOUNT, ALL_OPERATIONS },
    { { "acct", 4 }, ENTITY_ACCOUNT, ALL_OPERATIONS },
    { { "associations", 2 }, ENTITY_ASSOCIATION, { [LIST] = list_rows } },
    { { "clusters", 2 }, ENTITY_CLUSTER, { add_clusters, modify_clusters, delete_rows, list_rows } },
    { { "configuration", 3 }, 0, { [LIST] = list_configuration } },
    { { "coordinators", 3 }, ENTITY_COORDINATOR, { [ADD] = add_rows, [DELETE] = delete_rows } },
    { { "events", 1 }, ENTITY_EVENT, { [LIST] = list_events } },
    { { "federations", 1 }, 0, { add_federations, modify_federations, delete_federations, list_federations } },
    { { "jobs", 1 }, 0, { [MODIFY] = modify_jobs } },
    { { "problems", 1 }, ENTITY_PROBLEM, { [LIST] = list_rows } },
    { { "qos", 1 }, ENTITY_QOS, ALL_OPERATIONS },
    { { "reservations", 5 }, ENTITY_RESERVATION, { [LIST] = list_reservations } },
    { { "resources", 3 }, 0, { not_yet, not_yet, not_yet, not_yet } },
    { { "runawayjobs", 2 }, 0, { [LIST] = list_runaway_jobs } },
    { { "stats", 1 }, 0, { [LIST] = list_stats } },
    { { "transactions", 1 }, ENTITY_TRANSACTION, { [LIST] = list_rows } },
    { { "txn", 2 }, ENTITY_TRANSACTION, { [LIST] = list_rows } },
    { { "tres", 3 }, ENTITY_TRES, { [LIST] = list_rows } },
    { { "users", 1 }, ENTITY_USER, ALL_OPERATIONS },
    { { "wckeys", 1 }, ENTITY_WCKEY, { [ADD] = add_rows, [DELETE] = delete_rows, [LIST] = list_rows } },
};
// clang-format on

static int operate(struct sacctmgr *self, enum operation operation, struct words words,
                   struct error *error)
{
    static const char *const names[OPERATION_COUNT] = { "add", "modify", "delete", "list" };
    const char *word = words_take(&words);
    const struct entity_row *row = word ? KEYWORD_FIND(entities, word) : NULL;
    if (row && self->rehearsal && !row->entity)
        return fail(error, ERROR_CODE_INVALID, "a simulation has no %s to change",
                    row->keyword.name);
    if (row && row->actions[operation])
        return row->actions[operation](self, row->entity, words, error);
    SCOPED_BUFFER(choices);
    for (row = entities; row < entities + COUNT_OF(entities); row++)
        if (row->actions[operation] && row->actions[operation] != not_yet)
            buffer_printf(&choices, "%s%s", choices.size ? ", " : "", row->keyword.name);
    return fail(error, ERROR_CODE_INVALID, "No valid entity in %s command; name one of %s",
                names[operation], buffer_text(&choices));
}

static int add(struct sacctmgr *self, struct words words, struct error *error)
{
    return operate(self, ADD, words, error);
}

static int modify(struct sacctmgr *self, struct words words, struct error *error)
{
    return operate(self, MODIFY, words, error);
}

static int delete_some(struct sacctmgr *self, struct words words, struct error *error)
{
    return operate(self, DELETE, words, error);
}

static int list(struct sacctmgr *self, struct words words, struct error *error)
{
    return operate(self, LIST, words, error);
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

// clang-format off
static const struct verb {
    struct keyword keyword;
    verb_action *run;
    const char *help;
    bool changes, quits;
} verbs[] = {
    { { "add", 3 }, add, .changes = true,
      .help = "add account NAMES [parent=NAME] [KEY=VALUE]...\n"
              "  add user NAMES account=NAMES [partition=NAMES] [KEY=VALUE]...\n"
              "  add qos NAMES [KEY=VALUE]...\n"
              "  add coordinator names=USERS account=NAMES\n"
              "  add wckey NAMES user=NAMES\n"
              "  add federation NAME [clusters=NAMES]" },
    { { "create", 3 }, add, .changes = true },
    { { "modify", 1 }, modify, .changes = true,
      .help = "modify account|user|qos|cluster [NAMES] [where KEY=VALUES...] set KEY[+|-]=VALUE...\n"
              "  modify cluster NAMES set [federation=NAME] [features[+|-]=LIST] [fedstate=STATE]\n"
              "  modify federation NAME set clusters[+|-]=NAMES" },
    { { "update", 1 }, modify, .changes = true },
    { { "delete", 3 }, delete_some, .changes = true,
      .help = "delete account|user|qos|coordinator|wckey|federation [NAMES] [where KEY=VALUES...]" },
    { { "remove", 3 }, delete_some, .changes = true },
    { { "list", 3 }, list,
      .help = "list ENTITY [NAMES] [withassoc] [tree] [where KEY=VALUES...] [format=FIELDS]" },
    { { "show", 3 }, .run = list },
    { { "dump", 3 }, dump_accounts, .help = "dump CLUSTER [file=PATH]" },
    { { "load", 2 }, load_accounts, .changes = true, .help = "load PATH [clean] [cluster=NAME]" },
    { { "archive", 3 }, archive_history, .changes = true,
      .help = "archive dump [PurgeJobAfter=AGE] [Jobs] [Steps] [Directory=PATH]...\n"
              "  archive load file=PATH" },
    { { "rollup", 2 }, .run = roll_up },
    { { "help", 2 }, show_help, .help = "help" },
    { { "version", 4 }, show_version, .help = "version" },
    { { "quiet", 4 }, .run = be_quiet },
    { { "verbose", 4 }, .run = be_verbose },
    { { "exit", 4 }, .quits = true, .help = "exit" },
    { { "quit", 4 }, .quits = true },
    { { "clear", 3 }, clear_stats, .changes = true, .help = "clear stats" },
    { { "ping", 4 }, ping_service, .help = "ping" },
    { { "reconfigure", 4 }, .run = reconfigure_service },
    { { "shutdown", 4 }, .run = shut_down_service },
};
// clang-format on

static void print_verbs(void)
{
    puts("\nCommands (create is add, update is modify, remove is delete, and show is list):");
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (verbs[i].help)
            printf("  %s\n", verbs[i].help);
    attributes_print_help();
    puts("\nA field may have a width, as in Account%30 or Account%-30. The value -1 clears a key.");
}

#define INTO(reader, field) .read = (reader), .offset = offsetof(struct sacctmgr, field)

// clang-format off
static const struct option_row rows[] = {
    { .name = "associations", .letter = 's', INTO(read_flag, with_associations),
      .help = "list each association of an account or user" },
    { .name = "immediate", .letter = 'i', INTO(read_flag, immediate),
      .help = "make changes without asking" },
    NOTATION_OPTIONS(offsetof(struct sacctmgr, notation)),
    { .name = "noheader", .letter = 'n', INTO(read_flag, no_header), .help = "print no headings" },
    { .name = "parsable", .letter = 'p', INTO(read_parsable, layout),
      .help = "put | after each field" },
    { .name = "parsable2", .letter = 'P', INTO(read_parsable2, layout),
      .help = "put | between fields" },
    { .name = "quiet", .letter = 'Q', INTO(read_flag, quiet),
      .help = "with --immediate, do not say what was changed" },
    { .name = "readonly", .letter = 'r', INTO(read_flag, read_only), .help = "refuse changes" },
    { .name = "verbose", .letter = 'v', INTO(read_flag_off, quiet), .help = "undo --quiet" },
};
// clang-format on

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... [COMMAND]\n"
             "Manages accounts, users and QOS. Without a command it prompts for some.",
    .print_more = print_verbs,
};

static int run_command(void *context, struct words words, struct arena *arena)
{
    struct sacctmgr *self = context;
    struct error error;
    SCOPED_BUFFER(command);
    for (size_t i = 0; i < words.count && command.size < MAX_NAME; i++)
        buffer_printf(&command, "%s%s", i ? " " : "", words.items[i]);
    self->command = arena_strndup(arena, buffer_text(&command), MIN(command.size, MAX_NAME));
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
    else if (verb->changes && self->read_only)
        status = fail(&error, ERROR_CODE_INVALID, "Can't run this command in readonly mode");
    else if (self->notation && verb->run != list && verb->run != ping_service)
        status = fail(&error, ERROR_CODE_INVALID, "--json and --yaml go with list and ping, not %s",
                      verb->keyword.name);
    else
        status = verb->run(self, words, &error);
    return status < 0 ? report_failure(&error) : status;
}

void sacctmgr_print_document(const struct sacctmgr *self, const char *key, json_t *items)
{
    document_print(self->notation, key, items, clusters_ask_name(self->client, self->arena));
}

int sacctmgr_rehearse(struct edit *edit, struct words words, struct error *error)
{
    struct sacctmgr self = { .rehearsal = edit, .arena = &edit->book.arena };
    const char *word = words_take(&words);
    if (word && (strcmp(word, "-i") == 0 || strcmp(word, "--immediate") == 0))
        word = words_take(&words);
    const struct verb *verb = word ? KEYWORD_FIND(verbs, word) : NULL;
    verb_action *run = verb ? verb->run : NULL;
    if (run != add && run != modify && run != delete_some && run != load_accounts)
        return fail(error, ERROR_CODE_INVALID, "a simulation takes add, modify, delete and load");
    return run(&self, words, error);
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
