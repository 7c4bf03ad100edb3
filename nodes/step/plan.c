#include "nodes/step/plan.h"

#include "broker/keys/credential.h"
#include "nodes/processes/spool_files.h"
#include "nodes/step/binding.h"
#include "schemas/base/text.h"
#include "schemas/values/file_pattern.h"
#include "schemas/values/ranges.h"
#include "schemas/wire/wire.h"

#include <unistd.h>

static void find_ranks(struct plan *plan, struct arena *arena)
{
    const struct step *step = plan->step;
    for (size_t rank = 0; rank < step->task_nodes_count; rank++)
        plan->task_count += step->task_nodes[rank] == plan->launch.node;
    uint32_t *ranks = ARENA_NEW(arena, uint32_t, plan->task_count);
    plan->ranks = ranks;
    for (uint32_t rank = 0; rank < step->task_nodes_count; rank++)
        if (step->task_nodes[rank] == plan->launch.node)
            *ranks++ = step->first_task + rank;
}

static void choose_step_streams(struct plan *plan)
{
    const struct task_stream *given[] = { plan->command.input, plan->command.output,
                                          plan->command.error };
    for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
        if (plan->command.terminal)
            plan->streams[fd] = (struct task_stream){ .one_task = true };
        else if (given[fd])
            plan->streams[fd] = *given[fd];
    }
    if (!plan->command.error && plan->streams[STDOUT_FILENO].route == STREAM_ROUTE_FILE)
        plan->streams[STDERR_FILENO] = plan->streams[STDOUT_FILENO];
}

static void plan_work(struct plan *plan, struct arena *arena)
{
    static const uint32_t only_rank = 0;
    enum open_mode open_mode = plan->command.open_mode;
    plan->work_dir = plan->command.work_dir ? plan->command.work_dir : plan->job->spec->work_dir;
    if (plan->kind == PLAN_STEP) {
        find_ranks(plan, arena);
        choose_step_streams(plan);
    } else {
        plan->ranks = &only_rank;
        plan->task_count = 1;
        plan->streams[STDOUT_FILENO].route = plan->streams[STDERR_FILENO].route = STREAM_ROUTE_NONE;
    }
    if (plan->kind == PLAN_BATCH) {
        open_mode = plan->job->spec->open_mode;
        plan->work_dir = plan->job->spec->work_dir;
        plan->script_path = arena_printf(arena, "%s/%s", plan->launch.spool,
                                         spool_name(plan->serial, SPOOL_SCRIPT).text);
        for (int fd = 0; fd < STANDARD_STREAMS; fd++)
            plan->streams[fd] = (struct task_stream){ .route = STREAM_ROUTE_FILE,
                                                      .path = job_file_pattern(plan->job, fd) };
    }
    if (!plan->work_dir)
        plan->work_dir = "/";
    plan->appends = open_mode == OPEN_MODE_DEFAULT ? plan->launch.settings->append_files
                                                   : open_mode == OPEN_MODE_APPEND;
}

int plan_read(struct bytes launch, struct arena *arena, struct plan *out, struct error *error)
{
    *out = (struct plan){ 0 };
    if (wire_decode(&supervisor_launch_type, launch, arena, &out->launch, error) < 0)
        return -1;
    const struct credential *credential =
        credential_read(&(struct grant){ .credential = out->launch.credential }, arena, error);
    if (!credential)
        return -1;
    out->serial = credential->serial;
    if (out->launch.settings->containment)
        out->containment = *out->launch.settings->containment;
    out->command_hash =
        credential->whole ? credential->first_command_hash : credential->command_hash;
    out->job = credential->job;
    out->step = credential->step;
    out->whole = credential->whole ? credential->whole : credential->step;
    out->components = credential->components;
    out->component_count = credential->components_count;
    out->identity = credential->identity;
    if (credential->purpose == PURPOSE_COPY)
        out->kind = PLAN_COPY;
    else if (credential->purpose == PURPOSE_ADOPT)
        out->kind = PLAN_SESSION;
    else if (credential->step->id == STEP_BATCH)
        out->kind = PLAN_BATCH;
    if (out->launch.command.size > 0 &&
        wire_decode(&step_command_type, out->launch.command, arena, &out->command, error) < 0)
        return -1;
    if (out->kind == PLAN_SESSION)
        return 0;
    plan_work(out, arena);
    out->binding = binding_make(out, arena);
    return 0;
}

