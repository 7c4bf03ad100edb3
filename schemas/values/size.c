#include "schemas/values/size.h"

#include "schemas/base/text.h"

#include <ctype.h>
#include <inttypes.h>

#define MAX_MEBIBYTES (UINT64_C(1) << 32)

static const char units[] = "KMGTP";
enum { MEBIBYTES = 1 }; /* its place among the units */

int size_parse(const char *text, uint64_t *mebibytes, struct error *error)
{
    const char *suffix = text + strspn(text, "0123456789");
    const char *unit = *suffix ? strchr(units, toupper((unsigned char)*suffix)) : &units[MEBIBYTES];
    const char *rest = suffix + (*suffix != '\0');
    if (suffix == text || !unit ||
        (*rest && !text_equal_nocase(rest, "B") && !text_equal_nocase(rest, "iB")))
        return fail(error, ERROR_CODE_INVALID,
                    "\"%s\" is not a size; write a whole number of mebibytes, or add K, M, G or T",
                    text);
    unsigned shift = 10 * (unsigned)(unit - units);
    const char *at = text;
    uint64_t count;
    if (!text_scan_u64(&at, &count) || count > MAX_MEBIBYTES * 1024 >> shift)
        return fail(error, ERROR_CODE_INVALID, "\"%s\" is too large; the most is 4P", text);
    *mebibytes = ((count << shift) + 1023) / 1024;
    return 0;
}

void size_format(uint64_t mebibytes, struct buffer *out)
{
    uint64_t count = mebibytes;
    const char *unit = &units[MEBIBYTES];
    for (; count && count % 1024 == 0 && unit[1]; unit++)
        count /= 1024;
    if (!count)
        buffer_add_char(out, '0');
    else if (count > 1024 && count % 512 == 0 && unit[1])
        buffer_printf(out, "%" PRIu64 ".50%c", count / 1024, unit[1]);
    else
        buffer_printf(out, "%" PRIu64 "%c", count, *unit);
}
