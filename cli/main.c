/* One program for every command: `sluice sbatch`, or a link to it that is named sbatch. */
#include "broker/plugins/plugin.h"
#include "cli/command/commands.h"
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"
#include "schemas/values/cluster_name.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const struct command {
    const char *word, *full_name, *help;
    int (*run)(int argc, char **argv);
    bool is_slurm;
} commands[] = {
#define SLURM_ROW(name, help) { #name, #name, help, name##_main, true },
#define VERB_ROW(name, help) { #name, "sluice " #name, help, name##_main, false },
    COMMANDS(SLURM_ROW, VERB_ROW)
};

static const struct command *command_named(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equal(commands[i].word, word))
            return &commands[i];
    return NULL;
}

static void print_commands(void)
{
    puts("\nCommands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-12s%s\n", commands[i].word, commands[i].help);
}

/* Otherwise the first socket would become standard input or output. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            exit(1);
}

/* In an allocation on another cluster, whatever manages a cluster still means this one. */
static bool follows_jobs(const struct command *command)
{
    return command->is_slurm ? !text_equal(command->word, "sacctmgr")
                             : text_list_has("why,wait,top", command->word);
}

static void report_for_plugin(enum sluice_log_level level, const char *line)
{
    if (level == SLUICE_LOG_ERROR)
        report_error("%s", line);
    else if (level == SLUICE_LOG_WARNING)
        report_warning("%s", line);
    else if (level == SLUICE_LOG_INFO)
        report_note("%s", line);
}

static int run(const struct command *command, int argc, char **argv)
{
    command_name = command->full_name;
    if (!follows_jobs(command))
        unsetenv(WORKING_CLUSTER);
    plugin_teller = report_for_plugin;
    return report_unwritten_output(command->run(argc, argv));
}

int main(int argc, char **argv)
{
    static const struct option_table table = {
        .usage = "COMMAND [OPTION]...\nA workload manager for Linux clusters. Each command has "
                 "--help.",
        .stop_at_operand = true,
        .print_more = print_commands,
    };
    fill_closed_streams();
    const struct command *command = argc > 0 ? command_named(basename(argv[0])) : NULL;
    if (command && command->is_slurm)
        return run(command, argc, argv);

    SCOPED_ARENA(arena);
    struct error error;
    struct option_parser parser = { .table = &table, .arena = &arena };
    int first = options_parse(&parser, argc, argv, &error);
    if (first < 0)
        return report_failure(&error);
    command = first < argc ? command_named(argv[first]) : NULL;
    if (command)
        return run(command, argc - first, argv + first);
    if (first < argc)
        report_error("there is no command \"%s\"; see sluice --help", argv[first]);
    else
        report_error("which command? See sluice --help");
    return 1;
}
