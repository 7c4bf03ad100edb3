#include "cli/command/lines.h"

#include "cli/command/report.h"
#include "schemas/base/text.h"

#include <unistd.h>
#include <zlib.h>

enum { MAX_LINE = 1 << 20, READ_SIZE = 1 << 16, MOST_WARNINGS = 10 };

struct source {
    struct line_reader *reader;
    const char *name;
    size_t line_number;
};

static int take_line(struct source *source, char *line, size_t length, struct error *error)
{
    struct line_reader *reader = source->reader;
    source->line_number++;
    while (length && line[length - 1] == '\r')
        length--;
    line[length] = '\0';
    const char *after_mark = text_after(line, "\xef\xbb\xbf");
    const char *text = after_mark ? after_mark : line;
    if (strlen(line) != length)
        error_set(error, ERROR_CODE_INVALID, "it is not text in ASCII or UTF-8");
    else if (!text[strspn(text, " \t")] || reader->take(reader, text, error) == 0)
        return 0;
    error_prefix(error, "%s, line %zu", source->name, source->line_number);
    if (!reader->skips_damage || !reader->has_begun || error->code == ERROR_CODE_OVERLOADED ||
        error->code == ERROR_CODE_SYSTEM)
        return -1;
    if (reader->damaged++ < MOST_WARNINGS)
        report_warning("%s", error->message);
    return 0;
}

/* Leaves in the buffer what follows the last newline. */
static int take_lines(struct source *source, struct buffer *text, struct error *error)
{
    char *line = text->data, *end;
    for (; (end = memchr(line, '\n', (size_t)(text->data + text->size - line))); line = end + 1)
        if (take_line(source, line, (size_t)(end - line), error) < 0)
            return -1;
    buffer_drop_front(text, (size_t)(line - text->data));
    if (text->size > MAX_LINE)
        return fail(error, ERROR_CODE_INVALID, "%s, line %zu: it is longer than %d bytes",
                    source->name, source->line_number + 1, MAX_LINE);
    return 0;
}

static int take_file(struct source *source, gzFile file, struct error *error)
{
    SCOPED_BUFFER(text);
    for (int size; (size = gzread(file, buffer_reserve(&text, READ_SIZE), READ_SIZE)) > 0;) {
        text.size += (size_t)size;
        if (take_lines(source, &text, error) < 0)
            return -1;
    }
    int code;
    const char *cause = gzerror(file, &code);
    if (code == Z_ERRNO)
        return fail_errno(error, "cannot read %s", source->name);
    if (code != Z_OK)
        return fail(error, ERROR_CODE_INVALID, "cannot unpack %s after line %zu: %s", source->name,
                    source->line_number, cause);
    buffer_add_char(&text, '\n');
    return take_lines(source, &text, error);
}

const char *lines_source_name(const char *path)
{
    return text_equal(path, "-") ? "standard input" : path;
}

int lines_read(struct line_reader *reader, const char *path, struct error *error)
{
    struct source source = { .reader = reader, .name = lines_source_name(path) };
    gzFile file = text_equal(path, "-") ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path, "re");
    if (!file)
        return fail_errno(error, "cannot open %s", source.name);
    int result = take_file(&source, file, error);
    gzclose(file);
    return result;
}
