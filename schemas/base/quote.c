#include "schemas/base/quote.h"

#include "schemas/base/buffer.h"

const char *shell_quote(struct arena *arena, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-";
    if (*text && !text[strspn(text, plain)])
        return text;
    SCOPED_BUFFER(inside);
    for (; *text; text++) {
        if (*text == '\'')
            buffer_add_text(&inside, "'\\''");
        else
            buffer_add_char(&inside, *text);
    }
    return arena_printf(arena, "'%s'", buffer_text(&inside));
}
