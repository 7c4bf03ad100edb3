#include "schemas/accounts/check.h"

#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <ctype.h>

#define refuse(...) fail(error, ERROR_CODE_INVALID, __VA_ARGS__)

enum { MAX_FACTOR = 1000000 };

static int check_name(const char *kind, const char *name, bool is_lower, struct error *error)
{
    bool is_plain = !text_is_empty(name) && !strchr("+-*", name[0]);
    for (const unsigned char *at = (const unsigned char *)name; is_plain && *at; at++)
        is_plain =
            *at >= ' ' && *at != 0x7f && *at != ',' && *at != '|' && !(is_lower && isupper(*at));
    return is_plain ? 0
                    : refuse("\"%s\" cannot name %s: leave out commas, bars, control characters "
                             "and a leading +, - or *%s",
                             name ? name : "", kind, is_lower ? ", and use lower case" : "");
}

/* A dump has one line for each row. */
static int check_text(const char *key, const char *text, struct error *error)
{
    return text && strpbrk(text, "\n\r") ? refuse("%s must be one line", key) : 0;
}

static int check_limits(struct limit_list limits, bool of_qos, struct error *error)
{
    for (const struct limit *limit = limits.items; limit != limits.items + limits.count; limit++) {
        bool on_tres = limit_is_on_tres(limit->kind);
        if (on_tres == text_is_empty(limit->tres) ||
            limit->value > (on_tres ? INT64_MAX : INFINITE32 - 1) ||
            (!of_qos && limit->kind > LIMIT_KIND_PRIORITY) ||
            limit_find(limits, limit->kind, limit->tres) != limit)
            return refuse("%s is repeated, out of range or out of place",
                          wire_enum_label(&limit_kind_enum, limit->kind));
    }
    return 0;
}

static int require(const struct entry *found, const char *kind, const char *name,
                   struct error *error)
{
    return found ? 0
                 : refuse("%s %s doesn't exist; add it first with sacctmgr add %s", kind,
                          name ? name : "(none)", kind);
}

static int check_account(const struct book *book, const struct entry *entry, struct error *error)
{
    const char *name = entry->account->name;
    if (check_name("an account", name, true, error) < 0 ||
        check_text("Description", entry->account->description, error) < 0 ||
        check_text("Organization", entry->account->organization, error) < 0)
        return -1;
    return book_association(book, name, NULL, NULL)
               ? 0
               : refuse("account %s has no place in the tree", name);
}

static int check_user(const struct book *book, const struct entry *entry, struct error *error)
{
    const struct account_user *user = entry->user;
    for (size_t i = 0; i < user->coordinates_count; i++)
        if (require(book_account(book, user->coordinates[i]), "account", user->coordinates[i],
                    error) < 0)
            return -1;
    if (user->default_wckey && require(book_wckey(book, user->default_wckey, user->name), "wckey",
                                       user->default_wckey, error) < 0)
        return -1;
    return check_name("a user", user->name, false, error);
}

static int check_place(const struct book *book, const struct entry *entry, struct error *error)
{
    const struct association *own = entry->association;
    bool is_root = !own->user && text_equal(own->account, root_account);
    if (require(book_account(book, own->account), "account", own->account, error) < 0 ||
        (own->user && require(book_user(book, own->user), "user", own->user, error) < 0) ||
        (!own->user && !is_root &&
         require(book_account(book, own->parent), "account", own->parent, error) < 0))
        return -1;
    if (((own->user || is_root) && own->parent) || (!own->user && own->partition))
        return refuse("only an account other than root has a parent, and only a user a partition");
    if (!is_root && !entry->parent)
        return refuse("account %s would be beneath itself; choose another parent", own->account);
    if (!own->user && entry->depth > MAX_ACCOUNT_DEPTH)
        return refuse("account %s would be more than %d levels deep", own->account,
                      MAX_ACCOUNT_DEPTH);
    return own->partition ? check_name("a partition", own->partition, true, error) : 0;
}

