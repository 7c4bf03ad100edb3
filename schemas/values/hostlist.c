#include "schemas/values/hostlist.h"

#include "schemas/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define SEPARATORS ", \t\r\n"
#define DIGITS "0123456789"

enum {
    MAX_HOST_NAME = 255,
    MAX_DIGITS = 18, /* so that a number, and the one after it, fit 64 bits */
};

/* One item between brackets, such as 08-12. */
struct span {
    uint64_t first, last;
    int width;
};

static bool scan_number(const char **cursor, uint64_t *number)
{
    return strspn(*cursor, DIGITS) <= MAX_DIGITS && text_scan_u64(cursor, number);
}

/* Leaves the cursor on the comma or bracket after the span. */
static bool scan_span(const char **cursor, struct span *span)
{
    const char *at = *cursor;
    if (!scan_number(&at, &span->first))
        return false;
    span->width = (int)(at - *cursor);
    span->last = span->first;
    if (*at == '-') {
        at++;
        if (!scan_number(&at, &span->last))
            return false;
    }
    *cursor = at;
    return span->first <= span->last && (*at == ',' || *at == ']');
}

static uint64_t capped(uint64_t count)
{
    return count > MAX_NODES ? MAX_NODES + 1 : count;
}

/* Checks the word at the cursor and moves past it. Returns what is wrong with it, or NULL. */
static const char *measure_word(const char **cursor, uint64_t *names)
{
    const char *at = *cursor;
    size_t longest = 0;
    for (*names = 1; *at && !strchr(SEPARATORS, *at); at++) {
        if (*at == ']')
            return "a ] has no [ before it";
        if (*at != '[') {
            longest++;
            continue;
        }
        uint64_t numbers = 0;
        int widest = 0;
        do {
            struct span span;
            at++;
            if (!scan_span(&at, &span))
                return "brackets hold numbers and rising ranges, as in n[1-4,9]";
            numbers = capped(numbers + span.last - span.first + 1);
            int width = snprintf(NULL, 0, "%0*" PRIu64, span.width, span.last);
            widest = width > widest ? width : widest;
        } while (*at == ',');
        *names = capped(*names * numbers);
        longest += (size_t)widest;
    }
    *cursor = at;
    return longest > MAX_HOST_NAME ? "a name is longer than 255 bytes" : NULL;
}

struct expansion {
    char name[MAX_HOST_NAME + 1];
    struct arena *arena;
    struct hostlist *list;
};

/* Each bracket adds to the name, so the name's limit bounds the depth. */
// NOLINTNEXTLINE(misc-no-recursion)
static void expand_rest(struct expansion *expansion, size_t length, const char *at)
{
    size_t plain = strcspn(at, "[" SEPARATORS);
    memcpy(expansion->name + length, at, plain);
    length += plain;
    at += plain;
    if (*at != '[') {
        expansion->list->names[expansion->list->count++] =
            arena_strndup(expansion->arena, expansion->name, length);
        return;
    }
    const char *rest = strchrnul(at, ']') + 1;
    struct span span;
    for (at++; at < rest && scan_span(&at, &span); at++)
        for (uint64_t number = span.first; number <= span.last; number++) {
            int digits = snprintf(expansion->name + length, sizeof expansion->name - length,
                                  "%0*" PRIu64, span.width, number);
            expand_rest(expansion, length + (size_t)digits, rest);
        }
}

static const char *skip_separators(const char *at)
{
    return at + strspn(at, SEPARATORS);
}

int hostlist_expand(const char *folded, struct arena *arena, struct hostlist *out,
                    struct error *error)
{
    const char *start = skip_separators(folded ? folded : "");
    uint64_t total = 0, names;
    for (const char *at = start; *at; at = skip_separators(at)) {
        const char *fault = measure_word(&at, &names);
        if (fault)
            return fail(error, ERROR_CODE_INVALID, "Invalid hostlist \"%.200s\": %s", folded,
                        fault);
        total += names;
        if (total > MAX_NODES)
            return fail(error, ERROR_CODE_INVALID,
                        "Invalid hostlist \"%.200s\": it has more than %u names", folded,
                        (unsigned)MAX_NODES);
    }
    *out = (struct hostlist){ .names = ARENA_NEW(arena, const char *, total + 1) };
    struct expansion expansion = { .arena = arena, .list = out };
    for (const char *at = start; *at; at = skip_separators(at)) {
        expand_rest(&expansion, 0, at);
        measure_word(&at, &names);
    }
    return 0;
}

