#include "cli/sim/sources.h"

#include "broker/local/client.h"
#include "cli/command/lines.h"
#include "cli/command/report.h"
#include "cli/sim/swf.h"
#include "cli/status/job_pages.h"
#include "schemas/base/text.h"
#include "schemas/values/sacct_text.h"

struct trace {
    struct line_reader lines;
    struct workload *workload;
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
    trace->lines.has_begun = true;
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
static int read_content(struct line_reader *lines, const char *line, struct error *error)
{
    struct trace *trace = CONTAINER_OF(lines, struct trace, lines);
    struct workload *workload = trace->workload;
    if (!trace->lines.has_begun && line[strspn(line, " \t")] != ';' &&
        line[strspn(line, " \t0123456789.-")])
        return read_headings(trace, line, error);
    workload->is_standard |= !trace->lines.has_begun;
    trace->lines.has_begun = true;
    return workload->is_standard ? swf_read_line(&trace->swf, line, error)
                                 : read_accounted(trace, line, error);
}

int read_trace(const char *path, bool skips_damage, struct workload *workload, struct error *error)
{
    struct trace trace = { .lines = { .take = read_content, .skips_damage = skips_damage },
                           .workload = workload,
                           .swf.workload = workload };
    workload->name = lines_source_name(path);
    int result = lines_read(&trace.lines, path, error);
    workload->omitted[OMITTED_DAMAGED] += trace.lines.damaged;
    return result;
}

int read_history(struct workload *workload, struct error *error)
{
    OWNED(client_destroy) struct client *client = client_new(NULL);
    struct history_query query = { .since = workload->since, .until = workload->until };
    workload->name = "this cluster's history";
    SCOPED_JOB_PAGES(pages, client, &query);
    FOR_EACH_JOB_PAGE (page, &pages, error)
        for (size_t i = 0; i < page->jobs_count; i++)
            if (workload_add_recorded(workload, &page->jobs[i], error) < 0)
                return -1;
    return pages.status;
}
