/* The accounts of each trial: those that the workload needs. */
#include "cli/sim/study.h"
#include "schemas/base/text.h"
#include "schemas/settings/keys.h"

static void supply_qos(struct book *book, const char *name)
{
    if (book_qos(book, name))
        return;
    book_add(book, SHELF_QOS, &(struct qos){ .name = name, .usage_factor = 1 });
    struct association *root = book_association(book, root_account, NULL, NULL)->association;
    struct name_list allowed = names_with(NAMES_OF(root, qos), name, &book->arena);
    root->qos = allowed.items;
    root->qos_count = allowed.count;
}

static void supply_member(struct book *book, const char *account, const char *user)
{
    if (!book_account(book, account)) {
        book_add(book, SHELF_ACCOUNTS, &(struct account){ .name = account });
        book_add(book, SHELF_ASSOCIATIONS,
                 &(struct association){ .account = account, .parent = root_account, .shares = 1 });
    }
    if (!book_user(book, user))
        book_add(book, SHELF_USERS,
                 &(struct account_user){ .name = user, .default_account = account });
    if (!book_association(book, account, user, NULL))
        book_add(book, SHELF_ASSOCIATIONS,
                 &(struct association){ .account = account, .user = user, .shares = 1 });
}

/* Jobs that once ran had these rights, though their owners may have left since. */
static void supply(struct book *book, const struct workload *workload)
{
    SCOPED_ARENA(arena);
    for (size_t i = 0; i < workload->qos.count; i++)
        supply_qos(book, lower_case_copy(&arena, workload->qos.texts[i]));
    for (size_t i = 0; i < workload->members.count; i++) {
        char *account = arena_strdup(&arena, workload->members.texts[i]);
        char *user = strchr(account, '\n');
        *user++ = '\0';
        supply_member(book, lower_case_copy(&arena, account), user);
    }
    book_link(book);
}

int study_open_accounts(struct study *study, struct error *error)
{
    SCOPED_BOOK(base);
    book_seed(&base);
    supply(&base, &study->workload);
    struct account_rows common = book_rows(&base, NULL, NULL, &study->arena);
    for (struct trial *trial = study->trials; trial < study->trials + study->trial_count; trial++) {
        if (book_put_rows(&trial->book, &common, false, error) < 0)
            return -1;
        book_link(&trial->book);
        struct account_rows *rows = ARENA_NEW(&study->arena, struct account_rows, 1);
        *rows = book_rows(&trial->book, NULL, NULL, &study->arena);
        trial->plan.accounts = rows;
    }
    return 0;
}
