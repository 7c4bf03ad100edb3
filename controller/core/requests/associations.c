/* association_add and association_query. */
#include "controller/core/accounts/accounts.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "schemas/base/text.h"
#include "schemas/settings/keys.h"

static int check_name(const char *kind, const char *name, struct error *error)
{
    bool is_plain = !text_is_empty(name);
    for (const unsigned char *at = (const unsigned char *)name; is_plain && *at; at++)
        is_plain = *at > ' ' && *at != 0x7f && *at != ',' && *at != '|';
    if (!is_plain)
        return fail(error, ERROR_CODE_INVALID,
                    "the name of %s must be one word, without commas or bars", kind);
    return 0;
}

static int add_line(struct book *book, struct association_line line, struct error *error)
{
    if (check_name("an account", line.account, error) < 0 ||
        (line.user && check_name("a user", line.user, error) < 0))
        return -1;
    const char *account = lower_case_copy(&book->arena, line.account);
    const char *parent = line.parent ? lower_case_copy(&book->arena, line.parent) : root_account;
    const char *above = line.user ? account : parent;
    if (book_association(book, account, line.user, NULL))
        return 0;
    if (!book_account(book, above))
        return fail(error, ERROR_CODE_INVALID,
                    "account %s does not exist; add it first with sacctmgr add account", above);
    const char *organization = text_equal(above, root_account) ? account : above;
    if (!line.user)
        book_add(book, SHELF_ACCOUNTS,
                 &(struct account){ .name = account,
                                    .description = line.description ? line.description : account,
                                    .organization =
                                        line.organization ? line.organization : organization });
    else if (line.is_default || !book_user(book, line.user))
        book_add(book, SHELF_USERS,
                 &(struct account_user){ .name = line.user, .default_account = account });
    book_add(book, SHELF_ASSOCIATIONS,
             &(struct association){ .account = account,
                                    .user = line.user,
                                    .parent = line.user ? NULL : parent,
                                    .shares = 1 });
    return 0;
}

static void answer_list(struct core *core, const struct request *request, struct book *book,
                        bool only_new)
{
    struct association_line *lines =
        SCRATCH_NEW(core, struct association_line, book->shelves[SHELF_ASSOCIATIONS].count);
    size_t count = 0;
    const struct entry *root = book_association(book, root_account, NULL, NULL);
    for (const struct entry *entry = root; entry; entry = entry_next(entry, root)) {
        const struct association *own = entry->association;
        const struct account *account = book_account(book, own->account)->account;
        if (!only_new || entry->changed)
            lines[count++] = (struct association_line){
                .serial = own->id,
                .account = own->account,
                .user = own->user,
                .parent = own->parent,
                .is_default =
                    own->user &&
                    text_equal(book_user(book, own->user)->user->default_account, own->account),
                .description = own->user ? NULL : account->description,
                .organization = own->user ? NULL : account->organization,
            };
    }
    answer(core, &request->asker, &association_list_type,
           &(struct association_list){ .associations = lines,
                                       .associations_count = count,
                                       .cluster = core->settings->cluster_name });
}

int handle_association_add(struct core *core, const struct request *request, struct error *error)
{
    const struct association_add *add = request->body;
    SCOPED_BOOK(draft);
    if (accounts_draft(core, &(struct account_rows){ 0 }, &draft, error) < 0)
        return -1;
    for (size_t i = 0; i < add->associations_count; i++)
        if (add_line(&draft, add->associations[i], error) < 0)
            return -1;
    book_link(&draft);
    struct account_rows rows = book_rows(&draft, entry_has_changed, NULL, &core->scratch);
    if (!add->dry_run)
        accounts_put(core, &rows);
    answer_list(core, request, &draft, true);
    return 0;
}

int handle_association_query(struct core *core, const struct request *request, struct error *error)
{
    answer_list(core, request, &core->accounts.book, false);
    return 0;
}
