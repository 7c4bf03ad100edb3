#include "schemas/settings/containment.h"

#include "schemas/base/text.h"
#include "schemas/settings/plugin_keys.h"
#include "schemas/values/sampling.h"
#include "schemas/values/ulimits.h"

#include <ctype.h>
#include <strings.h>

enum { DEFAULT_SAMPLE_SECONDS = 30, MAX_PERCENT = 1000000 };

/* The plugin's kind, as in task/, may be left out. */
static int choose_plugin(const char *name, const char *kind, const char *choices,
                         struct error *error)
{
    bool has_kind = strncasecmp(name, kind, strlen(kind)) == 0;
    return choose_word(has_kind ? name + strlen(kind) : name, choices, error);
}

/* A subreaper finds all that linuxproc and pgid would, and more. */
static int parse_proctrack(const struct assignment *assignment, struct error *error)
{
    enum { CGROUP, LINUXPROC, PGID };
    int choice = choose_plugin(assignment->value, "proctrack/",
                               "cgroup,linuxproc,pgid,cray_aries,cray,lua,sgi_job,rms,aix", error);
    if (choice > PGID)
        warn_not_built(assignment, assignment->value);
    assignment->settings->proctrack_cgroup = choice == CGROUP;
    return choice < 0 ? -1 : 0;
}

static int parse_task_plugin(const struct assignment *assignment, struct error *error)
{
    enum { CGROUP, AFFINITY, NONE };
    struct settings *settings = assignment->settings;
    settings->task_cgroup = settings->task_affinity = false;
    settings->plugins.task = NULL;
    size_t count;
    const char **items = text_split(&settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        int choice = choose_plugin(items[i], "task/", BUILT_IN_TASK ",cray_aries,cray", error);
        if (choice < 0 && plugin_name_take(assignment, "task/", items[i], BUILT_IN_TASK,
                                           &settings->plugins.task, error) < 0)
            return -1;
        if (choice > NONE)
            warn_not_built(assignment, items[i]);
        settings->task_cgroup |= choice == CGROUP;
        settings->task_affinity |= choice == AFFINITY;
    }
    return 0;
}

static int parse_gather_type(const struct assignment *assignment, struct error *error)
{
    const char *kind = text_after(assignment->value, "jobacct/") ? "jobacct/" : "jobacct_gather/";
    int choice = choose_plugin(assignment->value, kind, "none,linux,cgroup,aix,log", error);
    assignment->settings->containment.samples = choice > 0;
    return choice < 0 ? -1 : 0;
}

static int parse_gather_frequency(const struct assignment *assignment, struct error *error)
{
    struct sampling sampling;
    if (sampling_parse(assignment->value, &sampling, error) < 0)
        return -1;
    if (sampling.profile)
        warn_not_built(assignment, sampling.profile);
    assignment->settings->containment.sample_seconds =
        sampling.has_task ? sampling.task_seconds : DEFAULT_SAMPLE_SECONDS;
    return 0;
}

static int parse_gather_parameters(const struct assignment *assignment, struct error *error)
{
    enum { KILL, NO_SHARED, USE_PSS };
    struct containment *containment = &assignment->settings->containment;
    unsigned chosen = 0;
    size_t count;
    const char **items = text_split(&assignment->settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        /* The last three ask for what is so anyway. One of Slurm's manuals has NoShare. */
        int choice = choose_item(
            assignment, text_equal_nocase(items[i], "NoShare") ? "NoShared" : items[i],
            "OverMemoryKill,NoShared,UsePss,NoOverMemoryKill,no_file_cache,DisableGPUAcct", error);
        if (choice < 0)
            return -1;
        chosen |= choice == ITEM_UNKNOWN ? 0 : 1U << choice;
    }
    if (chosen & 1U << NO_SHARED && chosen & 1U << USE_PSS)
        return fail(error, ERROR_CODE_INVALID, "NoShared and UsePss exclude each other; drop one");
    containment->over_memory_kill = chosen & 1U << KILL;
    containment->measure = chosen & 1U << USE_PSS     ? MEMORY_MEASURE_PROPORTIONAL
                           : chosen & 1U << NO_SHARED ? MEMORY_MEASURE_UNSHARED
                                                      : MEMORY_MEASURE_RESIDENT;
    return 0;
}

