#include "cli/history/conditions.h"

#include "schemas/base/text.h"

static bool applies(const struct condition *row, unsigned command)
{
    return !row->only || row->only & command;
}

void conditions_add_names(struct condition_table table, unsigned command, struct buffer *out)
{
    for (const struct condition *row = table.rows; row < table.rows + table.count; row++)
        if (applies(row, command))
            buffer_printf(out, " %s%s", row->keyword.name, row->form == WITHOUT_VALUE ? "" : "=");
}

static const struct condition *row_for(struct condition_table table, unsigned command,
                                       struct assignment *given)
{
    const struct condition *fallback = NULL;
    for (const struct condition *row = table.rows; row < table.rows + table.count; row++) {
        if (!applies(row, command))
            continue;
        if (keyword_matches(&row->keyword, given->key) &&
            (row->form == WITHOUT_VALUE) == !given->value)
            return row;
        if (row->form == KEY_OPTIONAL && !given->value)
            fallback = row;
    }
    if (fallback)
        given->value = given->key;
    return fallback;
}

int conditions_read(struct condition_table table, struct words words,
                    const struct option_parser *parser, struct error *error)
{
    for (const char *word; (word = words_take(&words));) {
        if (text_equal_nocase(word, "where"))
            continue;
        struct assignment given = assignment_of(word, parser->arena);
        const struct condition *row = given.sign ? NULL : row_for(table, parser->command, &given);
        if (!row) {
            SCOPED_BUFFER(names);
            conditions_add_names(table, parser->command, &names);
            return fail(error, ERROR_CODE_INVALID, "Unknown condition: %s; here there are%s", word,
                        buffer_text(&names));
        }
        if (row->read(given.value, (char *)parser->target + row->offset, parser, error) < 0)
            return fail_within(error, "%s", row->keyword.name);
    }
    return 0;
}
