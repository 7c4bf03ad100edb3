/* The reports on the sizes of jobs, which are their CPUs whatever TRES is counted. */
#include "cli/history/sreport/lineage.h"
#include "cli/history/sreport/table.h"
#include "schemas/base/text.h"

#include <inttypes.h>

enum { COUNTED = 1 /* the place of that TRES in the query, after cpu */ };

/* Each holds the sizes from its floor up to the next one's. */
struct bins {
    uint64_t *floors;
    size_t count;
    bool are_exact;
};

static int compare_floors(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static int make_bins(struct report_set set, struct bins *bins, struct error *error)
{
    const struct report *report = set.items[0];
    static const struct keyword individual = { "individual", 1 };
    const struct word_list *words =
        report->grouping.count
            ? &report->grouping
            : &(struct word_list){ (const char *[]){ "50", "250", "500", "1000" }, 4 };
    bins->are_exact = words->count == 1 && keyword_matches(&individual, words->words[0]);
    size_t count = bins->are_exact ? 0 : words->count + 1;
    for (size_t i = 0; bins->are_exact && i < set.count; i++)
        count += set.items[i]->sums.count;
    uint64_t *floors = bins->floors = ARENA_NEW(report->arena, uint64_t, count);
    for (size_t i = 0, at = 0; bins->are_exact && i < set.count; i++)
        for (size_t k = 0; k < set.items[i]->sums.count; k++)
            floors[at++] = set.items[i]->sums.rows[k].size;
    for (size_t i = 1; !bins->are_exact && i < count; i++)
        if (text_to_u64(words->words[i - 1], 1, UINT32_MAX, &floors[i], error) < 0)
            return fail_within(error, "Grouping");
    qsort(floors, count, sizeof *floors, compare_floors);
    for (size_t i = 0; i < count; i++)
        if (!bins->count || floors[i] != floors[bins->count - 1])
            floors[bins->count++] = floors[i];
    return 0;
}

static struct word_list headings_of(const struct report *report, const struct bins *bins)
{
    const char **headings = ARENA_NEW(report->arena, const char *, bins->count + 1);
    const char *what = report->style.tres.count ? "TRES" : "CPUs";
    for (size_t i = 0; i < bins->count; i++) {
        uint64_t floor = bins->floors[i];
        headings[i] = bins->are_exact ? arena_printf(report->arena, "%" PRIu64 " %s", floor, what)
                      : i + 1 < bins->count
                          ? arena_printf(report->arena, "%" PRIu64 "-%" PRIu64 " %s", floor,
                                         bins->floors[i + 1] - 1, what)
                          : arena_printf(report->arena, ">= %" PRIu64 " %s", floor, what);
    }
    headings[bins->count] = "% of cluster";
    return (struct word_list){ headings, bins->count + 1 };
}

/* The account on whose line the jobs of this one count, or NULL. */
static const char *account_for(const struct report *report, const char *account)
{
    const char *top = report->accounts.count ? account_named_over(report, account) : root_account;
    if (!top || report->is_flat)
        return top ? account : NULL;
    if (!report->accounts_are_parents)
        return top;
    while (account && !text_equal(account_above(report, account), top))
        account = account_above(report, account);
    return account;
}

static void add_owner(const struct report *report, struct use_sheet *sums,
                      const struct use_row *row)
{
    struct use_row owner = owner_of(report, row);
    const char *account = account_for(report, owner.account);
    if (!account || !owner_is_wanted(report, &owner))
        return;
    owner.account = report->kind == SIZES_BY_ACCOUNT ? account
                    : report->kind == SIZES_BY_WCKEY
                        ? owner.wckey
                        : arena_printf(report->arena, "%s:%s", account, owner.wckey);
    owner.user = owner.wckey = NULL;
    owner.size = row->size;
    use_sheet_add_row(sums, &owner);
}

static uint64_t amount_of(const struct report *report, const struct use_row *row)
{
    return report->counts_jobs ? row->jobs : row->used[COUNTED];
}

static const char *amount_text(const struct report *report, const struct time_unit *unit,
                               uint64_t amount, uint64_t whole)
{
    SCOPED_BUFFER(text);
    time_format(unit, amount, whole, &text);
    return arena_strdup(report->arena, buffer_text(&text));
}

/* For the rows of one name, in order of size. */
static struct report_line line_of(const struct report *report, const struct bins *bins,
                                  const struct use_row *row, const struct use_row *end,
                                  uint64_t whole)
{
    static const struct time_unit plain = { .seconds = 1 }, percent = { .with_percent = true };
    const char **cells = ARENA_NEW(report->arena, const char *, bins->count + 1);
    uint64_t *by_size = ARENA_NEW(report->arena, uint64_t, bins->count);
    struct report_line line = { .report = report,
                                .account = row->account,
                                .wckey = row->account,
                                .tres = report->query.tres[COUNTED],
                                .whole = whole,
                                .extra = cells,
                                .by_size = by_size };
    for (size_t i = 0; i < bins->count; i++) {
        uint64_t amount = 0;
        for (; row < end && (i + 1 == bins->count || row->size < bins->floors[i + 1]); row++)
            amount += amount_of(report, row);
        cells[i] =
            amount_text(report, report->counts_jobs ? &plain : report->style.unit, amount, whole);
        by_size[i] = amount;
        line.used += amount;
    }
    cells[bins->count] = amount_text(report, &percent, line.used, whole);
    return line;
}

static int compare_rows(const void *left, const void *right)
{
    const struct use_row *a = left, *b = right;
    int order = strcmp(a->account, b->account);
    return order ? order : compare_floors(&a->size, &b->size);
}

/* Sorting the sheet's rows is the end of adding to it. */
static void add_lines(struct report_set group, const struct bins *bins, struct report_table *table)
{
    const struct report *report = group.items[0];
    struct use_sheet *sums = &group.items[0]->sums;
    report_group_sum(group);
    uint64_t whole = 0;
    if (!sums->count)
        return;
    qsort(sums->rows, sums->count, sizeof *sums->rows, compare_rows);
    const struct use_row *last = sums->rows + sums->count;
    for (const struct use_row *row = sums->rows; row < last; row++)
        whole += amount_of(report, row);
    for (const struct use_row *first = sums->rows, *end = first; first < last; first = end) {
        while (end < last && text_equal(end->account, first->account))
            end++;
        APPEND(table->lines, table->count, line_of(report, bins, first, end, whole));
        table->lines[table->count - 1].federation = group.federation;
    }
}

static const char *note_of(const struct report *report)
{
    const char *units = report->counts_jobs ? "Units are in number of jobs ran"
                                            : arena_printf(report->arena, "Time reported in %s",
                                                           report->style.unit->title);
    return report->style.tres.count ? arena_printf(report->arena, "TRES type is %s\n%s",
                                                   report->query.tres[COUNTED], units)
                                    : units;
}

static int gather_sizes(struct report *report, struct error *error)
{
    struct use_query *query = &report->query;
    if (query->tres_count != 1)
        return fail(error, ERROR_CODE_INVALID,
                    "a report on jobs counts one TRES; name only one with -T");
    const char **tres = ARENA_NEW(report->arena, const char *, COUNTED + 1);
    tres[0] = "cpu";
    tres[COUNTED] = query->tres[0];
    struct job_filter filter = { LIST_FIELD(jobs, report->jobs.refs, report->jobs.count),
                                 LIST_FIELD(gids, report->groups.ids, report->groups.count),
                                 WORDS_FIELD(partitions, report->partitions),
                                 .nodes = report->nodes };
    *query = (struct use_query){ .filter = &filter,
                                 .since = query->since,
                                 .until = query->until,
                                 LIST_FIELD(tres, tres, COUNTED + 1),
                                 .grouping = USE_GROUPING_SIZE };
    SCOPED_SHEET(owners, query);
    int status = past_sum_use(report->client, &owners, &report->is_partial, error);
    query->filter = NULL;
    for (size_t i = 0; i < owners.count; i++)
        add_owner(report, &report->sums, &owners.rows[i]);
    return status;
}

static int print_sizes(struct report_set set, struct error *error)
{
    const struct report *report = set.items[0];
    struct bins bins = { 0 };
    if (make_bins(set, &bins, error) < 0)
        return -1;
    SCOPED_TABLE(table,
                 .title = report->kind == SIZES_BY_WCKEY ? "Job Sizes by Wckey" : "Job Sizes",
                 .usual_format = report->kind == SIZES_BY_WCKEY  ? "Cluster,WCKeyOfJobs"
                                 : report->kind == SIZES_BY_BOTH ? "Cluster,Account%-20"
                                                                 : "Cluster,Account%9",
                 .note = note_of(report), .extra_headings = headings_of(report, &bins),
                 .sizes = bins.floors, .size_count = bins.count, .has_exact_sizes = bins.are_exact);
    for (size_t first = 0; first < set.count; first += report_group(set, first).count)
        add_lines(report_group(set, first), &bins, &table);
    return report_print(set, &table, error);
}

const struct report_maker report_sizes = { gather_sizes, print_sizes };
