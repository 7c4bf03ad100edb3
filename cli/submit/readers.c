#include "cli/submit/readers.h"

#include "cli/command/commands.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/mail_types.h"
#include "schemas/values/mpi.h"
#include "schemas/values/sampling.h"
#include "schemas/values/signals.h"
#include "schemas/values/size.h"
#include "schemas/values/timestamp.h"
#include "schemas/values/ulimits.h"
#include "schemas/wire/wire.h"

#include <getopt.h>

#define READER(name) \
    int name(const char *text, void *field, const struct option_parser *parser, struct error *error)

enum {
    DEFAULT_NICE = 100,
    DEFAULT_WARNING_SECONDS = 60,
    MAX_WARNING_SECONDS = 65535,
    MAX_LOGIN_SECONDS = 3600,
};

static enum source source_of(const struct option_parser *parser)
{
    return ((const struct submit_request *)parser->target)->source;
}

static bool is_among(const char *word, const char *choices, struct arena *arena)
{
    size_t count;
    const char **names = text_split(arena, choices, ' ', &count);
    for (size_t i = 0; i < count; i++)
        if (text_equal_nocase(word, names[i]))
            return true;
    return false;
}

static int lacks(const char *value, const char *reason, struct error *error)
{
    return fail(error, ERROR_CODE_UNSUPPORTED, "Sluice does not have \"%s\": %s", value, reason);
}

READER(read_spec_text)
{
    const struct submit_request *request = parser->target;
    size_t offset = (size_t)((char *)field - (const char *)&request->spec);
    size_t limit = wire_field_at(&job_spec_type, offset)->max;
    if (strlen(text) > limit)
        return fail(error, ERROR_CODE_INVALID, "it has %zu bytes, and the limit is %zu",
                    strlen(text), limit);
    return read_text(*text ? text : NULL, field, parser, error);
}

/* Reads a number that may end in k or m, for 1024 and its square. */
static bool scan_scaled(const char **cursor, uint32_t max, uint32_t *out)
{
    uint64_t number;
    if (!text_scan_u64(cursor, &number) || number > max)
        return false;
    if (**cursor && strchr("kKmM", **cursor))
        number <<= strchr("kK", *(*cursor)++) ? 10 : 20;
    *out = (uint32_t)number;
    return number >= 1 && number <= max;
}

READER(read_nodes)
{
    struct node_request nodes = { .source = source_of(parser) };
    const char *cursor = text;
    bool good = scan_scaled(&cursor, MAX_NODES, &nodes.min);
    nodes.max = nodes.min;
    if (good && *cursor == '-') {
        cursor++;
        good = scan_scaled(&cursor, MAX_NODES, &nodes.max);
    }
    if (!good || *cursor || nodes.max < nodes.min)
        return fail(error, ERROR_CODE_INVALID,
                    "\"%s\" is no node count; write a number from 1 to %d, or a range such as 2-8",
                    text, (int)MAX_NODES);
    *(struct node_request *)field = nodes;
    return 0;
}

READER(read_shape_count)
{
    struct count_request count = { .source = source_of(parser) };
    const char *cursor = text;
    if (!scan_scaled(&cursor, MAX_TASKS, &count.value) || *cursor)
        return fail(error, ERROR_CODE_INVALID, "\"%s\" is not a number from 1 to %d", text,
                    (int)MAX_TASKS);
    *(struct count_request *)field = count;
    return 0;
}

static int store_memory(const char *text, bool per_cpu, struct memory_request *memory,
                        enum source source, struct error *error)
{
    uint64_t size;
    if (size_parse(text, &size, error) < 0)
        return -1;
    if (memory->source == source && memory->asked_per_cpu != per_cpu)
        return fail(error, ERROR_CODE_INVALID,
                    "--mem and --mem-per-cpu are mutually exclusive; keep one of them");
    *memory = (struct memory_request){ .source = source, .asked_per_cpu = per_cpu };
    if (size == 0)
        memory->per_node = INFINITE64;
    else
        *(per_cpu ? &memory->per_cpu : &memory->per_node) = size;
    return 0;
}

