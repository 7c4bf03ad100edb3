#include "schemas/values/mail_types.h"

#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

static const uint32_t all = MAIL_BIT(MAIL_TYPE_BEGIN) | MAIL_BIT(MAIL_TYPE_END) |
                            MAIL_BIT(MAIL_TYPE_FAIL) | MAIL_BIT(MAIL_TYPE_INVALID_DEPEND) |
                            MAIL_BIT(MAIL_TYPE_REQUEUE) | MAIL_BIT(MAIL_TYPE_STAGE_OUT);

int mail_types_parse(const char *text, uint32_t *types, struct error *error)
{
    SCOPED_ARENA(arena);
    size_t count;
    const char **words = text_split(&arena, text, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const struct wire_value *value = wire_enum_parse(&mail_type_enum, words[i]);
        if (value)
            *types |= MAIL_BIT(value->number);
        else if (text_equal_nocase(words[i], "ALL"))
            *types |= all;
        else if (text_equal_nocase(words[i], "NONE"))
            *types = 0;
        else
            return fail(error, ERROR_CODE_INVALID,
                        "\"%s\" is unknown; use NONE, ALL, BEGIN, END, FAIL, REQUEUE, "
                        "INVALID_DEPEND, TIME_LIMIT, TIME_LIMIT_50, _80 or _90, or ARRAY_TASKS",
                        words[i]);
    }
    return 0;
}

void mail_types_format(uint32_t types, struct buffer *out)
{
    const char *separator = "";
    for (uint32_t type = 0; type <= MAIL_TYPE_TIME_LIMIT_50; type++) {
        if (types & MAIL_BIT(type)) {
            buffer_printf(out, "%s%s", separator, wire_enum_label(&mail_type_enum, type));
            separator = ",";
        }
    }
}
