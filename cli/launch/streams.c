#include "cli/launch/streams.h"

#include "cli/launch/terminal.h"
#include "schemas/base/text.h"
#include "schemas/values/file_pattern.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool input_is_nothing(void)
{
    struct stat input, nothing;
    return fstat(STDIN_FILENO, &input) == 0 && S_ISCHR(input.st_mode) &&
           stat("/dev/null", &nothing) == 0 && input.st_rdev == nothing.st_rdev;
}

/* A number is a rank if the step can have such a task, and otherwise the name of a file. */
static uint32_t highest_rank(const struct submit_request *request)
{
    const struct job_spec *spec = &request->spec;
    if (request->is_piece)
        return MAX_TASKS;
    if (spec->tasks)
        return spec->tasks - 1;
    bool has_one = !request->job_id && !spec->min_nodes && !spec->required_nodes &&
                   !spec->tasks_per_node && spec->sharing != SHARING_EXCLUSIVE;
    return has_one ? 0 : MAX_TASKS;
}

static struct task_stream *route(const char *mode, const struct submit_request *request,
                                 const char **own_file, struct arena *arena)
{
    struct task_stream *stream = ARENA_NEW(arena, struct task_stream, 1);
    struct error not_a_rank;
    if (!mode || text_equal_nocase(mode, "all") || text_equal(mode, "-"))
        return stream;
    if (text_equal_nocase(mode, "none") || text_equal(mode, "/dev/null"))
        stream->route = STREAM_ROUTE_NONE;
    else if (text_to_u32(mode, 0, highest_rank(request), &stream->task, &not_a_rank) == 0)
        stream->one_task = true;
    else if (file_pattern_is_per_node(mode))
        *stream = (struct task_stream){ .route = STREAM_ROUTE_FILE, .path = mode };
    else
        *own_file = mode;
    return stream;
}

int streams_route(struct streams *streams, struct submit_request *request, struct arena *arena,
                  struct error *error)
{
    const struct job_spec *spec = &request->spec;
    struct step_command *command = &request->command;
    if (command->terminal) {
        if (spec->input || spec->output || spec->error || command->label)
            return fail(error, ERROR_CODE_INVALID,
                        "--pty makes this terminal task 0's, so it is incompatible with --input, "
                        "--output, --error and --label");
        command->unbuffered = true;
        terminal_size(&command->rows, &command->columns);
        return 0;
    }
    const char *input = !spec->input && input_is_nothing() ? "none" : spec->input;
    const char *errors = spec->error ? spec->error : spec->output;
    /* Pieces may share a file. */
    command->open_mode = !spec->open_mode && request->is_piece ? OPEN_MODE_APPEND : spec->open_mode;
    command->input = route(input, request, &streams->files[STDIN_FILENO], arena);
    command->output = route(spec->output, request, &streams->files[STDOUT_FILENO], arena);
    command->error = route(errors, request, &streams->files[STDERR_FILENO], arena);
    if (command->output->route == STREAM_ROUTE_FILE && text_equal(errors, spec->output))
        command->error = NULL;
    return 0;
}

int streams_follow(struct streams *streams, struct submit_request *request,
                   const struct streams *of_first, const struct submit_request *first,
                   struct arena *arena, struct error *error)
{
    struct step_command *command = &request->command;
    const struct task_stream **routes[] = { &command->input, &command->output, &command->error };
    if (command->terminal != first->command.terminal)
        return fail(error, ERROR_CODE_INVALID,
                    "--pty is for task 0, so it goes in the first component");
    for (size_t fd = 0; !command->terminal && fd < COUNT_OF(routes); fd++) {
        bool is_fed = fd != STDIN_FILENO || first->command.input->route == STREAM_ROUTE_CLIENT;
        if (!*routes[fd] || (*routes[fd])->route != STREAM_ROUTE_CLIENT ||
            (is_fed && text_equal(streams->files[fd], of_first->files[fd])))
            continue;
        if (!streams->files[fd])
            return fail(error, ERROR_CODE_INVALID,
                        "a later component cannot have back a stream that the first redirects");
        struct task_stream *on_node = ARENA_NEW(arena, struct task_stream, 1);
        *on_node = (struct task_stream){ .route = STREAM_ROUTE_FILE, .path = streams->files[fd] };
        *routes[fd] = on_node;
    }
    return 0;
}

