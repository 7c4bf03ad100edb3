/* The reports on who used the cluster: by account, user and wckey. */
#include "cli/history/sreport/lineage.h"
#include "cli/history/sreport/table.h"
#include "schemas/base/text.h"

enum {
    BY_WCKEY = USERS_BY_WCKEY | WCKEYS_BY_USER,
    BY_AMOUNT = USERS_BY_ACCOUNT | USERS_BY_WCKEY | TOP_USERS
};

/* These sort ahead of any name, so that a group's own line comes first, and then its users. */
#define BEFORE_USER "\1"
#define BEFORE_ACCOUNT "\2"

struct ranked {
    const struct use_row *row;
    uint64_t amount;
    const char *path;
};

static bool has_use(const struct use_row *row)
{
    for (size_t i = 0; i < row->used_count; i++)
        if (row->used[i])
            return true;
    return false;
}

/* As in Slurm, the time in which a reservation stood empty is dealt out to those who had it. */
static int add_vacancies(struct report *report, struct use_sheet *sheet, struct error *error)
{
    const struct book *book = &report->books.book;
    struct bookings bookings;
    if (bookings_gather(report->client, report->periods, report->query, report->arena, &bookings,
                        error) < 0)
        return -1;
    for (const struct booking *booking = bookings.items; booking < bookings.items + bookings.count;
         booking++) {
        FREED const struct association **holders = NULL;
        size_t count = 0, tres_count = report->query.tres_count;
        FOR_EACH_ENTRY (entry, book, SHELF_ASSOCIATIONS)
            if (vacancy_of(booking->period) == VACANCY_ALLOCATED &&
                booking_admits(booking->period, entry->association))
                APPEND(holders, count, entry->association);
        for (size_t i = 0; i < count; i++) {
            uint64_t share[MAX_TRES];
            for (size_t tres = 0; tres < tres_count; tres++)
                share[tres] = (booking_idle(booking, tres) + i) / count;
            use_sheet_add_row(sheet,
                              &(struct use_row){ .uid = INFINITE32,
                                                 .user = holders[i]->user ? holders[i]->user : "",
                                                 .account = holders[i]->account,
                                                 LIST_FIELD(used, share, tres_count) });
        }
    }
    return 0;
}

static void add_to_tree(const struct report *report, struct use_sheet *sums, struct use_row row)
{
    if (!account_named_over(report, row.account))
        return;
    if (*row.user)
        use_sheet_add_row(sums, &row);
    row.user = NULL;
    for (; !report->users.count && account_named_over(report, row.account);
         row.account = account_above(report, row.account))
        use_sheet_add_row(sums, &row);
}

static void add_owner(const struct report *report, struct use_sheet *sums, struct use_row row)
{
    if (!has_use(&row) || !owner_is_wanted(report, &row))
        return;
    *(report->kind & BY_WCKEY ? &row.account : &row.wckey) = NULL;
    if (report->kind == ACCOUNTS_BY_USER) {
        add_to_tree(report, sums, row);
        return;
    }
    if (!*row.user || !account_named_over(report, row.account ? row.account : root_account))
        return;
    use_sheet_add_row(sums, &row);
    row.user = NULL;
    if (report->kind == WCKEYS_BY_USER && !report->users.count)
        use_sheet_add_row(sums, &row);
}

/* For Group: one row for each user, which names all their accounts. */
static void join_accounts(const struct report *report, const struct use_sheet *apart,
                          struct use_sheet *joined)
{
    for (const struct use_row *row = apart->rows; row < apart->rows + apart->count; row++) {
        struct use_row of_user = *row;
        of_user.account = NULL;
        use_sheet_add_row(joined, &of_user);
    }
    for (struct use_row *user = joined->rows; user < joined->rows + joined->count; user++) {
        struct name_list accounts = { 0 };
        SCOPED_BUFFER(names);
        for (const struct use_row *row = apart->rows; row < apart->rows + apart->count; row++)
            if (text_equal(row->user, user->user))
                accounts = names_with(accounts, row->account, report->arena);
        for (size_t i = 0; i < accounts.count; i++)
            buffer_printf(&names, "%s%s", i ? ", " : "", accounts.items[i]);
        user->account = arena_strdup(report->arena, buffer_text(&names));
    }
}

static const char *path_of(const struct report *report, const struct use_row *row)
{
    const char *path = row->user ? arena_printf(report->arena, BEFORE_USER "%s", row->user) : "";
    const char *group = row->wckey ? row->wckey : row->account;
    if (report->kind & BY_AMOUNT)
        return arena_printf(report->arena, "%s" BEFORE_USER "%s", path, group);
    for (; group; group = row->wckey ? NULL : account_above(report, group))
        path = arena_printf(report->arena, BEFORE_ACCOUNT "%s%s", group, path);
    return path;
}

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->amount != b->amount)
        return a->amount > b->amount ? -1 : 1;
    return strcmp(a->path, b->path);
}

