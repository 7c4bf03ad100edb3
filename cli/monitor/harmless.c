#include "cli/monitor/harmless.h"

#include "schemas/base/text.h"

static bool disturbs_layout(uint32_t code)
{
    return code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void add_harmless(struct buffer *out, const char *text, size_t most)
{
    SCOPED_BUFFER(mended);
    const char *at = text ? text : "", *start = at;
    for (size_t length; *at && (size_t)(at - start) < most; at += length ? length : 1) {
        length = text_character_length(at);
        uint32_t code =
            length == 3 ? (at[0] & 0xfU) << 12 | (at[1] & 0x3fU) << 6 | (at[2] & 0x3fU) : 0;
        if (!length)
            buffer_printf(&mended, "\\x%02x", (unsigned char)*at);
        else if (disturbs_layout(code))
            buffer_printf(&mended, "\\u%04x", code);
        else
            buffer_add(&mended, at, length);
    }
    text_add_printable(out, buffer_text(&mended));
    if (*at)
        buffer_add_text(out, "\u2026");
}
