/* association_add and association_query. */
#include "controller/core/cluster/accounts.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "schemas/base/text.h"

/* Names that a request adds, so that its later rows can build on them before any is stored. */
struct seen {
    const char *key;
    UT_hash_handle hh;
};

struct batch {
    struct core *core;
    struct seen *seen;
    struct association *added;
    size_t count;
};

static void batch_release(struct batch *batch)
{
    HASH_CLEAR(hh, batch->seen);
}

/* No name has a space. A user with no account stands for having a default. */
static const char *key_of(struct batch *batch, const char *account, const char *user)
{
    return arena_printf(&batch->core->scratch, "%s %s", account ? account : "", user ? user : "");
}

static bool has_seen(struct batch *batch, const char *account, const char *user)
{
    const char *key = key_of(batch, account, user);
    struct seen *seen;
    HASH_FIND_STR(batch->seen, key, seen);
    return seen;
}

static void mark_seen(struct batch *batch, const char *account, const char *user)
{
    struct seen *seen = SCRATCH_NEW(batch->core, struct seen, 1);
    seen->key = key_of(batch, account, user);
    HASH_ADD_KEYPTR(hh, batch->seen, seen->key, strlen(seen->key), seen);
}

static bool exists(struct batch *batch, const char *account, const char *user)
{
    return association_find(batch->core, account, user) || has_seen(batch, account, user);
}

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

static int plan(struct batch *batch, struct association row, struct error *error)
{
    struct core *core = batch->core;
    if (check_name("an account", row.account, error) < 0 ||
        (row.user && check_name("a user", row.user, error) < 0))
        return -1;
    row.account = account_name(core, row.account);
    if (exists(batch, row.account, row.user))
        return 0;
    const char *above = row.account;
    if (row.user) {
        bool has_default = association_default(core, row.user) || has_seen(batch, NULL, row.user);
        row = (struct association){ .account = row.account,
                                    .user = row.user,
                                    .is_default = row.is_default || !has_default };
        mark_seen(batch, NULL, row.user);
    } else {
        above = row.parent = row.parent ? account_name(core, row.parent) : root_account;
        row.is_default = false;
        row.description = row.description ? row.description : row.account;
        if (!row.organization)
            row.organization = text_equal(above, root_account) ? row.account : above;
    }
    if (!exists(batch, above, NULL))
        return fail(error, ERROR_CODE_INVALID,
                    "account %s does not exist; add it first with sacctmgr add account", above);
    mark_seen(batch, row.account, row.user);
    row.serial = 0;
    batch->added[batch->count++] = row;
    return 0;
}

static void answer_list(struct core *core, const struct request *request,
                        const struct association *associations, size_t count)
{
    answer(core, &request->asker, &association_list_type,
           &(struct association_list){ .associations = associations,
                                       .associations_count = count,
                                       .cluster = core->settings->cluster_name });
}

int handle_association_add(struct core *core, const struct request *request, struct error *error)
{
    const struct association_add *add = request->body;
    OWNED(batch_release)
    struct batch batch = { .core = core,
                           .added =
                               SCRATCH_NEW(core, struct association, add->associations_count) };
    for (size_t i = 0; i < add->associations_count; i++)
        if (plan(&batch, add->associations[i], error) < 0)
            return -1;
    for (size_t i = 0; !add->dry_run && i < batch.count; i++)
        association_create(core, &batch.added[i]);
    if (!add->dry_run && batch.count)
        announce(core, (struct event){ .topic = TOPIC_CLUSTER,
                                       .state = "UPDATED",
                                       .name = core->settings->cluster_name,
                                       .detail = "accounts or users were added" });
    answer_list(core, request, batch.added, batch.count);
    return 0;
}

/* Depth first, without recursion: the tree may be as deep as it is large. */
static const struct known_association *next_account(const struct known_association *account)
{
    if (account->accounts)
        return account->accounts;
    while (account && !account->next)
        account = account->parent;
    return account ? account->next : NULL;
}

int handle_association_query(struct core *core, const struct request *request, struct error *error)
{
    struct association *list =
        SCRATCH_NEW(core, struct association, HASH_COUNT(core->associations));
    size_t count = 0;
    for (const struct known_association *account = association_find(core, root_account, NULL);
         account; account = next_account(account)) {
        list[count++] = *account->record;
        for (const struct known_association *user = account->users; user; user = user->next)
            list[count++] = *user->record;
    }
    answer_list(core, request, list, count);
    return 0;
}