/* A name, parted before the number that ends it. Without one, digits is empty. */
struct numbered {
    size_t stem;
    const char *digits;
    size_t width;
    uint64_t number;
};

static struct numbered part_name(const char *name)
{
    size_t length = strlen(name), stem = length;
    while (stem > 0 && isdigit((unsigned char)name[stem - 1]))
        stem--;
    struct numbered parts = { .stem = stem, .digits = name + stem, .width = length - stem };
    const char *at = parts.digits;
    if (!scan_number(&at, &parts.number))
        return (struct numbered){ .stem = length, .digits = "" };
    return parts;
}

/* How many names, from the first on, can share one pair of brackets. */
static size_t count_family(const char *const *names, size_t count)
{
    struct numbered head = part_name(names[0]);
    size_t size = 1;
    for (; head.width && size < count; size++) {
        struct numbered next = part_name(names[size]);
        if (!next.width || next.stem != head.stem || memcmp(names[size], names[0], head.stem) != 0)
            break;
    }
    return size;
}

/* Adds the longest span that begins at the first name, and returns how many names it covers. */
static size_t fold_span(const char *const *names, size_t count, struct buffer *out)
{
    struct numbered first = part_name(names[0]), last = first;
    size_t size = 1;
    for (; size < count; size++) {
        struct numbered next = part_name(names[size]);
        bool padded_alike =
            next.width == first.width || (next.width > first.width && next.digits[0] != '0');
        if (next.number != last.number + 1 || !padded_alike)
            break;
        last = next;
    }
    buffer_add_text(out, first.digits);
    if (size > 1)
        buffer_printf(out, "-%s", last.digits);
    return size;
}

void hostlist_fold(const char *const *names, size_t count, struct buffer *out)
{
    for (size_t done = 0; done < count;) {
        if (done)
            buffer_add_char(out, ',');
        size_t end = done + count_family(names + done, count - done);
        if (end == done + 1) {
            buffer_add_text(out, names[done++]);
            continue;
        }
        buffer_add(out, names[done], part_name(names[done]).stem);
        for (char before = '['; done < end; before = ',') {
            buffer_add_char(out, before);
            done += fold_span(names + done, end - done, out);
        }
        buffer_add_char(out, ']');
    }
}

/* Compares the numbers at two cursors, of any length, and moves past them. */
static int compare_numbers(const char **a, const char **b)
{
    const char *left = *a + strspn(*a, "0"), *right = *b + strspn(*b, "0");
    size_t left_width = strspn(left, DIGITS), right_width = strspn(right, DIGITS);
    *a = left + left_width;
    *b = right + right_width;
    if (left_width != right_width)
        return left_width < right_width ? -1 : 1;
    return memcmp(left, right, left_width);
}

int hostname_compare(const char *a, const char *b)
{
    const char *left = a, *right = b;
    while (*left || *right) {
        int order = isdigit((unsigned char)*left) && isdigit((unsigned char)*right)
                        ? compare_numbers(&left, &right)
                        : (unsigned char)*left++ - (unsigned char)*right++;
        if (order)
            return order;
    }
    return strcmp(a, b); /* they differ at most in padding */
}

static int compare_entries(const void *a, const void *b)
{
    return hostname_compare(*(const char *const *)a, *(const char *const *)b);
}

void hostlist_sort(struct hostlist *list)
{
    if (list->count)
        qsort((void *)list->names, list->count, sizeof *list->names, compare_entries);
}

bool hostlist_sorted_has(const struct hostlist *sorted, const char *name)
{
    return sorted->count && bsearch((const void *)&name, (const void *)sorted->names, sorted->count,
                                    sizeof *sorted->names, compare_entries);
}

void hostlist_sort_unique(struct hostlist *list)
{
    hostlist_sort(list);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!kept || strcmp(list->names[i], list->names[kept - 1]) != 0)
            list->names[kept++] = list->names[i];
    list->count = kept;
}
