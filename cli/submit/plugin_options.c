#include "cli/submit/plugin_options.h"

#include "broker/local/client.h"
#include "broker/plugins/poster.h"
#include "broker/plugins/task_options.h"
#include "cli/command/report.h"
#include "schemas/base/text.h"

static struct {
    bool has_looked;
    struct plugin_list plugins;
    struct option_row *rows; /* the commands' own, and then the plugins' */
    size_t count;
    struct option_table tables[SRUN + 1];
    struct arena arena;
} added;

/* The row's offset is its place in the table, since the option has no field of its own. */
static int read_plugin_option(const char *text, void *field, const struct option_parser *parser,
                              struct error *error)
{
    struct submit_request *request = parser->target;
    struct job_spec *spec = &request->spec;
    const char *name = added.rows[(char *)field - (char *)request].name;
    const char *given = arena_printf(parser->arena, "%s=%s", name, text ? text : "");
    if (strlen(given) > MAX_PATH)
        return fail(error, ERROR_CODE_INVALID, "it may have %d bytes", MAX_PATH);
    if (task_option_check(&added.plugins, given, error) < 0)
        return -1;
    const char **options = ARENA_NEW(parser->arena, const char *, spec->plugin_options_count + 1);
    size_t count = 0;
    for (size_t i = 0; i < spec->plugin_options_count; i++)
        if (!plugin_option_in(&spec->plugin_options[i], 1, name))
            options[count++] = spec->plugin_options[i];
    options[count++] = given;
    spec->plugin_options = options;
    spec->plugin_options_count = count;
    if (parser->command == SRUN) {
        request->command.plugin_options = options;
        request->command.plugin_options_count = count;
    }
    return 0;
}

/* A plugin may give an option that Sluice lacks, such as --x11. */
static bool make_room_for(const char *name)
{
    for (size_t i = 0; i < added.count; i++) {
        if (!text_equal(added.rows[i].name, name))
            continue;
        if (!added.rows[i].unsupported)
            return false;
        added.rows[i].commands = ~(unsigned)(SBATCH | SALLOC | SRUN);
    }
    return !text_list_has("help,usage,version", name) && !strchr(name, '=');
}

static void add_rows(const struct plugin *plugin, size_t limit)
{
    for (const struct sluice_option *option = task_options_of(plugin); option->name; option++) {
        if (added.count == limit || !make_room_for(option->name)) {
            report_warning("%s cannot add --%s: %s", plugin->title, option->name,
                           added.count == limit ? "there are too many" : "the name is taken");
            continue;
        }
        added.rows[added.count] = (struct option_row){
            .name = option->name,
            .argument = option->argument,
            .optional = option->argument && option->optional,
            .read = read_plugin_option,
            .offset = added.count,
            .help = arena_printf(&added.arena, "%s (%s)", option->help ? option->help : "",
                                 plugin->title),
        };
        added.count++;
    }
}

/* Jobs that use none of its options can do without a plugin here, and the nodes still run it. */
static void load(const struct option_table *table)
{
    FREED char *door = client_door_path();
    const struct plugin_settings *settings = poster_read(door, &added.arena);
    struct error error;
    if (!settings || !settings->task)
        return;
    if (plugins_load(PLUGIN_TASK, settings->task, settings, &added.plugins, &error) < 0)
        report_warning("%s", error.message);
    size_t limit = table->count + MAX_PLUGIN_OPTIONS;
    added.rows = ARENA_NEW(&added.arena, struct option_row, limit);
    for (; added.count < table->count; added.count++)
        added.rows[added.count] = table->rows[added.count];
    for (size_t i = 0; i < added.plugins.count; i++)
        add_rows(added.plugins.items[i], limit);
}

const struct option_table *with_plugin_options(const struct option_table *table,
                                               enum submit_command command)
{
    if (!added.has_looked)
        load(table);
    added.has_looked = true;
    if (!added.rows)
        return table;
    added.tables[command] = *table;
    added.tables[command].rows = added.rows;
    added.tables[command].count = added.count;
    return &added.tables[command];
}
