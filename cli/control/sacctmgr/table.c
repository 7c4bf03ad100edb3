#include "cli/control/sacctmgr/table.h"

#include "cli/control/dialogue.h"
#include "schemas/base/text.h"

#include <stdio.h>

enum { MAX_WIDTH = 4096, MAX_COLUMNS = 256 };

#define CELL(field) offsetof(struct listing_row, field)
#define NEVER_SET SIZE_MAX /* a limit or a setting that nobody can set yet */

static const struct column {
    struct keyword keyword;
    const char *heading;
    int width;
    size_t offset;
} columns[] = {
    { { "Accounts", 2 }, "Account", 10, CELL(account) },
    { { "Acct", 4 }, "Account", 10, CELL(account) },
    { { "AdminLevel", 2 }, "Admin", 9, CELL(admin_level) },
    { { "Clusters", 2 }, "Cluster", 10, CELL(cluster) },
    { { "Coordinators", 2 }, "Coord Accounts", 20, NEVER_SET },
    { { "DefaultAccount", 8 }, "Def Acct", 10, CELL(default_account) },
    { { "DefaultQOS", 8 }, "Def QOS", 9, NEVER_SET },
    { { "DefaultWCKey", 8 }, "Def WCKey", 10, NEVER_SET },
    { { "Description", 3 }, "Descr", 20, CELL(description) },
    { { "FairShare", 2 }, "Share", 9, CELL(shares) },
    { { "GrpCPUMins", 7 }, "GrpCPUMins", 11, NEVER_SET },
    { { "GrpCPURunMins", 7 }, "GrpCPURunMins", 13, NEVER_SET },
    { { "GrpCPUs", 6 }, "GrpCPUs", 8, NEVER_SET },
    { { "GrpJobs", 4 }, "GrpJobs", 7, NEVER_SET },
    { { "GrpJobsAccrue", 8 }, "GrpJobsAccrue", 13, NEVER_SET },
    { { "GrpMemory", 4 }, "GrpMem", 7, NEVER_SET },
    { { "GrpNodes", 4 }, "GrpNodes", 8, NEVER_SET },
    { { "GrpSubmitJobs", 4 }, "GrpSubmit", 9, NEVER_SET },
    { { "GrpTRES", 7 }, "GrpTRES", 13, NEVER_SET },
    { { "GrpTRESMins", 8 }, "GrpTRESMins", 13, NEVER_SET },
    { { "GrpTRESRunMins", 8 }, "GrpTRESRunMins", 13, NEVER_SET },
    { { "GrpWall", 4 }, "GrpWall", 11, NEVER_SET },
    { { "ID", 2 }, "ID", 6, CELL(id) },
    { { "MaxCPUMinsPerJob", 7 }, "MaxCPUMins", 11, NEVER_SET },
    { { "MaxCPUsPerJob", 6 }, "MaxCPUs", 8, NEVER_SET },
    { { "MaxJobs", 4 }, "MaxJobs", 7, NEVER_SET },
    { { "MaxJobsAccrue", 8 }, "MaxJobsAccrue", 13, NEVER_SET },
    { { "MaxNodesPerJob", 4 }, "MaxNodes", 8, NEVER_SET },
    { { "MaxSubmitJobs", 4 }, "MaxSubmit", 9, NEVER_SET },
    { { "MaxTRESPerJob", 7 }, "MaxTRES", 13, NEVER_SET },
    { { "MaxTRESMinsPerJob", 8 }, "MaxTRESMins", 13, NEVER_SET },
    { { "MaxTRESPerNode", 11 }, "MaxTRESPerNode", 14, NEVER_SET },
    { { "MaxWallDurationPerJob", 4 }, "MaxWall", 11, NEVER_SET },
    { { "Organization", 1 }, "Org", 20, CELL(organization) },
    { { "ParentID", 7 }, "ParentID", 8, CELL(parent_id) },
    { { "ParentName", 7 }, "ParentName", 10, CELL(parent) },
    { { "Partition", 4 }, "Partition", 10, NEVER_SET },
    { { "Priority", 3 }, "Priority", 10, NEVER_SET },
    { { "QOSLevel", 3 }, "QOS", 20, CELL(qos) },
    { { "Shares", 2 }, "Share", 9, CELL(shares) },
    { { "Users", 1 }, "User", 10, CELL(user) },
};

