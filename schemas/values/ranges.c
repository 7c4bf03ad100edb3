#include "schemas/values/ranges.h"

#include "schemas/base/search.h"
#include "schemas/base/text.h"

#include <assert.h>

/* Ranges with steps that overlap are merged member by member, and this bounds that work. */
enum { MAX_OVERLAPPING_MEMBERS = 4 * MAX_ARRAY_SIZE };

static size_t range_size(struct range range)
{
    return (size_t)(range.last - range.first) / range.step + 1;
}

/* The largest member of the range that is not above the limit, which is not below its first. */
static uint32_t member_up_to(struct range range, uint32_t limit)
{
    return limit >= range.last ? range.last : limit - (limit - range.first) % range.step;
}

void ranges_release(struct ranges *ranges)
{
    free(ranges->items);
    *ranges = (struct ranges){ 0 };
}

void ranges_append(struct ranges *ranges, uint32_t number)
{
    struct range fresh = { number, number, 1 };
    if (ranges->count) {
        struct range *tail = &ranges->items[ranges->count - 1];
        assert(number > tail->last);
        uint32_t gap = number - tail->last;
        if (tail->first == tail->last || gap == tail->step) {
            *tail = (struct range){ tail->first, number, gap };
            return;
        }
        if (gap == 1) { /* neighbours belong together: 1,3-4 and not 1,3,4 */
            fresh.first = tail->last;
            tail->last -= tail->step;
        }
    }
    APPEND(ranges->items, ranges->count, fresh);
}

/* As appending each member would, in constant time. */
static void append_range(struct ranges *ranges, struct range range)
{
    for (uint32_t number = range.first;; number += range.step) {
        ranges_append(ranges, number);
        struct range *tail = &ranges->items[ranges->count - 1];
        if (number == range.last || (tail->first < tail->last && tail->step == range.step)) {
            tail->last = range.last;
            return;
        }
    }
}

static bool scan_after(const char **cursor, char mark, uint64_t *number)
{
    if (**cursor != mark)
        return true;
    ++*cursor;
    return text_scan_u64(cursor, number);
}

static int refuse_form(const char *text, struct error *error)
{
    return fail(error, ERROR_CODE_INVALID,
                "\"%s\" is not a list of numbers and rising ranges, such as 0-3,8,10-20:2", text);
}

/* The ranges as they are written, unsorted. */
static int scan_ranges(const char *text, uint32_t max, struct ranges *written, struct error *error)
{
    const char *at = text, *end = text + strlen(text);
    if (*at == '[' && end[-1] == ']') {
        at++;
        end--;
    }
    for (;; at++) {
        uint64_t first, step = 1;
        if (!text_scan_u64(&at, &first))
            return refuse_form(text, error);
        uint64_t last = first;
        if (*at == '-' && !(scan_after(&at, '-', &last) && scan_after(&at, ':', &step)))
            return refuse_form(text, error);
        if (last < first || step == 0 || (at != end && *at != ','))
            return refuse_form(text, error);
        last -= (last - first) % step;
        if (last > max)
            return fail(error, ERROR_CODE_INVALID, "\"%s\" goes above %u, the highest allowed",
                        text, max);
        struct range range = { (uint32_t)first, (uint32_t)last, first < last ? (uint32_t)step : 1 };
        APPEND(written->items, written->count, range);
        if (at == end)
            return 0;
    }
}

static int compare_firsts(const void *a, const void *b)
{
    const struct range *left = a, *right = b;
    return (left->first > right->first) - (left->first < right->first);
}

/* Sorts, and joins the plain ranges that overlap. False if some with steps overlap still. */
static bool disentangle(struct ranges *written)
{
    qsort(written->items, written->count, sizeof *written->items, compare_firsts);
    bool apart = true;
    size_t kept = 1;
    for (size_t i = 1; i < written->count; i++) {
        struct range *tail = &written->items[kept - 1], next = written->items[i];
        if (next.first <= tail->last && tail->step == 1 && next.step == 1) {
            tail->last = next.last > tail->last ? next.last : tail->last;
            continue;
        }
        apart &= next.first > tail->last;
        written->items[kept++] = next;
    }
    written->count = kept;
    return apart;
}

static uint32_t highest_of(const struct ranges *written)
{
    uint32_t highest = 0;
    for (size_t i = 0; i < written->count; i++)
        highest = written->items[i].last > highest ? written->items[i].last : highest;
    return highest;
}

