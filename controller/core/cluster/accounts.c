#include "controller/core/cluster/accounts.h"

#include "controller/core/output.h"
#include "schemas/wire/wire.h"

#include <ctype.h>

const char root_account[] = "root";

/* The length keeps apart two pairs of names that would join alike. */
static void add_key(struct buffer *key, const char *account, const char *user)
{
    buffer_add_number(key, strlen(account));
    buffer_add_char(key, ':');
    buffer_add_text(key, account);
    buffer_add_text(key, user ? user : "");
}

struct known_association *association_find(struct core *core, const char *account, const char *user)
{
    if (!account)
        return NULL;
    SCOPED_BUFFER(key);
    add_key(&key, account, user);
    struct known_association *known;
    HASH_FIND(hh, core->associations, key.data, key.size, known);
    return known;
}

struct known_association *association_default(struct core *core, const char *user)
{
    struct known_association *known = NULL;
    if (user)
        HASH_FIND(default_hh, core->default_associations, user, strlen(user), known);
    return known;
}

void association_restore(struct core *core, const struct association *association)
{
    struct known_association *known = xcalloc(1, sizeof *known);
    const struct association *record = known->record = wire_clone(&association_type, association);
    struct buffer key = { 0 };
    add_key(&key, record->account, record->user);
    known->key = buffer_take(&key);
    known->parent = association_find(core, record->user ? record->account : record->parent, NULL);
    HASH_ADD_KEYPTR(hh, core->associations, known->key, strlen(known->key), known);
    if (known->parent && record->user)
        DL_APPEND(known->parent->users, known);
    else if (known->parent)
        DL_APPEND(known->parent->accounts, known);
    if (record->user && record->is_default)
        HASH_ADD_KEYPTR(default_hh, core->default_associations, record->user, strlen(record->user),
                        known);
}

void association_create(struct core *core, struct association *association)
{
    struct known_association *earlier = association_default(core, association->user);
    if (earlier && association->is_default) {
        HASH_DELETE(default_hh, core->default_associations, earlier);
        earlier->record->is_default = false;
        store(core, TABLE_ASSOCIATIONS, earlier->record->serial, earlier->record);
    }
    association->serial = take_serial(core);
    association_restore(core, association);
    store(core, TABLE_ASSOCIATIONS, association->serial, association);
}

void accounts_start(struct core *core)
{
    if (core->associations)
        return;
    association_create(core, &(struct association){ .account = root_account,
                                                    .description = "default root account",
                                                    .organization = root_account });
    association_create(
        core, &(struct association){ .account = root_account, .user = "root", .is_default = true });
}

static void association_destroy(struct known_association *known)
{
    free(known->record);
    free(known->key);
    free(known);
}

void accounts_release(struct core *core)
{
    HASH_CLEAR(default_hh, core->default_associations);
    HASH_DESTROY(core->associations, association_destroy);
}

const char *account_name(struct core *core, const char *as_typed)
{
    char *name = arena_strdup(&core->scratch, as_typed);
    for (char *at = name; at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return name;
}
