#include "controller/core/workflow/syntax.h"

#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <ctype.h>

enum { MAX_DELAY_MINUTES = 525600, SHOWN_BYTES = 40 };

static bool skip(const char **cursor, const char *prefix)
{
    const char *rest = text_after(*cursor, prefix);
    if (rest)
        *cursor = rest;
    return rest;
}

static bool scan(const char **cursor, uint32_t least, uint32_t most, uint32_t *out)
{
    uint64_t number;
    if (!text_scan_u64(cursor, &number) || number < least || number > most)
        return false;
    *out = (uint32_t)number;
    return true;
}

/* 17, 17_3 or 17_*, and for `after` with +5. What squeue adds to them is passed over, so that its
 * output can be given back. */
static int parse_target(const char **cursor, struct dependency *out, struct error *error)
{
    const char *start = *cursor;
    bool is_good = scan(cursor, 1, INFINITE32, &out->job_id);
    if (is_good && !skip(cursor, "_*") && skip(cursor, "_"))
        is_good = out->has_task = scan(cursor, 0, MAX_ARRAY_SIZE, &out->task);
    if (!is_good)
        return fail(error, ERROR_CODE_DEPENDENCY,
                    "a job's id, such as 17 or 17_3, is missing at \"%.*s\"", SHOWN_BYTES, start);
    if (skip(cursor, "+") &&
        (out->kind != DEPENDENCY_KIND_AFTER || !scan(cursor, 0, MAX_DELAY_MINUTES, &out->minutes)))
        return fail(error, ERROR_CODE_DEPENDENCY,
                    "only after takes a delay, of up to %d minutes, as in after:17+5",
                    MAX_DELAY_MINUTES);
    if (!skip(cursor, "(unfulfilled)"))
        skip(cursor, "(failed)");
    return 0;
}

static int parse_kind(const char **cursor, struct arena *arena, enum dependency_kind *out,
                      struct error *error)
{
    size_t length = strcspn(*cursor, ":,?(");
    const char *word = arena_strndup(arena, *cursor, length < SHOWN_BYTES ? length : SHOWN_BYTES);
    const struct wire_value *kind = wire_enum_parse(&dependency_kind_enum, word);
    if (!kind)
        return fail(error, ERROR_CODE_DEPENDENCY,
                    "\"%s\" is no kind of dependency; use after, afterany, afterok, afternotok, "
                    "aftercorr or singleton",
                    word);
    *cursor += length;
    *out = kind->number;
    if (*out == DEPENDENCY_KIND_SINGLETON)
        skip(cursor, "(unfulfilled)");
    else if (!skip(cursor, ":"))
        return fail(error, ERROR_CODE_DEPENDENCY, "%s needs a job's id, as in %s:17", word, word);
    return 0;
}

/* An id without a kind is afterany. */
static int parse_term(const char **cursor, struct arena *arena, struct dependency_list *list,
                      struct error *error)
{
    enum dependency_kind kind = DEPENDENCY_KIND_AFTER_ANY;
    if (!isdigit((unsigned char)**cursor) && parse_kind(cursor, arena, &kind, error) < 0)
        return -1;
    do {
        struct dependency *dependency = &list->items[list->count++];
        dependency->kind = kind;
        if (kind == DEPENDENCY_KIND_SINGLETON)
            return 0;
        if (parse_target(cursor, dependency, error) < 0)
            return -1;
    } while (skip(cursor, ":"));
    return 0;
}

int dependencies_parse(const char *text, struct arena *arena, struct dependency_list *out,
                       struct error *error)
{
    *out = (struct dependency_list){ 0 };
    if (text_is_empty(text) || text_equal(text, "0"))
        return 0;
    out->any = strchr(text, '?');
    if (out->any && strchr(text, ','))
        return fail(error, ERROR_CODE_DEPENDENCY, "part the list by , or by ?, not by both");
    size_t most = 1;
    for (const char *letter = text; *letter; letter++)
        most += *letter == ':' || *letter == ',' || *letter == '?';
    out->items = ARENA_NEW(arena, struct dependency, most);
    do {
        if (parse_term(&text, arena, out, error) < 0)
            return -1;
    } while (skip(&text, out->any ? "?" : ",") && *text);
    if (*text)
        return fail(error, ERROR_CODE_DEPENDENCY, "did not expect \"%.*s\"", SHOWN_BYTES, text);
    if (out->count > MAX_DEPENDENCIES)
        return fail(error, ERROR_CODE_DEPENDENCY,
                    "a job may name %d others at most; an array counts as one", MAX_DEPENDENCIES);
    return 0;
}

void dependency_format(const struct dependency *dependency, struct buffer *out)
{
    buffer_add_text(out, wire_enum_label(&dependency_kind_enum, dependency->kind));
    if (dependency->kind == DEPENDENCY_KIND_SINGLETON)
        return;
    buffer_printf(out, ":%u", dependency->job_id);
    if (dependency->has_task)
        buffer_printf(out, "_%u", dependency->task);
    else if (dependency->is_array)
        buffer_add_text(out, "_*");
    if (dependency->minutes)
        buffer_printf(out, "+%u", dependency->minutes);
}
