/* accounts_change. */
#include "controller/core/accounts/notices.h"
#include "controller/core/accounts/transactions.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "schemas/accounts/check.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#define deny(...) fail(error, ERROR_CODE_DENIED, __VA_ARGS__)

/* All the accounts must fit one message. */
enum { MAX_BOOK_BYTES = MAX_MESSAGE / 4 };

struct review {
    struct core *core;
    const struct sender *sender;
    const struct account_user *asker; /* or NULL */
    const struct book *before, *after;
};

static const struct entry *live_at(const struct book *book, const struct entry *entry)
{
    const struct entry *found = book_at(book, entry->shelf, entry->id);
    return found && !entry_is_deleted(found) ? found : NULL;
}

/* Where it was and where it will be. */
static bool manages(const struct review *review, const char *account)
{
    const struct book *books[] = { review->before, review->after };
    for (size_t i = 0; i < COUNT_OF(books); i++)
        if (book_account(books[i], account) && !book_coordinates(books[i], review->asker, account))
            return false;
    return book_account(review->before, account) || book_account(review->after, account);
}

static int check_coordinated_association(const struct review *review, const struct entry *entry,
                                         struct error *error)
{
    const struct association *own = entry->association;
    const struct entry *before = live_at(review->before, entry);
    if (!manages(review, own->user ? own->account : own->parent) ||
        !manages(review, own->account) ||
        (before && !own->user && !manages(review, before->association->parent)))
        return deny("a coordinator may change only what lies beneath their accounts, and not %s",
                    own->account);
    if (own->deleted || !entry->parent)
        return 0;
    for (size_t i = 0; i < own->limits_count; i++) {
        const struct limit *limit = &own->limits[i];
        const struct limit *above = limit_find(entry->parent->limits, limit->kind, limit->tres);
        const struct limit *earlier =
            before ? limit_find(before->limits, limit->kind, limit->tres) : NULL;
        if (above && limit->value > above->value && !(earlier && earlier->value >= limit->value))
            return deny("a coordinator may not raise %s above that of the account",
                        wire_enum_label(&limit_kind_enum, limit->kind));
    }
    for (size_t i = 0; i < entry->allowed_qos.count; i++) {
        const char *name = entry->allowed_qos.items[i];
        if (!names_have(entry->parent->allowed_qos, name) &&
            !(before && names_have(before->allowed_qos, name)))
            return deny("a coordinator may not grant QOS %s, which the account lacks", name);
    }
    return 0;
}

static bool has_association_elsewhere(const struct review *review, const char *user)
{
    FOR_EACH_ENTRY (entry, review->before, SHELF_ASSOCIATIONS)
        if (text_equal(entry->association->user, user) &&
            !manages(review, entry->association->account))
            return true;
    return false;
}

static bool manages_all_but(const struct review *review, struct name_list accounts,
                            struct name_list others)
{
    for (size_t i = 0; i < accounts.count; i++)
        if (!names_have(others, accounts.items[i]) && !manages(review, accounts.items[i]))
            return false;
    return true;
}

/* Users may choose their own defaults. A coordinator may also add users, and name coordinators. */
static bool may_change_user(const struct review *review, const struct entry *entry)
{
    const struct account_user *user = entry->user;
    const struct entry *found = live_at(review->before, entry);
    const struct account_user *was =
        found ? found->user : &(struct account_user){ .name = user->name };
    bool is_self = was == review->asker;
    if (!text_equal(was->name, user->name) ||
        !manages_all_but(review, NAMES_OF(user, coordinates), NAMES_OF(was, coordinates)) ||
        !manages_all_but(review, NAMES_OF(was, coordinates), NAMES_OF(user, coordinates)))
        return false;
    if (!found)
        return manages(review, user->default_account) && !user->default_wckey &&
               !(user->has_uid && account_user_of(review->core, user->uid));
    if (was->has_uid ? user->uid != was->uid || !user->has_uid
                     : user->has_uid && (was->admin_level || was->coordinates_count ||
                                         account_user_of(review->core, user->uid)))
        return false;
    if (user->deleted)
        return !was->admin_level && manages(review, was->default_account) &&
               !has_association_elsewhere(review, user->name);
    return is_self ||
           (review->asker->coordinates_count &&
            text_equal(was->default_wckey, user->default_wckey) &&
            (text_equal(was->default_account, user->default_account) ||
             manages(review, was->default_account ? was->default_account : user->default_account)));
}

static bool moves_rights(const struct account_user *was, const struct account_user *user)
{
    return was->admin_level != user->admin_level ||
           (was->admin_level && (user->deleted || was->has_uid != user->has_uid ||
                                 was->uid != user->uid || !text_equal(was->name, user->name)));
}

