/* The file of srun --multi-prog, which says what each rank runs. */
#pragma once

#include "cli/command/options.h"

/* Sets command->programs from the file's text, with the extra words added to each program. */
int programs_parse(const char *text, struct word_list extra, struct arena *arena,
                   struct step_command *command, struct error *error);

/* One more than the highest rank that is named; zero if a * leaves it open. */
uint32_t programs_task_count(const struct step_command *command);

/* Checks that each of so many ranks has one program, and that no other rank is named. */
int programs_check(const struct step_command *command, uint32_t task_count, struct error *error);
