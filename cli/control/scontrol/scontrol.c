/* scontrol: its options and verbs. */
#include "cli/control/scontrol/scontrol.h"

#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/lookup.h"
#include "cli/status/listing.h"

#include <stdio.h>

static const struct option_table table;

static int run_help(struct scontrol *self, struct words words, struct error *error)
{
    options_print_help(&(struct option_parser){ .table = &table });
    return 0;
}

static int run_version(struct scontrol *self, struct words words, struct error *error)
{
    options_print_version();
    return 0;
}

static int run_cluster(struct scontrol *self, struct words words, struct error *error)
{
    const char *name = words_take(&words);
    if (words_expect_end(&words, "cluster", error) < 0)
        return -1;
    if (name)
        return clusters_enter(self->client, &(struct word_list){ &name, 1 }, error);
    clusters_leave(self->client);
    return 0;
}

#define INTO(reader, field) .read = (reader), .offset = offsetof(struct scontrol, field)

static const struct verb {
    struct keyword keyword;
    verb_runner *run;
    const char *arguments, *help;
    bool needs_argument, quits, has_json;
    /* A verb that sets an option for the rest of the session. */
    option_reader *read;
    size_t offset;
} verbs[] = {
    // clang-format off
    { { "show", 3 }, verb_show, "ENTITY [ID]", "show jobs, steps, nodes, partitions, reservations or config", .needs_argument = true, .has_json = true },
    { { "hold", 4 }, verb_hold, "JOBS|Name=NAME", "keep jobs from starting", .needs_argument = true },
    { { "uhold", 2 }, verb_user_hold, "JOBS|Name=NAME", "likewise, but their owners may release them", .needs_argument = true },
    { { "holdu", 5 }, verb_user_hold, .needs_argument = true },
    { { "release", 3 }, verb_release, "JOBS|Name=NAME", "let held jobs start", .needs_argument = true },
    { { "requeue", 3 }, verb_requeue, "[Incomplete] JOBS", "run batch jobs again from their start", .needs_argument = true },
    { { "requeuehold", 8 }, verb_requeue_hold, "[State=SpecialExit] JOBS", "likewise, and hold them", .needs_argument = true },
    { { "update", 1 }, verb_update, "ENTITY=NAME KEY=VALUE...", "change a JobId, StepId, NodeName, PartitionName or Reservation", .needs_argument = true },
    { { "create", 2 }, verb_create, "ENTITY=NAME KEY=VALUE...", "add a NodeName, PartitionName or Reservation", .needs_argument = true },
    { { "delete", 3 }, verb_delete, "ENTITY=NAME", "remove a partition, a reservation, or nodes that create made", .needs_argument = true },
    { { "reconfigure", 3 }, verb_reconfigure, "", .help = "read slurm.conf again" },
    { { "suspend", 2 }, verb_suspend, "JOBS", "stop running jobs, and free their cores", .needs_argument = true },
    { { "resume", 3 }, verb_resume, "JOBS", "let suspended jobs go on", .needs_argument = true },
    { { "notify", 1 }, verb_notify, "JOB MESSAGE", "write to a job's standard error", .needs_argument = true },
    { { "top", 3 }, verb_top, "JOBS", "put jobs ahead of their owner's others", .needs_argument = true },
    { { "completing", 2 }, verb_completing, "", .help = "list the jobs whose nodes have yet to finish them", .has_json = true },
    { { "reboot_nodes", 3 }, verb_reboot, "[KEY]... NODES|ALL", "when idle; ASAP, nextstate=RESUME|DOWN, reason=TEXT", .needs_argument = true },
    { { "cancel_reboot", 3 }, verb_cancel_reboot, "NODES", "withdraw that", .needs_argument = true },
    { { "shutdown", 4 }, verb_shutdown, "[controller]", .help = "end the daemons; jobs run on" },
    { { "write", 5 }, verb_write, "batch_script JOB [FILE]", "save a job's script; - prints it", .needs_argument = true },
    { { "wait_job", 2 }, verb_wait_job, "JOB", "wait until a job has its nodes", .needs_argument = true },
    { { "listpids", 1 }, verb_list_pids, "[JOB[.STEP]|*] [NODE]", .help = "list the processes of jobs on this node", .has_json = true },
    { { "pidinfo", 3 }, verb_pid_info, "PID", "say which job a process here belongs to", .needs_argument = true, .has_json = true },
    { { "ping", 3 }, verb_ping, "", .help = "say whether the controllers are up", .has_json = true },
    { { "takeover", 2 }, verb_takeover, "[1|0] [force]", .help = "give control to the standby, or back to the primary" },
    { { "cluster", 3 }, run_cluster, "[NAME]", .help = "send later commands to this linked cluster, or to this one again" },
    { { "help", 2 }, run_help, "", .help = "show this help" },
    { { "version", 4 }, run_version, "", .help = "show the version" },
    { { "exit", 1 }, .quits = true, .arguments = "", .help = "end the interactive mode" },
    { { "quit", 4 }, .quits = true },
    { { "all", 2 }, INTO(read_flag, all) },
    { { "details", 3 }, INTO(read_counter, details) },
    { { "hide", 2 }, INTO(read_flag_off, all) },
    { { "oneliner", 1 }, INTO(read_flag, one_line) },
    { { "quiet", 4 }, INTO(read_flag, quiet) },
    { { "verbose", 4 }, INTO(read_counter, verbosity) },
    // clang-format on
};