static const char *account_shown(const struct report *report, const struct use_row *row)
{
    if (!report->tree || report->style.notation)
        return row->account;
    int depth = row->user ? 0 : -1;
    for (const char *at = row->account; account_named_over(report, at);
         at = account_above(report, at))
        depth++;
    return arena_printf(report->arena, "%*s%s", depth, "", row->account);
}

/* The cluster by whose tree an account is placed. */
static const struct report *home_of(struct report_set group, const char *account)
{
    for (size_t i = 0; account && i < group.count; i++)
        if (book_association(&group.items[i]->books.book, account, NULL, NULL))
            return group.items[i];
    return group.items[0];
}

static void add_lines(struct report_set group, const struct use_sheet *sums,
                      struct report_table *table)
{
    const struct report *report = group.items[0];
    const struct use_query *query = &report->query;
    struct ranked *ranks = ARENA_NEW(report->arena, struct ranked, sums->count);
    uint64_t wholes[MAX_TRES] = { 0 };
    for (size_t i = 0; i < query->tres_count; i++)
        for (size_t k = 0; k < group.count; k++)
            wholes[i] += capacity_within(group.items[k]->periods, query->tres[i], query->since,
                                         query->until);
    for (size_t i = 0; i < sums->count; i++)
        ranks[i] =
            (struct ranked){ &sums->rows[i], report->kind & BY_AMOUNT ? sums->rows[i].used[0] : 0,
                             path_of(home_of(group, sums->rows[i].account), &sums->rows[i]) };
    qsort(ranks, sums->count, sizeof *ranks, compare_ranked);
    for (size_t i = 0; i < sums->count && (report->kind != TOP_USERS || i < report->top_count);
         i++) {
        const struct use_row *row = ranks[i].row;
        for (size_t tres = 0; tres < query->tres_count; tres++)
            APPEND(table->lines, table->count,
                   (struct report_line){
                       report, group.federation,
                       .account = account_shown(home_of(group, row->account), row),
                       .user = row->user, .wckey = row->wckey, .tres = query->tres[tres],
                       .used = row->used[tres], .whole = wholes[tres] });
    }
}

static struct report_table empty_table(const struct report *report)
{
    const char *title = "Cluster/User/Account Utilization", *keys = "Login,Proper,Account";
    if (report->kind == ACCOUNTS_BY_USER) {
        title = "Cluster/Account/User Utilization";
        keys = report->tree ? "Account%-20,Login,Proper" : "Account,Login,Proper";
    } else if (report->kind == USERS_BY_WCKEY) {
        title = "Cluster/User/WCKey Utilization";
        keys = "Login,Proper,WCKey";
    } else if (report->kind == WCKEYS_BY_USER) {
        title = "Cluster/WCKey/User Utilization";
        keys = "WCKey,Login,Proper";
    } else if (report->kind == TOP_USERS) {
        title = arena_printf(report->arena, "Top %u Users", report->top_count);
    }
    const char *figures = report->style.tres.count  ? "TresName,Used"
                          : report->kind & BY_WCKEY ? "Used"
                                                    : "Used,Energy";
    return (struct report_table){ .title = title,
                                  .usual_format =
                                      arena_printf(report->arena, "Cluster,%s,%s", keys, figures) };
}

static int gather_owners(struct report *report, struct error *error)
{
    SCOPED_SHEET(owners, &report->query);
    if (past_sum_use(report->client, &owners, &report->is_partial, error) < 0 ||
        (!(report->kind & BY_WCKEY) && !report->is_partial &&
         add_vacancies(report, &owners, error) < 0))
        return -1;
    for (size_t i = 0; i < owners.count; i++)
        add_owner(report, &report->sums, owner_of(report, &owners.rows[i]));
    return 0;
}

static int print_owners(struct report_set set, struct error *error)
{
    OWNED(report_table_release) struct report_table table = empty_table(set.items[0]);
    for (size_t first = 0; first < set.count; first += report_group(set, first).count) {
        struct report *report = set.items[first];
        report_group_sum(report_group(set, first));
        if (report->groups_accounts) {
            SCOPED_SHEET(apart, &report->query);
            apart = report->sums;
            report->sums = (struct use_sheet){ .query = &report->query };
            join_accounts(report, &apart, &report->sums);
        }
        add_lines(report_group(set, first), &report->sums, &table);
    }
    return report_print(set, &table, error);
}

const struct report_maker report_owners = { gather_owners, print_owners };
