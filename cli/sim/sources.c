#include "cli/sim/sources.h"

#include "broker/local/client.h"
#include "cli/command/report.h"
#include "cli/sim/swf.h"
#include "schemas/base/text.h"
#include "schemas/values/sacct_text.h"

#include <unistd.h>
#include <zlib.h>

enum { MAX_LINE = 1 << 20, READ_SIZE = 1 << 16, MOST_WARNINGS = 10 };

struct trace {
    struct workload *workload;
    bool skips_damage, has_begun;
    size_t line_number;
    struct swf_reader swf;
    struct sacct_header header;
};

static int read_headings(struct trace *trace, const char *line, struct error *error)
{
    const struct sacct_header *header = &trace->header;
    if (sacct_header_parse(line, &trace->header, error) < 0)
        return -1;
    if (!sacct_header_has(header, "Submit") && !sacct_header_has(header, "Eligible"))
        return fail(error, ERROR_CODE_INVALID,
                    "the fields do not tell when jobs arrived; add Submit to sacct's -o");
    if (!sacct_header_has(header, "Timelimit") && !sacct_header_has(header, "TimelimitRaw"))
        report_warning("without the field Timelimit, each job gets its partition's default");
    trace->has_begun = true;
    return 0;
}

static int read_accounted(struct trace *trace, const char *line, struct error *error)
{
    SCOPED_ARENA(arena);
    struct sacct_line parsed;
    if (sacct_line_is_header(line))
        return read_headings(trace, line, error);
    if (sacct_line_parse(&trace->header, line, &arena, &parsed, error) < 0)
        return -1;
    return parsed.is_step ? 0 : workload_add_recorded(trace->workload, &parsed.job, error);
}

/* The first line tells the format: a comment or plain numbers, or else sacct's headings. */
static int read_content(struct trace *trace, const char *line, struct error *error)
{
    struct workload *workload = trace->workload;
    if (!trace->has_begun && line[strspn(line, " \t")] != ';' &&
        line[strspn(line, " \t0123456789.-")])
        return read_headings(trace, line, error);
    workload->is_standard |= !trace->has_begun;
    trace->has_begun = true;
    return workload->is_standard ? swf_read_line(&trace->swf, line, error)
                                 : read_accounted(trace, line, error);
}

static int take_line(struct trace *trace, char *line, size_t length, struct error *error)
{
    struct workload *workload = trace->workload;
    trace->line_number++;
    while (length && line[length - 1] == '\r')
        length--;
    line[length] = '\0';
    const char *after_mark = text_after(line, "\xef\xbb\xbf");
    const char *text = after_mark ? after_mark : line;
    if (strlen(line) != length)
        error_set(error, ERROR_CODE_INVALID, "it is not text in ASCII or UTF-8");
    else if (!text[strspn(text, " \t")] || read_content(trace, text, error) == 0)
        return 0;
    error_prefix(error, "%s, line %zu", workload->name, trace->line_number);
    if (!trace->skips_damage || !trace->has_begun || error->code == ERROR_CODE_OVERLOADED)
        return -1;
    if (workload->omitted[OMITTED_DAMAGED]++ < MOST_WARNINGS)
        report_warning("%s", error->message);
    return 0;
}

/* Leaves in the buffer what follows the last newline. */
static int take_lines(struct trace *trace, struct buffer *text, struct error *error)
{
    char *line = text->data, *end;
    for (; (end = memchr(line, '\n', (size_t)(text->data + text->size - line))); line = end + 1)
        if (take_line(trace, line, (size_t)(end - line), error) < 0)
            return -1;
    buffer_drop_front(text, (size_t)(line - text->data));
    if (text->size > MAX_LINE)
        return fail(error, ERROR_CODE_INVALID, "%s, line %zu: it is longer than %d bytes",
                    trace->workload->name, trace->line_number + 1, MAX_LINE);
    return 0;
}

static int take_file(struct trace *trace, gzFile file, struct error *error)
{
    SCOPED_BUFFER(text);
    for (int size; (size = gzread(file, buffer_reserve(&text, READ_SIZE), READ_SIZE)) > 0;) {
        text.size += (size_t)size;
        if (take_lines(trace, &text, error) < 0)
            return -1;
    }
    int code;
    const char *cause = gzerror(file, &code);
    if (code == Z_ERRNO)
        return fail_errno(error, "cannot read %s", trace->workload->name);
    if (code != Z_OK)
        return fail(error, ERROR_CODE_INVALID, "cannot unpack %s after line %zu: %s",
                    trace->workload->name, trace->line_number, cause);
    buffer_add_char(&text, '\n');
    return take_lines(trace, &text, error);
}

int read_trace(const char *path, bool skips_damage, struct workload *workload, struct error *error)
{
    bool is_input = text_equal(path, "-");
    workload->name = is_input ? "standard input" : path;
    gzFile file = is_input ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path, "re");
    if (!file)
        return fail_errno(error, "cannot open %s", workload->name);
    struct trace trace = { .workload = workload,
                           .skips_damage = skips_damage,
                           .swf.workload = workload };
    int result = take_file(&trace, file, error);
    gzclose(file);
    return result;
}

int read_history(struct workload *workload, struct error *error)
{
    OWNED(client_destroy) struct client *client = client_new(NULL);
    struct history_query query = { .since = workload->since, .until = workload->until };
    workload->name = "this cluster's history";
    do {
        SCOPED_ARENA(arena);
        const struct job_page *page =
            client_call(client, &history_query_type, &query, &arena, error);
        if (!page)
            return -1;
        for (size_t i = 0; i < page->jobs_count; i++)
            if (workload_add_recorded(workload, &page->jobs[i], error) < 0)
                return -1;
        query.after = page->next;
    } while (query.after);
    return 0;
}
