/* What comes before and after any command's own main. */
#pragma once

#include <stdbool.h>

struct command {
    const char *word, *full_name, *help;
    int (*run)(int argc, char **argv);
    bool is_slurm;
};

#define SLURM_COMMAND_ROW(name, help) { #name, #name, help, name##_main, true },
#define VERB_ROW(name, help) { #name, "sluice " #name, help, name##_main, false },

int command_run(const struct command *command, int argc, char **argv);
