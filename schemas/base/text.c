#include "schemas/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

bool text_equal(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

bool text_equal_nocase(const char *a, const char *b)
{
    return strcasecmp(a ? a : "", b ? b : "") == 0;
}

bool text_is_empty(const char *text)
{
    return !text || !*text;
}

bool text_list_has(const char *list_with_commas, const char *item)
{
    if (text_is_empty(item))
        return false;
    size_t wanted = strlen(item);
    for (const char *at = list_with_commas; at && *at;) {
        size_t length = strcspn(at, ",");
        if (length == wanted && memcmp(at, item, length) == 0)
            return true;
        at += length + (at[length] == ',');
    }
    return false;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char **text_split(struct arena *arena, const char *text, char separator, size_t *count)
{
    size_t most = 1;
    for (const char *at = text; at && *at; at++)
        most += *at == separator;
    const char **pieces = ARENA_NEW(arena, const char *, most + 1);
    *count = 0;
    for (const char *at = text; at && *at;) {
        const char *end = strchrnul(at, separator);
        if (end > at)
            pieces[(*count)++] = arena_strndup(arena, at, (size_t)(end - at));
        at = end + (*end != '\0');
    }
    return pieces;
}

bool text_scan_u64(const char **cursor, uint64_t *out)
{
    const char *at = *cursor;
    uint64_t value = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *at - '0', &value))
            return false;
    if (at == *cursor)
        return false;
    *cursor = at;
    *out = value;
    return true;
}

int text_to_u64(const char *text, uint64_t min, uint64_t max, uint64_t *out, struct error *error)
{
    const char *at = text + (*text == '+');
    uint64_t value;
    if (!text_scan_u64(&at, &value) || *at || value < min || value > max)
        return fail(error, ERROR_CODE_INVALID,
                    "\"%s\" is not a whole number from %" PRIu64 " to %" PRIu64, text, min, max);
    *out = value;
    return 0;
}

int text_to_u32(const char *text, uint32_t min, uint32_t max, uint32_t *out, struct error *error)
{
    uint64_t value;
    if (text_to_u64(text, min, max, &value, error) < 0)
        return -1;
    *out = (uint32_t)value;
    return 0;
}

int text_to_i64(const char *text, int64_t min, int64_t max, int64_t *out, struct error *error)
{
    const char *at = text + (*text == '+' || *text == '-');
    uint64_t magnitude;
    if (text_scan_u64(&at, &magnitude) && !*at && magnitude <= INT64_MAX) {
        int64_t value = *text == '-' ? -(int64_t)magnitude : (int64_t)magnitude;
        if (value >= min && value <= max) {
            *out = value;
            return 0;
        }
    }
    return fail(error, ERROR_CODE_INVALID,
                "\"%s\" is not a whole number from %" PRId64 " to %" PRId64, text, min, max);
}

size_t text_character_length(const char *text)
{
    static const uint32_t lowest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *at = (const unsigned char *)text;
    if (*at < 0x80)
        return 1;
    size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    uint32_t code = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < lowest[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

void text_add_printable(struct buffer *out, const char *text)
{
    const char *plain = text;
    while (*text) {
        size_t length = text_character_length(text);
        /* The controls from 0x80 act as single bytes on some terminals, and as UTF-8 on others. */
        bool is_pair = length == 2 && (unsigned char)*text == 0xc2;
        unsigned char code = (unsigned char)text[is_pair];
        bool is_control = (length < 2 || is_pair) && (code < ' ' || (code >= 0x7f && code < 0xa0));
        const char *next = text + (length ? length : 1);
        if (is_control) {
            buffer_add(out, plain, (size_t)(text - plain));
            if (code == '\n' || code == '\t')
                buffer_add_text(out, code == '\n' ? "\\n" : "\\t");
            else
                buffer_printf(out, "\\x%02x", code);
            plain = next;
        }
        text = next;
    }
    buffer_add(out, plain, (size_t)(text - plain));
}

char *lower_case_copy(struct arena *arena, const char *text)
{
    char *copy = arena_strdup(arena, text);
    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}