static int open_file(struct streams *streams, int which, int flags,
                     const struct credential *credential, struct error *error)
{
    static const char *const names[] = { "stdin", "stdout", "stderr" };
    if (!streams->files[which])
        return 0;
    SCOPED_BUFFER(path);
    struct pattern_values values = { .job = credential->job, .step_id = credential->step->id };
    file_pattern_expand(streams->files[which], &values, &path);
    streams->opened[which] = open(buffer_text(&path), flags | O_CLOEXEC | O_NOCTTY, DEFFILEMODE);
    if (streams->opened[which] < 0)
        return fail_errno(error, "Could not open %s file %s", names[which], buffer_text(&path));
    return 0;
}

static bool means_yes(const char *value)
{
    return text_equal(value, "1") || text_equal_nocase(value, "yes");
}

/* The cluster's default costs a round trip, so it is asked for only if there is something to lose.
 */
static int empty_unless_appending(int fd, enum open_mode mode, struct session *session,
                                  struct error *error)
{
    struct stat file;
    if (fd < 0 || mode == OPEN_MODE_APPEND || fstat(fd, &file) < 0 || !S_ISREG(file.st_mode) ||
        file.st_size == 0)
        return 0;
    if (mode == OPEN_MODE_DEFAULT) {
        const char *appends = session_setting(session, "JobFileAppend", error);
        if (!appends)
            return fail_within(error, "cannot learn JobFileAppend; pass --open-mode");
        if (means_yes(appends))
            return 0;
    }
    return ftruncate(fd, 0) < 0 ? fail_errno(error, "cannot empty the output file") : 0;
}

static int check_rank(const struct task_stream *stream, const struct step *step,
                      struct error *error)
{
    if (stream && stream->one_task && stream->task >= step->task_count)
        return fail(error, ERROR_CODE_INVALID,
                    "there is no task %u among %u; for a file of that name, write ./%u",
                    stream->task, step->task_count, stream->task);
    return 0;
}

static int descriptor(const struct streams *streams, int which)
{
    return streams->opened[which] >= 0 ? streams->opened[which] : which;
}

int streams_open(struct streams *streams, struct session *session,
                 const struct submit_request *request, struct follow_plan *plan,
                 struct error *error)
{
    const struct step_command *command = &request->command;
    const struct credential *credential = plan->credential;
    const struct job_spec *of_job = credential->job->spec;
    enum open_mode mode = command->open_mode || !of_job ? command->open_mode : of_job->open_mode;
    int flags = O_WRONLY | O_CREAT | O_APPEND;
    bool joined = streams->files[STDERR_FILENO] &&
                  text_equal(streams->files[STDERR_FILENO], streams->files[STDOUT_FILENO]);
    if (check_rank(command->input, followed_step(plan), error) < 0 ||
        check_rank(command->output, followed_step(plan), error) < 0 ||
        check_rank(command->error, followed_step(plan), error) < 0 ||
        open_file(streams, STDIN_FILENO, O_RDONLY, credential, error) < 0 ||
        open_file(streams, STDOUT_FILENO, flags, credential, error) < 0 ||
        (!joined && open_file(streams, STDERR_FILENO, flags, credential, error) < 0) ||
        empty_unless_appending(streams->opened[STDOUT_FILENO], mode, session, error) < 0 ||
        empty_unless_appending(streams->opened[STDERR_FILENO], mode, session, error) < 0)
        return -1;
    bool sends_input = !command->input || command->input->route == STREAM_ROUTE_CLIENT;
    plan->input = sends_input ? descriptor(streams, STDIN_FILENO) : -1;
    plan->output = (struct follow_stream){ descriptor(streams, STDOUT_FILENO), EVERY_TASK };
    plan->error =
        (struct follow_stream){ descriptor(streams, joined ? STDOUT_FILENO : STDERR_FILENO),
                                EVERY_TASK };
    return 0;
}

void streams_close(struct streams *streams)
{
    for (size_t i = 0; i < COUNT_OF(streams->opened); i++)
        close_fd(&streams->opened[i]);
}
