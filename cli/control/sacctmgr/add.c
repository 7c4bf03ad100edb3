/* sacctmgr add. */
#include "cli/control/sacctmgr/specification.h"
#include "schemas/base/text.h"

#define NAMES(naming) specification_names(edit, given, naming)

static int apply(struct edit *edit, const struct specification *given, struct entry *entry,
                 struct error *error)
{
    struct subject subject = subject_of(edit, entry);

    for (size_t i = 0; i < given->set.count; i++) {
        const struct clause *clause = &given->set.items[i];
        if (clause->attribute->set && !subject.of[clause->attribute->shelf])
            return fail(error, ERROR_CODE_INVALID, "Unknown option: %s does not apply here",
                        clause->attribute->keyword.name);
        if (clause_apply(&subject, clause, error) < 0)
            return -1;
    }
    return 0;
}

static bool sets_on(const struct specification *given, enum shelf shelf)
{
    for (size_t i = 0; i < given->set.count; i++)
        if (given->set.items[i].attribute->shelf == shelf)
            return true;
    return false;
}

static void say_new(struct edit *edit, enum shelf shelf, const char *title)
{
    const char *cluster = edit->state->cluster;
    size_t before = edit->report.size;
    FOR_EACH_ENTRY (entry, &edit->book, shelf) {
        const struct association *own = entry->association;
        if (!entry->changed)
            continue;
        if (edit->report.size == before)
            edit_say(edit, "%s", title);
        if (shelf == SHELF_WCKEYS)
            edit_say(edit, "  U = %-9s W = %-10s C = %-10s", entry->wckey->user, entry->wckey->name,
                     cluster);
        else if (!own->user)
            edit_say(edit, "  A = %-10s C = %-10s", own->account, cluster);
        else
            edit_say(edit, "  U = %-9s A = %-10s C = %-10s%s%s", own->user, own->account, cluster,
                     own->partition ? " P = " : "", own->partition ? own->partition : "");
    }
}

static int need(struct name_list names, const char *what, struct error *error)
{
    for (size_t i = 0; i < names.count; i++)
        if (strlen(names.items[i]) > MAX_NAME)
            return fail(error, ERROR_CODE_INVALID, "a name may have %d bytes", MAX_NAME);
    return names.count ? 0 : fail(error, ERROR_CODE_INVALID, "Need name of %s", what);
}

static void say_added(struct edit *edit, const char *title, const char *name)
{
    if (!edit->report.size)
        edit_say(edit, " Adding %s(s)", title);
    edit_say(edit, "  %s", name);
}

/* So that no setting is passed over in silence. */
static void warn_exists(struct edit *edit, const struct specification *given, const char *kind,
                        const char *name)
{
    if (given->set.count)
        edit_warn(edit, "%s %s exists, and keeps its limits; change them with sacctmgr modify",
                  kind, name);
}

static int add_accounts(struct edit *edit, const struct specification *given, struct error *error)
{
    struct name_list names = NAMES(NAMES_ACCOUNT), parents = NAMES(NAMES_PARENT);
    if (need(names, "account to add", error) < 0)
        return -1;
    if (parents.count > 1 || NAMES(NAMES_USER).count || NAMES(NAMES_PARTITION).count ||
        NAMES(NAMES_DEFAULT_ACCOUNT).count)
        return fail(error, ERROR_CODE_INVALID,
                    "an account has one parent, and no user or partition; see sacctmgr add user");
    const char *parent = parents.count ? parents.items[0] : root_account;
    for (const char *const *name = names.items; *name; name++) {
        if (book_account(&edit->book, *name)) {
            warn_exists(edit, given, "account", *name);
            continue;
        }
        if (apply(edit, given, ensure_account(edit, *name, parent), error) < 0)
            return -1;
        say_added(edit, "Account", *name);
    }
    say_new(edit, SHELF_ASSOCIATIONS, " Associations");
    return 0;
}

static int add_members(struct edit *edit, const struct specification *given, struct entry *user,
                       struct name_list accounts, struct error *error)
{
    struct name_list partitions = NAMES(NAMES_PARTITION);
    for (size_t i = 0; i < accounts.count; i++)
        for (size_t j = 0; j < partitions.count || j == 0; j++) {
            const char *account = accounts.items[i], *partition = partitions.items[j];
            if (!book_association(&edit->book, account, user->user->name, partition)) {
                if (apply(edit, given, ensure_member(edit, user, account, partition), error) < 0)
                    return -1;
            } else if (sets_on(given, SHELF_ASSOCIATIONS)) {
                warn_exists(edit, given, "the association of user", user->user->name);
            }
        }
    return 0;
}

static int add_user(struct edit *edit, const struct specification *given, const char *name,
                    struct error *error)
{
    struct name_list accounts = NAMES(NAMES_ACCOUNT);
    const char *usual = NAMES(NAMES_DEFAULT_ACCOUNT).items[0];
    bool is_new = !book_user(&edit->book, name);
    if (usual && (is_new || !accounts.count))
        accounts = names_with(accounts, usual, &edit->book.arena);
    if ((is_new || !sets_on(given, SHELF_USERS) || sets_on(given, SHELF_ASSOCIATIONS)) &&
        need(accounts, "account to add user to; give account=NAME", error) < 0)
        return -1;
    struct entry *user = ensure_user(edit, name);
    if (is_new)
        say_added(edit, "User", name);
    if (usual && !text_equal(usual, user->user->default_account)) {
        user->user->default_account = usual;
        user->changed = true;
    }
    struct subject subject = subject_of(edit, user);
    for (size_t i = 0; i < given->set.count; i++)
        if (clause_apply(&subject, &given->set.items[i], error) < 0)
            return -1;
    return add_members(edit, given, user, accounts, error);
}

