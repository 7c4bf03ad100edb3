#include "cli/submit/surroundings.h"

#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/cluster_name.h"
#include "schemas/values/ulimits.h"
#include "schemas/wire/wire.h"

#include <fnmatch.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* What follows SLURM_ in the variables that describe a job or step, as opposed to a user's wishes.
 */
static const char *const job_variables[] = {
    "JOB*",       "STEP*",         "ARRAY_*",
    "NTASKS*",    "NPROCS",        "NNODES",
    "NODE*",      "CPUS_*",        "TASKS_*",
    "TASK_PID",   "MEM_PER_*",     "PROCID",
    "LOCALID",    "GTIDS",         "DIST*",
    "SRUN_*",     "SUBMIT_*",      "ARBITRARY*",
    "OVERCOMMIT", "OPEN_MODE",     "EXPORT_ENV",
    "RESTART_*",  "PTY_*",         "LAUNCH_*",
    "TRES_PER_*", "UMASK",         "EXTERNAL_LAUNCHER",
    "HET_SIZE",   "*_HET_GROUP_*", "THREADS_*",
    "GPUS*",      "GPU_BIND",      "SHARDS_*",
};

struct export_list {
    bool all, none, without_login;
    const char **items; /* NAME or NAME=value */
    size_t count;
};

/* A value that begins with a quote runs to the next such quote, and may hold commas. */
static const char *next_item(const char **cursor, struct arena *arena)
{
    const char *start = *cursor, *end = start + strcspn(start, "=,");
    if (*end == '=' && (end[1] == '"' || end[1] == '\'') && strchr(end + 2, end[1]))
        end = strchr(end + 2, end[1]);
    end += strcspn(end, ",");
    *cursor = *end ? end + 1 : end;
    return arena_strndup(arena, start, (size_t)(end - start));
}

static struct export_list parse_export(const struct submit_request *request, struct arena *arena)
{
    const char *cursor = request->export_list;
    if (!cursor)
        return (struct export_list){ .all = !request->export_file, .without_login = true };
    struct export_list list = { .items = ARENA_NEW(arena, const char *, strlen(cursor) / 2 + 1) };
    while (*cursor) {
        const char *item = next_item(&cursor, arena);
        if (text_equal_nocase(item, "ALL"))
            list.all = list.without_login = true;
        else if (text_equal_nocase(item, "NIL"))
            list.none = list.without_login = true;
        else if (text_equal_nocase(item, "NONE"))
            list.none = true;
        else if (*item)
            list.items[list.count++] = item;
    }
    return list;
}

bool surroundings_need_login(const struct submit_request *request, struct arena *arena)
{
    return !parse_export(request, arena).without_login;
}

static bool describes_job(const char *entry)
{
    const char *rest = text_after(entry, "SLURM_");
    if (!rest)
        return text_after(entry, "SLURMD_NODENAME=");
    FREED char *name = xstrndup(rest, strcspn(rest, "="));
    for (size_t i = 0; i < COUNT_OF(job_variables); i++)
        if (fnmatch(job_variables[i], name, 0) == 0)
            return true;
    return false;
}

static void import_ours(bool all, bool leave_job, struct environment *out)
{
    FREED const char **entries = NULL;
    size_t count = 0;
    for (char **entry = environ; *entry; entry++)
        if (strchr(*entry, '=') && (all || text_after(*entry, "SLURM_")) &&
            !(leave_job && describes_job(*entry)))
            APPEND(entries, count, *entry);
    environment_import(out, entries, count);
}

static int import_file(const char *name, struct environment *out, struct error *error)
{
    SCOPED_BUFFER(content);
    uint32_t fd;
    bool is_number = text_to_u32(name, 0, INT32_MAX, &fd, error) == 0;
    if (is_number && fd <= STDERR_FILENO)
        return fail(error, ERROR_CODE_INVALID, "a descriptor must be 3 or higher");
    if ((is_number ? file_read_fd((int)fd, name, MAX_COMMAND, &content, error)
                   : file_read(name, MAX_COMMAND, &content, error)) < 0)
        return -1;
    FREED const char **entries = NULL;
    size_t count = 0;
    const char *entry = buffer_text(&content), *end = entry + content.size;
    for (; entry < end; entry += strlen(entry) + 1) {
        if (*entry && (*entry == '=' || !strchr(entry, '=')))
            return fail(error, ERROR_CODE_INVALID, "\"%.60s\" is not NAME=value", entry);
        if (*entry)
            APPEND(entries, count, entry);
    }
    environment_import(out, entries, count);
    return 0;
}

