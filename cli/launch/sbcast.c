/* sbcast: copies a file to a job's nodes. */
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/launch/copy.h"
#include "cli/submit/paths.h"
#include "cli/submit/readers.h"
#include "schemas/base/text.h"
#include "schemas/values/job_name.h"

#include <unistd.h>

enum { MIN_CHUNK = 4096 };

struct sbcast_options {
    struct copy_plan plan;
    const char *job;
    uint32_t timeout_seconds, fan_out, verbosity;
};

static int read_chunk(const char *text, void *field, const struct option_parser *parser,
                      struct error *error)
{
    const char *unit = text;
    uint64_t size;
    if (!text_scan_u64(&unit, &size) || size > UINT32_MAX ||
        (*unit && (unit[1] || !strchr("kKmM", *unit))))
        return fail(error, ERROR_CODE_INVALID, "write bytes, as in 65536, 64k or 1m, not \"%s\"",
                    text);
    if (*unit)
        size <<= strchr("kK", *unit) ? 10 : 20;
    *(size_t *)field = size < MIN_CHUNK ? MIN_CHUNK : size;
    return 0;
}

// clang-format off
#define INTO(reader, field) .read = (reader), .offset = offsetof(struct sbcast_options, field)

static const struct option_row rows[] = {
    { "jobid", 'j', .argument = "JOB[.STEP]", .variables = "SLURM_JOB_ID", INTO(read_text, job),
      .help = "copy to the nodes of this job or step" },
    { "force", 'f', .variables = "SBCAST_FORCE", INTO(read_flag, plan.force),
      .help = "replace a file that exists" },
    { "preserve", 'p', .variables = "SBCAST_PRESERVE", INTO(read_flag, plan.preserve),
      .help = "keep the file's times and mode" },
    { "size", 's', .argument = "BYTES", .variables = "SBCAST_SIZE", INTO(read_chunk, plan.chunk),
      .help = "send at most this much at a time" },
    { "timeout", 't', .argument = "SECONDS", .variables = "SBCAST_TIMEOUT",
      INTO(read_count, timeout_seconds), .help = "how long to wait for the controller" },
    { "verbose", 'v', INTO(read_counter, verbosity), .help = "say what is being done" },
    { "compress", 'C', .optional = true, .argument = "TYPE", .variables = "SBCAST_COMPRESS",
      INTO(read_compression, plan.compress), .help = "compress it on the way, with lz4" },
    { "fanout", 'F', .argument = "N", .variables = "SBCAST_FANOUT", INTO(read_count, fan_out) },
    { "send-libs", .optional = true, .argument = "yes|no", .variables = "SBCAST_SEND_LIBS",
      INTO(read_switch, plan.with_libraries), .help = "copy its libraries too, to DESTINATION_libs" },
    { "exclude", .argument = "PATHS", .variables = "SBCAST_EXCLUDE",
      INTO(read_text, plan.excluded_folders), .help = "but none from these folders" },
};
// clang-format on

static int read_options(int argc, char **argv, struct sbcast_options *options, struct arena *arena,
                        struct error *error)
{
    static const struct option_table table = {
        .rows = rows,
        .count = COUNT_OF(rows),
        .usage = "[OPTION]... SOURCE DESTINATION\nCopy a file to each node of a running job.",
    };
    struct option_parser parser = { .table = &table, .target = options, .arena = arena };
    int first = options_read(&parser, argc, argv, error);
    if (first < 0)
        return -1;
    if (argc - first != 2)
        return fail(error, ERROR_CODE_INVALID,
                    "Need two file names, have %d: the source and the destination", argc - first);
    if (!options->job)
        return fail(error, ERROR_CODE_INVALID,
                    "Need a job id to run this command: run it inside a job, or pass --jobid");
    FREED char *here = getcwd(NULL, 0);
    if (!here)
        return fail_errno(error, "cannot tell the current folder");
    const char *source = argv[first], *destination = path_from(here, argv[first + 1], arena);
    if (destination[strlen(destination) - 1] == '/')
        destination = arena_printf(arena, "%s%s", destination, basename(source));
    options->plan.source = source;
    options->plan.destination = destination;
    return job_ref_parse(options->job, arena, &options->plan.job, error);
}

/* The id of a heterogeneous job means all its components. Those that share a node, or a file
 * system, find the file there already. */
static int copy_to_job(struct session *session, struct copy_plan plan, struct error *error)
{
    struct job_filter filter = { .jobs = &plan.job, .jobs_count = 1 };
    struct error ignored;
    const struct job_page *page =
        plan.job.has_component || plan.job.has_step
            ? NULL
            : session_call(session, &job_query_type,
                           &(struct job_query){ .filter = &filter, .hidden = true }, &ignored);
    if (!page || page->jobs_count < 2 || !page->jobs->het_job_id)
        return copy_to_nodes(session, &plan, error);
    for (size_t i = 0; i < page->jobs_count; i++) {
        plan.job.id = page->jobs[i].id;
        if (copy_to_nodes(session, &plan, error) < 0)
            return -1;
        plan.force = true;
    }
    return 0;
}

int sbcast_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    struct sbcast_options options = { 0 };
    struct error error;
    if (read_options(argc, argv, &options, &arena, &error) < 0)
        return report_failure(&error);
    if (options.fan_out)
        report_warning("Sluice has no --fanout, and uses the cluster's TreeWidth");
    if (options.verbosity)
        report_note("copying %s to %s on the nodes of job %s", options.plan.source,
                    options.plan.destination, options.job);
    SCOPED_SESSION(session);
    session_open(&session, options.timeout_seconds);
    return copy_to_job(&session, options.plan, &error) < 0 ? report_failure(&error) : 0;
}
