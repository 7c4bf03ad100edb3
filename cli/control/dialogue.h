/* Talking with the user: lines of output, questions, and the interactive mode. */
#pragma once

#include "cli/command/options.h"
#include "cli/control/keywords.h"

/* Prints a line on standard output, with any control characters in it escaped. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

enum { WAIT_FOR_EVER = -1 };

/* True for an answer that begins with y. The end of the input, or of the time, means no. */
bool ask_yes_or_no(const char *question, int timeout_ms);

/* A typed line, which may have quotes and a comment. */
int words_of_line(const char *line, struct arena *arena, struct words *out, struct error *error);

/* Runs one command, and returns its exit status or COMMAND_QUIT. The arena lasts as long as it. */
typedef int command_runner(void *context, struct words words, struct arena *arena);
enum { COMMAND_QUIT = -1 };

/* Runs the words as a command or, if there are none, prompts for commands until the input ends.
 * Returns the highest exit status. */
int run_commands(struct words words, command_runner *run, void *context);
