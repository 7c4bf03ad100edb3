#include "schemas/values/sacct_cells.h"

#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <time.h>

enum { MEBIBYTE = 1 << 20, MOST_DAYS = 10000000 };

static const int64_t latest_time = 253402300799; /* the end of the year 9999 */

int sacct_time_parse(const char *text, int64_t *out, struct error *error)
{
    *out = 0;
    if (text_equal(text, "Unknown") || text_equal(text, "None") ||
        text_to_i64(text, 0, latest_time, out, error) == 0)
        return 0;
    struct tm parts = { .tm_isdst = -1 };
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    int day = parts.tm_mday;
    if (rest && !*rest && (*out = mktime(&parts)) >= 0 && parts.tm_mday == day)
        return 0;
    return fail(error, ERROR_CODE_INVALID, "\"%.40s\" is no time like 2024-03-04T05:06:07", text);
}

static bool scan_fraction(const char **at, uint64_t unit, uint64_t *out)
{
    *out = 0;
    if (**at != '.')
        return true;
    long double fraction = 0, place = 1;
    const char *first = ++*at;
    for (; **at >= '0' && **at <= '9'; ++*at) {
        place *= 10;
        fraction += (**at - '0') / place;
    }
    *out = (uint64_t)(fraction * unit + 0.5L);
    return *at > first;
}

int sacct_duration_parse(const char *text, uint64_t *microseconds, struct error *error)
{
    enum { MILLION = 1000000 };
    const char *at = text;
    uint64_t days = 0, seconds = 0, number, fraction;
    bool good = true;
    if (strchr(text, '-'))
        good = text_scan_u64(&at, &days) && days < MOST_DAYS && *at++ == '-';
    for (int part = 0; good && (part == 0 || (*at == ':' && at++)); part++) {
        good = part < 3 && text_scan_u64(&at, &number) && number < MOST_DAYS;
        seconds = good ? seconds * 60 + number : 0;
    }
    if (!good || !scan_fraction(&at, MILLION, &fraction) || *at)
        return fail(error, ERROR_CODE_INVALID, "\"%.40s\" is no length of time like 1-02:03:04",
                    text);
    *microseconds = (days * 24 * 3600 + seconds) * MILLION + fraction;
    return 0;
}

int sacct_amount_parse(const char *text, uint64_t *out, struct error *error)
{
    static const char units[] = "KMGTP";
    const char *at = text, *last = text + strspn(text, "0123456789.");
    const char *letter = *last ? strchr(units, *last) : NULL;
    uint64_t whole, fraction, unit = letter ? 1ULL << (10 * (letter - units + 1)) : 1;
    if (!text_scan_u64(&at, &whole) || whole >= INT64_MAX / unit ||
        !scan_fraction(&at, unit, &fraction) || at != last || last[letter != NULL])
        return fail(error, ERROR_CODE_INVALID, "\"%.40s\" is no amount like 12 or 15.50M", text);
    *out = whole * unit + fraction;
    return 0;
}

int sacct_status_parse(const char *text, uint32_t *wait_status, struct error *error)
{
    const char *at = text;
    uint64_t code, signal;
    if (!text_scan_u64(&at, &code) || *at++ != ':' || !text_scan_u64(&at, &signal) || *at ||
        code > UINT8_MAX || signal > INT8_MAX)
        return fail(error, ERROR_CODE_INVALID, "\"%.40s\" is no exit code like 1:0", text);
    *wait_status = (uint32_t)W_EXITCODE(code, signal);
    return 0;
}

int sacct_state_parse(const char *text, enum job_state *state, uint32_t *by, struct error *error)
{
    FREED char *word = xstrndup(text, strcspn(text, " "));
    const char *rest = text + strlen(word), *uid = text_after(rest, " by ");
    const struct wire_value *value = wire_enum_parse(&job_state_enum, word);
    if (!value || (*rest && (!uid || text_to_u32(uid, 0, UINT32_MAX, by, error) < 0)))
        return fail(error, ERROR_CODE_INVALID, "\"%.40s\" is no state of a job", text);
    *state = value->number;
    return 0;
}

int sacct_tres_parse(const char *text, struct arena *arena, struct tres *out, const char **licenses,
                     struct error *error)
{
    SCOPED_BUFFER(gres);
    SCOPED_BUFFER(licensed);
    size_t count;
    const char **items = text_split(arena, text, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const char *equals = strchr(items[i], '=');
        uint64_t amount;
        if (!equals)
            return fail(error, ERROR_CODE_INVALID, "\"%.40s\" is no amount like cpu=4", items[i]);
        if (sacct_amount_parse(equals + 1, &amount, error) < 0)
            return -1;
        const char *name = arena_strndup(arena, items[i], (size_t)(equals - items[i]));
        if (text_equal(name, "cpu"))
            out->cpus = amount;
        else if (text_equal(name, "mem"))
            out->memory = amount / MEBIBYTE;
        else if (text_equal(name, "node"))
            out->nodes = amount;
        else if (text_equal(name, "billing"))
            out->billing = amount;
        else if (text_after(name, "gres/"))
            buffer_printf(&gres, "%s%s=%" PRIu64, gres.size ? "," : "", name, amount);
        else if (text_after(name, "license/"))
            buffer_printf(&licensed, "%s%s:%" PRIu64, licensed.size ? "," : "",
                          text_after(name, "license/"), amount);
    }
    if (gres.size)
        out->gres = arena_strdup(arena, buffer_text(&gres));
    if (licensed.size)
        *licenses = arena_strdup(arena, buffer_text(&licensed));
    return 0;
}
