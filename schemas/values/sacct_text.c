#include "schemas/values/sacct_text.h"

#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/job_name.h"
#include "schemas/values/sacct_cells.h"
#include "schemas/values/usage.h"

#include <ctype.h>
#include <sys/param.h>

enum { MICROSECONDS = 1000000, MEBIBYTE = 1 << 20, UNKNOWN_FIELD = UINT8_MAX };

/* The cells of one line. */
struct cells {
    struct job job;
    struct job_spec spec;
    const char *id, *raw_id, *nodes, *memory, *state;
    struct tres held, asked;
    uint64_t tasks, elapsed_seconds, elapsed_us, suspended_us, user_us, system_us, total_us;
    struct {
        uint64_t mean, extreme, task;
        const char *node;
    } measures[GAUGES_WITHOUT_GPUS];
};

enum kind { WORD, PROSE, NUMBER, AMOUNT, MOMENT, LENGTH, LIMIT, STATUS, TRES };

#define AT(member) offsetof(struct cells, member)
#define MEASURED(extreme_name, mean_name, kind, measure)             \
    { extreme_name, kind, AT(measures[measure].extreme) },           \
        { extreme_name "Node", WORD, AT(measures[measure].node) },   \
        { extreme_name "Task", AMOUNT, AT(measures[measure].task) }, \
    {                                                                \
        mean_name, kind, AT(measures[measure].mean)                  \
    }

/* PROSE is a user's text, in which sacct leaves the delimiter as it is. */
static const struct field {
    const char *name;
    enum kind kind;
    size_t offset;
} fields[] = {
    { "Account", WORD, AT(spec.account) },
    { "AdminComment", PROSE, AT(job.admin_comment) },
    { "AllocCPUS", AMOUNT, AT(held.cpus) },
    { "AllocNodes", AMOUNT, AT(held.nodes) },
    { "AllocTRES", TRES, AT(held) },
    { "Comment", PROSE, AT(spec.comment) },
    { "Constraints", PROSE, AT(spec.features) },
    { "DerivedExitCode", STATUS, AT(job.derived_status) },
    { "Elapsed", LENGTH, AT(elapsed_us) },
    { "ElapsedRaw", AMOUNT, AT(elapsed_seconds) },
    { "Eligible", MOMENT, AT(job.eligible_time) },
    { "End", MOMENT, AT(job.end_time) },
    { "ExitCode", STATUS, AT(job.wait_status) },
    { "GID", NUMBER, AT(job.gid) },
    { "Group", WORD, AT(job.group) },
    { "JobID", WORD, AT(id) },
    { "JobIDRaw", WORD, AT(raw_id) },
    { "JobName", PROSE, AT(spec.name) },
    { "NCPUS", AMOUNT, AT(held.cpus) },
    { "NNodes", AMOUNT, AT(held.nodes) },
    { "NodeList", WORD, AT(nodes) },
    { "NTasks", AMOUNT, AT(tasks) },
    { "Partition", WORD, AT(spec.partition) },
    { "Priority", NUMBER, AT(job.priority) },
    { "QOS", WORD, AT(spec.qos) },
    { "ReqCPUS", AMOUNT, AT(asked.cpus) },
    { "ReqMem", WORD, AT(memory) },
    { "ReqNodes", AMOUNT, AT(asked.nodes) },
    { "ReqTRES", TRES, AT(asked) },
    { "Reservation", WORD, AT(job.reservation) },
    { "Restarts", NUMBER, AT(job.restarts) },
    { "Start", MOMENT, AT(job.start_time) },
    { "State", WORD, AT(state) },
    { "Submit", MOMENT, AT(job.submit_time) },
    { "SubmitLine", PROSE, AT(spec.submit_line) },
    { "Suspended", LENGTH, AT(suspended_us) },
    { "SystemCPU", LENGTH, AT(system_us) },
    { "SystemComment", PROSE, AT(job.system_comment) },
    { "Timelimit", LIMIT, AT(job.time_limit) },
    { "TimelimitRaw", LIMIT, AT(job.time_limit) },
    { "TotalCPU", LENGTH, AT(total_us) },
    { "UID", NUMBER, AT(job.uid) },
    { "User", WORD, AT(job.user) },
    { "UserCPU", LENGTH, AT(user_us) },
    { "WCKey", WORD, AT(spec.wckey) },
    { "WorkDir", WORD, AT(spec.work_dir) },
    MEASURED("MinCPU", "AveCPU", LENGTH, GAUGE_CPU),
    MEASURED("MaxRSS", "AveRSS", AMOUNT, GAUGE_MEMORY),
    MEASURED("MaxVMSize", "AveVMSize", AMOUNT, GAUGE_VIRTUAL_MEMORY),
    MEASURED("MaxPages", "AvePages", AMOUNT, GAUGE_PAGES),
    MEASURED("MaxDiskRead", "AveDiskRead", AMOUNT, GAUGE_READ),
    MEASURED("MaxDiskWrite", "AveDiskWrite", AMOUNT, GAUGE_WRITTEN),
};