static void append_union(struct ranges *set, const struct ranges *written)
{
    size_t words = highest_of(written) / 64 + 1;
    FREED uint64_t *bits = xcalloc(words, sizeof *bits);
    for (size_t i = 0; i < written->count; i++) {
        struct range range = written->items[i];
        for (uint64_t number = range.first; number <= range.last; number += range.step)
            bits[number / 64] |= UINT64_C(1) << number % 64;
    }
    for (size_t i = 0; i < words; i++)
        for (uint64_t word = bits[i]; word; word &= word - 1)
            ranges_append(set, (uint32_t)(i * 64) + (uint32_t)__builtin_ctzll(word));
}

int ranges_parse(const char *text, uint32_t max, struct ranges *out, struct error *error)
{
    struct ranges set = { 0 };
    if (text_is_empty(text)) {
        *out = set;
        return 0;
    }
    SCOPED_RANGES(written);
    if (scan_ranges(text, max, &written, error) < 0)
        return -1;
    if (disentangle(&written)) {
        for (size_t i = 0; i < written.count; i++)
            append_range(&set, written.items[i]);
    } else if (ranges_size(&written) <= MAX_OVERLAPPING_MEMBERS) {
        append_union(&set, &written);
    } else {
        return fail(error, ERROR_CODE_INVALID,
                    "\"%s\" repeats too many numbers; write ranges that do not overlap", text);
    }
    *out = set;
    return 0;
}

size_t ranges_effort(const char *text)
{
    SCOPED_RANGES(written);
    struct error ignored;
    if (text_is_empty(text) || scan_ranges(text, MAX_ARRAY_SIZE, &written, &ignored) < 0)
        return 0;
    return ranges_size(&written) + (strchr(text, ':') ? highest_of(&written) / 64 : 0);
}

static void format_range(struct range range, struct buffer *out)
{
    buffer_add_number(out, range.first);
    if (range.first == range.last)
        return;
    if (range.step == 1)
        buffer_printf(out, "-%u", range.last);
    else if (range_size(range) > 5 && range.last - range.first > 10) /* as squeue has it */
        buffer_printf(out, "-%u:%u", range.last, range.step);
    else
        for (uint32_t number = range.first; number < range.last; number += range.step)
            buffer_printf(out, ",%u", number + range.step);
}

void ranges_format(const struct ranges *ranges, struct buffer *out)
{
    for (size_t i = 0; i < ranges->count; i++) {
        if (i)
            buffer_add_char(out, ',');
        format_range(ranges->items[i], out);
    }
}

size_t ranges_size(const struct ranges *ranges)
{
    size_t size = 0;
    for (size_t i = 0; i < ranges->count; i++)
        size += range_size(ranges->items[i]);
    return size;
}

/* The first range that does not end below the number, or NULL. */
static const struct range *range_reaching(const struct ranges *ranges, uint32_t number)
{
    size_t at = LOWER_BOUND(ranges->items, ranges->count, last, number);
    return at < ranges->count ? &ranges->items[at] : NULL;
}

bool ranges_contain(const struct ranges *ranges, uint32_t number)
{
    const struct range *range = range_reaching(ranges, number);
    return range && number >= range->first && (number - range->first) % range->step == 0;
}

uint32_t ranges_take_first(struct ranges *ranges)
{
    assert(ranges->count);
    struct range *head = ranges->items;
    uint32_t first = head->first;
    if (first < head->last)
        head->first += head->step;
    else
        memmove(head, head + 1, --ranges->count * sizeof *head);
    return first;
}

/* Cuts the range after the members at its front that are all wanted, or all not. True if wanted. */
static bool cut_alike(struct range *range, const struct ranges *wanted)
{
    const struct range *next = range_reaching(wanted, range->first);
    if (!next)
        return false;
    if (next->first > range->first) {
        range->last = member_up_to(*range, next->first - 1);
        return false;
    }
    bool in_step = range->step % next->step == 0;
    range->last = in_step ? member_up_to(*range, next->last) : range->first;
    return (range->first - next->first) % next->step == 0;
}

void ranges_extract(struct ranges *ranges, const struct ranges *wanted, struct ranges *taken)
{
    struct ranges kept = { 0 };
    for (size_t i = 0; i < ranges->count; i++) {
        struct range rest = ranges->items[i], piece;
        do {
            piece = rest;
            struct ranges *side = cut_alike(&piece, wanted) ? taken : &kept;
            append_range(side, piece);
            rest.first = piece.last + rest.step;
        } while (piece.last < rest.last);
    }
    ranges_release(ranges);
    *ranges = kept;
}
