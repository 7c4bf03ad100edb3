#include "schemas/settings/lines.h"

#include "schemas/base/text.h"
#include "schemas/settings/findings.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>
#include <sys/stat.h>

#define BLANKS " \t\f\v"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    MAX_TOTAL_BYTES = 32 << 20,
    MAX_FILES = 4096,
    MAX_INCLUDE_DEPTH = 10,
    MAX_PAIRS = 1024,
    MAX_KEY = 64,
};

/* One line with those that continue it, and without comments. */
struct joined_line {
    struct buffer text;
    struct place place; /* of its first part */
    size_t *breaks;     /* where each later part begins in the text */
    size_t break_count;
};

static void joined_line_release(struct joined_line *line)
{
    buffer_release(&line->text);
    free(line->breaks);
}

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

static void trim_end(struct buffer *text)
{
    while (text->size && strchr(BLANKS, text->data[text->size - 1]))
        text->size--;
}

static bool ends_with(const struct buffer *text, char last)
{
    return text->size && text->data[text->size - 1] == last;
}

/* Adds one line of the file, and moves to the next. True if that one continues it. */
static bool add_part(const char **cursor, struct buffer *text, bool *quoted)
{
    const char *at = *cursor, *end = at + strcspn(at, "\r\n");
    *cursor = end + (end[0] == '\r' && end[1] == '\n') + (end[0] != '\0');
    if (ends_with(text, ',')) /* a list goes on, however it is indented */
        at = skip_blanks(at);
    for (; at < end && (*at != '#' || *quoted); at++) {
        at += at[0] == '\\' && at[1] == '#';
        *quoted ^= *at == '"';
        bool pasted_space = !*quoted && text_after(at, NO_BREAK_SPACE);
        buffer_add_char(text, pasted_space ? ' ' : *at);
        at += pasted_space;
    }
    trim_end(text);
    bool continued = ends_with(text, '\\');
    text->size -= continued;
    return continued;
}

static void join_line(const char **cursor, struct joined_line *line)
{
    bool quoted = false;
    while (add_part(cursor, &line->text, &quoted) && **cursor)
        APPEND(line->breaks, line->break_count, line->text.size);
}

static struct place place_of(const struct joined_line *line, const char *at)
{
    struct place place = line->place;
    for (size_t i = 0; i < line->break_count && line->text.data + line->breaks[i] <= at; i++)
        place.line++;
    return place;
}

static size_t key_length(const char *at)
{
    return strcspn(at, "=" BLANKS);
}

/* Tells `Nodes= Default=YES` from `SchedulerParameters= bf_interval=2`. */
static bool begins_a_pair(const struct line_reader *reader, const char *at)
{
    size_t length = key_length(at);
    if (length > MAX_KEY || *skip_blanks(at + length) != '=')
        return false;
    char key[MAX_KEY + 1] = "";
    memcpy(key, at, length);
    return reader->is_key(key);
}

/* Returns NULL if a quote is left open. */
static const char *scan_value(struct arena *arena, const char **cursor)
{
    const char *at = *cursor;
    const char *closing = *at == '"' ? strchr(at + 1, '"') : at;
    if (!closing)
        return NULL;
    /* Quotes around only a part of a word are part of it. */
    bool quoted = closing > at && strcspn(closing + 1, BLANKS) == 0;
    size_t length = quoted ? (size_t)(closing - at - 1) : strcspn(at, BLANKS);
    *cursor = quoted ? closing + 1 : at + length;
    return arena_strndup(arena, at + quoted, length);
}

/* As in `Nodes=a, b`. */
static const char *scan_list(const struct line_reader *reader, const char **cursor)
{
    SCOPED_BUFFER(list);
    for (;;) {
        const char *piece = scan_value(reader->arena, cursor), *next = skip_blanks(*cursor);
        if (!piece)
            return NULL;
        bool goes_on =
            *piece && piece[strlen(piece) - 1] == ',' && *next && !begins_a_pair(reader, next);
        if (!goes_on && !list.size)
            return piece;
        buffer_add_text(&list, piece);
        if (!goes_on)
            return arena_strdup(reader->arena, buffer_text(&list));
        *cursor = next;
    }
}

