#include "controller/policy/field_access.h"

#include "schemas/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

bool view_changes(const struct view *view, size_t at)
{
    uint32_t tag = wire_field_at(&job_spec_type, at)->tag;
    for (size_t i = 0; view->update && i < view->update->spec_fields_count; i++)
        if (view->changed_tags[i] == tag)
            return true;
    return false;
}

void view_mark(struct view *view, size_t at, bool changes)
{
    if (!view->update || (changes && view_changes(view, at)))
        return;
    uint32_t tag = wire_field_at(&job_spec_type, at)->tag;
    size_t kept = 0;
    for (size_t i = 0; i < view->update->spec_fields_count; i++)
        if (view->changed_tags[i] != tag)
            view->changed_tags[kept++] = view->changed_tags[i];
    if (changes && kept < COUNT_OF(view->changed_tags))
        view->changed_tags[kept++] = tag;
    view->update->spec_fields_count = kept;
}

static int64_t number_at(const struct wire_field *field, const void *record)
{
    const void *place = (const char *)record + field->offset;
    switch (field->kind) {
    case WIRE_BOOL:
        return *(const bool *)place;
    case WIRE_I32:
        return *(const int32_t *)place;
    case WIRE_I64:
        return *(const int64_t *)place;
    case WIRE_U64:
        return (int64_t)MIN(*(const uint64_t *)place, (uint64_t)SLUICE_UNLIMITED);
    default:
        return *(const uint32_t *)place == INFINITE32 ? SLUICE_UNLIMITED : *(const uint32_t *)place;
    }
}

struct field_value field_value_at(const struct wire_type *type, const void *record, size_t at)
{
    const struct wire_field *field = wire_field_at(type, at);
    if (field->kind == WIRE_STRING)
        return of_text(*(const char *const *)((const char *)record + at));
    return of_number(number_at(field, record));
}

static int store_number(const struct wire_field *field, void *record, int64_t number,
                        struct error *error)
{
    void *place = (char *)record + field->offset;
    int64_t least = field->kind == WIRE_I32 ? INT32_MIN : 0;
    int64_t most = field->kind == WIRE_I32                              ? INT32_MAX
                   : field->kind == WIRE_I64 || field->kind == WIRE_U64 ? INT64_MAX
                                                                        : INFINITE32;
    number = number == SLUICE_UNSET ? 0 : number == SLUICE_UNLIMITED ? most : number;
    if (number < least || number > most)
        return fail(error, ERROR_CODE_PLUGIN, "%" PRId64 " is out of its range", number);
    if (field->kind == WIRE_BOOL)
        *(bool *)place = number != 0;
    else if (most == INT64_MAX)
        *(int64_t *)place = number;
    else
        *(uint32_t *)place = (uint32_t)number;
    return 0;
}

int view_store(struct view *view, size_t at, struct field_value value, struct error *error)
{
    const struct wire_field *field = wire_field_at(&job_spec_type, at);
    if (field->kind == WIRE_STRING && value.text && strlen(value.text) > field->max)
        return fail(error, ERROR_CODE_PLUGIN, "it may have %" PRIu64 " bytes", field->max);
    if (field->kind == WIRE_STRING)
        *(const char **)((char *)&view->spec + at) = text_is_empty(value.text) ? NULL : value.text;
    else if (store_number(field, &view->spec, value.number, error) < 0)
        return -1;
    view_mark(view, at, value.text || value.number != SLUICE_UNSET);
    return 0;
}