static uint8_t field_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (text_equal_nocase(fields[i].name, name))
            return (uint8_t)i;
    return UNKNOWN_FIELD;
}

bool sacct_header_has(const struct sacct_header *header, const char *field_name)
{
    uint8_t field = field_named(field_name);
    return field != UNKNOWN_FIELD && memchr(header->fields, field, header->count);
}

static char *without_line_end(struct arena *arena, const char *line)
{
    size_t length = strlen(line);
    while (length && (line[length - 1] == '\n' || line[length - 1] == '\r'))
        length--;
    return arena_strndup(arena, line, length);
}

/* Ends the cell at `*at`, and moves on to the next, or to NULL. */
static char *take_cell(char **at, const char *delimiter, size_t delimiters_within)
{
    char *cell = *at, *end = cell ? strstr(cell, delimiter) : NULL;
    for (; end && delimiters_within; delimiters_within--)
        end = strstr(end + strlen(delimiter), delimiter);
    *at = end ? end + strlen(delimiter) : NULL;
    if (end)
        *end = '\0';
    return cell;
}

int sacct_header_parse(const char *line, struct sacct_header *out, struct error *error)
{
    SCOPED_ARENA(arena);
    char *at = without_line_end(&arena, line);
    const char *gap = at;
    while (isalpha((unsigned char)*gap))
        gap++;
    *out = (struct sacct_header){ 0 };
    for (size_t i = 0; i + 1 < MAX_SACCT_DELIMITER && gap[i] && !isalpha((unsigned char)gap[i]);
         i++)
        out->delimiter[i] = gap[i];
    while (at && *out->delimiter && *out->delimiter != ' ' && out->count < MAX_SACCT_FIELDS)
        out->fields[out->count++] = field_named(take_cell(&at, out->delimiter, 0));
    if (at || !(sacct_header_has(out, "JobID") || sacct_header_has(out, "JobIDRaw")))
        return fail(error, ERROR_CODE_INVALID,
                    "this is no line of headings with JobID among them; run sacct with -P and "
                    "without -n");
    if (!sacct_header_has(out, "Start") ||
        !(sacct_header_has(out, "End") || sacct_header_has(out, "Elapsed") ||
          sacct_header_has(out, "ElapsedRaw")))
        return fail(error, ERROR_CODE_INVALID,
                    "the fields do not tell when jobs ran; add Submit,Start,End to sacct's -o");
    return 0;
}

bool sacct_line_is_header(const char *line)
{
    struct sacct_header header;
    struct error ignored;
    return strstr(line, "JobID") && sacct_header_parse(line, &header, &ignored) == 0;
}

static int read_cell(const struct field *field, const char *text, struct arena *arena,
                     struct cells *cells, struct error *error)
{
    void *to = (char *)cells + field->offset;
    switch (field->kind) {
    case WORD:
    case PROSE:
        *(const char **)to = text;
        return 0;
    case NUMBER:
        return text_to_u32(text, 0, UINT32_MAX, to, error);
    case AMOUNT:
        return sacct_amount_parse(text, to, error);
    case MOMENT:
        return sacct_time_parse(text, to, error);
    case LENGTH: /* Slurm prints INVALID where its own sums have overflowed */
        return text_equal(text, "INVALID") ? 0 : sacct_duration_parse(text, to, error);
    case LIMIT:
        return text_equal(text, "Partition_Limit") || text_equal(text, "INVALID")
                   ? 0
                   : duration_parse_minutes(text, to, error);
    case STATUS:
        return sacct_status_parse(text, to, error);
    case TRES:
        return sacct_tres_parse(text, arena, to, &cells->spec.licenses, error);
    }
    return 0;
}

