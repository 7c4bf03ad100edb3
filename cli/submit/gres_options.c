#include "cli/submit/gres_options.h"

#include "broker/local/client.h"
#include "cli/submit/readers.h"
#include "schemas/base/text.h"
#include "schemas/values/devices.h"
#include "schemas/values/gpu_bind.h"
#include "schemas/values/gres.h"
#include "schemas/values/size.h"

#include <stdio.h>

#define READER(name) \
    int name(const char *text, void *field, const struct option_parser *parser, struct error *error)

static int store_text(const char *text, size_t limit, void *field,
                      const struct option_parser *parser, struct error *error)
{
    if (text && strlen(text) > limit)
        return fail(error, ERROR_CODE_INVALID, "it has %zu bytes, and the limit is %zu",
                    strlen(text), limit);
    const struct submit_request *request = parser->target;
    *(struct text_request *)field = (struct text_request){ text, request->source };
    return 0;
}

static int store_list(const char *text, const char *name, void *field,
                      const struct option_parser *parser, struct error *error)
{
    struct gres_list list;
    if (gres_list_parse(text, name, parser->arena, &list, error) < 0)
        return -1;
    return store_text(*text ? text : "none", MAX_NAME, field, parser, error);
}

static int print_gres_help(struct arena *arena, struct error *error)
{
    OWNED(client_destroy) struct client *client = client_new(NULL);
    const struct settings_list *list =
        client_call(client, &settings_query_type, &(struct settings_query){ 0 }, arena, error);
    if (!list)
        return -1;
    puts("Valid gres options are:");
    for (size_t i = 0; i < list->settings_count; i++) {
        if (!text_equal(list->settings[i].name, "GresTypes"))
            continue;
        for (const char **name = text_split(arena, list->settings[i].value, ',', &(size_t){ 0 });
             *name; name++)
            printf("%s[[:type]:count]\n", *name);
    }
    return 0;
}

READER(read_gres)
{
    if (!text_equal(text, "help") && !text_equal(text, "list"))
        return store_list(text, NULL, field, parser, error);
    if (print_gres_help(parser->arena, error) < 0)
        return -1;
    exit(EXIT_SUCCESS);
}

READER(read_gpus)
{
    return store_list(text, GRES_GPU, field, parser, error);
}

READER(read_gpu_bind)
{
    struct gpu_bind bind;
    if (gpu_bind_parse(text, parser->arena, &bind, error) < 0)
        return -1;
    return store_text(text, MAX_TEXT, field, parser, error);
}

READER(read_tres_bind)
{
    const char *type = text_after(text, "gres/gpu:");
    if (!type)
        type = text_after(text, "gpu:");
    if (!type || strchr(type, '+'))
        return fail(error, ERROR_CODE_UNSUPPORTED,
                    "Sluice binds tasks to GPUs alone; write gres/gpu: and a type of --gpu-bind");
    return read_gpu_bind(type, field, parser, error);
}

READER(read_accel_bind)
{
    if (text[strspn(text, "gv")] || !*text)
        return fail(error, ERROR_CODE_UNSUPPORTED,
                    "Sluice binds tasks to GPUs alone; write g, v or both");
    if (!strchr(text, 'g'))
        return read_gpu_bind("verbose", field, parser, error);
    return read_gpu_bind(strchr(text, 'v') ? "verbose,closest" : "closest", field, parser, error);
}

READER(read_gres_flags)
{
    for (const char **flag = text_split(parser->arena, text, ',', &(size_t){ 0 }); *flag; flag++) {
        if (text_equal_nocase(*flag, "enforce-binding"))
            *(enum gres_binding *)field = GRES_BINDING_ENFORCE;
        else if (text_equal_nocase(*flag, "disable-binding"))
            *(enum gres_binding *)field = GRES_BINDING_DISABLE;
        else if (!text_equal_nocase(*flag, "allow-task-sharing")) /* tasks always can */
            return fail(error, ERROR_CODE_UNSUPPORTED,
                        "Sluice has enforce-binding, disable-binding and allow-task-sharing, and "
                        "not \"%s\"",
                        *flag);
    }
    return 0;
}

READER(read_tres_per_task)
{
    struct submit_request *request = parser->target;
    SCOPED_BUFFER(list);
    for (const char **item = text_split(parser->arena, text, ',', &(size_t){ 0 }); *item; item++) {
        if (text_after(*item, "cpu=") || text_after(*item, "cpu:")) {
            if (read_shape_count(*item + strlen("cpu="), &request->cpus_per_task, parser, error) <
                0)
                return -1;
            continue;
        }
        if (!text_after(*item, "gres/") && !text_after(*item, "gres:"))
            return fail(error, ERROR_CODE_UNSUPPORTED,
                        "a task can ask for cpu=N and gres/NAME[:TYPE]=N, and not for \"%s\"",
                        *item);
        const char *kind = *item + strlen("gres/"), *count = strchr(kind, '=');
        buffer_printf(&list, "%s%.*s%s%s", list.size ? "," : "", (int)strcspn(kind, "="), kind,
                      count ? ":" : "", count ? count + 1 : "");
    }
    if (!list.size)
        return 0;
    return store_list(arena_strdup(parser->arena, buffer_text(&list)), NULL,
                      &((struct gres_options *)field)->per_task, parser, error);
}

