#include "schemas/values/duration.h"

#include "schemas/base/text.h"

#include <inttypes.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

static bool means_unlimited(const char *text)
{
    return text_equal_nocase(text, "UNLIMITED") || text_equal_nocase(text, "INFINITE") ||
           text_equal(text, "-1");
}

/* A number too large for any limit is cut down to one that is so too, and cannot overflow. */
static bool scan_part(const char **cursor, uint64_t *part)
{
    size_t digits = strspn(*cursor, "0123456789");
    const uint64_t too_large = UINT64_C(1) << 40;
    if (digits && (!text_scan_u64(cursor, part) || *part > too_large)) {
        *cursor += strspn(*cursor, "0123456789");
        *part = too_large;
    }
    return digits > 0;
}

static bool scan_seconds(const char *at, uint64_t *seconds)
{
    static const uint64_t units[] = { HOUR, MINUTE, 1 };
    uint64_t days = 0, parts[COUNT_OF(units)];
    bool has_days = strchr(at, '-');
    if (has_days && (!scan_part(&at, &days) || *at++ != '-'))
        return false;
    size_t count = 0;
    for (;; at++) {
        if (count == COUNT_OF(parts) || !scan_part(&at, &parts[count++]))
            return false;
        if (*at != ':')
            break;
    }
    size_t first_unit = has_days || count == COUNT_OF(parts) ? 0 : 1;
    *seconds = days * DAY;
    for (size_t i = 0; i < count; i++)
        *seconds += parts[i] * units[first_unit + i];
    return !*at;
}

static int parse_in_units(const char *text, uint64_t unit, uint32_t *out, struct error *error)
{
    if (means_unlimited(text)) {
        *out = INFINITE32;
        return 0;
    }
    uint64_t seconds;
    if (!scan_seconds(text, &seconds))
        return fail(error, ERROR_CODE_INVALID,
                    "\"%s\" is not a length of time; write minutes, M:S, H:M:S, D-H, D-H:M, "
                    "D-H:M:S or UNLIMITED",
                    text);
    uint64_t count = (seconds + unit - 1) / unit;
    if (count > INT32_MAX) /* so that the difference of two fits 32 bits */
        return fail(error, ERROR_CODE_INVALID,
                    "\"%s\" is more than %" PRIu64 " days; write UNLIMITED for no limit", text,
                    INT32_MAX * unit / DAY);
    *out = (uint32_t)count;
    return 0;
}

int duration_parse_seconds(const char *text, uint32_t *seconds, struct error *error)
{
    return parse_in_units(text, 1, seconds, error);
}

int duration_parse_minutes(const char *text, uint32_t *minutes, struct error *error)
{
    return parse_in_units(text, MINUTE, minutes, error);
}

const char *duration_doubt(const char *text, struct arena *arena)
{
    enum { LEAST_DOUBTED = 30 };
    uint32_t number;
    if (text_to_u32(text, LEAST_DOUBTED, INT32_MAX, &number, &(struct error){ 0 }) < 0)
        return NULL;
    SCOPED_BUFFER(as_minutes);
    SCOPED_BUFFER(as_seconds);
    duration_format_minutes(number, DURATION_FULL, &as_minutes);
    duration_format(number, DURATION_FULL, &as_seconds);
    return arena_printf(arena, "%u means minutes (%s); for %u seconds write %s", number,
                        buffer_text(&as_minutes), number, buffer_text(&as_seconds));
}

void duration_format(uint64_t seconds, enum duration_style style, struct buffer *out)
{
    unsigned hours = seconds % DAY / HOUR, minutes = seconds % HOUR / MINUTE;
    if (seconds >= DAY)
        buffer_printf(out, "%" PRIu64 "-", seconds / DAY);
    if (seconds >= DAY || style == DURATION_FULL)
        buffer_printf(out, "%02u:%02u", hours, minutes);
    else if (hours)
        buffer_printf(out, "%u:%02u", hours, minutes);
    else
        buffer_add_number(out, minutes);
    buffer_printf(out, ":%02u", (unsigned)(seconds % MINUTE));
}

void duration_format_minutes(uint32_t minutes, enum duration_style style, struct buffer *out)
{
    if (minutes == INFINITE32)
        buffer_add_text(out, "UNLIMITED");
    else
        duration_format((uint64_t)minutes * MINUTE, style, out);
}
