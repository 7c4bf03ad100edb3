#include "cli/priority/reals.h"

struct cell real_cell(double value, int decimals, struct buffer *scratch)
{
    /* Doubles that are not negative have the order of their bits. */
    int64_t bits;
    double magnitude = value < 0 ? -value : value;
    memcpy(&bits, &magnitude, sizeof bits);
    buffer_printf(scratch, "%.*f", decimals, value);
    return spelled_cell(value < 0 ? -bits : bits, buffer_text(scratch));
}

void tres_real_add(struct buffer *list, const char *tres, double value, int decimals)
{
    buffer_printf(list, "%s%s=%.*f", list->size ? "," : "", tres, decimals, value);
}
