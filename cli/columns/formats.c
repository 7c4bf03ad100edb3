/* The three languages in which users choose columns. */
#include "cli/columns/layout.h"
#include "schemas/base/text.h"

#include <ctype.h>

enum { DEFAULT_NAMED_WIDTH = 20 };

static int add_slot(struct layout *layout, struct slot slot, struct error *error)
{
    if (layout->count >= MAX_LAYOUT_COLUMNS)
        return fail(error, ERROR_CODE_INVALID, "a format may have at most %d fields",
                    MAX_LAYOUT_COLUMNS);
    APPEND(layout->slots, layout->count, slot);
    return 0;
}

static int scan_width(const char **cursor, uint32_t *width, struct error *error)
{
    uint64_t number = 0;
    if (isdigit((unsigned char)**cursor) &&
        (!text_scan_u64(cursor, &number) || number > MAX_COLUMN_WIDTH))
        return fail(error, ERROR_CODE_INVALID, "a field may be at most %d characters wide",
                    MAX_COLUMN_WIDTH);
    *width = (uint32_t)number;
    return 0;
}

/* [.][WIDTH] */
static int scan_size(const char **cursor, struct slot *slot, struct error *error)
{
    slot->right = **cursor == '.';
    *cursor += slot->right;
    return scan_width(cursor, &slot->width, error);
}

/* Up to the next field. %% is a percent sign, and so is a % at the very end. */
static const char *scan_literal(const char **cursor, struct arena *arena)
{
    SCOPED_BUFFER(text);
    const char *at = *cursor;
    for (; *at && (*at != '%' || at[1] == '%' || !at[1]); at++) {
        buffer_add_char(&text, *at);
        at += *at == '%' && at[1] == '%';
    }
    *cursor = at;
    return arena_strdup(arena, buffer_text(&text));
}

static int add_all_letters(struct layout *layout, const struct column_table *table,
                           struct error *error)
{
    for (const char *letter = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"; *letter;
         letter++) {
        const struct column *column = column_by_letter(table, *letter);
        if (column && add_slot(layout, (struct slot){ .column = column }, error) < 0)
            return -1;
    }
    layout_delimit(layout, "|", false);
    return 0;
}

static int unknown_field(const struct column_table *table, const char *field, int length,
                         struct error *error)
{
    return fail(error, ERROR_CODE_INVALID,
                "Invalid %s format specification: %.*s; --helpformat lists the fields",
                table->subject, length, field);
}

int layout_parse_letters(struct layout *layout, const struct column_table *table,
                         const char *format, struct arena *arena, struct error *error)
{
    if (text_equal_nocase(format, "%all"))
        return add_all_letters(layout, table, error);
    layout->prefix = scan_literal(&format, arena);
    while (*format) {
        const char *start = format++;
        struct slot slot = { 0 };
        if (scan_size(&format, &slot, error) < 0)
            return -1;
        slot.column = column_by_letter(table, *format++);
        if (!slot.column)
            return unknown_field(table, start, (int)(format - start), error);
        slot.suffix = scan_literal(&format, arena);
        if (add_slot(layout, slot, error) < 0)
            return -1;
    }
    return 0;
}

int layout_parse_names(struct layout *layout, const struct column_table *table, const char *format,
                       struct arena *arena, struct error *error)
{
    if (text_equal_nocase(format, "all"))
        return add_all_letters(layout, table, error);
    size_t count;
    const char **items = text_split(arena, format, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const char *rest = strchrnul(items[i], ':');
        const char *name = arena_strndup(arena, items[i], (size_t)(rest - items[i]));
        struct slot slot = { .column = column_by_name(table, name), .width = DEFAULT_NAMED_WIDTH };
        if (!slot.column)
            return unknown_field(table, name, (int)strlen(name), error);
        if (*rest == ':') {
            rest++;
            if (scan_size(&rest, &slot, error) < 0)
                return -1;
        }
        slot.suffix = rest;
        if (add_slot(layout, slot, error) < 0)
            return -1;
    }
    return 0;
}

static struct slot report_slot(const struct column *column)
{
    return (struct slot){ column, (uint32_t)abs(column->width), column->width > 0, " " };
}

/* NAME[%[-]WIDTH] */
static int add_report_item(struct layout *layout, const struct column_table *table,
                           const char *item, struct arena *arena, struct error *error)
{
    const char *name = arena_strndup(arena, item, strcspn(item, "%"));
    const char *size = item + strlen(name);
    const struct column *column = NULL;
    bool all = text_equal_nocase(name, "all"), left = false;
    if (!all && !(column = column_by_prefix(table, name)))
        return fail(error, ERROR_CODE_INVALID,
                    "Invalid field requested: \"%s\"; --helpformat lists the fields", name);
    uint32_t width = 0;
    if (*size) {
        left = *++size == '-';
        size += left;
        if (scan_width(&size, &width, error) < 0)
            return -1;
    }
    if (*size)
        return fail(error, ERROR_CODE_INVALID,
                    "Invalid field requested: \"%s\"; write a width as %s%%20 or %s%%-20", item,
                    name, name);
    for (size_t i = 0; i < table->count; i++) {
        if (all ? !table->columns[i].help : &table->columns[i] != column)
            continue;
        struct slot slot = report_slot(&table->columns[i]);
        if (width) {
            slot.width = width;
            slot.right = !left;
        }
        if (add_slot(layout, slot, error) < 0)
            return -1;
    }
    return 0;
}

int layout_parse_report(struct layout *layout, const struct column_table *table, const char *format,
                        struct arena *arena, struct error *error)
{
    layout->marks_cuts = true;
    while (*(format += strspn(format, ", "))) {
        size_t length = strcspn(format, ", ");
        if (add_report_item(layout, table, arena_strndup(arena, format, length), arena, error) < 0)
            return -1;
        format += length;
    }
    return 0;
}
