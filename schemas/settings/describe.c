/* The lines of scontrol show config. */
#include "schemas/settings/keys.h"

#include <strings.h>

/* Of a pair such as DefMemPerCPU and DefMemPerNode only one is shown, as scripts expect. */
static bool yields_to_its_twin(const struct settings *settings, const void *field)
{
    const uint64_t *const twins[][2] = {
        { &settings->default_memory_per_cpu, &settings->default_memory_per_node },
        { &settings->max_memory_per_cpu, &settings->max_memory_per_node },
    };
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        if (field == twins[i][*twins[i][0] ? 1 : 0])
            return true;
    return false;
}

/* NULL if the setting is not shown. */
static const char *shown_value(const struct settings *settings, size_t row, struct arena *arena)
{
    const struct key *key = &cluster_keys.keys[row];
    const void *field = (const char *)settings + key->offset;
    if (key->secret || yields_to_its_twin(settings, field))
        return NULL;
    if (!key->type || !key->type->show)
        return arena_strdup(arena,
                            settings->in_force[row] ? settings->in_force[row] : key->fallback);
    SCOPED_BUFFER(value);
    key->type->show(field, &value);
    if (key->unit)
        buffer_printf(&value, " %s", key->unit);
    return arena_strdup(arena, buffer_text(&value));
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(((const struct setting *)a)->name, ((const struct setting *)b)->name);
}

void settings_describe(const struct settings *settings, struct arena *arena,
                       struct settings_list *out)
{
    struct setting *lines = ARENA_NEW(arena, struct setting, cluster_keys.count);
    size_t count = 0;
    for (size_t row = 0; row < cluster_keys.count; row++) {
        const char *value = shown_value(settings, row, arena);
        if (value)
            lines[count++] =
                (struct setting){ .name = cluster_keys.keys[row].name, .value = value };
    }
    qsort(lines, count, sizeof *lines, compare_names);
    *out = (struct settings_list){ .settings = lines, .settings_count = count };
}
