#include "cli/monitor/web/fields.h"

#include "cli/monitor/harmless.h"

enum { MAX_SHOWN_BYTES = 2048 };

json_t *json_of_fields(const struct json_field *fields, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        if (fields[i].value)
            json_object_set_new(object, fields[i].key, fields[i].value);
    return object;
}

json_t *json_shown(const char *text)
{
    SCOPED_BUFFER(shown);
    add_harmless(&shown, text, MAX_SHOWN_BYTES);
    return json_string(buffer_text(&shown));
}
