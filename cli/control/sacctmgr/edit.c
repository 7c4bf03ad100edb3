#include "cli/control/sacctmgr/edit.h"

#include "cli/control/lookup.h"
#include "schemas/base/text.h"

#include <pwd.h>

enum { MOST_WARNINGS = 256 };

int edit_open(struct edit *edit, const struct accounts_state *state, struct error *error)
{
    edit->state = state;
    edit->tres = (struct tres_catalog){ state->tres, state->tres_count };
    if (state->rows && book_put_rows(&edit->book, state->rows, false, error) < 0)
        return -1;
    for (size_t shelf = 0; shelf < SHELF_COUNT && shelf < state->row_counts_count; shelf++)
        while (edit->book.shelves[shelf].count < state->row_counts[shelf])
            APPEND(edit->book.shelves[shelf].by_id, edit->book.shelves[shelf].count, NULL);
    book_link(&edit->book);
    return 0;
}

void edit_release(struct edit *edit)
{
    book_release(&edit->book);
    buffer_release(&edit->report);
    free(edit->reset_associations);
    free(edit->reset_qos);
}

void edit_say(struct edit *edit, const char *format, ...)
{
    SCOPED_BUFFER(line);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    text_add_printable(&edit->report, buffer_text(&line));
    buffer_add_char(&edit->report, '\n');
}

void edit_warn(struct edit *edit, const char *format, ...)
{
    SCOPED_BUFFER(line);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    if (edit->warnings.count < MOST_WARNINGS)
        edit->warnings = names_with(
            edit->warnings, arena_strdup(&edit->book.arena, buffer_text(&line)), &edit->book.arena);
}

struct accounts_change edit_changes(struct edit *edit)
{
    FOR_EACH_ENTRY (entry, &edit->book, SHELF_USERS) {
        if (!entry->changed)
            continue;
        const struct passwd *known = getpwnam(entry->user->name);
        entry->user->has_uid = known;
        entry->user->uid = known ? known->pw_uid : 0;
    }
    struct account_rows *rows = ARENA_NEW(&edit->book.arena, struct account_rows, 1);
    *rows = book_rows(&edit->book, entry_has_changed, NULL, &edit->book.arena);
    return (struct accounts_change){
        .version = edit->state->version,
        .rows = rows,
        .reset_associations = edit->reset_associations,
        .reset_associations_count = edit->reset_association_count,
        .reset_qos = edit->reset_qos,
        .reset_qos_count = edit->reset_qos_count,
    };
}

struct entry *ensure_account(struct edit *edit, const char *name, const char *parent)
{
    struct entry *association = book_association(&edit->book, name, NULL, NULL);
    if (association)
        return association;
    book_add(&edit->book, SHELF_ACCOUNTS,
             &(struct account){ .name = name,
                                .description = name,
                                .organization = text_equal(parent, root_account) ? name : parent });
    return book_add(&edit->book, SHELF_ASSOCIATIONS,
                    &(struct association){ .account = name, .parent = parent, .shares = 1 });
}

struct entry *ensure_user(struct edit *edit, const char *name)
{
    struct entry *user = book_user(&edit->book, name);
    return user ? user : book_add(&edit->book, SHELF_USERS, &(struct account_user){ .name = name });
}

struct entry *ensure_member(struct edit *edit, struct entry *user, const char *account,
                            const char *partition)
{
    struct entry *association = book_association(&edit->book, account, user->user->name, partition);
    if (!user->user->default_account) {
        user->user->default_account = account;
        user->changed = true;
    }
    return association ? association
                       : book_add(&edit->book, SHELF_ASSOCIATIONS,
                                  &(struct association){ .account = account,
                                                         .user = user->user->name,
                                                         .partition = partition,
                                                         .shares = 1 });
}

struct entry *ensure_qos(struct edit *edit, const char *name)
{
    struct entry *qos = book_qos(&edit->book, name);
    return qos ? qos
               : book_add(&edit->book, SHELF_QOS,
                          &(struct qos){ .name = name, .description = name, .usage_factor = 1 });
}

void ensure_wckey(struct edit *edit, const char *name, const char *user)
{
    if (!book_wckey(&edit->book, name, user))
        book_add(&edit->book, SHELF_WCKEYS, &(struct wckey){ .name = name, .user = user });
}

int require_cluster(const struct edit *edit, const char *name, struct error *error)
{
    if (text_equal_nocase(name, edit->state->cluster))
        return 0;
    return fail(
        error, ERROR_CODE_INVALID,
        "cluster %s doesn't exist here: each cluster keeps its own accounts, and this is %s", name,
        edit->state->cluster);
}

const char *user_name_for(struct edit *edit, const char *typed)
{
    const char *lower = lower_case(typed, &edit->book.arena);
    if (text_equal(lower, typed) || book_user(&edit->book, typed))
        return typed;
    const struct passwd *login = getpwnam(typed);
    return login && text_equal(login->pw_name, typed) ? typed : lower;
}

bool lacks_default_qos(const struct entry *association)
{
    return association->default_qos &&
           !names_have(association->allowed_qos, association->default_qos);
}

int review_default_qos(struct edit *edit, bool refuses, struct error *error)
{
    struct book *book = &edit->book;
    FREED bool *lacked = xcalloc(book->shelves[SHELF_ASSOCIATIONS].count + 1, sizeof(bool));
    FOR_EACH_ENTRY (entry, book, SHELF_ASSOCIATIONS)
        lacked[entry->id] = lacks_default_qos(entry);
    book_link(book);
    FOR_EACH_ENTRY (entry, book, SHELF_ASSOCIATIONS) {
        const struct association *own = entry->association;
        if (lacked[entry->id] || !lacks_default_qos(entry))
            continue;
        error_set(error, ERROR_CODE_INVALID,
                  "%s%s%saccount %s would not have access to its default qos %s; grant it with "
                  "qos+=%s, or set another DefaultQOS",
                  own->user ? "user " : "", own->user ? own->user : "", own->user ? " in " : "",
                  own->account, entry->default_qos, entry->default_qos);
        if (refuses)
            return -1;
        edit_warn(edit, "%s", error->message);
    }
    return 0;
}
