/* One program for every command: `sluice sbatch`, or a link to it that is named sbatch. */
#include "cli/command/commands.h"
#include "cli/command/launcher.h"
#include "cli/command/options.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"

#include <stdio.h>
#include <sys/prctl.h>

static const struct command commands[] = { COMMANDS(SLURM_COMMAND_ROW, VERB_ROW) };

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

int main(int argc, char **argv)
{
    static const struct option_table table = {
        .usage = "COMMAND [OPTION]...\nA workload manager for Linux clusters. Each command has "
                 "--help.",
        .stop_at_operand = true,
        .print_more = print_commands,
    };
    const struct command *command = argc > 0 ? command_named(basename(argv[0])) : NULL;
    if (command && command->is_slurm) {
        prctl(PR_SET_NAME,
              command->word); /* for ps and pkill, after sluice-quick has executed us */
        return command_run(command, argc, argv);
    }

    SCOPED_ARENA(arena);
    struct error error;
    struct option_parser parser = { .table = &table, .arena = &arena };
    int first = options_parse(&parser, argc, argv, &error);
    if (first < 0)
        return report_failure(&error);
    command = first < argc ? command_named(argv[first]) : NULL;
    if (command)
        return command_run(command, argc - first, argv + first);
    if (first < argc)
        report_error("there is no command \"%s\"; see sluice --help", argv[first]);
    else
        report_error("which command? See sluice --help");
    return 1;
}
