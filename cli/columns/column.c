#include "cli/columns/column.h"

#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <stdio.h>
#include <strings.h>

enum { NAMES_PER_LINE = 4, NAME_WIDTH = 19 };

const struct column *column_by_letter(const struct column_table *table, char letter)
{
    for (size_t i = 0; letter && i < table->count; i++)
        if (table->columns[i].letter == letter)
            return &table->columns[i];
    return NULL;
}

const struct column *column_by_name(const struct column_table *table, const char *name)
{
    for (size_t i = 0; *name && i < table->count; i++)
        if (text_equal_nocase(table->columns[i].name, name))
            return &table->columns[i];
    return NULL;
}

const struct column *column_by_prefix(const struct column_table *table, const char *prefix)
{
    const struct column *found = column_by_name(table, prefix);
    for (size_t i = 0; !found && *prefix && i < table->count; i++) {
        const char *name = table->columns[i].name;
        if (name && strncasecmp(name, prefix, strlen(prefix)) == 0)
            found = &table->columns[i];
    }
    return found;
}

static const char *record_at(const void *row, size_t offset)
{
    return *(const char *const *)((const char *)row + offset);
}

static struct cell field_cell(const struct field *field, const void *row)
{
    const char *record = record_at(row, field->record);
    if (!record)
        return (struct cell){ 0 };
    const void *value = record + field->offset;
    switch (field->kind) {
    case WIRE_BOOL:
        return optional_cell(*(const bool *)value);
    case WIRE_U32:
        return limit_cell(*(const uint32_t *)value);
    case WIRE_I32:
        return optional_cell(*(const int32_t *)value);
    case WIRE_I64:
        return optional_cell(*(const int64_t *)value);
    case WIRE_U64: {
        uint64_t number = *(const uint64_t *)value;
        return optional_cell(number > CELL_INFINITE ? CELL_INFINITE : (int64_t)number);
    }
    case WIRE_STRING:
        return text_cell(*(const char *const *)value);
    default:
        abort();
    }
}

static bool applies(const struct column *column, const void *row)
{
    return !column->only_with || record_at(row, column->only_with - 1);
}

struct cell column_cell(const struct column *column, const void *row, struct buffer *scratch)
{
    scratch->size = 0;
    if (!applies(column, row))
        return (struct cell){ .text = "" };
    if (column->formula)
        return column->formula->get(row, scratch);
    return column->field.type ? field_cell(&column->field, row) : (struct cell){ 0 };
}

const char *column_text(const struct column *column, const void *row, struct buffer *scratch,
                        enum overflow *overflow)
{
    struct cell cell = column_cell(column, row, scratch);
    *overflow = OVERFLOW_CUT;
    if (cell.text)
        return cell.text;
    if (!cell.set && column->absent)
        return column->absent;
    if (!column->type->print)
        return "";
    *overflow = column->type->overflow;
    scratch->size = 0;
    column->type->print(cell.number, scratch);
    return buffer_text(scratch);
}

static json_t *row_object(const struct column_table *table, const void *row, bool has_nulls)
{
    SCOPED_BUFFER(scratch);
    json_t *object = json_object();
    for (size_t i = 0; i < table->count; i++) {
        const struct column *column = &table->columns[i];
        if (!column->json || !applies(column, row))
            continue;
        struct cell cell = column_cell(column, row, &scratch);
        bool is_null = has_nulls && !cell.set && column->type != &cell_words;
        json_set_at_path(object, column->json, is_null ? json_null() : column->type->json(&cell));
    }
    return object;
}

json_t *columns_json(const struct column_table *table, const void *row)
{
    return row_object(table, row, false);
}

json_t *columns_json_with_nulls(const struct column_table *table, const void *row)
{
    return row_object(table, row, true);
}

void columns_print_help(const struct column_table *table)
{
    printf("\nFields of a %s:\n", table->subject);
    for (size_t i = 0; i < table->count; i++) {
        const struct column *column = &table->columns[i];
        if (column->help)
            printf("  %c%c  %-22s%s\n", column->letter ? '%' : ' ',
                   column->letter ? column->letter : ' ', column->name, column->help);
    }
}

void columns_print_names(const struct column_table *table)
{
    size_t printed = 0;
    for (size_t i = 0; i < table->count; i++)
        if (table->columns[i].help)
            printf("%-*s%c", NAME_WIDTH, table->columns[i].name,
                   ++printed % NAMES_PER_LINE ? ' ' : '\n');
    if (printed % NAMES_PER_LINE)
        putchar('\n');
}

static void want(struct wanted_fields *wanted, const struct field *field)
{
    if (field->type != wanted->type)
        return;
    uint32_t tag = wire_field_at(field->type, field->offset)->tag;
    for (size_t i = 0; i < wanted->count; i++)
        if (wanted->tags[i] == tag)
            return;
    wanted->tags[wanted->count++] = tag;
}

void wanted_add_fields(struct wanted_fields *wanted, const struct field *fields)
{
    for (; fields && fields->type; fields++)
        want(wanted, fields);
}

void wanted_add_column(struct wanted_fields *wanted, const struct column *column)
{
    want(wanted, &column->field);
    if (column->formula)
        wanted_add_fields(wanted, column->formula->needs);
}