static const struct keyword verbs_not_yet[] = {
    { "abort", 5 },         { "errnumstr", 2 },     { "fsdampeningfactor", 3 },
    { "getaddrs", 4 },      { "listjobs", 5 },      { "liststeps", 5 },
    { "power", 2 },         { "schedloglevel", 2 }, { "setdebug", 2 },
    { "setdebugflags", 9 }, { "token", 3 },
};

static void print_verbs(void)
{
    puts("\nCommands, which may be cut short and are in any case:");
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (verbs[i].help)
            printf("  %s %-*s %s\n", verbs[i].keyword.name, 30 - (int)strlen(verbs[i].keyword.name),
                   verbs[i].arguments, verbs[i].help);
    puts("\nshow hostnames expands a list of nodes; show hostlist and hostlistsorted fold one.\n"
         "In the interactive mode !! repeats a command, and all, details, hide, oneliner,\n"
         "quiet and verbose set those options.\n\nKeys of update for jobs:");
    print_job_keys();
}

// clang-format off
static const struct option_row rows[] = {
    { .name = "all", .letter = 'a', .variables = "SCONTROL_ALL", INTO(read_flag, all),
      .help = "show hidden partitions and their jobs too" },
    CLUSTERS_OPTION(offsetof(struct scontrol, clusters)),
    { .name = "cluster", .argument = "NAME", INTO(read_words, clusters) },
    { .name = "details", .letter = 'd', INTO(read_counter, details),
      .help = "show a job's CPUs and memory on each node" },
    FEDERATION_OPTION("SCONTROL", offsetof(struct scontrol, breadth)),
    { .name = "future", .letter = 'F', .unsupported = "there are no FUTURE nodes yet" },
    { .name = "hide", INTO(read_flag_off, all), .help = "undo --all" },
    { .name = "json", .argument = "VERSION", .optional = true, INTO(read_json, notation),
      .help = "show it as JSON" },
    LOCAL_OPTION("SCONTROL", offsetof(struct scontrol, breadth)),
    { .name = "oneliner", .letter = 'o', INTO(read_flag, one_line),
      .help = "put each record on one line" },
    { .name = "quiet", .letter = 'Q', INTO(read_flag, quiet),
      .help = "print no notes and no warnings" },
    SIBLING_OPTION("SCONTROL", offsetof(struct scontrol, breadth)),
    { .name = "uid", .letter = 'u', .argument = "USER",
      .unsupported = "run scontrol as that user" },
    { .name = "verbose", .letter = 'v', INTO(read_counter, verbosity),
      .help = "say how many jobs were changed, and what settings warn of" },
    { .name = "yaml", .argument = "VERSION", .optional = true, INTO(read_yaml, notation),
      .help = "or as YAML" },
};
// clang-format on

static const struct option_table table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... [COMMAND]\n"
             "Shows and changes the cluster and its jobs. Without a command it prompts for them.",
    .print_more = print_verbs,
};

static int refuse_verb(const char *word, struct error *error)
{
    const struct keyword *lacking = KEYWORD_FIND(verbs_not_yet, word);
    if (lacking)
        return fail_not_yet(error, "command", lacking->name);
    return fail(error, ERROR_CODE_INVALID, "invalid keyword: %s; see scontrol --help", word);
}

static int run_verb(struct scontrol *self, const struct verb *verb, struct words words,
                    struct error *error)
{
    const char *name = verb->keyword.name;
    if (verb->needs_argument && words.count == 0)
        return fail(error, ERROR_CODE_INVALID,
                    "too few arguments for keyword:%s; see scontrol --help", name);
    if (self->notation != NOTATION_TEXT && verb->run && !verb->has_json && verb->run != run_cluster)
        return fail(error, ERROR_CODE_INVALID,
                    "--json and --yaml go with commands that show something, not %s", name);
    if (verb->run)
        return verb->run(self, words, error);
    if (words_expect_end(&words, name, error) < 0)
        return -1;
    return verb->read(NULL, (char *)self + verb->offset, NULL, error);
}

/* Errors come without the command's name, since programs look for Slurm's words at the margin. */
static int run_command(void *context, struct words words, struct arena *arena)
{
    struct scontrol *self = context;
    struct error error;
    const char *word = words_take(&words);
    const struct verb *verb = KEYWORD_FIND(verbs, word);
    if (verb && verb->quits)
        return COMMAND_QUIT;
    self->arena = arena;
    int status = verb ? run_verb(self, verb, words, &error) : refuse_verb(word, &error);
    if (status >= 0)
        return status;
    report_bare("%s", error.message);
    return 1;
}

int scontrol_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct scontrol self = { 0 };
    struct option_parser parser = { .table = &table, .target = &self, .arena = &arena };
    int first = options_read(&parser, argc, argv, &error);
    if (first < 0)
        return report_failure(&error);
    OWNED(client_destroy) struct client *client = client_new(NULL);
    self.client = client;
    if (clusters_enter(client, &self.clusters, &error) < 0)
        return report_failure(&error);
    return run_commands(words_from(argc, argv, first), run_command, &self);
}
