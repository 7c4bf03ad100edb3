#include "cli/history/past.h"

#include "schemas/values/hostlist.h"

#include <sys/param.h>

int past_sum_use(struct client *client, struct use_sheet *sheet, bool *partial, struct error *error)
{
    struct use_query query = *sheet->query;
    struct history_place place;
    do {
        SCOPED_ARENA(arena);
        const struct use_page *page = client_call(client, &use_query_type, &query, &arena, error);
        if (!page)
            return -1;
        for (size_t i = 0; i < page->rows_count; i++)
            use_sheet_add_row(sheet, &page->rows[i]);
        *partial |= page->partial;
        if (page->next)
            place = *page->next;
        query.from = page->next ? &place : NULL;
    } while (query.from);
    return 0;
}

static int compare_periods(const void *left, const void *right)
{
    const struct past_period *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return period_end(a, INT64_MAX) < period_end(b, INT64_MAX) ? -1 : 1;
    return hostname_compare(a->nodes ? a->nodes : "", b->nodes ? b->nodes : "");
}

const struct period_page *past_periods(struct client *client, int64_t since, int64_t until,
                                       struct arena *arena, struct error *error)
{
    struct period_query query = { .since = since, .until = until };
    struct period_page *all = ARENA_NEW(arena, struct period_page, 1);
    SCOPED_BUFFER(gathered);
    do {
        const struct period_page *page =
            client_call(client, &period_query_type, &query, arena, error);
        if (!page)
            return NULL;
        buffer_add(&gathered, page->periods, page->periods_count * sizeof *page->periods);
        *all = *page;
        query.from = page->next;
    } while (query.from);
    all->periods_count = gathered.size / sizeof *all->periods;
    struct past_period *periods = ARENA_NEW(arena, struct past_period, all->periods_count);
    memcpy(periods, buffer_text(&gathered), gathered.size);
    qsort(periods, all->periods_count, sizeof *periods, compare_periods);
    all->periods = periods;
    return all;
}

int64_t period_end(const struct past_period *period, int64_t now)
{
    return period->end ? period->end : MAX(now, period->start);
}

uint64_t seconds_shared(int64_t start, int64_t end, int64_t since, int64_t until)
{
    return (uint64_t)MAX(MIN(end, until) - MAX(start, since), 0);
}

bool nodes_meet(const char *wanted, const char *nodes)
{
    SCOPED_ARENA(arena);
    struct hostlist some, others;
    struct error ignored;
    if (!wanted)
        return true;
    if (hostlist_expand(wanted, &arena, &some, &ignored) < 0 ||
        hostlist_expand(nodes, &arena, &others, &ignored) < 0)
        return false;
    hostlist_sort(&some);
    for (size_t i = 0; i < others.count; i++)
        if (hostlist_sorted_has(&some, others.names[i]))
            return true;
    return false;
}
