#include "cli/control/dialogue.h"

#include "cli/command/report.h"
#include "schemas/base/text.h"

#include <ctype.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

void say(const char *format, ...)
{
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(line);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    text_add_printable(&line, buffer_text(&text));
    puts(buffer_text(&line));
}

/* Returns 1 for a line and 0 when none came. It reads a byte at a time, since what follows the line
 * may be meant for the next command of a script. */
static int prompt_for_line(const char *prompt, int timeout_ms, struct buffer *line,
                           struct error *error)
{
    SCOPED_BUFFER(shown);
    text_add_printable(&shown, prompt);
    fputs(buffer_text(&shown), stdout);
    fflush(stdout);

    struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
    char next;
    line->size = 0;
    while (poll(&input, 1, timeout_ms) > 0 && read(STDIN_FILENO, &next, 1) == 1) {
        if (next == '\n')
            return 1;
        if (next == '\0')
            return fail(error, ERROR_CODE_INVALID, "the input is not text");
        if (line->size == MAX_WORD)
            return fail(error, ERROR_CODE_INVALID, "a line of input is over %d bytes", MAX_WORD);
        buffer_add_char(line, next);
    }
    putchar('\n');
    return line->size > 0;
}

bool ask_yes_or_no(const char *question, int timeout_ms)
{
    SCOPED_BUFFER(answer);
    struct error error;
    int got = prompt_for_line(question, timeout_ms, &answer, &error);
    if (got < 0)
        report_failure(&error);
    const char *text = buffer_text(&answer);
    return got > 0 && tolower((unsigned char)text[strspn(text, " \t")]) == 'y';
}

/* Quotes of either kind keep spaces within a word, and # begins a comment. */
int words_of_line(const char *line, struct arena *arena, struct words *out, struct error *error)
{
    const char **items = ARENA_NEW(arena, const char *, strlen(line) / 2 + 1);
    char *copy = ARENA_NEW(arena, char, strlen(line) + 1);
    size_t count = 0;
    while (*(line += strspn(line, " \t\r")) && *line != '#') {
        char quote = 0;
        items[count++] = copy;
        for (; *line && (quote || !strchr(" \t\r", *line)); line++) {
            if (*line == quote)
                quote = 0;
            else if (!quote && (*line == '"' || *line == '\''))
                quote = *line;
            else
                *copy++ = *line;
        }
        if (quote)
            return fail(error, ERROR_CODE_INVALID, "the line lacks a closing %c", quote);
        copy++;
    }
    *out = (struct words){ items, count };
    return 0;
}

static int run_line(const char *line, command_runner *run, void *context)
{
    SCOPED_ARENA(arena);
    struct error error;
    struct words words;
    if (words_of_line(line, &arena, &words, &error) < 0)
        return report_failure(&error);
    return words.count > 0 ? run(context, words, &arena) : 0;
}

static int run_interactively(command_runner *run, void *context)
{
    SCOPED_BUFFER(line);
    SCOPED_BUFFER(command);
    FREED char *prompt = xasprintf("%s: ", command_name);
    struct error error;
    int highest = 0, got;
    while ((got = prompt_for_line(prompt, WAIT_FOR_EVER, &line, &error)) > 0) {
        if (!isatty(STDIN_FILENO)) /* so that the output reads as it would on a terminal */
            say("%s", buffer_text(&line));
        if (line.size > 0 && !text_equal(buffer_text(&line), "!!")) {
            command.size = 0;
            buffer_add(&command, line.data, line.size);
        }
        int status = line.size > 0 ? run_line(buffer_text(&command), run, context) : 0;
        if (status == COMMAND_QUIT)
            break;
        if (status > highest)
            highest = status;
    }
    return got < 0 ? report_failure(&error) : highest;
}

int run_commands(struct words words, command_runner *run, void *context)
{
    if (words.count == 0)
        return run_interactively(run, context);
    SCOPED_ARENA(arena);
    int status = run(context, words, &arena);
    return status == COMMAND_QUIT ? 0 : status;
}
