#include "schemas/settings/plugin_keys.h"

#include "schemas/base/text.h"

enum { MAX_PLUGIN_NAME = 64, USUAL_FIRST_PORT = 12000, USUAL_LAST_PORT = 12999 };

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"

/* In lower case, and without the kind. */
static const char *short_name(const struct assignment *assignment, const char *kind,
                              const char *name)
{
    name = lower_case_copy(&assignment->settings->arena, name);
    return text_after(name, kind) ? text_after(name, kind) : name;
}

static int plugin_name_add(const struct assignment *assignment, const char *kind, const char *name,
                           const char **list, struct error *error)
{
    struct arena *arena = &assignment->settings->arena;
    name = short_name(assignment, kind, name);
    if (!*name || strlen(name) > MAX_PLUGIN_NAME || name[strspn(name, NAME_CHARACTERS)])
        return fail(error, ERROR_CODE_INVALID,
                    "\"%.100s\" is no plugin's name, which has up to %d letters, digits, _ and -",
                    name, MAX_PLUGIN_NAME);
    if (text_list_has(*list, name))
        return 0;
    size_t count = 0;
    if (*list)
        text_split(arena, *list, ',', &count);
    if (count == MAX_PLUGINS)
        return fail(error, ERROR_CODE_INVALID, "there may be %d plugins of a kind", MAX_PLUGINS);
    *list = *list ? arena_printf(arena, "%s,%s", *list, name) : name;
    return 0;
}

int plugin_name_take(const struct assignment *assignment, const char *kind, const char *item,
                     const char *built_in, const char **list, struct error *error)
{
    const char *name = short_name(assignment, kind, item);
    if (assignment->settings->plugin_folders || text_list_has(built_in, name))
        return plugin_name_add(assignment, kind, name, list, error);
    if (!looks_like_one_of(name, built_in)) {
        warn_not_built(assignment, item);
        return 0;
    }
    struct error slip;
    choose_word(name, built_in, &slip);
    return fail(error, slip.code, "%s If it is a plugin of the site's, set PluginDir",
                slip.message);
}

/* Slurm's other ways to tell who calls all come to the kernel's word. */
static int parse_auth_type(const struct assignment *assignment, struct error *error)
{
    assignment->settings->trusts_callers =
        text_equal(short_name(assignment, "auth/", assignment->value), "none");
    return 0;
}

static int parse_auth_plugin(const struct assignment *assignment, struct error *error)
{
    const char **name = &assignment->settings->plugins.auth;
    *name = NULL;
    return plugin_name_add(assignment, "auth/", assignment->value, name, error);
}

/* Of all that it may hold, only the socket of munged means anything here. */
static int parse_auth_info(const struct assignment *assignment, struct error *error)
{
    struct settings *settings = assignment->settings;
    size_t count;
    const char **items = text_split(&settings->arena, assignment->value, ',', &count);
    settings->munge_socket = NULL;
    for (size_t i = 0; i < count; i++)
        if (*items[i] == '/' || text_after(items[i], "socket="))
            settings->munge_socket = *items[i] == '/' ? items[i] : text_after(items[i], "socket=");
    return 0;
}

static int parse_job_submit(const struct assignment *assignment, struct error *error)
{
    static const char slurms[] = "cnode,cray,cray_aries,defaults,logging,partition,pbs,throttle";
    const char **list = &assignment->settings->plugins.job_submit;
    size_t count;
    const char **items = text_split(&assignment->settings->arena, assignment->value, ',', &count);
    *list = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *name = short_name(assignment, "job_submit/", items[i]);
        if (text_list_has(slurms, name))
            warn_not_built(assignment, items[i]);
        else if (!text_equal(name, "none") &&
                 plugin_name_take(assignment, "job_submit/", items[i], BUILT_IN_JOB_SUBMIT, list,
                                  error) < 0)
            return -1;
    }
    return 0;
}

static int parse_scheduler_plugin(const struct assignment *assignment, struct error *error)
{
    const char **name = &assignment->settings->plugins.sched;
    *name = NULL;
    if (text_equal(short_name(assignment, "sched/", assignment->value), "none"))
        return 0;
    return plugin_name_add(assignment, "sched/", assignment->value, name, error);
}

