/* Reads untrusted msgpack with a cursor. msgpack-c's own reader is not used because it allocates
 * for whatever count the input claims: five bytes can ask it for a hundred gigabytes. */
#include "schemas/wire/layout.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>

enum { MAX_DEPTH = 16, MEMORY_PER_BYTE = 16, MEMORY_ALLOWANCE = 4 << 20 };

enum token_kind { INVALID, NIL, BOOLEAN, UNSIGNED, NEGATIVE, REAL, BLOB, EXTENSION, ARRAY, MAP };

struct token {
    enum token_kind kind;
    uint64_t number; /* a value, a length or a count */
    const uint8_t *data;
    unsigned width; /* of a real, in bytes */
};

struct cursor {
    const uint8_t *at, *end;
    struct arena *arena;
    size_t memory_left;
    bool is_own;
    struct error *error;
};

/* The first bytes from 0xc0 to 0xdf: what follows, and how many bytes hold its number. */
static const struct {
    uint8_t kind, width, fixed;
} leads[32] = {
    { NIL, 0, 0 },        { INVALID, 0, 0 },   { BOOLEAN, 0, 0 },   { BOOLEAN, 0, 1 },
    { BLOB, 1, 0 },       { BLOB, 2, 0 },      { BLOB, 4, 0 },      { EXTENSION, 1, 0 },
    { EXTENSION, 2, 0 },  { EXTENSION, 4, 0 }, { REAL, 4, 0 },      { REAL, 8, 0 },
    { UNSIGNED, 1, 0 },   { UNSIGNED, 2, 0 },  { UNSIGNED, 4, 0 },  { UNSIGNED, 8, 0 },
    { NEGATIVE, 1, 0 },   { NEGATIVE, 2, 0 },  { NEGATIVE, 4, 0 },  { NEGATIVE, 8, 0 },
    { EXTENSION, 0, 1 },  { EXTENSION, 0, 2 }, { EXTENSION, 0, 4 }, { EXTENSION, 0, 8 },
    { EXTENSION, 0, 16 }, { BLOB, 1, 0 },      { BLOB, 2, 0 },      { BLOB, 4, 0 },
    { ARRAY, 2, 0 },      { ARRAY, 4, 0 },     { MAP, 2, 0 },       { MAP, 4, 0 },
};

#define refuse(cursor, ...) fail((cursor)->error, ERROR_CODE_INVALID, __VA_ARGS__)

static size_t bytes_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static int read_long_form(struct cursor *cursor, uint8_t lead, struct token *token)
{
    unsigned width = leads[lead - 0xc0].width;
    *token = (struct token){ leads[lead - 0xc0].kind, leads[lead - 0xc0].fixed, .width = width };
    if (token->kind == INVALID)
        return refuse(cursor, "it is not msgpack");
    if (bytes_left(cursor) < width)
        return refuse(cursor, "it ends too soon");
    if (token->kind == NEGATIVE && *cursor->at < 0x80)
        token->kind = UNSIGNED;
    if (token->kind == NEGATIVE)
        token->number = UINT64_MAX; /* extends the sign */
    for (unsigned i = 0; i < width; i++)
        token->number = token->number << 8 | *cursor->at++;
    token->number += token->kind == EXTENSION; /* its type byte */
    return 0;
}

static int read_other_token(struct cursor *cursor, struct token *token)
{
    if (bytes_left(cursor) == 0)
        return refuse(cursor, "it ends too soon");
    uint8_t lead = *cursor->at++;
    if (lead < 0xa0)
        *token = (struct token){ .kind = lead < 0x90 ? MAP : ARRAY, .number = lead & 0x0f };
    else if (lead < 0xc0)
        *token = (struct token){ .kind = BLOB, .number = lead & 0x1f };
    else if (lead >= 0xe0)
        *token = (struct token){ .kind = NEGATIVE, .number = ~(uint64_t)0xff | lead };
    else if (read_long_form(cursor, lead, token) < 0)
        return -1;

    if (token->kind >= BLOB && token->number > bytes_left(cursor))
        return refuse(cursor, "it claims %" PRIu64 " bytes or items, and %zu bytes are left",
                      token->number, bytes_left(cursor));
    if (token->kind == BLOB || token->kind == EXTENSION) {
        token->data = cursor->at;
        cursor->at += token->number;
    }
    return 0;
}

