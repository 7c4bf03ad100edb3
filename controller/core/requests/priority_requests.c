/* weights_query and share_query. */
#include "controller/core/limits/tabs.h"
#include "controller/core/output.h"
#include "controller/core/priority/priority.h"
#include "controller/core/priority/usage.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "schemas/base/text.h"

#include <math.h>

/* A page ends after so many names have been compared, however little was found. */
enum { MAX_EFFORT = 1 << 20 };

int handle_weights_query(struct core *core, const struct request *request, struct error *error)
{
    const struct priority_settings *settings = &core->settings->priority;
    answer(core, &request->asker, &weights_list_type,
           &(struct weights_list){ .weights = settings->multifactor ? &settings->weights : NULL,
                                   .tres_weights = settings->tres_weights,
                                   .cluster = core->settings->cluster_name });
    return 0;
}

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal_nocase(name, names[i]))
            return true;
    return count == 0;
}

static bool is_wanted(const struct share_query *query, const struct association *record)
{
    return (record->user ? is_among(record->user, query->users, query->users_count)
                         : !query->only_users) &&
           is_among(record->account, query->accounts, query->accounts_count);
}

static void add_minutes(struct core *core, const struct live_association *association,
                        struct share_row *row)
{
    const struct tres_catalog *catalog = &core->settings->tres;
    struct tres_real *limits = SCRATCH_NEW(core, struct tres_real, 3 * catalog->count);
    struct tres_real *used = limits + catalog->count, *running = used + catalog->count;
    for (size_t i = 0; i < catalog->count; i++) {
        const char *name = catalog->names[i];
        uint64_t limit = limit_value(&association->limits, LIMIT_KIND_GRP_TRES_MINS, i);
        if (limit != INFINITE64)
            limits[row->minutes_limit_count++] = (struct tres_real){ name, (double)limit };
        used[i] = (struct tres_real){ name, usage_tres_seconds(core, association->ledger, i) / 60 };
        double left = association->tab ? tab_read(core, association->tab, MEASURE_LEFT, i) : 0;
        running[i] = (struct tres_real){ name, left };
    }
    row->minutes_limit = limits;
    row->minutes_used = used;
    row->minutes_running = running;
    row->minutes_used_count = row->minutes_running_count = catalog->count;
}

static struct share_row row_of(const struct live_association *association)
{
    const struct association *record = association->record;
    const struct fair_share *share = &association->fair_share;
    return (struct share_row){
        .id = record->id,
        .account = record->account,
        .user = record->user,
        .partition = record->partition,
        .parent = association->parent ? association->parent->record->account : NULL,
        .raw_shares = record->shares,
        .shares = share->shares,
        .raw_usage = share->raw_usage,
        .usage = share->usage,
        .effective_usage = share->effective,
        .factor = share->factor,
        .level = isinf(share->level) ? 0 : share->level,
        .level_is_infinite = isinf(share->level),
    };
}

int handle_share_query(struct core *core, const struct request *request, struct error *error)
{
    const struct share_query *query = request->body;
    const struct live_association *at =
        query->from_id ? association_by_id(core, query->from_id) : core->accounts.root;
    if (!at || at->record->deleted)
        return fail(error, ERROR_CODE_BUSY, "the accounts changed meanwhile; ask again");
    if (!query->from_id)
        priority_recalculate(core);
    FREED struct share_row *rows = NULL;
    size_t count = 0, effort = 0;
    size_t row_bytes = 1024 + (query->with_tres ? core->settings->tres.count * 128 : 0);
    for (; at && count < MIN(MAX_PAGE, PAGE_BYTES / row_bytes) && effort < MAX_EFFORT;
         at = association_next(at)) {
        effort += 16 + query->users_count + query->accounts_count;
        if (!is_wanted(query, at->record) || !may_see_usage(core, &request->sender, at->record))
            continue;
        APPEND(rows, count, row_of(at));
        if (query->with_tres)
            add_minutes(core, at, &rows[count - 1]);
    }
    answer(core, &request->asker, &share_page_type,
           &(struct share_page){ .rows = rows,
                                 .rows_count = count,
                                 .next = at ? at->record->id : 0,
                                 .fair_tree =
                                     !(core->settings->priority.flags & PRIORITY_NO_FAIR_TREE),
                                 .cluster = core->settings->cluster_name });
    return 0;
}
