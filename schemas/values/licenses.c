#include "schemas/values/licenses.h"

#include "schemas/base/text.h"

static int parse_one(const char *item, struct arena *arena, struct license *out,
                     struct error *error)
{
    size_t length = strcspn(item, ":*");
    struct error cause;
    if (!length || length > MAX_NAME)
        return fail(error, ERROR_CODE_LICENSES, "a name has from 1 to %d bytes", MAX_NAME);
    *out = (struct license){ .name = arena_strndup(arena, item, length), .count = 1 };
    if (item[length] && text_to_u32(item + length + 1, 0, INT32_MAX, &out->count, &cause) < 0)
        return fail(error, ERROR_CODE_LICENSES, "the count of %s: %s", out->name, cause.message);
    return 0;
}

int licenses_parse(const char *text, struct arena *arena, struct license **out, size_t *count,
                   struct error *error)
{
    size_t item_count, found = 0;
    const char **items = text_split(arena, text ? text : "", ',', &item_count);
    if (item_count > MAX_LICENSES)
        return fail(error, ERROR_CODE_LICENSES, "a list may name %d at most", MAX_LICENSES);
    struct license *licenses = ARENA_NEW(arena, struct license, item_count);
    for (size_t i = 0; i < item_count; i++) {
        struct license one;
        if (parse_one(items[i], arena, &one, error) < 0)
            return -1;
        size_t place = 0;
        while (place < found && !text_equal(licenses[place].name, one.name))
            place++;
        found += place == found;
        licenses[place].name = one.name;
        licenses[place].count += one.count;
        if (licenses[place].count > INT32_MAX)
            return fail(error, ERROR_CODE_LICENSES, "%s adds up to over %d", one.name, INT32_MAX);
    }
    *out = licenses;
    *count = found;
    return 0;
}