/* Most tokens are a number of one byte, or a short string. */
static inline int read_token(struct cursor *cursor, struct token *token)
{
    const uint8_t *at = cursor->at;
    size_t left = bytes_left(cursor);
    if (left > 0 && *at < 0x80) {
        *token = (struct token){ .kind = UNSIGNED, .number = *at };
        cursor->at += 1;
    } else if (left > 1 && *at == 0xcc) {
        *token = (struct token){ .kind = UNSIGNED, .number = at[1] };
        cursor->at += 2;
    } else if (left > 0 && (*at & 0xe0) == 0xa0 && (*at & 0x1fU) < left) {
        *token = (struct token){ .kind = BLOB, .number = *at & 0x1f, .data = at + 1 };
        cursor->at += 1 + token->number;
    } else {
        return read_other_token(cursor, token);
    }
    return 0;
}

static int skip_value(struct cursor *cursor)
{
    for (uint64_t pending = 1; pending > 0; pending--) {
        struct token token;
        if (read_token(cursor, &token) < 0)
            return -1;
        if (token.kind == ARRAY || token.kind == MAP)
            pending += token.kind == MAP ? 2 * token.number : token.number;
    }
    return 0;
}

static int charge(struct cursor *cursor, size_t count, size_t size)
{
    size_t total;
    if (!cursor->arena || __builtin_mul_overflow(count, size, &total) ||
        total > cursor->memory_left)
        return refuse(cursor, "it would take too much memory for its size");
    cursor->memory_left -= total;
    return 0;
}

static void *allocate(struct cursor *cursor, size_t count, size_t size)
{
    return charge(cursor, count, size) < 0 ? NULL : arena_alloc(cursor->arena, count, size);
}

static int decode_integer(struct cursor *cursor, const struct wire_field *field,
                          const struct token *token, void *item)
{
    bool is_signed = field->kind == WIRE_I32 || field->kind == WIRE_I64;
    uint64_t max = field->kind == WIRE_ENUM ? INT32_MAX : field->max;
    if (token->kind != UNSIGNED && !(is_signed && token->kind == NEGATIVE))
        return refuse(cursor, "expected a whole number%s", is_signed ? "" : ", not below zero");
    if ((token->kind == NEGATIVE ? ~token->number : token->number) > max)
        return refuse(cursor, "the number is beyond the limit of %" PRIu64, max);
    if (field->kind == WIRE_ENUM && !field->values->open &&
        !wire_enum_value(field->values, (uint32_t)token->number))
        return refuse(cursor, "%" PRIu64 " is no %s", token->number, field->values->name);
    if (wire_item_size(field) == sizeof(uint64_t))
        *(uint64_t *)item = token->number;
    else
        *(uint32_t *)item = (uint32_t)token->number;
    return 0;
}

static int decode_real(struct cursor *cursor, const struct token *token, double *item)
{
    if (token->kind == REAL && token->width == sizeof(double)) {
        memcpy(item, &token->number, sizeof *item);
    } else if (token->kind == REAL) {
        float single;
        memcpy(&single, &(uint32_t){ (uint32_t)token->number }, sizeof single);
        *item = single;
    } else if (token->kind == UNSIGNED) {
        *item = (double)token->number;
    } else if (token->kind == NEGATIVE) {
        *item = (double)(int64_t)token->number;
    } else {
        return refuse(cursor, "expected a number");
    }
    return 0;
}

static int decode_blob(struct cursor *cursor, const struct wire_field *field,
                       const struct token *token, void *item)
{
    if (token->kind != BLOB)
        return refuse(cursor, "expected a string or bytes");
    if (token->number > field->max && !cursor->is_own)
        return refuse(cursor, "%" PRIu64 " bytes are more than the limit of %" PRIu64,
                      token->number, field->max);
    if (field->kind == WIRE_BYTES) {
        *(struct bytes *)item = bytes_of(token->data, token->number);
        return 0;
    }
    if (memchr(token->data, '\0', token->number))
        return refuse(cursor, "a string may not hold a NUL byte");
    if (charge(cursor, token->number + 1, 1) < 0)
        return -1;
    wire_set_pointer(item, arena_strndup(cursor->arena, (const char *)token->data, token->number));
    return 0;
}

static int decode_record(struct cursor *cursor, const struct wire_type *type,
                         const struct token *map, void *out, int depth);

