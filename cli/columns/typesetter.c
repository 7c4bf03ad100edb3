#include "cli/columns/typesetter.h"

#include <stdio.h>

enum { WRITE_SIZE = 64 * 1024 };

void typesetter_release(struct typesetter *typesetter)
{
    buffer_release(&typesetter->scratch);
    arena_release(&typesetter->lines);
    typesetter->last = NULL;
}

const struct line *typesetter_set(struct typesetter *typesetter, const void *row)
{
    struct buffer *scratch = &typesetter->scratch;
    size_t size = sizeof(struct line) + typesetter->order->count * sizeof(struct cell);
    struct line *line = arena_alloc(&typesetter->lines, 1, size);
    sort_keys_of(typesetter->order, row, typesetter->last ? typesetter->last->keys : NULL, scratch,
                 &typesetter->lines, line->keys);
    scratch->size = 0;
    layout_add_row(typesetter->layout, row, scratch);
    line->text = arena_strndup(&typesetter->lines, scratch->data, scratch->size);
    return typesetter->last = line;
}

static void write_out(struct buffer *text)
{
    if (text->size)
        fwrite(text->data, 1, text->size, stdout);
    text->size = 0;
}

void typesetter_print(struct typesetter *typesetter, const struct line *const *lines, size_t count,
                      bool with_headings)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(text);
    const struct cell **keys = ARENA_NEW(&arena, const struct cell *, count + 1);
    for (size_t i = 0; i < count; i++)
        keys[i] = lines[i]->keys;
    const size_t *positions = sort_by_keys(typesetter->order, keys, count, &arena);
    if (with_headings)
        layout_add_headings(typesetter->layout, &text);
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(&text, lines[positions[i]]->text);
        if (text.size >= WRITE_SIZE)
            write_out(&text);
    }
    write_out(&text);
}