READER(read_memory)
{
    return store_memory(text, false, field, source_of(parser), error);
}

READER(read_memory_per_cpu)
{
    return store_memory(text, true, field, source_of(parser), error);
}

static int read_node_method(const char *method, struct layout_request *layout, struct error *error)
{
    const char *plane_size = text_after(method, "plane=");
    if (plane_size || text_equal_nocase(method, "plane")) {
        layout->method = DISTRIBUTION_PLANE;
        plane_size = plane_size ? plane_size : getenv("SLURM_DIST_PLANESIZE");
        if (!plane_size)
            return fail(error, ERROR_CODE_INVALID, "a plane needs a size, as in plane=2");
        return text_to_u32(plane_size, 1, MAX_TASKS, &layout->plane_size, error);
    }
    if (text_equal_nocase(method, "block"))
        layout->method = DISTRIBUTION_BLOCK;
    else if (text_equal_nocase(method, "cyclic"))
        layout->method = DISTRIBUTION_CYCLIC;
    else if (text_equal_nocase(method, "arbitrary"))
        layout->method = DISTRIBUTION_ARBITRARY;
    else if (!text_equal(method, "*"))
        return fail(error, ERROR_CODE_INVALID,
                    "\"%s\" is not block, cyclic, plane=SIZE or arbitrary", method);
    return 0;
}

/* The levels after the first order the CPUs that tasks are bound to. */
static int read_levels(const char *text, struct layout_request *layout, struct arena *arena,
                       struct error *error)
{
    size_t count;
    const char **levels = text_split(arena, text, ':', &count);
    for (size_t i = 1; i < count; i++) {
        enum cpu_order *order = i == 1 ? &layout->socket_order : &layout->core_order;
        for (enum cpu_order each = CPU_ORDER_BLOCK; each <= CPU_ORDER_FCYCLIC; each++)
            if (text_equal_nocase(levels[i], wire_enum_label(&cpu_order_enum, each)))
                *order = each;
        if (i > 2 || (!*order && !text_equal(levels[i], "*")))
            return fail(error, ERROR_CODE_INVALID,
                        "\"%s\" is no order for sockets or cores: write block, cyclic or fcyclic",
                        levels[i]);
    }
    return read_node_method(count ? levels[0] : text, layout, error);
}

READER(read_layout)
{
    struct layout_request layout = { .source = source_of(parser) };
    size_t count;
    const char **parts = text_split(parser->arena, text, ',', &count);
    for (size_t i = 0; i < count; i++) {
        if (is_among(parts[i], "pack nopack", parser->arena))
            layout.pack = text_equal_nocase(parts[i], "pack") ? CHOICE_YES : CHOICE_NO;
        else if (read_levels(parts[i], &layout, parser->arena, error) < 0)
            return -1;
    }
    *(struct layout_request *)field = layout;
    return 0;
}

READER(read_size)
{
    return size_parse(text, field, error);
}

READER(read_time_limit)
{
    uint32_t *minutes = field;
    if (duration_parse_minutes(text, minutes, error) < 0)
        return -1;
    if (*minutes == 0)
        *minutes = INFINITE32;
    return 0;
}

READER(read_minutes)
{
    return duration_parse_minutes(text, field, error);
}

READER(read_moment)
{
    return timestamp_parse(text, timestamp_now(), TIMESTAMP_FUTURE, field, error);
}

READER(read_warning)
{
    struct job_spec *spec = field;
    const char *colon = strchr(text, ':');
    if (colon && strspn(text, "BbRr") != (size_t)(colon - text))
        return fail(error, ERROR_CODE_INVALID, "write [{R|B}:]SIGNAL[@SECONDS], not \"%s\"", text);
    spec->warn_reservation = colon && text + strcspn(text, "Rr") < colon;
    spec->warn_batch = colon && text + strcspn(text, "Bb") < colon;
    if (spec->warn_batch && parser->command != SBATCH)
        return fail(error, ERROR_CODE_INVALID, "B: means the batch shell, which only sbatch has");
    const char *name = colon ? colon + 1 : text;
    size_t length = strcspn(name, "@");
    spec->warn_seconds = DEFAULT_WARNING_SECONDS;
    if (name[length] &&
        text_to_u32(name + length + 1, 0, MAX_WARNING_SECONDS, &spec->warn_seconds, error) < 0)
        return -1;
    return signal_parse(arena_strndup(parser->arena, name, length), &spec->warn_signal, error);
}

