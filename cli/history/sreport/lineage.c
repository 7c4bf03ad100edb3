#include "cli/history/sreport/lineage.h"

#include "cli/control/lookup.h"
#include "schemas/base/text.h"

const char *account_above(const struct report *report, const char *account)
{
    if (text_equal(account, root_account))
        return NULL;
    const struct entry *entry = book_association(&report->books.book, account, NULL, NULL);
    return entry && entry->parent ? entry->parent->association->account : root_account;
}

const char *account_named_over(const struct report *report, const char *account)
{
    while (account && !words_allow(&report->accounts, account))
        account = account_above(report, account);
    return account;
}

struct use_row owner_of(const struct report *report, const struct use_row *row)
{
    const char *wckey = row->wckey ? row->wckey + (*row->wckey == '*') : "";
    return (struct use_row){
        .user = row->user ? row->user : arena_printf(report->arena, "%u", row->uid),
        .account = text_is_empty(row->account) ? root_account : row->account,
        .wckey = *wckey ? lower_case(wckey, report->arena) : "*",
        .jobs = row->jobs,
        LIST_FIELD(used, row->used, row->used_count),
    };
}

bool owner_is_wanted(const struct report *report, const struct use_row *owner)
{
    return words_allow(&report->users, owner->user) && words_allow(&report->wckeys, owner->wckey);
}
