/* Loading a plugin, and being its host. A plugin stays for the life of the process, so daemons load
 * theirs in a helper. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"
#include "schemas/public/plugin.h"

enum plugin_kind { PLUGIN_AUTH, PLUGIN_JOB_SUBMIT, PLUGIN_SCHED, PLUGIN_TASK, PLUGIN_SWITCH };

struct plugin {
    struct sluice_host host;
    const char *name, *title; /* as in private_tmp, and task/private_tmp */
    const void *table;
    const char **parameters; /* all plugins', with a NULL after the last */
    struct error failure;    /* of the call that is under way */
    struct arena arena;
    struct plugin *earlier;
};

struct plugin_list {
    struct plugin *items[MAX_PLUGINS];
    size_t count;
};

/* Where plugins' lines go. By default that is the log. */
extern void (*plugin_teller)(enum sluice_log_level level, const char *line);

/* Besides root and this process's user, one more may own the files of plugins. */
void plugin_trust_owner(uint32_t uid);

/* Starts the plugin. Without a `built_in` table, that comes from a file. */
struct plugin *plugin_load(enum plugin_kind kind, const char *name, const void *built_in,
                           const struct plugin_settings *settings, struct error *error);
/* Adds each of the names, which have commas. */
int plugins_load(enum plugin_kind kind, const char *names, const struct plugin_settings *settings,
                 struct plugin_list *list, struct error *error);
/* Whether the files of all that the settings name are there and guarded; it opens none. It goes on
 * after a failure if `forgive`, which may be NULL, returns true. */
int plugins_check_files(const struct plugin_settings *settings,
                        bool (*forgive)(void *context, const struct error *error), void *context,
                        struct error *error);

/* Turns what a call returned into 0, or -1 and an error that names the plugin. */
int plugin_outcome(struct plugin *plugin, int result, struct error *error);

static inline struct plugin *plugin_of(struct sluice_host *host)
{
    return CONTAINER_OF(host, struct plugin, host);
}

/* The value of the last `name=value` among the options, or NULL. */
const char *plugin_option_in(const char *const *options, size_t count, const char *name);
