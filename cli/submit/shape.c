#include "cli/submit/shape.h"

#include "cli/command/report.h"
#include "cli/submit/cpus.h"
#include "cli/submit/gres_options.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"

#include <stdio.h>

enum { MAX_HOST_FILE = 16 << 20 };

static bool is_inside(uint32_t job_id)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%u", job_id);
    return text_equal(getenv("SLURM_JOB_ID"), digits) || text_equal(getenv("SLURM_JOBID"), digits);
}

/* The job's list of a host for each rank fits only a step of the job's own shape. */
static bool follows_jobs_hosts(const struct submit_request *request)
{
    return getenv("SLURM_ARBITRARY_NODELIST") && !request->spec.required_nodes &&
           !request->node_file && !request->spec.excluded_nodes && !request->step.relative &&
           request->nodes.source != SOURCE_COMMAND_LINE &&
           request->tasks.source != SOURCE_COMMAND_LINE &&
           request->tasks_per_node.source != SOURCE_COMMAND_LINE;
}

void shape_yield_to_options(struct submit_request *request, struct arena *arena)
{
    const struct job_spec *spec = &request->spec;
    bool other_job = getenv("SLURM_JOB_ID") && !is_inside(request->job_id);
    gres_options_yield(request, other_job, arena);
    if (other_job || request->step.external_launcher) {
        FORGET_IF_INHERITED(request->tasks_per_node);
        FORGET_IF_INHERITED(request->cpus_per_task);
        FORGET_IF_INHERITED(request->memory);
        FORGET_IF_INHERITED(request->threads_per_core);
        FORGET_IF_INHERITED(request->tasks_per_core);
        FORGET_IF_INHERITED(request->layout);
    }
    if (request->job_id && request->layout.method == DISTRIBUTION_ARBITRARY &&
        !follows_jobs_hosts(request))
        FORGET_IF_INHERITED(request->layout);
    if (other_job || request->tasks_per_node.source == SOURCE_COMMAND_LINE)
        FORGET_IF_INHERITED(request->tasks);
    if (other_job || spec->excluded_nodes || request->step.relative)
        FORGET_IF_INHERITED(request->nodes);
}

void shape_yield_to_pieces(struct submit_request *request)
{
    FORGET_IF_INHERITED(request->nodes);
    FORGET_IF_INHERITED(request->tasks);
    if (!request->nodes.min && !request->tasks.value && !request->spec.required_nodes &&
        !request->node_file)
        request->nodes = (struct node_request){ 1, 1, SOURCE_COMMAND_LINE };
}

/* Adds the names of one item, which may end in *COUNT to repeat them. */
static int add_hosts(const char *item, struct buffer *names, struct arena *arena,
                     struct error *error)
{
    size_t length = strcspn(item, "*");
    uint32_t repeats = 1;
    struct hostlist hosts;
    if ((item[length] && text_to_u32(item + length + 1, 1, MAX_NODE_CPUS, &repeats, error) < 0) ||
        hostlist_expand(arena_strndup(arena, item, length), arena, &hosts, error) < 0)
        return -1;
    for (size_t i = 0; i < hosts.count * repeats; i++) {
        if (names->size / sizeof *hosts.names == MAX_NODES)
            return fail(error, ERROR_CODE_INVALID, "it has more than %d names", (int)MAX_NODES);
        buffer_add(names, &hosts.names[i / repeats], sizeof *hosts.names);
    }
    return 0;
}

static size_t item_length(const char *text)
{
    size_t length = 0;
    for (bool bracketed = false; text[length]; length++) {
        if (!bracketed && strchr(", \t\r\n#", text[length]))
            break;
        bracketed = text[length] == '[' || (bracketed && text[length] != ']');
    }
    return length;
}

static int parse_hosts(const char *text, struct arena *arena, struct hostlist *out,
                       struct error *error)
{
    SCOPED_BUFFER(names);
    while (*text) {
        size_t length = item_length(text);
        if (length > 0 && add_hosts(arena_strndup(arena, text, length), &names, arena, error) < 0)
            return -1;
        text += length > 0 ? length : *text == '#' ? strcspn(text, "\n") : 1;
    }
    out->count = names.size / sizeof *out->names;
    out->names = ARENA_NEW(arena, const char *, out->count + 1);
    if (out->count > 0)
        memcpy((void *)out->names, names.data, names.size);
    return 0;
}

static int read_hosts(const char *text, bool is_file, struct arena *arena, struct hostlist *out,
                      struct error *error)
{
    SCOPED_BUFFER(content);
    if (!is_file && !strchr(text, '/'))
        return parse_hosts(text, arena, out, error);
    if (file_read(text, MAX_HOST_FILE, &content, error) < 0 ||
        parse_hosts(buffer_text(&content), arena, out, error) < 0)
        return -1;
    return out->count > 0 ? 0 : fail(error, ERROR_CODE_INVALID, "%s names no hosts", text);
}

static const char *folded(const struct hostlist *hosts, struct arena *arena)
{
    SCOPED_BUFFER(text);
    hostlist_fold(hosts->names, hosts->count, &text);
    return hosts->count > 0 ? arena_strdup(arena, buffer_text(&text)) : NULL;
}