READER(read_exclusive)
{
    bool by_label = text_equal_nocase(text, "mcs");
    ((struct submit_request *)parser->target)->spec.mcs_exclusive = by_label;
    if (by_label)
        *(enum sharing *)field = SHARING_DEFAULT;
    else if (!text || is_among(text, "exclusive 1 yes", parser->arena))
        *(enum sharing *)field = SHARING_EXCLUSIVE;
    else if (text_equal_nocase(text, "user"))
        *(enum sharing *)field = SHARING_USER;
    else if (text_equal_nocase(text, "oversubscribe"))
        *(enum sharing *)field = SHARING_OVERSUBSCRIBE;
    else
        return lacks(text, "write --exclusive, --exclusive=user or --exclusive=mcs", error);
    return 0;
}

READER(read_oversubscribe)
{
    *(enum sharing *)field = SHARING_OVERSUBSCRIBE;
    return 0;
}

READER(read_hold)
{
    *(enum hold *)field = HOLD_USER;
    return 0;
}

READER(read_nice)
{
    int64_t nice = DEFAULT_NICE;
    if (!text_is_empty(text) && text_to_i64(text, -MAX_NICE, MAX_NICE, &nice, error) < 0)
        return -1;
    *(int32_t *)field = (int32_t)nice;
    return 0;
}

READER(read_priority)
{
    const uint32_t top = INFINITE32 - 2;
    if (!text_equal_nocase(text, "top"))
        return text_to_u32(text, 1, top, field, error);
    *(uint32_t *)field = top;
    return 0;
}

READER(read_yes)
{
    *(enum choice *)field = CHOICE_YES;
    return 0;
}

READER(read_no)
{
    *(enum choice *)field = CHOICE_NO;
    return 0;
}

READER(read_yes_or_no)
{
    if (!is_among(text, "yes no", parser->arena))
        return fail(error, ERROR_CODE_INVALID, "give yes or no, not \"%s\"", text);
    *(enum choice *)field = text_equal_nocase(text, "yes") ? CHOICE_YES : CHOICE_NO;
    return 0;
}

READER(read_mail_types)
{
    return mail_types_parse(text, field, error);
}

READER(read_switch)
{
    uint64_t number = 1;
    if (text && is_among(text, "no off", parser->arena))
        number = 0;
    else if (text && !is_among(text, "yes on set", parser->arena) &&
             text_to_u64(text, 0, UINT32_MAX, &number, error) < 0)
        return fail(error, ERROR_CODE_INVALID, "write 0 or 1, not \"%s\"", text);
    *(bool *)field = number != 0;
    return 0;
}

READER(read_open_mode)
{
    if (is_among(text, "a append", parser->arena))
        *(enum open_mode *)field = OPEN_MODE_APPEND;
    else if (is_among(text, "t truncate", parser->arena))
        *(enum open_mode *)field = OPEN_MODE_TRUNCATE;
    else
        return fail(error, ERROR_CODE_INVALID, "write append or truncate, not \"%s\"", text);
    return 0;
}

READER(read_seconds)
{
    struct count_request *seconds = field;
    seconds->source = source_of(parser);
    return read_number(text, &seconds->value, parser, error);
}

READER(read_immediate)
{
    return read_number(text ? text : "1", field, parser, error);
}

READER(read_relative)
{
    if (text_to_u32(text, 0, MAX_NODES, field, error) < 0)
        return -1;
    ++*(uint32_t *)field;
    return 0;
}

READER(read_optional_text)
{
    return read_text(text ? text : "", field, parser, error);
}

READER(read_program)
{
    return read_text(text_equal_nocase(text, "none") ? NULL : text, field, parser, error);
}