static bool is_prose(uint8_t field)
{
    return field != UNKNOWN_FIELD && fields[field].kind == PROSE;
}

/* Delimiters beyond those of the header can be told apart only if one field could hold them. */
static int read_cells(const struct sacct_header *header, char *line, struct arena *arena,
                      struct cells *cells, struct error *error)
{
    size_t count = 1, prose = 0;
    for (const char *at = line; (at = strstr(at, header->delimiter)); count++)
        at += strlen(header->delimiter);
    for (size_t i = 0; i < header->count; i++)
        prose += is_prose(header->fields[i]);
    if (count < header->count || (count > header->count && prose != 1))
        return fail(error, ERROR_CODE_INVALID, "it has %zu fields, and the headings %zu%s", count,
                    header->count,
                    count > header->count && prose
                        ? "; if a name or comment holds the delimiter, give sacct another with "
                          "--delimiter"
                        : "");
    for (size_t i = 0; i < header->count; i++) {
        uint8_t field = header->fields[i];
        const char *text =
            take_cell(&line, header->delimiter, is_prose(field) ? count - header->count : 0);
        if (field != UNKNOWN_FIELD && !text_is_empty(text) &&
            read_cell(&fields[field], text, arena, cells, error) < 0)
            return fail_within(error, "%s", fields[field].name);
    }
    return 0;
}

/* 17, 17_3, 17_[4-9%2] or 17+1, and after any of them .0, .0+1, .batch or .extern. */
static int read_ids(struct cells *cells, struct arena *arena, struct sacct_line *out,
                    struct error *error)
{
    const char *text = cells->id ? cells->id : cells->raw_id ? cells->raw_id : "";
    const char *at = text, *raw = cells->raw_id;
    struct job *job = &cells->job;
    uint64_t id = 0, number = 0;
    bool good = text_scan_u64(&at, &id) && id && id < UINT32_MAX;
    if (good && *at == '_' && at[1] == '[') {
        job->array_job_id = (uint32_t)id;
        job->array_pending = arena_strndup(arena, at + 2, strcspn(at + 2, "%]"));
        good = (at = strchr(at, ']')) && at++;
    } else if (good && (*at == '_' || *at == '+')) {
        bool is_task = *at++ == '_';
        good = text_scan_u64(&at, &number) && number < (is_task ? MAX_ARRAY_SIZE : MAX_COMPONENTS);
        *(is_task ? &job->array_job_id : &job->het_job_id) = (uint32_t)id;
        *(is_task ? &job->array_task_id : &job->het_offset) = (uint32_t)number;
        id += job->het_offset;
    }
    if (good && raw)
        good = text_scan_u64(&raw, &id) && id && id < UINT32_MAX;
    out->is_step = good && *at == '.';
    if (out->is_step)
        good = step_id_parse(arena_strndup(arena, at + 1, strcspn(at + 1, "+")), &out->step.id);
    if (!good || (!out->is_step && *at))
        return fail(error, ERROR_CODE_INVALID, "JobID: \"%.40s\" is no id of a job or step", text);
    job->id = (uint32_t)id;
    return 0;
}

