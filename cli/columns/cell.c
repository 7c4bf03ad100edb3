#include "cli/columns/cell.h"

#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/signals.h"
#include "schemas/values/timestamp.h"

#include <sys/wait.h>

struct cell limit_cell(uint32_t limit)
{
    return optional_cell(limit == INFINITE32 ? CELL_INFINITE : limit);
}

static void print_number(int64_t number, struct buffer *out)
{
    if (number == CELL_INFINITE)
        buffer_add_text(out, "UNLIMITED");
    else if (number < 0)
        buffer_printf(out, "%lld", (long long)number);
    else
        buffer_add_number(out, (uint64_t)number);
}

static void print_duration(int64_t seconds, enum duration_style style, struct buffer *out)
{
    if (seconds == CELL_INFINITE)
        buffer_add_text(out, "UNLIMITED");
    else if (seconds < 0)
        buffer_add_text(out, "INVALID");
    else
        duration_format((uint64_t)seconds, style, out);
}

static void print_seconds(int64_t seconds, struct buffer *out)
{
    print_duration(seconds, DURATION_SHORT, out);
}

static void print_minutes(int64_t minutes, struct buffer *out)
{
    print_seconds(minutes == CELL_INFINITE ? minutes : minutes * 60, out);
}

static void print_elapsed(int64_t seconds, struct buffer *out)
{
    print_duration(seconds, DURATION_FULL, out);
}

static void print_exit_code(int64_t status, struct buffer *out)
{
    wait_status_format((uint32_t)status, out);
}

static const char *text_of(const struct cell *cell)
{
    return cell->text ? cell->text : "";
}

static int compare_texts(const struct cell *a, const struct cell *b)
{
    return strcmp(text_of(a), text_of(b));
}

void hosts_add_first(const char *folded, struct buffer *out)
{
    while (*folded && *folded != ',') {
        bool is_range = *folded == '[';
        size_t length = is_range ? strcspn(++folded, ",-]") : strcspn(folded, ",[");
        buffer_add(out, folded, length);
        folded = is_range ? strchrnul(folded, ']') : folded + length;
        folded += is_range && *folded;
    }
}

static int compare_hosts(const struct cell *a, const struct cell *b)
{
    SCOPED_BUFFER(first_a);
    SCOPED_BUFFER(first_b);
    hosts_add_first(text_of(a), &first_a);
    hosts_add_first(text_of(b), &first_b);
    return hostname_compare(buffer_text(&first_a), buffer_text(&first_b));
}

static int compare_numbers(const struct cell *a, const struct cell *b)
{
    return (a->number > b->number) - (a->number < b->number);
}

static int compare_times(const struct cell *a, const struct cell *b)
{
    return a->set != b->set ? b->set - a->set : compare_numbers(a, b);
}

json_t *json_text(const char *text)
{
    json_t *valid = json_string(text ? text : "");
    if (valid || !text)
        return valid;
    SCOPED_BUFFER(mended);
    while (*text) {
        size_t length = text_character_length(text);
        if (length)
            buffer_add(&mended, text, length);
        else
            buffer_add_text(&mended, "\xef\xbf\xbd");
        text += length ? length : 1;
    }
    return json_string(buffer_text(&mended));
}

json_t *json_text_or_null(const char *text)
{
    return text ? json_text(text) : json_null();
}

json_t *json_texts(const char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_text(texts[i]));
    return array;
}

json_t *json_words(const char *with_commas)
{
    SCOPED_ARENA(arena);
    size_t count;
    const char **words = text_split(&arena, with_commas ? with_commas : "", ',', &count);
    return json_texts(words, count);
}

json_t *json_count(uint64_t count)
{
    return json_integer(count > INT64_MAX ? INT64_MAX : (json_int_t)count);
}

json_t *json_number_or_null(int64_t number)
{
    return number ? json_integer(number) : json_null();
}

void json_set_at_path(json_t *object, const char *path, json_t *value)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        json_t *inner = json_object_getn(object, path, (size_t)(dot - path));
        if (!inner) {
            inner = json_object();
            json_object_setn_new(object, path, (size_t)(dot - path), inner);
        }
        object = inner;
    }
    json_object_set_new(object, path, value);
}