static int import_selected(const struct submit_request *request, bool for_job, struct arena *arena,
                           struct environment *out, struct error *error)
{
    struct export_list list = parse_export(request, arena);
    if (list.none && (list.all || list.count > 0))
        return fail(error, ERROR_CODE_INVALID,
                    "--export=NONE stands alone; to pass on just some variables, name only them");
    import_ours(list.all, for_job && getenv("SLURM_JOB_ID"), out);
    for (size_t i = 0; i < list.count; i++) {
        size_t length = strcspn(list.items[i], "=");
        const char *name = arena_strndup(arena, list.items[i], length);
        const char *value = list.items[i][length] ? list.items[i] + length + 1 : getenv(name);
        if (length == 0)
            return fail(error, ERROR_CODE_INVALID, "--export has a value without a name: %s",
                        list.items[i]);
        /* As in Slurm, beside ALL a value given to srun is only a default. */
        if (value && !(list.all && !for_job && getenv(name)))
            environment_set(out, name, "%s", value);
    }
    if (request->export_file && import_file(request->export_file, out, error) < 0)
        return fail_within(error, "invalid --export-file specification");
    return 0;
}

int surroundings_of_job(const struct submit_request *request, struct arena *arena,
                        struct environment *out, struct error *error)
{
    const struct job_spec *spec = &request->spec;
    if (import_selected(request, true, arena, out, error) < 0)
        return -1;
    environment_unset(out, WORKING_CLUSTER); /* the new job may be somewhere else */
    if (request->export_list)
        environment_set(out, "SLURM_EXPORT_ENV", "%s", request->export_list);
    uint32_t sample_seconds = request->command.sample_seconds;
    if (sample_seconds)
        environment_set(out, "SLURM_ACCTG_FREQ", "task=%u",
                        sample_seconds == INFINITE32 ? 0 : sample_seconds);
    if (request->command.oom_kill_step)
        environment_set(out, "SLURM_OOM_KILL_STEP", "%d",
                        request->command.oom_kill_step == CHOICE_YES);
    if (spec->distribution == DISTRIBUTION_ARBITRARY)
        environment_set(out, "SLURM_ARBITRARY_NODELIST", "%s", spec->required_nodes);
    return 0;
}

int surroundings_of_step(const struct submit_request *request, struct arena *arena,
                         struct environment *out, struct error *error)
{
    if (import_selected(request, false, arena, out, error) < 0)
        return -1;
    if (request->spec.tasks_per_node)
        environment_set(out, "SLURM_NTASKS_PER_NODE", "%u", request->spec.tasks_per_node);
    return 0;
}

static uint32_t wanted_umask(void)
{
    const char *text = getenv("SLURM_UMASK");
    if (text && *text && !text[strspn(text, "01234567")])
        return strtoul(text, NULL, 8) & ACCESSPERMS;
    mode_t mask = umask(0);
    umask(mask);
    return mask;
}

int surroundings_encode(const struct submit_request *request, const struct environment *environment,
                        struct buffer *out, struct error *error)
{
    struct resource_limit values[RLIMIT_NLIMITS];
    struct step_command command = request->command;
    command.environment = (const char **)environment->entries;
    command.environment_count = environment->count;
    command.has_umask = true;
    command.umask = wanted_umask();
    command.limits = values;
    uint32_t propagated = command.limits_chosen ? request->propagated_limits : ulimits_all();
    for (uint32_t resource = 0; resource < RLIMIT_NLIMITS; resource++) {
        struct rlimit limit;
        if (propagated & 1U << resource && getrlimit(resource, &limit) == 0)
            values[command.limits_count++] = (struct resource_limit){
                .resource = resource,
                .soft = limit.rlim_cur == RLIM_INFINITY ? INFINITE64 : limit.rlim_cur,
            };
    }
    for (size_t i = 0; i < environment->count; i++)
        if (strlen(environment->entries[i]) >= MAX_WORD)
            return fail(error, ERROR_CODE_INVALID,
                        "the variable %.40s... is longer than the %d bytes that Linux allows",
                        environment->entries[i], (int)MAX_WORD);
    wire_encode(&step_command_type, &command, out);
    if (out->size > MAX_COMMAND)
        return fail(error, ERROR_CODE_INVALID,
                    "the arguments and variables take %zu bytes, and the limit is %d; choose the "
                    "variables with --export",
                    out->size, (int)MAX_COMMAND);
    return 0;
}
