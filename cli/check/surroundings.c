#include "cli/check/surroundings.h"

#include "broker/plugins/plugin.h"
#include "schemas/base/text.h"
#include "schemas/settings/plugin_keys.h"

#include <glob.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each says what is wrong with a value, or NULL. */
typedef const char *examiner(const char *value);

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111);
}

/* It may be a pattern, or have arguments after it. */
static const char *examine_program(const char *value)
{
    FREED char *pattern = xstrndup(value, strcspn(value, " "));
    glob_t found;
    const char *trouble = NULL;
    if (is_program(value))
        return NULL;
    if (glob(pattern, 0, NULL, &found) != 0)
        return "there is no such program on this host";
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!is_program(found.gl_pathv[i]))
            trouble = "it cannot be executed on this host";
    globfree(&found);
    return trouble;
}

static const char *examine_folder(const char *value)
{
    struct stat status;
    bool is_there = stat(value, &status) == 0 && S_ISDIR(status.st_mode);
    return is_there ? NULL : "there is no such folder on this host";
}

static const char *examine_folder_above(const char *value)
{
    FREED char *copy = xstrdup(value);
    return examine_folder(dirname(copy)) ? "its folder is not on this host" : NULL;
}

static const char *examine_user(const char *value)
{
    bool is_uid = !value[strspn(value, "0123456789")];
    return is_uid || getpwnam(value) ? NULL : "this host knows no such user";
}

#define ON_CONTROLLERS "the controllers need it"
#define ON_NODES "the nodes need it"

static const struct {
    const char *keys;
    examiner *examine;
    const char *consequence;
} needs[] = {
    { "Prolog,Epilog", examine_program, "a node without it drains at its first job" },
    { "TaskProlog", examine_program, "tasks fail on a node without it" },
    { "TaskEpilog,HealthCheckProgram,RebootProgram,UnkillableStepProgram", examine_program,
      ON_NODES },
    { "PrologSlurmctld,EpilogSlurmctld,MailProg", examine_program, ON_CONTROLLERS },
    { "SrunProlog,SrunEpilog", examine_program, "hosts that run srun need it" },
    { "TmpFS,CgroupMountpoint,JobCheckpointDir,SlurmdSpoolDir", examine_folder, ON_NODES },
    { "ArchiveDir,StateSaveLocation", examine_folder, ON_CONTROLLERS },
    { "SlurmdLogFile,SlurmdPidFile", examine_folder_above, ON_NODES },
    { "SlurmctldLogFile,SlurmctldPidFile", examine_folder_above, ON_CONTROLLERS },
    { "SlurmUser", examine_user, ON_CONTROLLERS },
};

static void check_needs(struct findings *findings, struct finding setting)
{
    if (setting.verdict != VERDICT_HONOURED || text_is_empty(setting.value))
        return;
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        const char *trouble =
            text_list_has(needs[i].keys, setting.key) ? needs[i].examine(setting.value) : NULL;
        if (!trouble)
            continue;
        FREED char *text = xasprintf("%s; %s", trouble, needs[i].consequence);
        setting.verdict = VERDICT_WARNING;
        setting.text = text;
        findings_add(findings, setting);
    }
}

static void warn_of_file(struct findings *findings, const char *conf, const char *text)
{
    findings_add(findings, (struct finding){ VERDICT_WARNING, { conf, 0 }, .text = text });
}

static void check_groups(const char *conf, const struct settings *settings,
                         struct findings *findings)
{
    enum { MOST_LOOKED_UP = 256 }; /* each may be a trip to the directory */
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(seen);
    SCOPED_BUFFER(unknown);
    size_t count = 0;
    for (size_t i = 0; i < settings->partition_count; i++) {
        const char *groups = settings->partitions[i].allow_groups;
        for (const char **name = text_split(&arena, groups ? groups : "", ',', &(size_t){ 0 });
             *name; name++) {
            if (text_list_has(buffer_text(&seen), *name) || count++ >= MOST_LOOKED_UP)
                continue;
            buffer_printf(&seen, "%s,", *name);
            const struct group *group = getgrnam(*name);
            if (!group || !text_equal(group->gr_name, *name))
                buffer_printf(&unknown, "%s%s", unknown.size ? ", " : "", *name);
        }
    }
    if (unknown.size)
        warn_of_file(findings, conf,
                     arena_printf(&arena,
                                  "AllowGroups names groups that this host does not know by that "
                                  "spelling: %.300s. They admit nobody unless the controller does",
                                  buffer_text(&unknown)));
}

