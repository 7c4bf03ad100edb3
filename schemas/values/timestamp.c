#include "schemas/values/timestamp.h"

#include "schemas/base/text.h"

#include <ctype.h>
#include <strings.h>
#include <time.h>

int64_t timestamp_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec;
}

#define STANDARD_FORMAT "%Y-%m-%dT%H:%M:%S"
#define LAST_MOMENT INT64_C(253402300799) /* the end of the year 9999 */

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

/* What a text says of a moment. What it leaves out comes from the present. */
struct moment {
    bool has_time, has_date, has_year, has_day_word;
    int days_ahead;
    struct tm parts;
};

static bool skip_word(const char **cursor, const char *word)
{
    size_t length = strlen(word);
    if (strncasecmp(*cursor, word, length) != 0)
        return false;
    *cursor += length;
    return true;
}

static bool scan_digits(const char **cursor, int fewest, int most, int *number)
{
    int count = 0;
    for (*number = 0; count < most && isdigit((unsigned char)**cursor); count++)
        *number = *number * 10 + (*(*cursor)++ - '0');
    return count >= fewest;
}

/* What follows "now": nothing, +60, -2days or +1hour. */
static bool scan_offset(const char *at, int64_t *offset)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = { { "seconds", 1 },
                  { "minutes", MINUTE },
                  { "hours", HOUR },
                  { "days", DAY },
                  { "weeks", 7 * (int64_t)DAY } };
    *offset = 0;
    at += strspn(at, " ");
    if (!*at)
        return true;
    if (*at != '+' && *at != '-')
        return false;
    int64_t sign = *at++ == '-' ? -1 : 1;
    at += strspn(at, " ");
    uint64_t count;
    if (!text_scan_u64(&at, &count) || count > LAST_MOMENT)
        return false;
    at += strspn(at, " ");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strncasecmp(at, units[i].name, strlen(at)) == 0) {
            *offset = sign * (int64_t)count * units[i].seconds;
            return true;
        }
    return false;
}