READER(read_login)
{
    struct step_command *command = field;
    const char *mode = text ? text : "";
    uint64_t seconds = 0;
    text_scan_u64(&mode, &seconds);
    if (text_equal_nocase(mode, "S"))
        return lacks(text, "the variables come from a login shell; write L", error);
    if ((*mode && !text_equal_nocase(mode, "L")) || seconds > MAX_LOGIN_SECONDS)
        return fail(error, ERROR_CODE_INVALID, "write up to %d seconds, L or both, not \"%s\"",
                    MAX_LOGIN_SECONDS, text);
    command->login_environment = true;
    /* People set the variable to 1 to mean yes. */
    command->login_seconds =
        seconds == 1 && source_of(parser) == SOURCE_VARIABLE ? 0 : (uint32_t)seconds;
    return 0;
}

READER(read_ports)
{
    *(uint32_t *)field = INFINITE32;
    return text ? text_to_u32(text, 0, UINT16_MAX, field, error) : 0;
}

READER(read_debug_level)
{
    *(bool *)field = !is_among(text, "0 quiet fatal error", parser->arena);
    if (*(bool *)field && !is_among(text, "1 2 3 4 info verbose debug", parser->arena))
        return fail(error, ERROR_CODE_INVALID,
                    "write 0 to 4, quiet, fatal, error, info, verbose or debug, not \"%s\"", text);
    return 0;
}

READER(read_propagate)
{
    ((struct submit_request *)parser->target)->command.limits_chosen = true;
    return ulimits_parse(text ? text : "ALL", field, error);
}

READER(read_sampling)
{
    struct sampling sampling;
    if (sampling_parse(text, &sampling, error) < 0)
        return -1;
    if (sampling.profile)
        return lacks(sampling.profile, "only tasks are sampled", error);
    if (sampling.has_task)
        *(uint32_t *)field = sampling.task_seconds ? sampling.task_seconds : INFINITE32;
    return 0;
}

READER(read_choice)
{
    bool on;
    if (read_switch(text, &on, parser, error) < 0)
        return -1;
    *(enum choice *)field = on ? CHOICE_YES : CHOICE_NO;
    return 0;
}

READER(read_kill_signal)
{
    *(uint32_t *)field = USUAL_SIGNAL;
    return text ? signal_parse(text, field, error) : 0;
}

READER(read_mpi)
{
    struct submit_request *request = parser->target;
    *(bool *)field = text_equal(text, "list");
    if (text_equal(text, "cray_shasta"))
        return lacks(text, "it serves pmi2 and pmix", error);
    return *(bool *)field ? 0 : mpi_type_parse(text, &request->command.mpi, error);
}

READER(read_compression)
{
    if (text && !is_among(text, "lz4 none", parser->arena))
        return fail(error, ERROR_CODE_INVALID, "write lz4 or none, not \"%s\"", text);
    *(bool *)field = !text_equal_nocase(text, "none");
    return 0;
}

#define DEFINE_MODE(name, command)                                               \
    READER(name)                                                                 \
    {                                                                            \
        *(struct other_mode *)field =                                            \
            (struct other_mode){ #command, command##_main, optind, text };       \
        return fail(error, ERROR_CODE_INVALID, "this is the work of " #command); \
    }

DEFINE_MODE(read_batch_mode, sbatch)
DEFINE_MODE(read_allocate_mode, salloc)
DEFINE_MODE(read_attach_mode, sattach)

static int accept_only(const char *text, const char *choices, const char *reason,
                       struct arena *arena, struct error *error)
{
    size_t count;
    const char **values = text_split(arena, text ? text : "yes", ',', &count);
    for (size_t i = 0; i < count; i++)
        if (!is_among(values[i], choices, arena))
            return lacks(values[i], reason, error);
    return 0;
}

#define DEFINE_ONLY(name, choices, reason)                               \
    READER(name)                                                         \
    {                                                                    \
        return accept_only(text, choices, reason, parser->arena, error); \
    }

DEFINE_ONLY(read_no_profile, "none", "it collects no profiles; sacct has each step's usage")