static int settle_times(struct cells *cells, const struct sacct_header *header, struct error *error)
{
    struct job *job = &cells->job;
    if (cells->state && sacct_state_parse(cells->state, &job->state, &job->cancelled_by, error) < 0)
        return fail_within(error, "State");
    uint64_t elapsed =
        MIN(MAX(cells->elapsed_seconds, cells->elapsed_us / MICROSECONDS), INT32_MAX);
    job->suspended_seconds = (uint32_t)MIN(cells->suspended_us / MICROSECONDS, INT32_MAX);
    if (job->start_time && !sacct_header_has(header, "End") &&
        (!cells->state || job_state_has_ended(job->state)))
        job->end_time = job->start_time + (int64_t)elapsed + job->suspended_seconds;
    if (!cells->state)
        job->state = job->end_time     ? JOB_STATE_COMPLETED
                     : job->start_time ? JOB_STATE_RUNNING
                                       : JOB_STATE_PENDING;
    if (!job->submit_time)
        job->submit_time = job->start_time ? job->start_time : job->end_time;
    if (!sacct_header_has(header, "Eligible"))
        job->eligible_time = job->submit_time;
    if (job_state_has_ended(job->state) && !job->end_time)
        job->end_time = MAX(job->submit_time, job->start_time) + (int64_t)elapsed;
    if (!job->end_time || !job->start_time)
        return 0;
    if (job->end_time < job->start_time) /* within the hour that comes twice in autumn */
        job->end_time += 3600;
    if (job->end_time < job->start_time)
        return fail(error, ERROR_CODE_INVALID, "its End is before its Start");
    /* Elapsed leaves out suspensions, and so tells of them. */
    uint64_t span = (uint64_t)(job->end_time - job->start_time);
    if (elapsed && elapsed < span && !sacct_header_has(header, "Suspended"))
        job->suspended_seconds = (uint32_t)MIN(span - elapsed, INT32_MAX);
    job->suspended_seconds = (uint32_t)MIN(job->suspended_seconds, span);
    return 0;
}

static uint64_t even_share(uint64_t total, uint64_t parts, uint64_t part)
{
    return total / parts + (part < total % parts);
}

static const struct placement *placement_of(const struct cells *cells, struct arena *arena)
{
    size_t count = cells->job.node_count;
    uint32_t *cpus = ARENA_NEW(arena, uint32_t, count);
    uint64_t *memory = ARENA_NEW(arena, uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        cpus[i] = (uint32_t)even_share(cells->job.cpu_count, count, i);
        memory[i] = even_share(cells->held.memory, count, i);
    }
    struct placement *placement = ARENA_NEW(arena, struct placement, 1);
    *placement = (struct placement){ .nodes = cells->nodes,
                                     .cpus = cpus,
                                     .cpus_count = count,
                                     .memory = memory,
                                     .memory_count = count,
                                     .tres = cells->held.gres,
                                     .is_weighted = cells->held.billing != 0,
                                     .billing = (double)cells->held.billing };
    return placement;
}

/* Before Slurm 21.08, ReqMem ended in c for each CPU, or n for each node. */
static int settle_memory(struct cells *cells, struct arena *arena, struct error *error)
{
    struct job *job = &cells->job;
    uint64_t memory = cells->asked.memory;
    if (!memory && cells->memory) {
        const char *basis = cells->memory + strcspn(cells->memory, "cn?");
        if (sacct_amount_parse(arena_strndup(arena, cells->memory, (size_t)(basis - cells->memory)),
                               &memory, error) < 0)
            return fail_within(error, "ReqMem");
        memory /= MEBIBYTE;
        memory *= *basis == 'c' ? job->request_cpus : *basis == 'n' ? job->request_nodes : 1;
    }
    if (memory % job->request_nodes && memory % job->request_cpus == 0)
        job->memory_per_cpu = memory / job->request_cpus;
    else
        job->memory_per_node = memory / job->request_nodes;
    return 0;
}

static int settle_size(struct cells *cells, struct arena *arena, struct hostlist *nodes,
                       struct error *error)
{
    struct job *job = &cells->job;
    const struct tres *held = &cells->held, *asked = &cells->asked;
    bool has_no_nodes = text_equal(cells->nodes, "None assigned");
    bool started = job->start_time && job->state != JOB_STATE_PENDING &&
                   (!has_no_nodes || job->end_time > job->start_time);
    if (has_no_nodes)
        cells->nodes = NULL;
    if (started && hostlist_expand(cells->nodes, arena, nodes, error) < 0)
        return fail_within(error, "NodeList");
    if (MAX(held->nodes, asked->nodes) > MAX_NODES ||
        MAX(MAX(held->cpus, asked->cpus), cells->tasks) > UINT32_MAX)
        return fail(error, ERROR_CODE_INVALID, "it has more nodes or CPUs than any cluster");
    uint64_t node_count = nodes->count ? nodes->count : held->nodes ? held->nodes : asked->nodes;
    job->node_count = (uint32_t)MAX(node_count, 1);
    job->cpu_count = (uint32_t)MAX(held->cpus ? held->cpus : asked->cpus, job->node_count);
    job->task_count = (uint32_t)cells->tasks;
    job->request_nodes = asked->nodes ? (uint32_t)asked->nodes : job->node_count;
    job->request_cpus = asked->cpus ? (uint32_t)asked->cpus : job->cpu_count;
    job->request_tres = asked->gres;
    job->is_weighted = asked->billing != 0;
    job->request_billing = asked->billing;
    if (started)
        job->placement = placement_of(cells, arena);
    else
        job->start_time = 0;
    return settle_memory(cells, arena, error);
}

