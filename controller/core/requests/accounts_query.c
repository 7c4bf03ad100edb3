/* accounts_query. */
#include "controller/core/accounts/accounts.h"
#include "controller/core/accounts/transactions.h"
#include "controller/core/history/periods.h"
#include "controller/core/limits/limits.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "schemas/base/text.h"

struct view {
    const struct book *book;
    uint32_t hidden;
    bool is_to_change;
    const struct account_user *asker; /* or NULL */
    bool *shown[SHELF_COUNT];         /* by id */
};

static void show(struct view *view, const struct entry *entry)
{
    if (entry)
        view->shown[entry->shelf][entry->id] = true;
}

/* With the accounts above it, from which it has its limits. */
static void show_association(struct view *view, const struct entry *entry)
{
    show(view, book_user(view->book, entry->association->user));
    for (; entry && !view->shown[SHELF_ASSOCIATIONS][entry->id]; entry = entry->parent) {
        show(view, entry);
        show(view, book_account(view->book, entry->association->account));
    }
}

static bool is_asker(const struct view *view, const char *user)
{
    return view->asker && text_equal(view->asker->name, user);
}

static bool is_shown(const struct entry *entry, const void *context)
{
    const struct view *view = context;
    return !view->hidden || entry->shelf == SHELF_QOS || view->shown[entry->shelf][entry->id];
}

static void choose(struct core *core, struct view *view)
{
    bool hides_users = view->hidden & PRIVATE_USERS,
         hides_accounts = view->hidden & PRIVATE_ACCOUNTS;
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
        view->shown[shelf] = SCRATCH_NEW(core, bool, view->book->shelves[shelf].count + 1);
    FOR_EACH_ENTRY (entry, view->book, SHELF_ASSOCIATIONS) {
        const struct association *own = entry->association;
        if (is_asker(view, own->user) || book_coordinates(view->book, view->asker, own->account) ||
            (!hides_accounts && !own->user))
            show_association(view, entry);
    }

    FOR_EACH_ENTRY (entry, view->book, SHELF_USERS)
        if (!hides_users || is_asker(view, entry->user->name) ||
            (view->is_to_change && view->asker && view->asker->coordinates_count))
            show(view, entry);
    FOR_EACH_ENTRY (entry, view->book, SHELF_WCKEYS)
        if (!hides_users || is_asker(view, entry->wckey->user))
            show(view, entry);
}

int handle_accounts_query(struct core *core, const struct request *request, struct error *error)
{
    const struct book *book = &core->accounts.book;
    const struct accounts_query *query = request->body;
    struct view view = { .book = book,
                         .is_to_change = query->to_change,
                         .hidden = request->sender.hidden & (PRIVATE_ACCOUNTS | PRIVATE_USERS),
                         .asker = account_user_of(core, request->sender.uid) };
    if (view.asker && request->sender.is_ordinary) {
        struct account_user *plain = SCRATCH_NEW(core, struct account_user, 1);
        plain->name = view.asker->name;
        view.asker = plain;
    }
    if (view.hidden)
        choose(core, &view);
    struct account_rows rows = book_rows(book, is_shown, &view, &core->scratch);
    uint32_t counts[SHELF_COUNT];
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
        counts[shelf] = (uint32_t)book->shelves[shelf].count;
    const struct policy_in_force enforcement = limits_enforcement(core);
    struct accounts_state state = {
        .version = core->accounts.version,
        .cluster = core->settings->cluster_name,
        .rows = &rows,
        .row_counts = counts,
        .row_counts_count = SHELF_COUNT,
        .tres = core->settings->tres.names,
        .tres_count = core->settings->tres.count,
        .size = query->size ? periods_present_size(core) : NULL,
        .for_operator = is_operator(&request->sender),
        .enforcement = &enforcement,
    };
    if (query->transactions) {
        if (view.hidden)
            return fail(error, ERROR_CODE_DENIED, "PrivateData keeps transactions for operators");
        transactions_list(core, &state);
    }
    answer(core, &request->asker, &accounts_state_type, &state);
    return 0;
}