static int decode_item(struct cursor *cursor, const struct wire_field *field,
                       const struct token *token, void *item, int depth)
{
    switch (field->kind) {
    case WIRE_BOOL:
        if (token->kind != BOOLEAN)
            return refuse(cursor, "expected true or false");
        *(bool *)item = token->number != 0;
        return 0;
    case WIRE_F64:
        return decode_real(cursor, token, item);
    case WIRE_STRING:
    case WIRE_BYTES:
        return decode_blob(cursor, field, token, item);
    case WIRE_RECORD:
        return decode_record(cursor, field->record, token, item, depth + 1);
    default:
        return decode_integer(cursor, field, token, item);
    }
}

static int decode_list(struct cursor *cursor, const struct wire_field *field,
                       const struct token *array, void *slot, int depth)
{
    if (array->kind != ARRAY)
        return refuse(cursor, "expected a list");
    if (array->number > field->max_count)
        return refuse(cursor, "%" PRIu64 " items are more than the limit of %" PRIu32,
                      array->number, field->max_count);
    size_t size = wire_item_size(field);
    char *items = allocate(cursor, array->number, size);
    if (!items)
        return -1;
    for (size_t i = 0; i < array->number; i++) {
        struct token token;
        if (read_token(cursor, &token) < 0 ||
            decode_item(cursor, field, &token, items + i * size, depth) < 0)
            return -1;
    }
    memcpy(slot, &(struct wire_list){ items, array->number }, sizeof(struct wire_list));
    return 0;
}

static int decode_field(struct cursor *cursor, const struct wire_field *field, void *slot,
                        int depth)
{
    struct token token;
    if (read_token(cursor, &token) < 0)
        return -1;
    if (token.kind == NIL)
        return 0;
    if (field->max_count)
        return decode_list(cursor, field, &token, slot, depth);
    if (field->kind != WIRE_RECORD)
        return decode_item(cursor, field, &token, slot, depth);
    void *record = allocate(cursor, 1, field->record->size);
    wire_set_pointer(slot, record);
    return record ? decode_item(cursor, field, &token, record, depth) : -1;
}

static int decode_record(struct cursor *cursor, const struct wire_type *type,
                         const struct token *map, void *out, int depth)
{
    if (map->kind != MAP)
        return refuse(cursor, "expected a map from tag to value");
    if (depth > MAX_DEPTH)
        return refuse(cursor, "records are nested more than %d deep", MAX_DEPTH);
    for (uint64_t i = 0; i < map->number; i++) {
        struct token key;
        if (read_token(cursor, &key) < 0)
            return -1;
        if (key.kind != UNSIGNED)
            return refuse(cursor, "a key must be a field's tag, which is a number");
        const struct wire_field *field = wire_field_by_tag(type, key.number);
        if (!field && skip_value(cursor) < 0)
            return -1;
        if (field && decode_field(cursor, field, (char *)out + field->offset, depth) < 0)
            return fail_within(cursor->error, "%s", field->name);
    }
    for (size_t i = 0; type->has_required && i < type->field_count; i++)
        if (type->fields[i].required && !wire_is_set(&type->fields[i], out))
            return refuse(cursor, "%s is required", type->fields[i].name);
    return 0;
}

static int decode(const struct wire_type *type, struct bytes input, bool is_own,
                  struct arena *arena, void *out, struct error *error)
{
    struct error cause;
    struct cursor cursor = {
        .at = input.data,
        .end = input.size ? input.data + input.size : input.data,
        .arena = arena,
        .memory_left = is_own ? SIZE_MAX : MEMORY_ALLOWANCE + input.size * MEMORY_PER_BYTE,
        .is_own = is_own,
        .error = &cause,
    };
    struct token map = { .kind = MAP }; /* no bytes at all are a record with nothing set */
    memset(out, 0, type->size);
    if ((input.size > 0 && read_token(&cursor, &map) < 0) ||
        decode_record(&cursor, type, &map, out, 0) < 0)
        return fail(error, ERROR_CODE_MALFORMED, "%s: %s", type->name, cause.message);
    if (bytes_left(&cursor) > 0)
        return fail(error, ERROR_CODE_MALFORMED, "%s: %zu bytes follow its end", type->name,
                    bytes_left(&cursor));
    return 0;
}

int wire_decode(const struct wire_type *type, struct bytes input, struct arena *arena, void *out,
                struct error *error)
{
    return decode(type, input, false, arena, out, error);
}

int wire_decode_own(const struct wire_type *type, struct bytes input, struct arena *arena,
                    void *out, struct error *error)
{
    return decode(type, input, true, arena, out, error);
}
