#include "cli/submit/cpus.h"

#include "cli/command/report.h"
#include "cli/submit/request.h"
#include "schemas/base/text.h"
#include "schemas/values/binding.h"
#include "schemas/values/duration.h"

#include <stdio.h>

#define READER(name) \
    int name(const char *text, void *field, const struct option_parser *parser, struct error *error)

static const struct hint {
    const char *name, *help;
    uint32_t threads_per_core, tasks_per_core;
    enum cpu_unit unit;
    enum cpu_order socket_order;
} hints[] = {
    { "compute_bound", "one thread of each core", 1, 0, CPU_UNIT_CORES, CPU_ORDER_DEFAULT },
    { "memory_bound", "likewise, and each task on the next socket", 1, 0, CPU_UNIT_CORES,
      CPU_ORDER_CYCLIC },
    { "multithread", "every thread of each core", 0, INFINITE32, CPU_UNIT_THREADS,
      CPU_ORDER_DEFAULT },
    { "nomultithread", "one thread of each core", 1, 0, CPU_UNIT_THREADS, CPU_ORDER_DEFAULT },
};

static enum source source_of(const struct option_parser *parser)
{
    return ((const struct submit_request *)parser->target)->source;
}

READER(read_hint)
{
    if (text_equal_nocase(text, "help")) {
        puts("Application hint options:");
        for (size_t i = 0; i < COUNT_OF(hints); i++)
            printf("  --hint=%-14s use %s\n", hints[i].name, hints[i].help);
        exit(EXIT_SUCCESS);
    }
    size_t count;
    const char **names = text_split(parser->arena, text, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const struct hint *hint = hints;
        while (!text_equal_nocase(names[i], hint->name))
            if (++hint == hints + COUNT_OF(hints))
                return fail(error, ERROR_CODE_INVALID,
                            "unrecognized --hint argument \"%s\", see --hint=help", names[i]);
        *(struct hint_request *)field = (struct hint_request){ hint, source_of(parser) };
    }
    return 0;
}

READER(read_least)
{
    uint32_t *least = field, most;
    *least = 0;
    if (text_equal(text, "*"))
        return 0;
    size_t length = strcspn(text, "-");
    if (text_to_u32(arena_strndup(parser->arena, text, length), 1, MAX_NODE_CPUS, least, error) < 0)
        return -1;
    return text[length] ? text_to_u32(text + length + 1, *least, MAX_NODE_CPUS, &most, error) : 0;
}

READER(read_specialized)
{
    ((struct submit_request *)parser->target)->spec.sharing = SHARING_EXCLUSIVE;
    return text_to_u32(text, 0, MAX_NODE_CPUS, field, error);
}

READER(read_node_info)
{
    static const enum cpu_unit units[] = { CPU_UNIT_SOCKETS, CPU_UNIT_CORES, CPU_UNIT_THREADS };
    struct submit_request *request = parser->target;
    uint32_t *fields[] = { &request->spec.sockets_per_node, &request->spec.cores_per_socket,
                           &request->threads_per_core.value };
    size_t count;
    const char **parts = text_split(parser->arena, text, ':', &count);
    if (count < 1 || count > COUNT_OF(fields))
        return fail(error, ERROR_CODE_INVALID, "write SOCKETS[:CORES[:THREADS]], not \"%s\"", text);
    for (size_t i = 0; i < count; i++)
        if (read_least(parts[i], fields[i], parser, error) < 0)
            return -1;
    request->binding.implied = units[count - 1];
    if (count == COUNT_OF(fields))
        request->threads_per_core.source = request->source;
    return 0;
}

/* A task's variables say how it was bound. That is no wish for the steps that it starts. */
static bool describes_this_task(enum binding_subject subject, const char *text, struct arena *arena)
{
    const char *stem = binding_variable(subject);
    const char *type = getenv(arena_printf(arena, "%s_TYPE", stem));
    const char *list = getenv(arena_printf(arena, "%s_LIST", stem));
    const char *rest = strchr(text, ',');
    if (!type || !list || !rest)
        return false;
    rest = text_after(rest, ",prefer,") ? text_after(rest, ",prefer,") : rest + 1;
    return text_equal(rest, arena_printf(arena, "%s%s", type, list));
}

static int read_binding(enum binding_subject subject, const char *text, const char **field,
                        const struct option_parser *parser, struct error *error)
{
    if (source_of(parser) == SOURCE_VARIABLE && describes_this_task(subject, text, parser->arena))
        return 0;
    size_t limit = subject == BIND_CPUS ? MAX_WORD : MAX_TEXT;
    if (strlen(text) > limit)
        return fail(error, ERROR_CODE_INVALID, "it has more than %zu bytes; * repeats an item",
                    limit);
    struct binding_value value;
    if (binding_parse(subject, text, parser->arena, &value, error) < 0)
        return -1;
    if (value.help) {
        fputs(binding_help(subject), stdout);
        exit(EXIT_SUCCESS);
    }
    /* SLURM_CPU_BIND=verbose holds for a type that is given later. */
    struct binding_value earlier;
    if (binding_parse(subject, *field, parser->arena, &earlier, error) == 0 && earlier.verbose &&
        strlen(text) + strlen("v,") <= limit)
        text = arena_printf(parser->arena, "v,%s", text);
    *field = *text ? text : NULL;
    return 0;
}

