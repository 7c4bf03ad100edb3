/* The settings of each trial: a whole slurm.conf, or lines that are laid over the base. */
#include "broker/runtime/site_conf.h"
#include "cli/command/report.h"
#include "cli/sim/study.h"
#include "schemas/base/text.h"

static const char easy_lines[] =
    "PriorityType=priority/basic\n"
    "SchedulerType=sched/backfill\n"
    "SchedulerParameters=bf_job_part_count_reserve=1,bf_max_job_test=50000\n";

static struct settings *load_text(const char *text, struct error *error)
{
    const struct settings_file file = { .path = "/slurm.conf", .text = bytes_of_text(text) };
    return settings_load_version(&(struct settings_version){ .files = &file, .files_count = 1 },
                                 NULL, error);
}

/* Any CPUs will do for a job of such a trace, which is to say that they are those of one node. */
static struct settings *make_machine(uint32_t cpus, struct error *error)
{
    SCOPED_BUFFER(text);
    buffer_printf(&text, "ClusterName=trace\nSelectTypeParameters=CR_Core\nMaxTasksPerNode=%d\n",
                  MAX_NODE_CPUS);
    for (uint32_t first = 0; first < cpus; first += MAX_NODE_CPUS)
        buffer_printf(&text, "NodeName=machine%u CPUs=%u\n", first / MAX_NODE_CPUS,
                      cpus - first < MAX_NODE_CPUS ? cpus - first : MAX_NODE_CPUS);
    buffer_add_text(&text, "PartitionName=all Nodes=ALL Default=YES MaxTime=UNLIMITED\n");
    return load_text(buffer_text(&text), error);
}

static struct settings *load_default_base(const struct workload *workload, struct error *error)
{
    if (workload->cpus)
        return make_machine(workload->cpus, error);
    const char *path = site_conf_find();
    if (workload->is_standard || text_is_empty(path)) {
        error_set(error, ERROR_CODE_INVALID,
                  "%s does not say what machine it is for; give --cpus, or --conf with a "
                  "slurm.conf that has nodes",
                  workload->name);
        return NULL;
    }
    return settings_load(path, error);
}

/* As if the lines ended slurm.conf. `more` has the files that they include, or is NULL. */
static struct settings *lay_over(const struct settings *base, const char *lines,
                                 const struct settings_version *more, struct error *error)
{
    struct settings_version version = base->version;
    size_t more_count = more ? more->files_count : 0;
    FREED struct settings_file *files = xcalloc(version.files_count + more_count, sizeof *files);
    memcpy(files, version.files, version.files_count * sizeof *files);
    for (size_t i = 0; i < more_count; i++)
        files[version.files_count++] = more->files[i];
    SCOPED_BUFFER(text);
    buffer_add(&text, files->text.data, files->text.size);
    buffer_printf(&text, "\n\n%s\n", lines);
    files->text = buffer_bytes(&text);
    version.files = files;
    return settings_load_version(&version, NULL, error);
}

static void report_warnings(const struct settings *settings)
{
    for (size_t i = 0; i < settings->warning_count; i++)
        report_warning("%s", settings->warnings[i]);
}

static int load_file(struct trial *trial, struct error *error)
{
    FREED char *path = realpath(trial->argument, NULL);
    if (!path)
        return fail_errno(error, "cannot open %s", trial->argument);
    trial->settings = settings_load(path, error);
    if (!trial->settings)
        return -1;
    report_warnings(trial->settings);
    return 0;
}

static struct settings *complete(const struct trial *trial, const struct settings *base,
                                 struct error *error)
{
    if (trial->kind == TRIAL_FILE) {
        const struct settings_version *own = &trial->settings->version;
        FREED char *line = xasprintf("Include \"%s\"", own->files->path);
        return lay_over(base, line, own, error);
    }
    if (trial->kind != TRIAL_LINES)
        return lay_over(base, trial->kind == TRIAL_EASY ? easy_lines : "", NULL, error);
    /* Alone, so that their warnings stand out. Lines about nodes and partitions need the rest. */
    OWNED(settings_destroy)
    struct settings *alone = settings_parse(trial->lines, "--try", error);
    if (alone)
        report_warnings(alone);
    return lay_over(base, trial->lines, NULL, error);
}

static const char *name_of(const struct trial *trial, bool has_own_machine)
{
    if (trial->kind == TRIAL_BASE)
        return has_own_machine ? "defaults" : "slurm.conf";
    return trial->kind == TRIAL_EASY ? "EASY" : trial->argument;
}

static bool is_whole(const struct trial *trial)
{
    return trial->settings && trial->settings->node_count;
}

int study_configure(struct study *study, struct error *error)
{
    struct trial *const end = study->trials + study->trial_count;
    const struct settings *base = NULL;
    for (struct trial *trial = study->trials; trial < end; trial++) {
        if (trial->kind == TRIAL_FILE && load_file(trial, error) < 0)
            return -1;
        if (!base && is_whole(trial))
            base = trial->settings;
    }
    OWNED(settings_destroy) struct settings *default_base = NULL;
    if (!base && !(base = default_base = load_default_base(&study->workload, error)))
        return -1;
    bool has_own_machine = default_base && study->workload.cpus;
    for (struct trial *trial = study->trials; trial < end; trial++) {
        trial->name = name_of(trial, has_own_machine);
        if (!is_whole(trial)) {
            struct settings *completed = complete(trial, base, error);
            if (!completed)
                return fail_within(error, "%s", trial->name);
            settings_destroy(&trial->settings);
            trial->settings = completed;
        }
        trial->plan.settings = &trial->settings->version;
        /* Nothing else in EASY depends on how long a second is. */
        trial->plan.exact_limits = trial->kind == TRIAL_EASY && has_own_machine &&
                                   !study->dump_count && !study->command_count &&
                                   !study->has_live_accounts && study->workload.has_odd_limits;
    }
    return 0;
}