static int check_association(const struct book *book, const struct entry *entry,
                             struct error *error)
{
    const struct association *own = entry->association;
    if (check_place(book, entry, error) < 0 || check_text("Comment", own->comment, error) < 0 ||
        check_limits(LIMITS_OF(own), false, error) < 0)
        return -1;
    for (size_t i = 0; i < own->qos_count; i++) {
        const char *name = own->qos[i] + (own->qos[i][0] == '+' || own->qos[i][0] == '-');
        if (require(book_qos(book, name), "qos", name, error) < 0)
            return -1;
    }
    return own->default_qos
               ? require(book_qos(book, own->default_qos), "qos", own->default_qos, error)
               : 0;
}

static int check_qos(const struct book *book, const struct entry *entry, struct error *error)
{
    const struct qos *qos = entry->qos;
    const double factors[] = { qos->usage_factor, qos->usage_threshold, qos->limit_factor };
    for (size_t i = 0; i < COUNT_OF(factors); i++)
        if (!(factors[i] >= 0 && factors[i] <= MAX_FACTOR))
            return refuse("the factors of QOS %s must be from 0 to %d", qos->name, MAX_FACTOR);
    for (size_t i = 0; i < qos->preempt_count; i++)
        if (require(book_qos(book, qos->preempt[i]), "qos", qos->preempt[i], error) < 0)
            return -1;
    if (check_name("a QOS", qos->name, true, error) < 0 ||
        check_text("Description", qos->description, error) < 0)
        return -1;
    return check_limits(LIMITS_OF(qos), true, error);
}

static int check_wckey(const struct book *book, const struct entry *entry, struct error *error)
{
    if (check_name("a wckey", entry->wckey->name, true, error) < 0)
        return -1;
    return require(book_user(book, entry->wckey->user), "user", entry->wckey->user, error);
}

/* Strikes off, round by round, each QOS that preempts none of those that are left. */
static int check_preemption(const struct book *book, struct error *error)
{
    bool is_struck[MAX_QOS + 1] = { 0 };
    const struct entry *left;
    bool progress;
    do {
        left = NULL;
        progress = false;
        FOR_EACH_ENTRY (entry, book, SHELF_QOS) {
            size_t i = 0, count = is_struck[entry->id] ? 0 : entry->qos->preempt_count;
            while (i < count && is_struck[book_qos(book, entry->qos->preempt[i])->id])
                i++;
            left = i < count ? entry : left;
            progress |= i == count && !is_struck[entry->id];
            is_struck[entry->id] = i == count;
        }
    } while (left && progress);
    return left ? refuse("QOS Preemption loop detected: Preempt leads from %s into a circle",
                         left->qos->name)
                : 0;
}

static int check_defaults(const struct book *book, struct error *error)
{
    FREED bool *has_default = xcalloc(book->shelves[SHELF_USERS].count + 1, sizeof(bool));
    FOR_EACH_ENTRY (entry, book, SHELF_ASSOCIATIONS) {
        const struct entry *user = book_user(book, entry->association->user);
        if (user && text_equal(user->user->default_account, entry->association->account))
            has_default[user->id] = true;
    }
    FOR_EACH_ENTRY (entry, book, SHELF_USERS)
        if (entry->user->default_account && !has_default[entry->id])
            return refuse("user %s would not be associated with their default account %s; add them "
                          "to it, or give them another with sacctmgr modify user",
                          entry->user->name, entry->user->default_account);
    return 0;
}

int book_check(const struct book *book, struct error *error)
{
    static int (*const checks[SHELF_COUNT])(const struct book *, const struct entry *,
                                            struct error *) = {
        check_account, check_user, check_association, check_qos, check_wckey,
    };
    if (!book_account(book, root_account) || !book_qos(book, normal_qos))
        return refuse("account root and QOS normal cannot be removed");
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
        FOR_EACH_ENTRY (entry, book, shelf) {
            if (checks[shelf](book, entry, error) < 0)
                return -1;
            if (book_find_row(book, shelf, entry->record) != entry)
                return refuse("the name of a new or renamed row is taken");
        }
    return check_preemption(book, error) < 0 ? -1 : check_defaults(book, error);
}