static bool scan_named_time(const char **cursor, struct tm *parts)
{
    static const struct {
        const char *name;
        int hour;
    } names[] = {
        { "midnight", 0 }, { "elevenses", 11 }, { "noon", 12 }, { "fika", 15 }, { "teatime", 16 },
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (skip_word(cursor, names[i].name)) {
            parts->tm_hour = names[i].hour;
            return true;
        }
    return false;
}

/* 16:00, 16:00:30, 4:00 PM or 4pm. */
static bool scan_clock_time(const char **cursor, struct tm *parts)
{
    const char *at = *cursor;
    int hour, minute = 0, second = 0;
    if (!scan_digits(&at, 1, 2, &hour))
        return false;
    bool has_minute = skip_word(&at, ":");
    if (has_minute && (!scan_digits(&at, 1, 2, &minute) ||
                       (skip_word(&at, ":") && !scan_digits(&at, 1, 2, &second))))
        return false;
    if (isdigit((unsigned char)*at))
        return false;
    at += strspn(at, " ");
    bool afternoon = skip_word(&at, "pm");
    if (afternoon || skip_word(&at, "am")) {
        if (hour > 12)
            return false;
        hour = hour % 12 + (afternoon ? 12 : 0);
    } else if (!has_minute) {
        return false;
    }
    if (hour > 23 || minute > 59 || second > 59)
        return false;
    parts->tm_hour = hour;
    parts->tm_min = minute;
    parts->tm_sec = second;
    *cursor = at;
    return true;
}

/* YYYY-MM-DD, MM/DD[/YY], MM.DD[.YY] or MMDD[YY]. */
static bool scan_date(const char **at, struct moment *moment)
{
    int year = 0, month, day;
    size_t digits = strspn(*at, "0123456789");
    /* MMDD-HH:MM has a colon where YYYY-MM-DD has its second dash. */
    if (digits == 4 && (*at)[4] == '-' && (*at)[5 + strspn(*at + 5, "0123456789")] == '-') {
        moment->has_year = true;
        if (!scan_digits(at, 4, 4, &year) || !skip_word(at, "-") ||
            !scan_digits(at, 1, 2, &month) || !skip_word(at, "-") || !scan_digits(at, 1, 2, &day))
            return false;
    } else {
        const char *mark = (*at)[digits] == '/' ? "/" : (*at)[digits] == '.' ? "." : "";
        int fewest = *mark ? 1 : 2;
        if (!scan_digits(at, fewest, 2, &month) || !skip_word(at, mark) ||
            !scan_digits(at, fewest, 2, &day))
            return false;
        moment->has_year = *mark ? skip_word(at, mark) : digits > 4;
        if (moment->has_year && !scan_digits(at, 2, 4, &year))
            return false;
        year += year < 100 ? 2000 : 0;
    }
    moment->parts.tm_year = year - 1900;
    moment->parts.tm_mon = month - 1;
    moment->parts.tm_mday = day;
    return !isdigit((unsigned char)**at);
}

static bool scan_day_word(const char **cursor, struct moment *moment)
{
    static const char *const words[] = { "yesterday", "today", "tomorrow" };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (skip_word(cursor, words[i])) {
            moment->days_ahead = (int)i - 1;
            return true;
        }
    return false;
}

/* A day, a time of day, or both in either order. */
static bool scan_moment(const char *at, struct moment *moment)
{
    for (;;) {
        bool has_day = moment->has_date || moment->has_day_word;
        if (!moment->has_time &&
            (scan_named_time(&at, &moment->parts) || scan_clock_time(&at, &moment->parts)))
            moment->has_time = true;
        else if (!has_day && scan_day_word(&at, moment))
            moment->has_day_word = true;
        else if (!has_day && scan_date(&at, moment))
            moment->has_date = true;
        else
            return false;
        if (!*at)
            return true;
        at += *at == '-' || (*at == 'T' && isdigit((unsigned char)at[1]));
        at += strspn(at, " ");
    }
}

static int64_t local_seconds(struct tm parts)
{
    parts.tm_isdst = -1;
    return mktime(&parts);
}

static bool is_in_calendar(struct tm parts)
{
    struct tm normal = parts;
    timegm(&normal);
    return normal.tm_mon == parts.tm_mon && normal.tm_mday == parts.tm_mday;
}

static bool resolve(const struct moment *moment, time_t now, enum timestamp_bias bias, int64_t *out)
{
    struct tm today, parts = moment->parts;
    if (!localtime_r(&now, &today))
        return false;
    if (!moment->has_year)
        parts.tm_year = today.tm_year;
    if (!moment->has_date) {
        parts.tm_mon = today.tm_mon;
        parts.tm_mday = today.tm_mday + moment->days_ahead;
        if (!moment->has_day_word && bias == TIMESTAMP_FUTURE && local_seconds(parts) < now)
            parts.tm_mday++;
    } else if (!moment->has_year) {
        if (bias == TIMESTAMP_FUTURE && local_seconds(parts) < now)
            parts.tm_year++;
        else if (bias == TIMESTAMP_PAST && parts.tm_mon > today.tm_mon)
            parts.tm_year--;
    }
    *out = local_seconds(parts);
    return !moment->has_date || is_in_calendar(parts);
}

static bool scan_timestamp(const char *at, int64_t now, enum timestamp_bias bias, int64_t *out)
{
    if (skip_word(&at, "now")) {
        int64_t offset;
        if (!scan_offset(at, &offset))
            return false;
        *out = now + offset;
        return true;
    }
    if (skip_word(&at, "uts")) { /* seconds since 1970 */
        struct error unused;
        return text_to_i64(at, 0, LAST_MOMENT, out, &unused) == 0;
    }
    struct moment moment = { 0 };
    tzset();
    return scan_moment(at, &moment) && resolve(&moment, now, bias, out);
}

int timestamp_parse(const char *text, int64_t now, enum timestamp_bias bias, int64_t *out,
                    struct error *error)
{
    int64_t seconds;
    if (!scan_timestamp(text, now, bias, &seconds) || seconds > LAST_MOMENT)
        return fail(error, ERROR_CODE_INVALID,
                    "Invalid time specification \"%s\"; write YYYY-MM-DD[THH:MM[:SS]], "
                    "MM/DD[/YY], HH:MM[:SS], now+2hours, today, tomorrow, noon or midnight",
                    text);
    /* 1970-01-01 is negative east of Greenwich, and zero would read as not set. */
    *out = seconds < 1 ? 1 : seconds;
    return 0;
}

static int64_t day_number(struct tm parts)
{
    return timegm(&parts) / DAY;
}

static const char *relative_format(const struct tm *parts)
{
    time_t now = timestamp_now();
    struct tm today;
    if (!localtime_r(&now, &today))
        return STANDARD_FORMAT;
    int64_t days = day_number(*parts) - day_number(today);
    if (days == 0)
        return "%H:%M:%S";
    if (days == -1 || days == 1)
        return days < 0 ? "Ystday %H:%M" : "Tomorr %H:%M";
    if (days > 1 && days < 7)
        return "%a %H:%M";
    return parts->tm_year == today.tm_year ? "%-d %b %H:%M" : "%-d %b %Y";
}

static void format_as(time_t time, const char *format, struct buffer *out)
{
    enum { ROOM = 256 };
    struct tm parts;
    if (!localtime_r(&time, &parts)) {
        buffer_add_text(out, "Unknown");
        return;
    }
    if (text_equal(format, "relative"))
        format = relative_format(&parts);
    char *room = buffer_reserve(out, ROOM);
    /* Any word without a %, "standard" among them, means the standard form. */
    size_t size = format && strchr(format, '%') ? strftime(room, ROOM, format, &parts) : 0;
    out->size += size ? size : strftime(room, ROOM, STANDARD_FORMAT, &parts);
}

void timestamp_format(int64_t time, struct buffer *out)
{
    format_as(time, getenv("SLURM_TIME_FORMAT"), out);
}

void timestamp_format_standard(int64_t time, struct buffer *out)
{
    format_as(time, NULL, out);
}