bool plan_oom_kills_step(const struct plan *plan)
{
    enum choice asked = plan->command.oom_kill_step;
    return asked == CHOICE_DEFAULT ? plan->containment.oom_kill_step : asked == CHOICE_YES;
}

enum stream_route plan_route(const struct plan *plan, uint32_t task, int fd)
{
    const struct task_stream *stream = &plan->streams[fd];
    bool left_out = stream->one_task && stream->task != plan->ranks[task];
    bool nameless = stream->route == STREAM_ROUTE_FILE && !stream->path;
    return left_out || nameless ? STREAM_ROUTE_NONE : stream->route;
}

bool plan_has_terminal(const struct plan *plan, uint32_t task)
{
    return plan->kind == PLAN_STEP && plan->command.terminal && plan->ranks[task] == 0;
}

bool plan_labels(const struct plan *plan, uint32_t task, int fd)
{
    return plan->kind == PLAN_STEP && plan->command.label && fd != STDIN_FILENO &&
           plan_route(plan, task, fd) == STREAM_ROUTE_FILE;
}

const char *plan_path(const struct plan *plan, uint32_t task, int fd, struct arena *arena)
{
    SCOPED_BUFFER(name);
    struct pattern_values values = { .job = plan->job,
                                     .step_id = plan->step->id,
                                     .node = plan->launch.node_name,
                                     .node_index = plan->launch.node,
                                     .task = plan->ranks[task] };
    file_pattern_expand(plan->streams[fd].path, &values, &name);
    const char *path = buffer_text(&name);
    return *path == '/' ? arena_strdup(arena, path)
                        : arena_printf(arena, "%s/%s", plan->work_dir, path);
}

bool plan_joins_error_to_output(const struct plan *plan, uint32_t task)
{
    return plan_route(plan, task, STDOUT_FILENO) == STREAM_ROUTE_FILE &&
           plan_route(plan, task, STDERR_FILENO) == STREAM_ROUTE_FILE &&
           text_equal(plan->streams[STDOUT_FILENO].path, plan->streams[STDERR_FILENO].path);
}

static uint32_t members_below(const struct ranges *ranges, uint32_t limit)
{
    uint32_t count = 0;
    for (size_t i = 0; i < ranges->count && ranges->items[i].first < limit; i++) {
        const struct range *range = &ranges->items[i];
        uint32_t last = range->last < limit ? range->last : limit - 1;
        count += (last - range->first) / (range->step ? range->step : 1) + 1;
    }
    return count;
}

/* Finds a rank's program, and its place among the ranks that run that program. */
static const struct program *find_program(const struct step_command *command, uint32_t rank,
                                          uint32_t *offset)
{
    const struct program *for_others = NULL;
    uint32_t named_below = 0;
    for (size_t i = 0; i < command->programs_count; i++) {
        const struct program *program = &command->programs[i];
        SCOPED_RANGES(ranks);
        struct error ignored;
        if (!program->ranks)
            for_others = program;
        if (ranges_parse(program->ranks, MAX_TASKS, &ranks, &ignored) < 0)
            continue;
        *offset = members_below(&ranks, rank);
        if (ranges_contain(&ranks, rank))
            return program;
        named_below += *offset;
    }
    *offset = named_below < rank ? rank - named_below : 0;
    return for_others;
}

static const char *substitute(const char *word, uint32_t rank, uint32_t offset, struct arena *arena)
{
    SCOPED_BUFFER(out);
    for (const char *at = word; *at; at++) {
        if (at[0] == '%' && (at[1] == 't' || at[1] == 'o'))
            buffer_add_number(&out, *++at == 't' ? rank : offset);
        else
            buffer_add_char(&out, *at);
    }
    return arena_strdup(arena, buffer_text(&out));
}

const char **plan_argv(const struct plan *plan, uint32_t task, struct arena *arena)
{
    const struct step_command *command = &plan->command;
    uint32_t rank = plan->ranks[task], offset;
    const struct program *program = find_program(command, rank, &offset);
    if (command->programs_count > 0 && !program)
        return NULL;

    size_t count = program ? program->argv_count : command->argv_count;
    const char **argv = ARENA_NEW(arena, const char *, count + 2), **next = argv;
    if (plan->script_path)
        *next++ = plan->script_path;
    for (size_t i = 0; i < count; i++)
        *next++ = program ? substitute(program->argv[i], rank, offset, arena) : command->argv[i];
    return *argv ? argv : NULL;
}