READER(read_cpu_bind)
{
    return read_binding(BIND_CPUS, text, field, parser, error);
}

READER(read_memory_bind)
{
    return read_binding(BIND_MEMORY, text, field, parser, error);
}

READER(read_switches)
{
    static const char *const wait_variables[] = {
        [SBATCH] = "SBATCH_WAIT4SWITCH",
        [SALLOC] = "SALLOC_WAIT4SWITCH",
        [SRUN] = "SLURM_WAIT4SWITCH",
    };
    struct job_spec *spec = field;
    size_t length = strcspn(text, "@");
    const char *wait = text[length] ? text + length + 1 : getenv(wait_variables[parser->command]);
    spec->switch_wait = INFINITE32;
    if (wait && duration_parse_seconds(wait, &spec->switch_wait, error) < 0)
        return -1;
    return text_to_u32(arena_strndup(parser->arena, text, length), 0, MAX_SWITCHES, &spec->switches,
                       error);
}

/* A hint and the counts that it stands for exclude each other, and the later source wins. */
static void follow_hint(struct submit_request *request)
{
    const struct hint *hint = request->hint.hint;
    enum source rival = request->threads_per_core.source > request->tasks_per_core.source
                            ? request->threads_per_core.source
                            : request->tasks_per_core.source;
    if (hint && rival == request->hint.source && rival != SOURCE_VARIABLE && !request->quiet)
        report_warning("--hint, --ntasks-per-core, --threads-per-core and -B are mutually "
                       "exclusive. Ignoring --hint.");
    if (!hint || rival >= request->hint.source)
        return;
    request->threads_per_core.value = hint->threads_per_core;
    request->tasks_per_core.value = hint->tasks_per_core;
    request->binding.implied = hint->unit;
    if (!request->layout.socket_order)
        request->layout.socket_order = hint->socket_order;
}

/* A job that says nothing else of its tasks gets one for each thread that it describes. */
static int imply_tasks(struct submit_request *request, struct error *error)
{
    struct job_spec *spec = &request->spec;
    uint64_t per_socket = spec->tasks_per_socket;
    if (!per_socket && spec->min_nodes && spec->min_nodes == spec->max_nodes)
        per_socket = (uint64_t)spec->cores_per_socket * spec->threads_per_core /
                     (spec->cpus_per_task ? spec->cpus_per_task : 1);
    uint64_t tasks = per_socket * spec->sockets_per_node;
    if (spec->tasks || spec->tasks_per_node || request->job_id)
        return 0;
    if (tasks > MAX_NODE_CPUS)
        return fail(error, ERROR_CODE_NODE_CONFIG,
                    "those sockets, cores and threads are more than the %d CPUs of any node",
                    MAX_NODE_CPUS);
    spec->tasks_per_node = (uint32_t)tasks;
    return 0;
}

int cpus_settle(struct submit_request *request, struct arena *arena, struct error *error)
{
    struct job_spec *spec = &request->spec;
    struct binding_request *binding = &request->binding;
    if (spec->core_spec && spec->thread_spec)
        return fail(error, ERROR_CODE_INVALID,
                    "--core-spec and --thread-spec exclude each other; drop one");
    follow_hint(request);
    spec->threads_per_core = request->step.threads_per_core = request->threads_per_core.value;
    spec->tasks_per_core = request->step.tasks_per_core = request->tasks_per_core.value;
    spec->socket_order = binding->socket_order = request->layout.socket_order;
    spec->core_order = binding->core_order = request->layout.core_order;
    spec->pack = request->step.pack = request->layout.pack;
    binding->memory_bind = spec->memory_bind;
    if (!binding->implied)
        binding->implied = spec->tasks_per_core     ? CPU_UNIT_CORES
                           : spec->tasks_per_socket ? CPU_UNIT_SOCKETS
                           : spec->threads_per_core ? CPU_UNIT_THREADS
                                                    : CPU_UNIT_DEFAULT;
    if (binding->cpu_bind || binding->memory_bind || binding->implied || binding->socket_order ||
        binding->core_order) {
        struct binding_request *copy = ARENA_NEW(arena, struct binding_request, 1);
        *copy = *binding;
        request->command.binding = copy;
    }
    return imply_tasks(request, error);
}
