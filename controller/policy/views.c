#include "controller/policy/views.h"

#include "broker/plugins/service.h"
#include "schemas/base/text.h"

static struct field_value get(struct sluice_job *job, const char *name, bool as_text)
{
    struct view *view = view_behind(job);
    const struct job_field *field = field_find(view, name);
    if (field && (field->absence == IS_TEXT) == as_text)
        return field->get(view, field);
    view->plugin->host.log(&view->plugin->host, SLUICE_LOG_WARNING, "this job has no %s named %s",
                           as_text ? "text" : "number", name);
    return (struct field_value){ NULL, SLUICE_UNSET };
}

static const char *get_text(struct sluice_job *job, const char *name)
{
    return get(job, name, true).text;
}

static int64_t get_number(struct sluice_job *job, const char *name)
{
    return get(job, name, false).number;
}

static int set(struct sluice_job *job, const char *name, struct field_value value, bool as_text)
{
    struct view *view = view_behind(job);
    struct error *error = &view->plugin->failure;
    const struct job_field *field = field_find(view, name);
    if (!field || (field->absence == IS_TEXT) != as_text)
        return fail(error, ERROR_CODE_PLUGIN, "this job has no %s named %s",
                    as_text ? "text" : "number", name);
    return field_set(view, field, value, error);
}

static int set_text(struct sluice_job *job, const char *name, const char *value)
{
    return set(job, name, (struct field_value){ value, SLUICE_UNSET }, true);
}

static int set_number(struct sluice_job *job, const char *name, int64_t value)
{
    return set(job, name, (struct field_value){ .number = value }, false);
}

struct environment *view_environment(struct view *view)
{
    struct submission *submission = view->submission;
    struct error ignored;
    if (!submission || view->spec.kind != JOB_KIND_BATCH)
        return NULL;
    if (submission->command)
        return &submission->environment;
    struct step_command *command = ARENA_NEW(view->arena, struct step_command, 1);
    struct bytes encoded = submission->message->command;
    if (encoded.size && wire_decode(&step_command_type, encoded, view->arena, command, &ignored))
        return NULL; /* and no node will be able to run it */
    submission->command = command;
    environment_import(&submission->environment, command->environment, command->environment_count);
    return &submission->environment;
}

int view_set_variable(struct view *view, const char *name, const char *value, struct error *error)
{
    struct environment *environment = view_environment(view);
    if (!environment)
        return fail(error, ERROR_CODE_PLUGIN, "only a new batch job has an environment here");
    size_t size = strlen(name) + 1 + (value ? strlen(value) : 0);
    if (!*name || strchr(name, '=') || size >= MAX_WORD)
        return fail(error, ERROR_CODE_PLUGIN,
                    "a variable has a name without =, and less than %d bytes", MAX_WORD);
    if ((view->bytes_set += size) > MAX_COMMAND)
        return fail(error, ERROR_CODE_PLUGIN, "variables may take %d MiB", MAX_COMMAND >> 20);
    if (value)
        environment_set(environment, name, "%s", value);
    else
        environment_unset(environment, name);
    view->submission->has_new_environment = true;
    return 0;
}

static const char *get_variable(struct sluice_job *job, const char *name)
{
    struct view *view = view_behind(job);
    const struct environment *environment = view_environment(view);
    return environment ? arena_strdup(view->arena, environment_get(environment, name)) : NULL;
}

static int set_variable(struct sluice_job *job, const char *name, const char *value)
{
    return view_set_variable(view_behind(job), name, value, &view_behind(job)->plugin->failure);
}

PRINTF_LIKE(2, 3) static void tell(struct sluice_job *job, const char *format, ...)
{
    SCOPED_BUFFER(line);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    service_tell(buffer_text(&line));
}

void view_init(struct view *view, enum view_kind kind, struct arena *arena)
{
    *view = (struct view){
        .api = { get_text, get_number, set_text, set_number, get_variable, set_variable, tell },
        .kind = kind,
        .arena = arena,
    };
}

/* A job in the queue is shown with what it got, where a request has only what was asked. */
void view_of_job(struct view *view, const struct job *job, struct arena *arena)
{
    view_init(view, VIEW_QUEUED, arena);
    view->job = *job;
    view->spec = *job->spec;
    view->spec.partition = job->partition;
    view->spec.time_limit = job->time_limit;
    view->spec.priority = job->priority;
    view->spec.min_nodes = job->request_nodes;
    view->spec.memory_per_node = job->memory_per_node;
    view->spec.memory_per_cpu = job->memory_per_cpu;
    view->spec.requeue = job->may_requeue ? CHOICE_YES : CHOICE_NO;
}

const struct job *cursor_next(struct job_cursor *cursor)
{
    while (!cursor->page || cursor->taken == cursor->page->jobs_count) {
        if (cursor->error.code || (cursor->page && !cursor->page->next))
            return NULL;
        cursor->query.after = cursor->page ? cursor->page->next : 0;
        arena_release(&cursor->arena);
        cursor->taken = 0;
        cursor->page = service_ask(&job_query_type, &cursor->query, cursor->as_caller,
                                   &cursor->arena, &cursor->error);
    }
    return &cursor->page->jobs[cursor->taken++];
}

void cursor_release(struct job_cursor *cursor)
{
    arena_release(&cursor->arena);
    cursor->page = NULL;
}
