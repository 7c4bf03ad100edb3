/* What getters and setters are made of: reading and writing a record's field by its offset. */
#pragma once

#include "controller/policy/fields.h"
#include "schemas/wire/wire.h"

#define SPEC(field) offsetof(struct job_spec, field)
#define GETTER(name) struct field_value name(struct view *view, const struct job_field *field)
#define SETTER(name)                                                                     \
    int name(struct view *view, const struct job_field *field, struct field_value value, \
             struct error *error)

static inline struct field_value of_text(const char *text)
{
    return (struct field_value){ text, SLUICE_UNSET };
}

static inline struct field_value of_number(int64_t number)
{
    return (struct field_value){ .number = number };
}

static inline struct field_value unless_zero(int64_t number)
{
    return of_number(number ? number : SLUICE_UNSET);
}

struct field_value field_value_at(const struct wire_type *type, const void *record, size_t at);

/* Whether a change names the field of the spec at this offset, and making it so or not. */
bool view_changes(const struct view *view, size_t at);
void view_mark(struct view *view, size_t at, bool changes);

/* In a change, a field without a value is left as the job has it, and an empty text clears it. */
int view_store(struct view *view, size_t at, struct field_value value, struct error *error);