struct field {
    const struct column *column;
    size_t width;
    bool to_the_left;
};

static int field_parse(const char *text, struct arena *arena, struct field *out,
                       struct error *error)
{
    size_t length = strcspn(text, "%");
    const char *name = arena_strndup(arena, text, length);
    const struct column *column = KEYWORD_FIND(columns, name);
    if (!column)
        return fail(error, ERROR_CODE_INVALID, "Unknown field '%s'; see sacctmgr --help", name);
    int64_t width = 0;
    if (text[length] && text_to_i64(text + length + 1, -MAX_WIDTH, MAX_WIDTH, &width, error) < 0)
        return fail_within(error, "the width of %s", name);
    *out = (struct field){ column, (size_t)(width ? llabs(width) : column->width), width < 0 };
    return 0;
}

static bool begins_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

/* A text that is too long is cut at a whole character; a value then ends in a plus sign. */
static void add_aligned(struct buffer *line, const struct field *field, const char *text,
                        bool marks_cut)
{
    size_t characters = 0, size = 0, last_begins = 0;
    for (; text[size] && (characters < field->width || !begins_character(text[size])); size++)
        if (begins_character(text[size])) {
            characters++;
            last_begins = size;
        }
    bool is_marked = marks_cut && text[size];
    size_t padding = field->width - characters;
    buffer_add_repeated(line, ' ', field->to_the_left ? 0 : padding);
    buffer_add(line, text, is_marked ? last_begins : size);
    buffer_add_repeated(line, '+', is_marked);
    buffer_add_repeated(line, ' ', (field->to_the_left ? padding : 0) + 1);
}

static const char *cell_of(const struct listing_row *row, const struct column *column)
{
    if (column->offset == NEVER_SET)
        return "";
    const char *text = *(const char *const *)(const void *)((const char *)row + column->offset);
    return text ? text : "";
}

/* The headings, if the row is NULL. */
static void print_line(enum table_layout layout, const struct field *fields, size_t count,
                       const struct listing_row *row)
{
    SCOPED_BUFFER(line);
    SCOPED_BUFFER(cell);
    for (size_t i = 0; i < count; i++) {
        cell.size = 0;
        text_add_printable(&cell, row ? cell_of(row, fields[i].column) : fields[i].column->heading);
        if (layout == LAYOUT_ALIGNED) {
            add_aligned(&line, &fields[i], buffer_text(&cell), row != NULL);
            continue;
        }
        buffer_add_text(&line, buffer_text(&cell));
        if (layout == LAYOUT_BAR_AFTER_EACH || i + 1 < count)
            buffer_add_char(&line, '|');
    }
    puts(buffer_text(&line));
}

static void print_rule(const struct field *fields, size_t count)
{
    SCOPED_BUFFER(line);
    for (size_t i = 0; i < count; i++) {
        buffer_add_repeated(&line, '-', fields[i].width);
        buffer_add_char(&line, ' ');
    }
    puts(buffer_text(&line));
}

int table_print(const struct sacctmgr *self, struct word_list format,
                const struct listing_row *rows, size_t count, struct error *error)
{
    if (format.count > MAX_COLUMNS)
        return fail(error, ERROR_CODE_INVALID, "a format has at most %d fields", MAX_COLUMNS);
    struct field *fields = ARENA_NEW(self->arena, struct field, format.count);
    for (size_t i = 0; i < format.count; i++)
        if (field_parse(format.words[i], self->arena, &fields[i], error) < 0)
            return -1;
    if (!self->no_header)
        print_line(self->layout, fields, format.count, NULL);
    if (!self->no_header && self->layout == LAYOUT_ALIGNED)
        print_rule(fields, format.count);
    for (size_t i = 0; i < count; i++)
        print_line(self->layout, fields, format.count, &rows[i]);
    return 0;
}

void table_print_column_names(void)
{
    size_t used = 0;
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (columns[i].offset != NEVER_SET)
            print_wrapped(columns[i].keyword.name, &used);
    putchar('\n');
}