static int parse_switch_type(const struct assignment *assignment, struct error *error)
{
    static const char slurms[] =
        "cray,cray_aries,elan,federation,generic,hpe_slingshot,nrt,nvidia_imex";
    struct settings *settings = assignment->settings;
    const char *name = short_name(assignment, "switch/", assignment->value);
    settings->plugins.fabric = NULL;
    if (text_list_has(slurms, name))
        warn_not_built(assignment, assignment->value);
    else if (!text_list_has(BUILT_IN_SWITCH, name) &&
             plugin_name_take(assignment, "switch/", assignment->value, BUILT_IN_SWITCH,
                              &settings->plugins.fabric, error) < 0)
        return -1;
    settings->reserves_ports = settings->plugins.fabric || text_equal(name, "ports");
    return 0;
}

static int parse_switch_parameters(const struct assignment *assignment, struct error *error)
{
    struct settings *settings = assignment->settings;
    size_t count;
    const char **items = text_split(&settings->arena, assignment->value, ',', &count);
    settings->ports_per_step = 0;
    for (size_t i = 0; i < count; i++) {
        const char *number = text_after(items[i], "ports_per_step=");
        if (!number)
            warn_not_built(assignment, items[i]);
        else if (text_to_u32(number, 0, UINT16_MAX, &settings->ports_per_step, error) < 0)
            return fail_within(error, "ports_per_step");
    }
    return 0;
}

static int parse_parameters(const struct assignment *assignment, struct error *error)
{
    struct settings *settings = assignment->settings;
    size_t count;
    const char **items = text_split(&settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        size_t name = strspn(items[i], NAME_CHARACTERS);
        if (!name || items[i][name] != '.' || !strchr(items[i], '='))
            return fail(error, ERROR_CODE_INVALID,
                        "write PLUGIN.KEY=VALUE, as in lua.memory=256, not \"%.100s\"", items[i]);
    }
    settings->plugins.parameters = count ? assignment->value : NULL;
    return 0;
}

const struct value_type auth_type_value = { parse_auth_type, NULL };
const struct value_type auth_plugin_value = { parse_auth_plugin, NULL };
const struct value_type auth_info_value = { parse_auth_info, NULL };
const struct value_type job_submit_plugins_value = { parse_job_submit, NULL };
const struct value_type scheduler_plugin_value = { parse_scheduler_plugin, NULL };
const struct value_type switch_type_value = { parse_switch_type, NULL };
const struct value_type switch_parameters_value = { parse_switch_parameters, NULL };
const struct value_type plugin_parameters_value = { parse_parameters, NULL };

/* An old PluginDir may be anything, for as long as nothing is to be loaded from it. */
static int check_folders(struct reading *reading, const char *name, const char *key,
                         const char *built_in, struct error *error)
{
    const char *folders = reading->settings->plugin_folders;
    if (!folders)
        return fail_at(
            error, place_of(reading, key),
            "%s: \"%s\" is not one of %s; if it is a plugin of the site's, set PluginDir", key,
            name, built_in);
    size_t count;
    const char **items = text_split(&reading->scratch, folders, ':', &count);
    for (size_t i = 0; i < count; i++)
        if (*items[i] != '/')
            return fail_at(error, place_of(reading, "PluginDir"),
                           "PluginDir: give absolute paths, with colons between them");
    return 0;
}