static int read_required_hosts(struct submit_request *request, struct arena *arena,
                               struct hostlist *hosts, struct error *error)
{
    const char *host_file = getenv("SLURM_HOSTFILE");
    const char *of_job = getenv("SLURM_ARBITRARY_NODELIST");
    if (request->node_file)
        return read_hosts(request->node_file, true, arena, hosts, error);
    if (request->spec.required_nodes)
        return read_hosts(request->spec.required_nodes, false, arena, hosts, error);
    if (!text_is_empty(host_file)) {
        request->layout = (struct layout_request){ .method = DISTRIBUTION_ARBITRARY };
        return read_hosts(host_file, true, arena, hosts, error);
    }
    if (request->job_id && request->layout.method == DISTRIBUTION_ARBITRARY && of_job)
        return parse_hosts(of_job, arena, hosts, error);
    return 0;
}

/* The list has a host for each rank, and so decides both counts. */
static int settle_arbitrary(struct submit_request *request, struct hostlist *hosts,
                            struct error *error)
{
    if (hosts->count == 0)
        return fail(error, ERROR_CODE_DISTRIBUTION,
                    "arbitrary needs a host for each task, from --nodelist or SLURM_HOSTFILE");
    FORGET_IF_INHERITED(request->nodes);
    FORGET_IF_INHERITED(request->tasks_per_node);
    if (request->tasks.value > hosts->count)
        FORGET_IF_INHERITED(request->tasks);
    if (request->tasks.value > hosts->count)
        return fail(error, ERROR_CODE_DISTRIBUTION,
                    "%u tasks need as many hosts, but %zu are named", request->tasks.value,
                    hosts->count);
    if (request->tasks.value)
        hosts->count = request->tasks.value;
    request->tasks.value = (uint32_t)hosts->count;
    return 0;
}

static int settle_hosts(struct submit_request *request, struct arena *arena, struct error *error)
{
    struct job_spec *spec = &request->spec;
    struct hostlist hosts = { 0 }, excluded = { 0 };
    if (spec->excluded_nodes &&
        read_hosts(spec->excluded_nodes, false, arena, &excluded, error) < 0)
        return fail_within(error, "invalid --exclude specification");
    spec->excluded_nodes = folded(&excluded, arena);

    if (read_required_hosts(request, arena, &hosts, error) < 0)
        return fail_within(error, "invalid node list");
    if (request->layout.method != DISTRIBUTION_ARBITRARY)
        hostlist_sort_unique(&hosts);
    else if (settle_arbitrary(request, &hosts, error) < 0)
        return -1;
    if (request->tasks.value && hosts.count > request->tasks.value)
        hosts.count = request->tasks.value;
    spec->required_nodes = folded(&hosts, arena);
    return 0;
}

static void settle_counts(struct submit_request *request)
{
    struct node_request *nodes = &request->nodes;
    uint32_t tasks = request->tasks.value, per_node = request->tasks_per_node.value;
    if (tasks && tasks < nodes->min) {
        if (!request->quiet)
            report_warning("can't run %u processes on %u nodes, setting nnodes to %u", tasks,
                           nodes->min, tasks);
        nodes->min = tasks;
    }
    if (tasks && tasks < nodes->max)
        nodes->max = tasks;
    if (request->job_id && per_node && nodes->max && tasks > (uint64_t)per_node * nodes->max) {
        if (!request->quiet)
            report_warning("can't honor --ntasks-per-node set to %u: %u tasks do not fit on %u "
                           "nodes that way. Ignoring --ntasks-per-node.",
                           per_node, tasks, nodes->max);
        request->tasks_per_node.value = 0;
    }
}

int shape_settle(struct submit_request *request, struct arena *arena, struct error *error)
{
    struct job_spec *spec = &request->spec;
    if (request->step.relative &&
        (!request->job_id || spec->required_nodes || spec->excluded_nodes))
        return fail(error, ERROR_CODE_INVALID,
                    "--relative counts the nodes of a running job, and cannot go with --nodelist "
                    "or --exclude");
    if (gres_options_settle(request, arena, error) < 0 || settle_hosts(request, arena, error) < 0)
        return -1;
    settle_counts(request);
    spec->min_nodes = request->nodes.min;
    spec->max_nodes = request->nodes.max;
    spec->tasks = request->tasks.value;
    spec->tasks_per_node = request->tasks_per_node.value;
    spec->cpus_per_task = request->cpus_per_task.value;
    spec->memory_per_node = request->memory.per_node;
    spec->memory_per_cpu = request->memory.per_cpu;
    spec->distribution = request->layout.method;
    spec->plane_size = request->layout.plane_size;
    return cpus_settle(request, arena, error);
}

struct step_request shape_of_step(const struct submit_request *request)
{
    const struct job_spec *spec = &request->spec;
    struct step_request step = request->step;
    step.name = spec->name;
    step.submit_line = spec->submit_line;
    step.tasks = spec->tasks;
    step.tasks_per_node = spec->tasks_per_node;
    step.cpus_per_task = spec->cpus_per_task;
    step.distribution = spec->distribution;
    step.plane_size = spec->plane_size;
    step.overcommit = spec->overcommit;
    step.no_kill = spec->no_kill;
    if (request->job_id || spec->distribution == DISTRIBUTION_ARBITRARY)
        step.required_nodes = spec->required_nodes;
    if (!request->job_id)
        return step; /* the job was made to measure, and the step takes all of it */

    step.min_nodes = spec->min_nodes;
    step.max_nodes = spec->max_nodes;
    step.memory_per_node = spec->memory_per_node;
    step.memory_per_cpu = spec->memory_per_cpu;
    step.excluded_nodes = spec->excluded_nodes;
    step.features = spec->features;
    step.time_limit = spec->time_limit == INFINITE32 ? 0 : spec->time_limit;
    step.exact |= spec->cpus_per_task || spec->sharing == SHARING_EXCLUSIVE;
    return step;
}