static uint32_t place_among(const struct hostlist *nodes, const char *name)
{
    for (uint32_t i = 0; name && i < nodes->count; i++)
        if (text_equal(nodes->names[i], name))
            return i;
    return 0;
}

/* sacct's plain fields give one end of each spread, and the mean stands for the other. */
static const struct usage *usage_of(const struct cells *cells, const struct hostlist *nodes,
                                    struct arena *arena)
{
    struct task_spread *spreads = ARENA_NEW(arena, struct task_spread, GAUGES_WITHOUT_GPUS);
    struct usage *usage = ARENA_NEW(arena, struct usage, 1);
    *usage = (struct usage){ .user_us = cells->user_us,
                             .system_us = cells->system_us,
                             .tasks = (uint32_t)MAX(cells->tasks, 1),
                             .spreads = spreads };
    if (!usage->user_us && cells->total_us > usage->system_us)
        usage->user_us = cells->total_us - usage->system_us;
    for (size_t i = 0; i < GAUGES_WITHOUT_GPUS; i++) {
        uint64_t scale = i == GAUGE_CPU ? 1000 : 1;
        uint64_t extreme = cells->measures[i].extreme / scale;
        uint64_t mean = cells->measures[i].mean ? cells->measures[i].mean / scale : extreme;
        uint32_t task = (uint32_t)cells->measures[i].task;
        uint32_t node = place_among(nodes, cells->measures[i].node);
        spreads[i] = (struct task_spread){ .total = mean * usage->tasks,
                                           .most = MAX(extreme, mean),
                                           .most_task = task,
                                           .most_node = node,
                                           .least = MIN(extreme, mean),
                                           .least_task = task,
                                           .least_node = node };
        if (mean)
            usage->spreads_count = GAUGES_WITHOUT_GPUS;
    }
    return usage;
}

static void fill_step(const struct cells *cells, struct step *step)
{
    const struct job *job = &cells->job;
    step->job_id = job->id;
    step->name = cells->spec.name;
    step->state = job->state;
    step->cancelled_by = job->cancelled_by;
    step->start_time = job->start_time;
    step->end_time = job->end_time;
    step->suspended_seconds = job->suspended_seconds;
    step->node_count = job->node_count;
    step->cpu_count = job->cpu_count;
    step->task_count = job->task_count;
    step->placement = job->placement;
    step->wait_status = job->wait_status;
    step->submit_line = cells->spec.submit_line;
}

int sacct_line_parse(const struct sacct_header *header, const char *line, struct arena *arena,
                     struct sacct_line *out, struct error *error)
{
    struct cells *cells = ARENA_NEW(arena, struct cells, 1);
    struct hostlist nodes = { 0 };
    cells->job = (struct job){ .spec = &cells->spec, .uid = INFINITE32, .gid = INFINITE32 };
    *out = (struct sacct_line){ 0 };
    if (read_cells(header, without_line_end(arena, line), arena, cells, error) < 0 ||
        read_ids(cells, arena, out, error) < 0 || settle_times(cells, header, error) < 0 ||
        settle_size(cells, arena, &nodes, error) < 0)
        return -1;
    cells->job.partition = cells->spec.partition;
    cells->spec.time_limit = cells->job.time_limit;
    if (!cells->job.time_limit)
        cells->job.time_limit = INFINITE32;
    out->job = cells->job;
    if (out->is_step) {
        fill_step(cells, &out->step);
        out->step.usage = usage_of(cells, &nodes, arena);
    }
    return 0;
}