static int check_right(const struct review *review, const struct entry *entry, struct error *error)
{
    const struct entry *before = live_at(review->before, entry);
    if (is_admin(review->sender))
        return 0;
    if (entry->shelf == SHELF_QOS)
        return deny("only an administrator may add, change or remove a QOS");
    if (entry->shelf == SHELF_USERS &&
        moves_rights(before ? before->user : &(struct account_user){ 0 }, entry->user))
        return deny(
            "only an administrator may set an AdminLevel, or rename or remove a user who has one");
    if (is_operator(review->sender))
        return 0;
    if (entry->shelf == SHELF_ASSOCIATIONS)
        return check_coordinated_association(review, entry, error);
    if ((entry->shelf == SHELF_ACCOUNTS && manages(review, entry->account->name)) ||
        (entry->shelf == SHELF_USERS && may_change_user(review, entry)) ||
        (entry->shelf == SHELF_WCKEYS && entry->wckey->deleted &&
         !book_user(review->after, entry->wckey->user)))
        return 0;
    return deny("only an operator may make this change to %s", entry_name(entry));
}

/* Jobs name rows by id, so a row stays what it was. Only its user may be renamed. */
static int check_is_same_row(const struct review *review, const struct entry *entry,
                             struct error *error)
{
    const struct entry *before = book_at(review->before, entry->shelf, entry->id);
    if (!before)
        return 0;
    bool is_same = entry->shelf == SHELF_USERS || text_equal(entry_name(before), entry_name(entry));
    if (entry->shelf == SHELF_WCKEYS && !is_operator(review->sender))
        is_same &= text_equal(before->wckey->user, entry->wckey->user);
    if (entry->shelf == SHELF_ASSOCIATIONS)
        is_same &= !before->association->user == !entry->association->user &&
                   text_equal(before->association->partition, entry->association->partition);
    return is_same ? 0
                   : fail(error, ERROR_CODE_INVALID, "id %u belongs to %s", entry->id,
                          entry_name(before));
}

static int check_unused(const struct review *review, const struct entry *entry, struct error *error)
{
    const struct live_association *association =
        entry->shelf == SHELF_ASSOCIATIONS ? association_by_id(review->core, entry->id) : NULL;
    const struct live_qos *qos =
        entry->shelf == SHELF_QOS ? qos_by_id(review->core, entry->id) : NULL;
    bool is_renamed =
        association && !text_equal(association->record->user, entry->association->user);
    if (!entry_is_deleted(entry) && !is_renamed)
        return 0;
    if (association && association->open_runs)
        return fail(error, ERROR_CODE_INVALID,
                    "Job(s) active, cancel job(s) before remove: user %s has jobs running or "
                    "pending in account %s",
                    association->record->user, association->record->account);
    if (qos && qos->open_runs)
        return fail(
            error, ERROR_CODE_INVALID,
            "Job(s) active, cancel job(s) before remove: QOS %s has jobs running or pending",
            qos->record->name);
    return 0;
}

static int check_rows(const struct review *review, struct error *error)
{
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
        for (uint32_t id = 1; id <= review->after->shelves[shelf].count; id++) {
            const struct entry *entry = book_at(review->after, shelf, id);
            if (entry->changed &&
                (check_is_same_row(review, entry, error) < 0 ||
                 check_right(review, entry, error) < 0 || check_unused(review, entry, error) < 0))
                return -1;
        }
    SCOPED_BUFFER(encoded);
    struct account_rows all = book_rows(review->after, NULL, NULL, &review->core->scratch);
    wire_encode(&account_rows_type, &all, &encoded);
    if (encoded.size > MAX_BOOK_BYTES)
        return fail(error, ERROR_CODE_INVALID, "the accounts may take %d MiB in all",
                    MAX_BOOK_BYTES >> 20);
    return book_check(review->after, error);
}

static void reset_usage(struct core *core, const struct accounts_change *change)
{
    for (size_t i = 0; i < change->reset_associations_count; i++)
        if (association_by_id(core, change->reset_associations[i]))
            association_usage_reset(core, association_by_id(core, change->reset_associations[i]));
    for (size_t i = 0; i < change->reset_qos_count; i++)
        if (qos_by_id(core, change->reset_qos[i]))
            qos_usage_reset(core, qos_by_id(core, change->reset_qos[i]));
}

int handle_accounts_change(struct core *core, const struct request *request, struct error *error)
{
    const struct accounts_change *change = request->body;
    const struct sender *sender = &request->sender;
    SCOPED_BOOK(draft);
    struct review review = { core, sender, account_user_of(core, sender->uid), &core->accounts.book,
                             &draft };
    if (change->reset_qos_count && !is_admin(sender))
        return deny("only an administrator may reset the usage of a QOS");
    if (!is_operator(sender) &&
        (!review.asker || !may_hold_office(sender) || change->reset_associations_count))
        return deny("only an operator or the account's coordinator, on a login host, may do this");
    if (change->version && change->version != core->accounts.version)
        return fail(error, ERROR_CODE_STALE, "another change came first; give the command again");
    if (accounts_draft(core, change->rows ? change->rows : &(struct account_rows){ 0 }, &draft,
                       error) < 0 ||
        check_rows(&review, error) < 0)
        return -1;
    if (!change->dry_run) {
        transactions_note(core, &draft, transaction_actor(core, sender->uid), change->command);
        accounts_adopt(core, &draft);
        reset_usage(core, change);
    }
    acknowledge(core, &request->asker);
    return 0;
}