struct subject {
    const char *conf;
    struct findings *findings;
};

static bool warn_of_plugin(void *context, const struct error *error)
{
    const struct subject *subject = context;
    FREED char *text = xasprintf("%s; the controller needs it, unless you take it or PluginDir out",
                                 error->message);
    warn_of_file(subject->findings, subject->conf, text);
    return true;
}

static void check_plugins(const char *conf, const struct settings *settings,
                          struct findings *findings)
{
    const struct plugin_settings *plugins = &settings->plugins;
    if (plugins->folders)
        plugins_check_files(plugins, warn_of_plugin, &(struct subject){ conf, findings },
                            &(struct error){ 0 });
    if (text_list_has(plugins->job_submit, "lua") && !settings->job_submit_text &&
        !(plugins->parameters && strstr(plugins->parameters, "lua.script=")))
        warn_of_file(findings, conf,
                     "there is no " JOB_SUBMIT_SCRIPT " beside it; the controller does not start "
                     "without one");
}

static void check_is_usable(const char *conf, const struct settings *settings,
                            struct findings *findings)
{
    bool has_default = false;
    for (size_t i = 0; i < settings->partition_count; i++)
        has_default |= settings->partitions[i].is_default;
    if (findings->totals[VERDICT_ERROR])
        return;
    if (!settings->node_count)
        warn_of_file(findings, conf, "there is no NodeName line; no job runs until a node joins");
    if (!settings->partition_count)
        warn_of_file(findings, conf,
                     "there is no partition; add PartitionName=main Nodes=ALL Default=YES");
    else if (!has_default)
        warn_of_file(findings, conf, "no partition has Default=YES, so each job must name one");
}

/* Slurm's other files, which Sluice does not read. */
// clang-format off
static const struct {
    const char *name;
    enum verdict verdict;
    const char *text;
} neighbours[] = {
    { "slurmdbd.conf", VERDICT_NOT_NEEDED, "There is no slurmdbd. Move its Purge and Archive settings into slurm.conf." },
    { "acct_gather.conf", VERDICT_NOT_NEEDED, "It only sets up the plugins that the AcctGather settings name." },
    { "burst_buffer.conf", VERDICT_NOT_NEEDED, "It only sets up the plugin that BurstBufferType names." },
    { "helpers.conf", VERDICT_NOT_NEEDED, "It only sets up the plugin that NodeFeaturesPlugins names." },
    { "job_container.conf", VERDICT_NOT_NEEDED, "It only sets up the plugin that JobContainerType names." },
    { "mpi.conf", VERDICT_UNSUPPORTED, "It is not read; PMIx is served with fixed settings." },
    { "oci.conf", VERDICT_UNSUPPORTED, "--container is refused; run the container's runtime as the command." },
    { "resources.yaml", VERDICT_UNSUPPORTED, "There are no hierarchical resources; the Licenses line counts for the whole cluster." },
    { "topology.yaml", VERDICT_UNSUPPORTED, "It is not read; write the tree of switches into topology.conf." },
};
// clang-format on

void check_surroundings(const char *conf, const struct settings *settings,
                        struct findings *findings)
{
    for (size_t i = 0, count = findings->count; i < count; i++)
        check_needs(findings, findings->items[i]);
    check_groups(conf, settings, findings);
    check_plugins(conf, settings, findings);
    check_is_usable(conf, settings, findings);
    const char *slash = strrchr(conf, '/');
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        FREED char *path =
            xasprintf("%.*s%s", slash ? (int)(slash + 1 - conf) : 0, conf, neighbours[i].name);
        if (access(path, F_OK) == 0)
            findings_add(
                findings,
                (struct finding){ neighbours[i].verdict, { path, 0 }, .text = neighbours[i].text });
    }
}
