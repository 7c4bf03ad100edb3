/* sattach: joins the input and output of a running step. */
#include "broker/keys/credential.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/launch/follow.h"
#include "cli/launch/streams.h"
#include "cli/submit/request.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/job_name.h"
#include "schemas/values/signals.h"

#include <stdio.h>
#include <unistd.h>

struct sattach_options {
    int64_t output_task, error_task;
    bool label, layout, terminal, quiet;
    uint32_t verbosity;
};

static int read_task(const char *text, void *field, const struct option_parser *parser,
                     struct error *error)
{
    return text_to_i64(text, 0, MAX_TASKS - 1, field, error);
}

// clang-format off
#define INTO(reader, field) .read = (reader), .offset = offsetof(struct sattach_options, field)

static const struct option_row rows[] = {
    { "label", 'l', INTO(read_flag, label), .help = "begin each line with its task's rank" },
    { "layout", INTO(read_flag, layout), .help = "only tell which tasks run where" },
    { "output-filter", .argument = "RANK", INTO(read_task, output_task),
      .help = "show only this task's output" },
    { "error-filter", .argument = "RANK", INTO(read_task, error_task),
      .help = "show only this task's errors" },
    { "input-filter", .argument = "RANK",
      .unsupported = "input goes to the tasks that srun's --input chose" },
    { "pty", INTO(read_flag, terminal), .help = "join the terminal of an srun --pty" },
    { "quiet", 'Q', INTO(read_flag, quiet), .help = "say nothing but errors" },
    { "verbose", 'v', INTO(read_counter, verbosity), .help = "say what is being done" },
};
// clang-format on

static int read_options(int argc, char **argv, struct sattach_options *options, struct job_ref *ref,
                        struct arena *arena, struct error *error)
{
    static const struct option_table table = {
        .rows = rows,
        .count = COUNT_OF(rows),
        .usage = "[OPTION]... JOB[.STEP]\nJoin the input and output of a running step: by default, "
                 "the job's newest.",
    };
    struct option_parser parser = { .table = &table, .target = options, .arena = arena };
    int first = options_read(&parser, argc, argv, error);
    if (first < 0)
        return -1;
    if (argc - first != 1)
        return fail(error, ERROR_CODE_INVALID, "name one step to attach to, as in sattach 17.0");
    if (options->terminal && (options->output_task >= 0 || options->error_task >= 0))
        return fail(error, ERROR_CODE_INVALID, "--pty shows task 0 alone, so it takes no filter");
    return job_ref_parse(argv[first], arena, ref, error);
}

/* The step that the reference names, or the job's newest. */
static const struct step *find_step(struct session *session, struct job_ref *ref,
                                    struct error *error)
{
    struct step_query query = { .filter = &(struct job_filter){ .jobs = ref, .jobs_count = 1 },
                                .hidden = true };
    const struct step *found = NULL;
    do {
        const struct job_page *page = session_call(session, &step_query_type, &query, error);
        if (!page)
            return NULL;
        for (const struct step *step = page->steps; step < page->steps + page->steps_count; step++)
            if (ref->has_step ? step->id == ref->step_id
                              : step->id != STEP_BATCH && (!found || step->serial > found->serial))
                found = step;
        query.after = page->next;
    } while (query.after);
    if (!found)
        error_set(error, ERROR_CODE_JOB_ID, "job %u runs no such step; see squeue --steps",
                  ref->id);
    return found;
}

static int print_layout(const struct step *step, struct arena *arena, struct error *error)
{
    struct hostlist nodes;
    if (hostlist_expand(step->placement ? step->placement->nodes : NULL, arena, &nodes, error) < 0)
        return -1;
    struct buffer *ranks = ARENA_NEW(arena, struct buffer, nodes.count + 1);
    uint32_t *counts = ARENA_NEW(arena, uint32_t, nodes.count + 1);
    for (size_t rank = 0; rank < step->task_nodes_count; rank++) {
        uint32_t node = step->task_nodes[rank];
        if (node < nodes.count) {
            buffer_printf(&ranks[node], " %zu", rank);
            counts[node]++;
        }
    }
    printf("Job step layout:\n\t%u tasks, %u nodes (%s)\n\n", step->task_count, step->node_count,
           step->placement ? step->placement->nodes : "");
    for (size_t node = 0; node < nodes.count; node++) {
        printf("\tNode %zu (%s), %u task(s):%s\n", node, nodes.names[node], counts[node],
               buffer_text(&ranks[node]));
        buffer_release(&ranks[node]);
    }
    return 0;
}

static int join_step(struct session *session, struct job_ref *ref, struct follow_plan *plan,
                     struct error *error)
{
    if (!ref->has_step) {
        const struct step *step = find_step(session, ref, error);
        if (!step)
            return -1;
        *ref = (struct job_ref){ .id = step->job_id, .has_step = true, .step_id = step->id };
    }
    struct step_join join = { .job = ref, .purpose = PURPOSE_ATTACH };
    const struct step_granted *granted = session_call(session, &step_join_type, &join, error);
    if (!granted)
        return -1;
    plan->grant = granted->grant;
    plan->credential = credential_read(granted->grant, &session->arena, error);
    return plan->credential ? 0 : -1;
}

int sattach_main(int argc, char **argv)
{
    SCOPED_SESSION(session);
    struct sattach_options options = { .output_task = EVERY_TASK, .error_task = EVERY_TASK };
    struct job_ref ref;
    struct error error;
    if (read_options(argc, argv, &options, &ref, &session.arena, &error) < 0)
        return submit_failure(&error);
    session_open(&session, 0);
    struct follow_plan plan = {
        .input = input_is_nothing() ? -1 : STDIN_FILENO,
        .output = { STDOUT_FILENO, options.output_task },
        .error = { STDERR_FILENO, options.error_task },
        .label = options.label,
        .terminal = options.terminal,
        .quiet = options.quiet,
        .interrupt = INTERRUPT_LEAVES,
    };
    if (join_step(&session, &ref, &plan, &error) < 0) {
        error_prefix(&error, "Could not get job step info");
        return submit_failure(&error);
    }
    const struct step *step = plan.credential->step;
    if (options.layout)
        return print_layout(step, &session.arena, &error) < 0 ? submit_failure(&error) : 0;
    if (options.output_task >= step->task_count || options.error_task >= step->task_count) {
        report_error("a filter names a task that is not there: the ranks are 0 to %u",
                     step->task_count - 1);
        return failure_status();
    }
    if (options.verbosity)
        report_note("attaching to StepId=%u.%u, which has %u tasks", step->job_id, step->id,
                    step->task_count);
    return wait_status_exit_code(follow(&session, &plan).wait_status);
}
