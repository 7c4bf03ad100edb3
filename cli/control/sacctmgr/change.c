/* sacctmgr modify and delete. */
#include "cli/control/sacctmgr/specification.h"
#include "schemas/base/text.h"

static void say_rows(struct edit *edit, enum shelf shelf, const char *verb, const char *noun)
{
    size_t before = edit->report.size;
    for (uint32_t id = 1; id <= edit->book.shelves[shelf].count; id++) {
        const struct entry *entry = book_at(&edit->book, shelf, id);
        if (!entry || !entry->changed || entry_is_deleted(entry) != text_equal(verb, "Deleting"))
            continue;
        if (edit->report.size == before)
            edit_say(edit, " %s %s...", verb, noun);
        const struct association *own = entry->association;
        if (shelf != SHELF_ASSOCIATIONS)
            edit_say(edit, "  %s", entry_name(entry));
        else if (!own->user)
            edit_say(edit, "  C = %-10s A = %s%s%s", edit->state->cluster, own->account,
                     own->parent ? " of " : "", own->parent ? own->parent : "");
        else
            edit_say(edit, "  C = %-10s A = %-20s U = %-9s%s%s", edit->state->cluster, own->account,
                     own->user, own->partition ? " P = " : "",
                     own->partition ? own->partition : "");
    }
}

/* Unless it is about users, a command about accounts leaves their users' associations alone. */
static bool is_meant(struct edit *edit, const struct specification *given,
                     const struct subject *subject)
{
    return given->entity != ENTITY_ACCOUNT || !subject->of[SHELF_USERS] ||
           specification_names(edit, given, NAMES_USER).count;
}

static int read_conditions(struct edit *edit, enum entity entity, enum purpose_of_words purpose,
                           struct words words, struct specification *given, struct error *error)
{
    if (specification_read(edit, entity, purpose, words, given, error) < 0)
        return -1;
    given->options &= WITH_SUB_ACCOUNTS | ONLY_DEFAULTS;
    if (!given->where.count && purpose == TO_CHOOSE)
        return fail(error, ERROR_CODE_INVALID,
                    "No conditions given to remove, not executing; name what is to go");
    return 0;
}

int edit_modify(struct edit *edit, enum entity entity, struct words words, struct error *error)
{
    struct specification given;
    if (read_conditions(edit, entity, TO_MODIFY, words, &given, error) < 0)
        return -1;
    if (!given.set.count)
        return fail(error, ERROR_CODE_INVALID,
                    "You didn't give me anything to set; add set KEY=VALUE");
    enum shelf foreign = entity == ENTITY_USER ? SHELF_ACCOUNTS : SHELF_USERS;
    for (size_t i = 0; i < given.set.count; i++)
        if (given.set.items[i].attribute->shelf == foreign)
            return fail(error, ERROR_CODE_INVALID,
                        "Unknown option: %s is a key of sacctmgr modify %s",
                        given.set.items[i].attribute->keyword.name,
                        foreign == SHELF_USERS ? "user" : "account");
    edit->nothing = " Nothing modified";
    struct subjects chosen = choose_subjects(edit, &given);
    for (struct subject *subject = chosen.items; subject < chosen.items + chosen.count; subject++) {
        if (!is_meant(edit, &given, subject))
            continue;
        for (size_t i = 0; i < given.set.count; i++)
            if (clause_apply(subject, &given.set.items[i], error) < 0)
                return -1;
    }
    say_rows(edit, SHELF_ACCOUNTS, "Modified", entity == ENTITY_CLUSTER ? "cluster" : "accounts");
    say_rows(edit, SHELF_USERS, "Modified", "users");
    say_rows(edit, SHELF_QOS, "Modified", "qos");
    say_rows(edit, SHELF_ASSOCIATIONS, "Modified",
             entity == ENTITY_USER      ? "user associations"
             : entity == ENTITY_ACCOUNT ? "account associations"
                                        : "cluster defaults for associations");
    if (edit->reset_association_count || edit->reset_qos_count)
        edit_say(edit, " Resetting usage...");
    return review_default_qos(edit, true, error);
}

static void drop_name(struct entry *entry, const char *const **items, size_t *count,
                      const char *name, struct arena *arena)
{
    struct name_list names = { *items, *count };
    if (!names_have(names, name))
        return;
    names = names_without(names, name, arena);
    *items = names.items;
    *count = names.count;
    entry->changed = true;
}

static int delete_qos(struct book *book, struct entry *qos, struct error *error)
{
    const char *name = qos->qos->name;
    const char *spellings[] = { name, arena_printf(&book->arena, "+%s", name),
                                arena_printf(&book->arena, "-%s", name) };
    book_delete(qos);
    FOR_EACH_ENTRY (entry, book, SHELF_ASSOCIATIONS) {
        if (text_equal(entry->association->default_qos, name))
            return fail(error, ERROR_CODE_INVALID,
                        "QOS %s is a default qos in account %s; set another DefaultQOS there first",
                        name, entry->association->account);
        for (size_t i = 0; i < COUNT_OF(spellings); i++)
            drop_name(entry, &entry->association->qos, &entry->association->qos_count, spellings[i],
                      &book->arena);
    }
    FOR_EACH_ENTRY (entry, book, SHELF_QOS)
        drop_name(entry, &entry->qos->preempt, &entry->qos->preempt_count, name, &book->arena);
    return 0;
}

