/* The one codec: any generated struct to and from a msgpack map keyed by tag. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"

/* Adds the encoding to `out`. Fields that are zero, NULL or empty lists are left out. */
void wire_encode(const struct wire_type *type, const void *value, struct buffer *out);

/* A list whose items were encoded one by one, while each was in the cache. */
struct wire_items {
    uint32_t tag; /* of its field, which is empty in the struct */
    size_t count;
    struct buffer encodings;
};

/* With that list, which may be NULL. */
void wire_encode_with(const struct wire_type *type, const void *value,
                      const struct wire_items *items, struct buffer *out);

/* For encoding alone: the same struct with only these fields, or all if there are none. Unknown
 * tags are passed over. `nested`, unless NULL, stands in for the record that it was narrowed from.
 */
const struct wire_type *wire_narrow(const struct wire_type *type, const uint32_t *tags,
                                    size_t count, const struct wire_type *nested,
                                    struct arena *arena);

/* Fills all of *out. Strings, lists and records go into the arena; bytes fields point into the
 * input. Takes time and memory in proportion to the input's size, whatever counts it claims. */
int wire_decode(const struct wire_type *type, struct bytes input, struct arena *arena, void *out,
                struct error *error);

/* For what the controller made. It builds texts from callers' texts, so that one may come out
 * longer than its field allows, and it must still be able to read and show what it has stored. */
int wire_decode_own(const struct wire_type *type, struct bytes input, struct arena *arena,
                    void *out, struct error *error);

/* The bytes that a clone takes. */
size_t wire_footprint(const struct wire_type *type, const void *value);

/* A deep copy in one block, for free(). */
void *wire_clone(const struct wire_type *type, const void *value) __attribute__((returns_nonnull));
void *wire_clone_into(const struct wire_type *type, const void *value, struct arena *arena)
    __attribute__((returns_nonnull));

/* Copies one field, without what it points to. */
void wire_copy_field(const struct wire_field *field, void *to, const void *from);

/* These return NULL if there is none. */
static inline const struct wire_field *wire_field_by_tag(const struct wire_type *type, uint64_t tag)
{
    return tag < type->place_count && type->places[tag] ? &type->fields[type->places[tag] - 1]
                                                        : NULL;
}

const struct wire_type *wire_message_by_tag(uint32_t tag);
const struct wire_field *wire_field_at(const struct wire_type *type, size_t offset);
const struct wire_value *wire_enum_value(const struct wire_enum *values, uint32_t number);
const struct wire_value *wire_enum_parse(const struct wire_enum *values, const char *either_label);

/* The tag of a field: WIRE_TAG(job_spec, time_limit). */
#define WIRE_TAG(type, field) (wire_field_at(&type##_type, offsetof(struct type, field))->tag)

/* A value's label, else its name, else "UNKNOWN". */
const char *wire_enum_label(const struct wire_enum *values, uint32_t number);