static int check_limits(const struct assignment *assignment, struct error *error)
{
    uint32_t set;
    return ulimits_parse(assignment->value, &set, error);
}

const struct value_type proctrack_value = { parse_proctrack, NULL };
const struct value_type task_plugin_value = { parse_task_plugin, NULL };
const struct value_type gather_type_value = { parse_gather_type, NULL };
const struct value_type gather_frequency_value = { parse_gather_frequency, NULL };
const struct value_type gather_parameters_value = { parse_gather_parameters, NULL };
const struct value_type limits_value = { check_limits, NULL };

static int parse_percent(const struct assignment *assignment, struct error *error)
{
    char *rest;
    double percent = strtod(assignment->value, &rest);
    if (!isdigit((unsigned char)*assignment->value) || (*rest && !text_equal(rest, "%")) ||
        percent > MAX_PERCENT)
        return fail(error, ERROR_CODE_INVALID,
                    "\"%s\" is not a percentage from 0 to %d, such as 100 or 101.5",
                    assignment->value, MAX_PERCENT);
    *(uint32_t *)assignment->field = (uint32_t)(percent * ONE_PERCENT * 2 + 1) / 2; /* rounded */
    return 0;
}

static int parse_mountpoint(const struct assignment *assignment, struct error *error)
{
    if (*assignment->value != '/' || strlen(assignment->value) > MAX_PATH)
        return fail(error, ERROR_CODE_INVALID, "write an absolute path of at most %d bytes",
                    (int)MAX_PATH);
    return text_value.parse(assignment, error);
}

static const struct value_type percent_value = { parse_percent, NULL };
static const struct value_type mountpoint_value = { parse_mountpoint, NULL };

#define FIELD(field, c_type, value_type) \
    KEY_FIELD(struct cgroup_settings, field, c_type, value_type)
#define FLAG(field) FLAG_IN(struct cgroup_settings, field)
#define PERCENT(field) FIELD(field, uint32_t, percent_value)

static const struct key keys[] = {
    { "CgroupMountpoint", FIELD(mountpoint, const char *, mountpoint_value),
      .fallback = "/sys/fs/cgroup" },
    { "ConstrainCores", FLAG(constrain_cores), .fallback = "no" },
    { "ConstrainDevices", FLAG(constrain_devices), .fallback = "no" },
    { "ConstrainRAMSpace", FLAG(constrain_ram), .fallback = "no" },
    { "ConstrainSwapSpace", FLAG(constrain_swap), .fallback = "no" },
    { "AllowedRAMSpace", PERCENT(allowed_ram), .fallback = "100" },
    { "AllowedSwapSpace", PERCENT(allowed_swap), .fallback = "0" },
    { "MaxRAMPercent", PERCENT(max_ram), .fallback = "100" },
    { "MaxSwapPercent", PERCENT(max_swap), .fallback = "100" },
    { "MinRAMSpace", SIZE_IN(struct cgroup_settings, min_ram), .fallback = "30" },

    /* A daemon works beneath its own cgroup: it mounts nothing, and asks systemd for nothing. */
    { "AllowedDevicesFile", NOT_NEEDED },
    { "CgroupAutomount", NOT_NEEDED },
    { "CgroupReleaseAgentDir", NOT_NEEDED },
    { "CgroupSlice", NOT_NEEDED },
    { "EnableControllers", NOT_NEEDED },
    { "IgnoreSystemd", NOT_NEEDED },
    { "IgnoreSystemdOnFailure", NOT_NEEDED },
    { "SystemdTimeout", NOT_NEEDED },

    /* Of cgroup v1. In v2 the kernel's memory counts with the rest. */
    { "AllowedKmemSpace", NOT_NEEDED },
    { "ConstrainKmemSpace", NOT_NEEDED },
    { "MaxKmemPercent", NOT_NEEDED },
    { "MinKmemSpace", NOT_NEEDED },

    { "CgroupJobIdPaths", NOT_BUILT, .fallback = "no" },
    { "CgroupPlugin", NOT_BUILT, .fallback = "autodetect", .harmless = "cgroup/v2" },
    { "EnableExtraControllers", NOT_BUILT },
    { "MemorySwappiness", NOT_BUILT },
    { "SignalChildrenProcesses", NOT_BUILT, .fallback = "yes" },
    { "TaskAffinity", NOT_BUILT, .fallback = "no" },
};

