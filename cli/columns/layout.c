#include "cli/columns/layout.h"

#include "schemas/base/text.h"

void layout_release(struct layout *layout)
{
    free(layout->slots);
    buffer_release(&layout->scratch);
    buffer_release(&layout->printable);
    *layout = (struct layout){ 0 };
}

void layout_delimit(struct layout *layout, const char *delimiter, bool after_last)
{
    for (size_t i = 0; i < layout->count; i++) {
        layout->slots[i].width = 0;
        layout->slots[i].suffix = after_last || i + 1 < layout->count ? delimiter : "";
    }
}

/* The bytes in at most `limit` characters, so that a cut never splits one. */
static size_t span_characters(const char *text, size_t limit, size_t *characters)
{
    size_t size = 0;
    for (*characters = 0; text[size] && *characters < limit; ++*characters) {
        bool is_lead = (unsigned char)text[size++] >= 0xc0;
        for (int more = 0; is_lead && more < 3 && (text[size] & 0xc0) == 0x80; more++)
            size++;
    }
    return size;
}

static void add_fitted(const struct slot *slot, const char *text, enum overflow overflow,
                       bool marks_cuts, struct buffer *out)
{
    size_t characters, size = span_characters(text, slot->width, &characters);
    size_t padding = slot->width - characters;
    if (slot->right)
        buffer_add_repeated(out, ' ', padding);
    if (!text[size] || slot->width == 0 || overflow == OVERFLOW_KEEP) {
        buffer_add_text(out, text);
    } else if (overflow == OVERFLOW_CUT && marks_cuts) {
        buffer_add(out, text, span_characters(text, slot->width - 1, &characters));
        buffer_add_char(out, '+');
    } else {
        buffer_add(out, text, size);
    }
    if (!slot->right)
        buffer_add_repeated(out, ' ', padding);
    buffer_add_text(out, slot->suffix);
}

static void add_prefix(const struct layout *layout, struct buffer *out)
{
    if (layout->prefix)
        buffer_add_text(out, layout->prefix);
}

void layout_add_headings(struct layout *layout, struct buffer *out)
{
    add_prefix(layout, out);
    for (size_t i = 0; i < layout->count; i++) {
        const struct column *column = layout->slots[i].column;
        add_fitted(&layout->slots[i], column->heading ? column->heading : column->name,
                   OVERFLOW_CUT, false, out);
    }
    buffer_add_char(out, '\n');
}

void layout_add_rule(const struct layout *layout, struct buffer *out)
{
    for (size_t i = 0; i < layout->count; i++) {
        buffer_add_repeated(out, '-', layout->slots[i].width);
        buffer_add_text(out, layout->slots[i].suffix);
    }
    buffer_add_char(out, '\n');
}

static bool is_plain_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

static void add_cell(struct layout *layout, const struct slot *slot, const char *text,
                     enum overflow overflow, struct buffer *out)
{
    /* A time is spelled by the reader's own SLURM_TIME_FORMAT, and holds nobody's text. */
    if (overflow != OVERFLOW_CUT_UNMARKED && !is_plain_ascii(text)) {
        layout->printable.size = 0;
        text_add_printable(&layout->printable, text);
        text = buffer_text(&layout->printable);
    }
    add_fitted(slot, text, overflow, layout->marks_cuts, out);
}

void layout_add_row(struct layout *layout, const void *row, struct buffer *out)
{
    add_prefix(layout, out);
    for (size_t i = 0; i < layout->count; i++) {
        const struct slot *slot = &layout->slots[i];
        enum overflow overflow;
        const char *text = column_text(slot->column, row, &layout->scratch, &overflow);
        add_cell(layout, slot, text, overflow, out);
    }
    buffer_add_char(out, '\n');
}

void layout_add_texts(struct layout *layout, const char *const *texts, struct buffer *out)
{
    add_prefix(layout, out);
    for (size_t i = 0; i < layout->count; i++) {
        bool is_number = !texts[i][strspn(texts[i], "0123456789")];
        add_cell(layout, &layout->slots[i], texts[i], is_number ? OVERFLOW_KEEP : OVERFLOW_CUT,
                 out);
    }
    buffer_add_char(out, '\n');
}