READER(read_memory_per_gpu)
{
    struct gres_options *options = field;
    options->memory_source = ((const struct submit_request *)parser->target)->source;
    return size_parse(text, &options->memory_per_gpu, error);
}

static struct gres_request request_of(const struct gres_options *options)
{
    return (struct gres_request){ .per_node = options->per_node.text,
                                  .per_task = options->per_task.text,
                                  .gpus = options->gpus.text,
                                  .gpus_per_node = options->gpus_per_node.text,
                                  .gpus_per_socket = options->gpus_per_socket.text,
                                  .gpus_per_task = options->gpus_per_task.text,
                                  .cpus_per_gpu = options->cpus_per_gpu.value,
                                  .memory_per_gpu = options->memory_per_gpu,
                                  .tasks_per_gpu = options->tasks_per_gpu.value,
                                  .binding = options->binding,
                                  .gpu_bind = options->gpu_bind.text };
}

/* A step's own counts replace all of its job's, but its tasks stay bound as the job's would be.
 * SLURM_GRES and SLURM_STEP_GRES are always the user's own: no job sets them. */
void gres_options_yield(struct submit_request *request, bool is_other_job, struct arena *arena)
{
    struct gres_options *options = &request->gres;
    struct text_request *lists[] = { &options->per_task, &options->gpus, &options->gpus_per_node,
                                     &options->gpus_per_socket, &options->gpus_per_task };
    bool has_own = options->per_node.source, has_own_bind = options->gpu_bind.source;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        has_own |= lists[i]->source == SOURCE_COMMAND_LINE;
    if (!is_other_job && !(has_own && request->job_id))
        return;
    struct gres_request before = request_of(options);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        FORGET_IF_INHERITED(*lists[i]);
    FORGET_IF_INHERITED(options->tasks_per_gpu);
    if (!is_other_job) {
        struct gres_request after = request_of(options);
        if (!has_own_bind && !gpu_bind_of(&after, arena))
            options->gpu_bind.text = gpu_bind_of(&before, arena);
        return;
    }
    FORGET_IF_INHERITED(options->cpus_per_gpu);
    FORGET_IF_INHERITED(options->gpu_bind);
    if (options->memory_source == SOURCE_VARIABLE)
        options->memory_per_gpu = 0;
}

/* Of two options that exclude each other, the one from the later source holds. */
static int settle_rivals(struct submit_request *request, struct error *error)
{
    struct gres_options *options = &request->gres;
    enum source cpus = options->cpus_per_gpu.source;
    enum source memory = options->memory_per_gpu ? options->memory_source : SOURCE_NONE;
    if (cpus && cpus != SOURCE_VARIABLE && cpus == request->cpus_per_task.source)
        return fail(error, ERROR_CODE_INVALID,
                    "--cpus-per-gpu is mutually exclusive with --cpus-per-task; keep one of them");
    if (memory && memory != SOURCE_VARIABLE && memory == request->memory.source)
        return fail(error, ERROR_CODE_INVALID,
                    "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive; keep one");
    if (cpus > request->cpus_per_task.source)
        request->cpus_per_task = (struct count_request){ 0 };
    else
        options->cpus_per_gpu = (struct count_request){ 0 };
    if (memory > request->memory.source)
        request->memory = (struct memory_request){ 0 };
    else
        options->memory_per_gpu = 0;
    if (options->tasks_per_gpu.source == SOURCE_COMMAND_LINE && request->job_id &&
        options->gpus.source == SOURCE_COMMAND_LINE)
        FORGET_IF_INHERITED(request->tasks);
    return 0;
}

int gres_options_settle(struct submit_request *request, struct arena *arena, struct error *error)
{
    if (settle_rivals(request, error) < 0)
        return -1;
    struct gres_request gres = request_of(&request->gres);
    if (!gres_request_counts(&gres) && !gres.cpus_per_gpu && !gres.memory_per_gpu &&
        !gres.tasks_per_gpu && !gres.binding && !gres.gpu_bind)
        return 0;
    struct gres_request *kept = ARENA_NEW(arena, struct gres_request, 1);
    *kept = gres;
    request->spec.gres = request->step.gres = kept;
    request->step.exact |=
        request->job_id && request->gres.cpus_per_gpu.source == SOURCE_COMMAND_LINE;
    return 0;
}
