/* JSON objects, written as rows of keys and values. */
#pragma once

#include "schemas/base/memory.h"

#include <jansson.h>
#include <stdint.h>

struct json_field {
    const char *key;
    json_t *value; /* taken; NULL leaves the key out */
};

#define OBJECT(...)                                      \
    json_of_fields((struct json_field[]){ __VA_ARGS__ }, \
                   COUNT_OF(((struct json_field[]){ __VA_ARGS__ })))
#define TEXT(key, text) ((struct json_field){ key, json_shown(text) })
#define NUMBER(key, number) ((struct json_field){ key, json_integer((json_int_t)(number)) })
#define REAL(key, number) ((struct json_field){ key, json_real(number) })
#define FLAG(key, flag) ((struct json_field){ key, json_boolean(flag) })
#define VALUE(key, value) ((struct json_field){ key, value })

json_t *json_of_fields(const struct json_field *fields, size_t count);

/* A string that is harmless, and cut short if it is long. NULL is the empty one. */
json_t *json_shown(const char *text);

static inline void append_number(json_t *array, uint64_t number)
{
    json_array_append_new(array, json_integer((json_int_t)number));
}