static int scan_pair(const struct line_reader *reader, const char **cursor, struct pair *pair,
                     struct error *error)
{
    size_t length = key_length(*cursor);
    pair->key = arena_strndup(reader->arena, *cursor, length);
    const char *equals = skip_blanks(*cursor + length);
    if (!length || *equals != '=')
        return fail_at(error, pair->place,
                       "expected Key=value at \"%.40s\"; a value with spaces needs double quotes",
                       *cursor);
    *cursor = skip_blanks(equals + 1);
    bool empty = *cursor > equals + 1 && begins_a_pair(reader, *cursor);
    pair->value = empty ? "" : scan_list(reader, cursor);
    if (!pair->value)
        return fail_at(error, pair->place, "the value of %s lacks its closing quote", pair->key);
    return 0;
}

static int take_pairs(struct line_reader *reader, const struct joined_line *line,
                      struct error *error)
{
    FREED struct pair *pairs = NULL;
    size_t count = 0;
    for (const char *at = skip_blanks(line->text.data); *at; at = skip_blanks(at)) {
        struct pair pair = { .place = place_of(line, at) };
        if (count == MAX_PAIRS)
            return fail_at(error, pair.place, "a line holds at most %d settings", MAX_PAIRS);
        if (scan_pair(reader, &at, &pair, error) < 0)
            return -1;
        APPEND(pairs, count, pair);
    }
    return count ? reader->take(reader->context, &(struct line){ pairs, count }, error) : 0;
}

/* What follows the word Include, or NULL for any other line. */
static const char *included_name(const char *line)
{
    static const char word[] = "include";
    const char *at = skip_blanks(line);
    if (key_length(at) != strlen(word) || strncasecmp(at, word, strlen(word)) != 0)
        return NULL;
    at = skip_blanks(at + strlen(word));
    return skip_blanks(at + (*at == '='));
}

/* A relative name is looked for beside the file that includes it. */
static const char *included_path(const struct line_reader *reader, const char *name,
                                 const char *includer)
{
    SCOPED_BUFFER(path);
    const char *slash = strrchr(includer, '/');
    if (*name != '/' && slash)
        buffer_add(&path, includer, (size_t)(slash + 1 - includer));
    for (; *name && path.size <= MAX_PATH; name++)
        if (text_after(name, "%c")) {
            buffer_add_text(&path, *reader->cluster_name);
            name++;
        } else {
            buffer_add_char(&path, *name);
        }
    return arena_strdup(reader->arena, buffer_text(&path));
}

/* As Windows saves "Unicode". What cannot be converted is left, to be refused as binary. */
static void convert_utf16(struct buffer *text)
{
    const char *start = buffer_text(text);
    if (!text_after(start, "\xff\xfe") && !text_after(start, "\xfe\xff"))
        return;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return;
    struct buffer converted = { 0 };
    size_t left = text->size, room = 2 * left;
    char *from = text->data, *to = buffer_reserve(&converted, room);
    bool is_whole = iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    converted.size = (size_t)(to - converted.data);
    buffer_release(is_whole ? text : &converted);
    if (is_whole)
        *text = converted;
}

static int load(struct line_reader *reader, const char *path, struct buffer *text,
                struct error *error)
{
    if (sources_read(reader->sources, path, MAX_TOTAL_BYTES, text, error) < 0)
        return -1;
    reader->bytes += text->size;
    if (++reader->files > MAX_FILES || reader->bytes > MAX_TOTAL_BYTES)
        return fail(error, ERROR_CODE_INVALID,
                    "with %s the settings are more than %d files or %d bytes", path, MAX_FILES,
                    MAX_TOTAL_BYTES);
    convert_utf16(text);
    buffer_text(text);
    return 0;
}

static int refuse_binary(struct bytes text, const char *name, struct error *error)
{
    struct place place = { name, 1 };
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        place.line += byte == '\n';
        if ((byte < ' ' && (byte < '\t' || byte > '\r')) || byte == 0x7f)
            return fail_at(error, place,
                           "control character 0x%02x: this is a binary file or UTF-16; settings "
                           "are plain text in ASCII or UTF-8",
                           byte);
    }
    return 0;
}

