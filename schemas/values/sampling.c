#include "schemas/values/sampling.h"

#include "schemas/base/text.h"

#include <strings.h>

static const char *const kinds[] = { "task", "energy", "network", "filesystem" };

static const char *kind_named(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strlen(kinds[i]) == length && strncasecmp(name, kinds[i], length) == 0)
            return kinds[i];
    return NULL;
}

int sampling_parse(const char *text, struct sampling *out, struct error *error)
{
    SCOPED_ARENA(arena);
    size_t count;
    const char **items = text_split(&arena, text, ',', &count);
    *out = (struct sampling){ 0 };
    for (size_t i = 0; i < count; i++) {
        const char *equals = strchr(items[i], '=');
        const char *kind = equals ? kind_named(items[i], (size_t)(equals - items[i])) : kinds[0];
        uint32_t seconds;
        if (!kind)
            return fail(error, ERROR_CODE_INVALID,
                        "\"%s\" is not task, energy, network or filesystem, as in task=30",
                        items[i]);
        if (text_to_u32(equals ? equals + 1 : items[i], 0, UINT16_MAX, &seconds, error) < 0)
            return -1;
        if (kind == kinds[0]) {
            out->has_task = true;
            out->task_seconds = seconds;
        } else if (seconds) {
            out->profile = kind;
        }
    }
    return 0;
}