static const struct key_table cgroup_keys = { "cgroup.conf", keys, COUNT_OF(keys) };

static bool is_cgroup_key(const char *name)
{
    return key_find(&cgroup_keys, name);
}

static int read_line(void *context, const struct line *line, struct error *error)
{
    struct settings *settings = context;
    for (const struct pair *pair = line->pairs; pair < line->pairs + line->count; pair++) {
        const struct key *key = key_require(&cgroup_keys, pair, error);
        if (!key || key_assign(settings, key, pair, &settings->cgroup_conf, error) < 0)
            return -1;
        if (key->type == &flag_value && !settings->task_cgroup &&
            *(const bool *)((const char *)&settings->cgroup_conf + key->offset))
            warn_at(settings, pair->place,
                    "%s has no effect, since TaskPlugin in slurm.conf lacks task/cgroup",
                    key->name);
    }
    return 0;
}

static int read_cgroup_conf(struct settings *settings, struct sources *sources, const char *conf,
                            struct error *error)
{
    SCOPED_BUFFER(copy);
    struct line_reader reader = { .arena = &settings->arena,
                                  .sources = sources,
                                  .cluster_name = &settings->cluster_name,
                                  .is_key = is_cgroup_key,
                                  .take = read_line,
                                  .context = settings,
                                  .findings = settings->findings,
                                  .copy = &copy };
    if (lines_read_beside(&reader, conf, "cgroup.conf", error) < 0)
        return -1;
    if (copy.size)
        settings->cgroup_conf_text = arena_strdup(&settings->arena, buffer_text(&copy));
    return 0;
}

static uint32_t limits_in(const struct settings *settings, const char *name)
{
    const struct key *key = key_find(&cluster_keys, name);
    const char *value = settings->in_force[key - cluster_keys.keys];
    uint32_t set;
    struct error checked_already;
    ulimits_parse(value ? value : key->fallback, &set, &checked_already);
    return set;
}

int finish_containment(struct settings *settings, struct sources *sources, const char *conf,
                       struct error *error)
{
    struct containment *containment = &settings->containment;
    struct cgroup_settings *cgroups = &settings->cgroup_conf;
    containment->withheld_limits = ~limits_in(settings, "PropagateResourceLimits") |
                                   limits_in(settings, "PropagateResourceLimitsExcept");
    keys_assign_defaults(settings, &cgroup_keys, cgroups);
    if (conf && read_cgroup_conf(settings, sources, conf, error) < 0)
        return -1;
    if (!settings->task_cgroup)
        *cgroups = (struct cgroup_settings){ .mountpoint = cgroups->mountpoint };
    if (settings->task_cgroup || settings->proctrack_cgroup)
        containment->cgroups = cgroups;
    if (containment->over_memory_kill && (!containment->samples || !containment->sample_seconds)) {
        warn_at(settings, (struct place){ conf, 0 },
                "JobAcctGatherParams=OverMemoryKill has no effect without samples; set "
                "JobAcctGatherType=jobacct_gather/linux, and a JobAcctGatherFrequency above 0");
        containment->over_memory_kill = false;
    }
    return 0;
}

bool containment_constrains(const struct containment *containment)
{
    const struct cgroup_settings *cgroups = containment ? containment->cgroups : NULL;
    return cgroups && (cgroups->constrain_cores || cgroups->constrain_ram ||
                       cgroups->constrain_swap || cgroups->constrain_devices);
}