static int check_names(struct reading *reading, struct error *error)
{
    struct plugin_settings *plugins = &reading->settings->plugins;
    const struct {
        const char *key, *names, *built_in;
    } kinds[] = {
        { "AuthPlugin", plugins->auth, BUILT_IN_AUTH },
        { "JobSubmitPlugins", plugins->job_submit, BUILT_IN_JOB_SUBMIT },
        { "SchedulerPlugin", plugins->sched, "none" },
        { "TaskPlugin", plugins->task, BUILT_IN_TASK },
        { "SwitchType", plugins->fabric, BUILT_IN_SWITCH },
    };
    SCOPED_BUFFER(all);
    bool needs_folders = false;
    size_t count;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        const char **names = text_split(&reading->scratch, kinds[kind].names, ',', &count);
        for (size_t i = 0; i < count; i++) {
            buffer_printf(&all, "%s,", names[i]);
            if (text_list_has(kinds[kind].built_in, names[i]))
                continue;
            needs_folders = true;
            if (check_folders(reading, names[i], kinds[kind].key, kinds[kind].built_in, error) < 0)
                return -1;
        }
    }
    plugins->folders = needs_folders ? reading->settings->plugin_folders : NULL;
    const char **items = text_split(&reading->scratch, plugins->parameters, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const char *name = arena_strndup(&reading->scratch, items[i], strcspn(items[i], "."));
        if (!text_list_has(buffer_text(&all), name))
            warn_at(reading->settings, place_of(reading, "PluginParameters"),
                    "PluginParameters=%.200s has no effect, since no plugin %s is in use", items[i],
                    name);
    }
    return 0;
}

static void settle_auth(struct reading *reading)
{
    struct settings *settings = reading->settings;
    struct plugin_settings *plugins = &settings->plugins;
    const char *key = place_of(reading, "AuthPlugin").file ? "AuthPlugin" : "AuthType";
    if (settings->trusts_callers && text_equal(key, "AuthType"))
        plugins->auth = "none";
    if (text_equal(plugins->auth, "kernel"))
        plugins->auth = NULL;
    if (text_equal(plugins->auth, "none"))
        warn_at(settings, place_of(reading, key),
                "%s=auth/none lets anybody act as any user, root too; it is only for tests", key);
    if (text_equal(plugins->auth, "munge") && settings->munge_socket)
        plugins->parameters =
            arena_printf(&settings->arena, "munge.socket=%s,%s", settings->munge_socket,
                         plugins->parameters ? plugins->parameters : "");
}

static int settle_ports(struct reading *reading, struct error *error)
{
    struct settings *settings = reading->settings;
    struct place place = place_of(reading, "SwitchParameters");
    if (settings->reserves_ports && !settings->first_port) {
        settings->first_port = USUAL_FIRST_PORT;
        settings->last_port = USUAL_LAST_PORT;
    }
    if (settings->ports_per_step && !settings->reserves_ports)
        return fail_at(error, place, "ports_per_step needs SwitchType=switch/ports, or a plugin");
    if (settings->ports_per_step > settings->last_port - settings->first_port + 1)
        return fail_at(error, place, "ports_per_step is more than the range %u-%u of MpiParams",
                       settings->first_port, settings->last_port);
    return 0;
}

static int read_script(struct reading *reading, const char *conf, struct error *error)
{
    struct settings *settings = reading->settings;
    if (!conf || !text_list_has(settings->plugins.job_submit, "lua"))
        return 0;
    const char *path = arena_printf(&reading->scratch, "%.*s" JOB_SUBMIT_SCRIPT,
                                    (int)(basename(conf) - conf), conf);
    SCOPED_BUFFER(text);
    if (!sources_have(&reading->sources, path))
        return 0;
    if (sources_read(&reading->sources, path, MAX_SCRIPT, &text, error) < 0)
        return -1;
    settings->job_submit_text = arena_strdup(&settings->arena, buffer_text(&text));
    return 0;
}

int finish_plugins(struct reading *reading, const char *conf_path, struct error *error)
{
    struct settings *settings = reading->settings;
    struct plugin_settings *plugins = &settings->plugins;
    plugins->cluster = settings->cluster_name;
    plugins->step_seconds = settings->site.common_seconds;
    settle_auth(reading);
    if (check_names(reading, error) < 0 || read_script(reading, conf_path, error) < 0)
        return -1;
    const char *const texts[][2] = { { "PluginDir", plugins->folders },
                                     { "PluginParameters", plugins->parameters } };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i][1] && strlen(texts[i][1]) > MAX_PATH)
            return fail_at(error, place_of(reading, texts[i][0]), "%s is longer than %d bytes",
                           texts[i][0], MAX_PATH);
    return settle_ports(reading, error);
}