static int add_users(struct edit *edit, const struct specification *given, struct error *error)
{
    struct name_list names = NAMES(NAMES_USER);
    if (need(names, "user to add", error) < 0)
        return -1;
    if (NAMES(NAMES_PARENT).count || NAMES(NAMES_DEFAULT_ACCOUNT).count > 1 ||
        sets_on(given, SHELF_ACCOUNTS))
        return fail(error, ERROR_CODE_INVALID,
                    "a user has one default account, and no parent, description or organization");
    for (const char *const *name = names.items; *name; name++)
        if (add_user(edit, given, *name, error) < 0)
            return -1;
    say_new(edit, SHELF_ASSOCIATIONS, " Associations =");
    say_new(edit, SHELF_WCKEYS, " WCKeys =");
    return 0;
}

static int add_qos(struct edit *edit, const struct specification *given, struct error *error)
{
    struct name_list names = NAMES(NAMES_QOS);
    if (need(names, "qos to add", error) < 0)
        return -1;
    for (const char *const *name = names.items; *name; name++) {
        bool exists = book_qos(&edit->book, *name);
        if (exists && !given->set.count)
            continue;
        if (apply(edit, given, ensure_qos(edit, *name), error) < 0)
            return -1;
        if (exists)
            edit_say(edit,
                     " QOS %s exists, so the settings are applied to it, as by sacctmgr modify",
                     *name);
        else
            say_added(edit, "QOS", *name);
    }
    return 0;
}

static int add_wckeys(struct edit *edit, const struct specification *given, struct error *error)
{
    struct name_list names = NAMES(NAMES_WCKEY), users = NAMES(NAMES_USER);
    if (need(names, "wckey to add", error) < 0 || need(users, "user to give it to", error) < 0)
        return -1;
    for (const char *const *name = names.items; *name; name++)
        for (const char *const *user = users.items; *user; user++) {
            if (!book_wckey(&edit->book, *name, *user))
                say_added(edit, "WCKey", *name);
            ensure_wckey(edit, *name, *user);
        }
    return 0;
}

static int add_coordinators(struct edit *edit, const struct specification *given,
                            struct error *error)
{
    struct name_list names = NAMES(NAMES_USER), accounts = NAMES(NAMES_ACCOUNT);
    if (need(names, "user to make a coordinator", error) < 0 ||
        need(accounts, "account to coordinate", error) < 0)
        return -1;
    SCOPED_BUFFER(list);
    names_add_text(accounts, &list);
    for (const char *const *name = names.items; *name; name++) {
        struct entry *user = book_user(&edit->book, *name);
        if (!user)
            return fail(error, ERROR_CODE_INVALID,
                        "user %s doesn't exist; add it first with sacctmgr add user", *name);
        struct subject subject = subject_of(edit, user);
        if (clause_apply(&subject,
                         &(struct clause){ attribute_find(ENTITY_USER, "Coordinators"),
                                           buffer_text(&list), 1 },
                         error) < 0)
            return -1;
        say_added(edit, "Coordinator User", *name);
    }
    edit_say(edit, " To Account(s) and all sub-accounts");
    for (size_t i = 0; i < accounts.count; i++)
        edit_say(edit, "  %s", accounts.items[i]);
    return 0;
}

static int add_cluster(struct edit *edit, const struct specification *given, struct error *error)
{
    if (need(NAMES(NAMES_CLUSTER), "cluster to add", error) < 0)
        return -1;
    edit->nothing = arena_printf(
        &edit->book.arena, " This cluster %s already exists.  Not adding.%s", edit->state->cluster,
        given->set.count ? " Set its limits with sacctmgr modify cluster." : "");
    return 0;
}

static void say_settings(struct edit *edit, const struct specification *given)
{
    SCOPED_BUFFER(printed);
    if (given->set.count)
        edit_say(edit, " Settings");
    for (size_t i = 0; i < given->set.count; i++) {
        const struct clause *clause = &given->set.items[i];
        const char *sign = clause->sign > 0 ? "+" : clause->sign < 0 ? "-" : "";
        edit_say(edit, "  %-15s %s= %s",
                 clause->attribute->heading ? clause->attribute->heading
                                            : clause->attribute->keyword.name,
                 sign, as_printed(&(struct subject){ .edit = edit }, clause, &printed));
    }
}

int edit_add(struct edit *edit, enum entity entity, struct words words, struct error *error)
{
    struct specification given;
    if (specification_read(edit, entity, TO_ADD, words, &given, error) < 0)
        return -1;
    for (const char *const *name = specification_names(edit, &given, NAMES_CLUSTER).items; *name;
         name++)
        if (require_cluster(edit, *name, error) < 0)
            return -1;
    edit->nothing = " Nothing new added.";
    int added = entity == ENTITY_ACCOUNT       ? add_accounts(edit, &given, error)
                : entity == ENTITY_USER        ? add_users(edit, &given, error)
                : entity == ENTITY_QOS         ? add_qos(edit, &given, error)
                : entity == ENTITY_WCKEY       ? add_wckeys(edit, &given, error)
                : entity == ENTITY_COORDINATOR ? add_coordinators(edit, &given, error)
                                               : add_cluster(edit, &given, error);
    if (added < 0)
        return -1;
    say_settings(edit, &given);
    return review_default_qos(edit, false, error);
}
