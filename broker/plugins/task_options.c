#include "broker/plugins/task_options.h"

const struct sluice_option *task_options_of(const struct plugin *plugin)
{
    static const struct sluice_option none;
    const struct sluice_task_plugin *table = plugin->table;
    return table->options ? table->options : &none;
}

int task_option_check(const struct plugin_list *plugins, const char *given, struct error *error)
{
    for (size_t i = 0; i < plugins->count; i++) {
        struct plugin *plugin = plugins->items[i];
        for (const struct sluice_option *option = task_options_of(plugin); option->name; option++) {
            const char *value = plugin_option_in(&given, 1, option->name);
            if (!value)
                continue;
            if (*value && !option->argument)
                return fail(error, ERROR_CODE_INVALID, "--%s takes no argument", option->name);
            return option->check
                       ? plugin_outcome(plugin, option->check(&plugin->host, value), error)
                       : 0;
        }
    }
    return fail(error, ERROR_CODE_PLUGIN, "no plugin in TaskPlugin has the option --%.*s",
                (int)strcspn(given, "="), given);
}
