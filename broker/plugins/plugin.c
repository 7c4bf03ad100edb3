#include "broker/plugins/plugin.h"

#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "schemas/base/text.h"
#include "schemas/settings/plugin_keys.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name;
    uint32_t version;
} kinds[] = {
    [PLUGIN_AUTH] = { "auth", SLUICE_AUTH_VERSION },
    [PLUGIN_JOB_SUBMIT] = { "job_submit", SLUICE_JOB_SUBMIT_VERSION },
    [PLUGIN_SCHED] = { "sched", SLUICE_SCHED_VERSION },
    [PLUGIN_TASK] = { "task", SLUICE_TASK_VERSION },
    [PLUGIN_SWITCH] = { "switch", SLUICE_SWITCH_VERSION },
};

static struct plugin *latest; /* they are never released, and are reachable from here */
static uint32_t trusted_owner;

static void tell_log(enum sluice_log_level level, const char *line)
{
    static const enum log_level levels[] = { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO,
                                             LOG_LEVEL_DEBUG };
    log_line(level < COUNT_OF(levels) ? levels[level] : LOG_LEVEL_DEBUG, "%s", line);
}

void (*plugin_teller)(enum sluice_log_level level, const char *line) = tell_log;

void plugin_trust_owner(uint32_t uid)
{
    trusted_owner = uid;
}

const char *plugin_option_in(const char *const *options, size_t count, const char *name)
{
    while (count-- > 0) {
        const char *rest = text_after(options[count], name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

static const char *host_parameter(struct sluice_host *host, const char *key)
{
    const struct plugin *plugin = plugin_of(host);
    FREED char *name = xasprintf("%s.%s", plugin->name, key);
    size_t count = 0;
    while (plugin->parameters[count])
        count++;
    return plugin_option_in(plugin->parameters, count, name);
}

PRINTF_LIKE(3, 4)
static void host_log(struct sluice_host *host, enum sluice_log_level level, const char *format, ...)
{
    SCOPED_BUFFER(line);
    buffer_printf(&line, "%s: ", plugin_of(host)->title);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    plugin_teller(level, buffer_text(&line));
}

PRINTF_LIKE(2, 3) static int host_fail(struct sluice_host *host, const char *format, ...)
{
    SCOPED_BUFFER(reason);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&reason, format, arguments);
    va_end(arguments);
    return fail(&plugin_of(host)->failure, ERROR_CODE_PLUGIN, "%s", buffer_text(&reason));
}

int plugin_outcome(struct plugin *plugin, int result, struct error *error)
{
    struct error failure = plugin->failure;
    plugin->failure.code = ERROR_CODE_NONE;
    if (result == 0)
        return 0;
    if (!failure.code)
        return fail(error, ERROR_CODE_PLUGIN, "%s: it failed, and gave no reason", plugin->title);
    *error = failure;
    /* Scripts look for a code's label at the start. */
    return failure.code == ERROR_CODE_PLUGIN ? fail_within(error, "%s", plugin->title) : -1;
}

/* Whoever can replace the file, or a folder above it, can run code with our rights. In a sticky
 * folder others may only add files, and those are then theirs. */
static int check_guarded(const char *path, struct error *error)
{
    FREED char *copy = xstrdup(path);
    for (char *part = copy;; part = dirname(part)) {
        struct stat status;
        if (stat(part, &status) < 0)
            return fail_errno(error, "cannot look at %s", part);
        if (status.st_uid != 0 && status.st_uid != geteuid() && status.st_uid != trusted_owner)
            return fail(error, ERROR_CODE_PLUGIN,
                        "%s belongs to uid %u, who could replace the plugin; run chown root on it",
                        part, status.st_uid);
        bool is_sticky = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX);
        if ((status.st_mode & (S_IWGRP | S_IWOTH)) && !is_sticky)
            return fail(error, ERROR_CODE_PLUGIN,
                        "others can write to %s, and so replace the plugin; run chmod go-w on it",
                        part);
        if (text_equal(part, "/"))
            return 0;
    }
}

/* The prefix keeps Slurm's own plugins, in the same folder, from ever being opened. Returns the
 * real path, for free(). */
static char *find_file(const char *kind, const char *name, const char *folders, struct error *error)
{
    SCOPED_ARENA(arena);
    FREED char *shipped = install_path(PATH_PLUGINS);
    const char *all = folders ? arena_printf(&arena, "%s:%s", folders, shipped) : shipped;
    const char *slurms = NULL;
    for (const char **folder = text_split(&arena, all, ':', &(size_t){ 0 }); *folder; folder++) {
        const char *path = arena_printf(&arena, "%s/sluice_%s_%s.so", *folder, kind, name);
        char *real = realpath(path, NULL);
        if (!real && errno != ENOENT && errno != ENOTDIR) {
            error_set_errno(error, "cannot reach %s", path);
            return NULL;
        }
        /* The file may be a link, which whoever can write beside it could point elsewhere. */
        FREED char *home = real ? realpath(*folder, NULL) : NULL;
        if (real &&
            (check_guarded(real, error) < 0 || check_guarded(home ? home : *folder, error) < 0)) {
            free(real);
            return NULL;
        }
        if (real)
            return real;
        path = arena_printf(&arena, "%s/%s_%s.so", *folder, kind, name);
        slurms = access(path, F_OK) == 0 ? path : slurms;
    }
    if (slurms)
        error_set(error, ERROR_CODE_PLUGIN,
                  "%s is a plugin for Slurm; port it to sluice/plugin.h, as sluice_%s_%s.so",
                  slurms, kind, name);
    else
        error_set(error, ERROR_CODE_PLUGIN, "there is no sluice_%s_%s.so in %s on this host", kind,
                  name, folders ? folders : shipped);
    return NULL;
}

static int check_file(enum plugin_kind kind, const char *name,
                      const struct plugin_settings *settings, struct error *error)
{
    FREED char *path = find_file(kinds[kind].name, name, settings->folders, error);
    return path ? 0 : fail_within(error, "%s/%s", kinds[kind].name, name);
}

int plugins_check_files(const struct plugin_settings *settings,
                        bool (*forgive)(void *context, const struct error *error), void *context,
                        struct error *error)
{
    const char *const lists[][2] = {
        [PLUGIN_AUTH] = { settings->auth, "none" },
        [PLUGIN_JOB_SUBMIT] = { settings->job_submit, BUILT_IN_JOB_SUBMIT },
        [PLUGIN_SCHED] = { settings->sched },
        [PLUGIN_TASK] = { settings->task },
        [PLUGIN_SWITCH] = { settings->fabric },
    };
    SCOPED_ARENA(arena);
    for (enum plugin_kind kind = 0; kind < COUNT_OF(lists); kind++)
        for (const char **name = text_split(&arena, lists[kind][0], ',', &(size_t){ 0 }); *name;
             name++)
            if (!text_list_has(lists[kind][1], *name) &&
                check_file(kind, *name, settings, error) < 0 &&
                !(forgive && forgive(context, error)))
                return -1;
    return 0;
}

static const struct sluice_plugin *open_table(enum plugin_kind kind, const char *name,
                                              const char *folders, struct error *error)
{
    FREED char *path = find_file(kinds[kind].name, name, folders, error);
    if (!path)
        return NULL;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        error_set(error, ERROR_CODE_PLUGIN, "cannot load %s", dlerror());
        return NULL;
    }
    FREED char *symbol = xasprintf("sluice_%s_plugin", kinds[kind].name);
    const struct sluice_plugin *table = dlsym(library, symbol);
    if (table && table->version == kinds[kind].version)
        return table;
    if (table)
        error_set(error, ERROR_CODE_PLUGIN,
                  "%s has version %u of the interface, and this Sluice has %u; build it again "
                  "with the installed sluice/plugin.h",
                  path, table->version, kinds[kind].version);
    else
        error_set(error, ERROR_CODE_PLUGIN, "%s does not export a table named %s", path, symbol);
    dlclose(library);
    return NULL;
}