// NOLINTBEGIN(misc-no-recursion): MAX_INCLUDE_DEPTH bounds it.
static int read_text(struct line_reader *reader, struct bytes text, const char *name, int depth,
                     struct error *error);

static int include(struct line_reader *reader, const char *rest, struct place place, int depth,
                   struct error *error)
{
    const char *name = scan_value(reader->arena, &rest);
    if (!name || !*name || *skip_blanks(rest))
        return fail_at(error, place, "Include takes the name of one file");
    const char *path = included_path(reader, name, place.file);
    if (depth == MAX_INCLUDE_DEPTH)
        return fail_at(error, place, "Include is nested more than %d deep; does %s include itself?",
                       MAX_INCLUDE_DEPTH, path);
    struct stat status;
    /* A pipe would block the reader. */
    if (!reader->sources->stored && stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail_at(error, place, "cannot include %s, which is not a regular file", path);
    SCOPED_BUFFER(text);
    if (!sources_have(reader->sources, path))
        return fail_at(error, place,
                       "cannot include %s: %s; correct the name, or take the line out", path,
                       strerror(ENOENT));
    if (load(reader, path, &text, error) < 0)
        return fail_within_place(error, place);
    if (reader->copy)
        buffer_printf(reader->copy, "# Included from %s\n", name);
    int result = read_text(reader, buffer_bytes(&text), path, depth + 1, error);
    if (reader->copy)
        buffer_printf(reader->copy, "\n# End of %s\n", name);
    return result;
}

/* The text has a NUL after it. */
static int read_text(struct line_reader *reader, struct bytes text, const char *name, int depth,
                     struct error *error)
{
    if (refuse_binary(text, name, error) < 0)
        return -1;
    struct place place = { arena_strdup(reader->arena, name), 1 };
    for (const char *at = (const char *)text.data; *at;) {
        if (text_after(at, BYTE_ORDER_MARK)) /* on any line, for files joined by cat */
            at += strlen(BYTE_ORDER_MARK);
        OWNED(joined_line_release) struct joined_line line = { .place = place };
        const char *start = at;
        join_line(&at, &line);
        const char *included = included_name(buffer_text(&line.text));
        if (reader->copy && !included)
            buffer_add(reader->copy, start, (size_t)(at - start));
        if ((included ? include(reader, included, place, depth, error)
                      : take_pairs(reader, &line, error)) < 0) {
            if (!findings_forgive(reader->findings, error))
                return -1;
            reader->findings->has_lost_line = true;
        }
        place.line += 1 + (unsigned)line.break_count;
    }
    return 0;
}
// NOLINTEND(misc-no-recursion)

int lines_read_file(struct line_reader *reader, const char *path, struct error *error)
{
    SCOPED_BUFFER(text);
    if (load(reader, path, &text, error) < 0)
        return -1;
    if (!text.size) /* as a failed copy leaves it; taking it would remove every node */
        return fail(error, ERROR_CODE_INVALID,
                    "%s is empty; it needs NodeName and PartitionName lines", path);
    return read_text(reader, buffer_bytes(&text), path, 0, error);
}

int lines_read_beside(struct line_reader *reader, const char *conf, const char *name,
                      struct error *error)
{
    FREED char *path = xasprintf("%.*s%s", (int)(basename(conf) - conf), conf, name);
    SCOPED_BUFFER(text);
    if (!sources_have(reader->sources, path))
        return 0;
    if (load(reader, path, &text, error) < 0)
        return -1;
    return read_text(reader, buffer_bytes(&text), path, 0, error);
}

int lines_read_text(struct line_reader *reader, const char *text, const char *name,
                    struct error *error)
{
    sources_note(reader->sources, name, bytes_of_text(text));
    return read_text(reader, bytes_of_text(text), name, 0, error);
}

void error_add_place(struct error *error, struct place place)
{
    if (place.line)
        error_prefix(error, "%s:%u", place.file, place.line);
}