static json_t *text_json(const struct cell *cell)
{
    return json_text(cell->text);
}

static json_t *words_json(const struct cell *cell)
{
    return json_words(cell->text);
}

static json_t *real_json(const struct cell *cell)
{
    int64_t bits = cell->number < 0 ? -cell->number : cell->number;
    double magnitude;
    memcpy(&magnitude, &bits, sizeof magnitude);
    return json_real(cell->number < 0 ? -magnitude : magnitude);
}

static json_t *number_json(const struct cell *cell)
{
    return json_integer(cell->number);
}

static json_t *flag_json(const struct cell *cell)
{
    return json_boolean(cell->number);
}

static json_t *optional_json(const struct cell *cell)
{
    bool infinite = cell->number == CELL_INFINITE;
    return json_pack("{sb sb sI}", "set", cell->set && !infinite, "infinite", infinite, "number",
                     (json_int_t)(infinite ? 0 : cell->number));
}

static json_t *status_json(const struct cell *cell)
{
    int status = (int)cell->number;
    struct cell code = number_cell(WEXITSTATUS(status)), signal = optional_cell(WTERMSIG(status));
    const char *name = signal.set ? sigabbrev_np(WTERMSIG(status)) : NULL;
    return json_pack("{s[s] so s{so so}}", "status",
                     signal.set ? "SIGNALED"
                     : status   ? "ERROR"
                                : "SUCCESS",
                     "return_code", optional_json(&code), "signal", "id", optional_json(&signal),
                     "name", json_text(name));
}

// clang-format off
const struct cell_type
    cell_text      = { NULL,             compare_texts,   text_json,     OVERFLOW_CUT },
    cell_words     = { NULL,             compare_texts,   words_json,    OVERFLOW_CUT },
    cell_hosts     = { NULL,             compare_hosts,   text_json,     OVERFLOW_CUT },
    cell_number    = { print_number,     compare_numbers, number_json,   OVERFLOW_KEEP },
    cell_optional  = { print_number,     compare_numbers, optional_json, OVERFLOW_KEEP },
    cell_real      = { NULL,             compare_numbers, real_json,     OVERFLOW_KEEP },
    cell_flag      = { print_number,     compare_numbers, flag_json,     OVERFLOW_KEEP },
    cell_status    = { print_number,     compare_numbers, status_json,   OVERFLOW_KEEP },
    cell_exit_code = { print_exit_code,  compare_numbers, status_json,   OVERFLOW_CUT },
    cell_time      = { timestamp_format, compare_times,   optional_json, OVERFLOW_CUT_UNMARKED },
    cell_date      = { timestamp_format, compare_times,   number_json,   OVERFLOW_CUT_UNMARKED },
    cell_seconds   = { print_seconds,    compare_numbers, number_json,   OVERFLOW_KEEP },
    cell_minutes   = { print_minutes,    compare_numbers, optional_json, OVERFLOW_KEEP },
    cell_elapsed   = { print_elapsed,    compare_numbers, number_json,   OVERFLOW_KEEP };
// clang-format on

static const char *const unit_names[] = { "", "K", "M", "G", "T", "P" };

static size_t unit_rank(char unit)
{
    size_t rank = COUNT_OF(unit_names) - 1;
    while (rank > 0 && *unit_names[rank] != unit)
        rank--;
    return rank;
}

void amount_format(uint64_t amount, char unit, struct units units, struct buffer *out)
{
    if (amount == 0) {
        buffer_add_char(out, '0');
        return;
    }
    size_t from = unit_rank(unit), to = units.unit ? unit_rank(units.unit) : from;
    if (!units.unit && !units.no_convert)
        for (uint64_t rest = amount; rest >= 1024 && rest % 512 == 0; rest /= 1024) {
            if (to + 1 < COUNT_OF(unit_names))
                to++;
            if (rest % 1024)
                break;
        }
    uint64_t factor = 1ULL << (10 * (to > from ? to - from : from - to));
    if (to <= from)
        buffer_printf(out, "%.0Lf", (long double)amount * factor);
    else if (amount % factor == 0)
        buffer_add_number(out, amount / factor);
    else
        buffer_printf(out, "%.2Lf", (long double)amount / factor);
    buffer_add_text(out, unit_names[to]);
}