struct plugin *plugin_load(enum plugin_kind kind, const char *name, const void *built_in,
                           const struct plugin_settings *settings, struct error *error)
{
    const struct sluice_plugin *table =
        built_in ? built_in : open_table(kind, name, settings->folders, error);
    if (!table) {
        error_prefix(error, "%s/%s", kinds[kind].name, name);
        return NULL;
    }
    struct plugin *plugin = xcalloc(1, sizeof *plugin);
    struct arena *arena = &plugin->arena;
    plugin->host = (struct sluice_host){ .cluster = arena_strdup(arena, settings->cluster),
                                         .parameter = host_parameter,
                                         .log = host_log,
                                         .failure = host_fail };
    plugin->name = arena_strdup(arena, name);
    plugin->title = arena_printf(arena, "%s/%s", kinds[kind].name, name);
    plugin->table = table;
    plugin->parameters = text_split(arena, settings->parameters, ',', &(size_t){ 0 });
    plugin->earlier = latest;
    latest = plugin;
    return table->start && plugin_outcome(plugin, table->start(&plugin->host), error) < 0 ? NULL
                                                                                          : plugin;
}

int plugins_load(enum plugin_kind kind, const char *names, const struct plugin_settings *settings,
                 struct plugin_list *list, struct error *error)
{
    SCOPED_ARENA(arena);
    for (const char **name = text_split(&arena, names, ',', &(size_t){ 0 }); *name; name++) {
        if (list->count == MAX_PLUGINS)
            return fail(error, ERROR_CODE_PLUGIN, "there are more than %d plugins", MAX_PLUGINS);
        if (!(list->items[list->count] = plugin_load(kind, *name, NULL, settings, error)))
            return -1;
        list->count++;
    }
    return 0;
}