/* An account goes with all that is beneath it. */
static void delete_association(struct book *book, struct entry *top)
{
    for (struct entry *entry = top; entry; entry = entry_next(entry, top)) {
        struct entry *account =
            entry->association->user ? NULL : book_account(book, entry->association->account);
        book_delete(entry);
        if (!account)
            continue;
        book_delete(account);
        FOR_EACH_ENTRY (user, book, SHELF_USERS)
            drop_name(user, &user->user->coordinates, &user->user->coordinates_count,
                      account->account->name, &book->arena);
    }
}

/* Users lose a default account that they have left. A command about users also takes those who
 * have left their last. Wckeys go with their user. */
static void follow_users(struct edit *edit, bool takes_users)
{
    enum { LOST_ONE = 1, KEEPS_ONE = 2, KEEPS_DEFAULT = 4 };
    struct book *book = &edit->book;
    uint8_t *marks = ARENA_NEW(&book->arena, uint8_t, book->shelves[SHELF_USERS].count + 1);
    for (uint32_t id = 1; id <= book->shelves[SHELF_ASSOCIATIONS].count; id++) {
        const struct entry *entry = book_at(book, SHELF_ASSOCIATIONS, id);
        const struct entry *user = entry ? book_user(book, entry->association->user) : NULL;
        if (user && entry_is_deleted(entry))
            marks[user->id] |= entry->changed ? LOST_ONE : 0;
        else if (user)
            marks[user->id] |=
                KEEPS_ONE | (text_equal(user->user->default_account, entry->association->account)
                                 ? KEEPS_DEFAULT
                                 : 0);
    }
    FOR_EACH_ENTRY (entry, book, SHELF_USERS) {
        uint8_t mark = marks[entry->id];
        if (mark == LOST_ONE && takes_users) {
            book_delete(entry);
        } else if ((mark & LOST_ONE) && !(mark & KEEPS_DEFAULT) && entry->user->default_account) {
            if (mark & KEEPS_ONE)
                edit_warn(edit,
                          "user %s is left without a default account; set one with sacctmgr modify "
                          "user %s set DefaultAccount=NAME",
                          entry->user->name, entry->user->name);
            entry->user->default_account = NULL;
            entry->changed = true;
        }
    }
    FOR_EACH_ENTRY (key, book, SHELF_WCKEYS)
        if (!book_user(book, key->wckey->user))
            book_delete(key);
}

static void delete_coordinators(struct edit *edit, const struct specification *given)
{
    struct name_list users = specification_names(edit, given, NAMES_USER),
                     accounts = specification_names(edit, given, NAMES_ACCOUNT);
    FOR_EACH_ENTRY (entry, &edit->book, SHELF_USERS) {
        struct account_user *user = entry->user;
        struct name_list gone = accounts.count ? accounts : NAMES_OF(user, coordinates);
        if (users.count ? !names_have(users, user->name) : !accounts.count)
            continue;
        for (size_t i = 0; i < gone.count; i++)
            drop_name(entry, &user->coordinates, &user->coordinates_count, gone.items[i],
                      &edit->book.arena);
    }
    say_rows(edit, SHELF_USERS, "Removing", "coordinators");
}

int edit_delete(struct edit *edit, enum entity entity, struct words words, struct error *error)
{
    struct book *book = &edit->book;
    struct specification given;
    if (read_conditions(edit, entity, TO_CHOOSE, words, &given, error) < 0)
        return -1;
    edit->nothing = " Nothing deleted";
    if (entity == ENTITY_COORDINATOR) {
        delete_coordinators(edit, &given);
        return 0;
    }
    struct subjects chosen = choose_subjects(edit, &given);
    for (const struct subject *subject = chosen.items; subject < chosen.items + chosen.count;
         subject++) {
        struct entry *own = subject->of[SHELF_ASSOCIATIONS], *user = subject->of[SHELF_USERS];
        if (own && !own->parent)
            return fail(error, ERROR_CODE_INVALID,
                        "You are not allowed to remove the root account or its cluster; sacctmgr "
                        "load with clean starts afresh");
        if (entity == ENTITY_QOS && delete_qos(book, subject->of[SHELF_QOS], error) < 0)
            return -1;
        if (entity == ENTITY_WCKEY)
            book_delete(subject->of[SHELF_WCKEYS]);
        if (entity == ENTITY_WCKEY && user &&
            text_equal(user->user->default_wckey, subject->of[SHELF_WCKEYS]->wckey->name)) {
            user->user->default_wckey = NULL;
            user->changed = true;
        }
        if (own && is_meant(edit, &given, subject))
            delete_association(book, own);
        if (!own && user && entity == ENTITY_USER)
            book_delete(user);
    }
    if (entity == ENTITY_QOS || entity == ENTITY_WCKEY) {
        say_rows(edit, entity == ENTITY_QOS ? SHELF_QOS : SHELF_WCKEYS, "Deleting",
                 entity == ENTITY_QOS ? "QOS(s)" : "wckeys");
        return 0;
    }
    follow_users(edit, entity == ENTITY_USER);
    say_rows(edit, SHELF_ACCOUNTS, "Deleting", "accounts");
    say_rows(edit, SHELF_ASSOCIATIONS, "Deleting",
             entity == ENTITY_USER ? "user associations" : "account associations");
    say_rows(edit, SHELF_USERS, "Deleting", "users");
    return 0;
}
