#include "controller/core/rights.h"

#include "controller/core/accounts/accounts.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/runs.h"
#include "schemas/base/text.h"

bool is_operator(const struct sender *sender)
{
    return sender->roles & ROLE_OPERATOR;
}

bool is_admin(const struct sender *sender)
{
    return sender->roles & ROLE_ADMIN;
}

bool is_confined(const struct sender *sender)
{
    return sender->host && !sender->host->login && !sender->host->controller && !sender->host->peer;
}

bool may_hold_office(const struct sender *sender)
{
    return (sender->roles & ROLE_USER) && !is_confined(sender) && !sender->is_ordinary;
}

/* A daemon passes what it hears on to anybody, so it is told no more than they may be. */
void core_grant(struct core *core, struct sender *sender)
{
    if (is_admin(sender))
        return;
    const struct account_user *user =
        may_hold_office(sender) ? account_user_of(core, sender->uid) : NULL;
    if (user && user->admin_level != ADMIN_LEVEL_NONE)
        sender->roles |= ROLE_OPERATOR | (user->admin_level == ADMIN_LEVEL_ADMIN ? ROLE_ADMIN : 0);
    else if (!is_operator(sender))
        sender->hidden = core->settings->accounting.private_data;
}

bool is_coordinator(struct core *core, const struct sender *sender, const char *account)
{
    return may_hold_office(sender) &&
           book_coordinates(&core->accounts.book, account_user_of(core, sender->uid), account);
}

struct name_list core_coordinated_accounts(struct core *core, const struct sender *sender,
                                           struct arena *arena)
{
    const struct book *book = &core->accounts.book;
    const struct account_user *user =
        may_hold_office(sender) ? account_user_of(core, sender->uid) : NULL;
    if (!user || !user->coordinates_count)
        return (struct name_list){ 0 };
    const char **names = ARENA_NEW(arena, const char *, book->shelves[SHELF_ACCOUNTS].count);
    size_t count = 0;
    FOR_EACH_ENTRY (entry, book, SHELF_ACCOUNTS)
        if (book_coordinates(book, user, entry->account->name))
            names[count++] = entry->account->name;
    return (struct name_list){ names, count };
}

bool oversees(struct core *core, const struct sender *sender, const struct run *run)
{
    return is_operator(sender) ||
           (run->association && is_coordinator(core, sender, run->association->record->account));
}

static const struct share *shares_behind(struct core *core, const struct sender *sender)
{
    const struct live_node *node = sender->host->node ? node_find(core, sender->host->name) : NULL;
    return node ? node->shares : NULL;
}

/* Root's jobs do not count, or a key could act as root on every node while one of them passed. */
static bool has_job_there(struct core *core, const struct sender *sender)
{
    for (const struct share *share = shares_behind(core, sender); share; share = share->next)
        if (share->allocation->run->uid == sender->uid && sender->uid != 0)
            return true;
    return false;
}

void core_vet_sender(struct core *core, const struct wire_type *type, struct sender *sender)
{
    if (!(sender->roles & ROLE_USER) || !is_confined(sender) || has_job_there(core, sender))
        return;
    if (sender->uid != 0 || !core_handles(type))
        sender->uid = sender->gid = UID_NOBODY;
}

int check_speaks_for_user(struct core *core, const struct sender *sender, struct error *error)
{
    if (!is_confined(sender) || has_job_there(core, sender))
        return 0;
    if (sender->uid == 0)
        return fail(error, ERROR_CODE_DENIED,
                    "root on node %s may act only on the jobs there; use a login host",
                    sender->host->name);
    return fail(error, ERROR_CODE_DENIED, "the caller has no job on node %s; use a login host",
                sender->host->name);
}

int check_speaks_for_group(struct core *core, const struct sender *sender,
                           const struct identity *identity, struct error *error)
{
    if (!is_confined(sender))
        return 0;
    for (size_t i = 0; i < identity->groups_count; i++)
        if (identity->groups[i] == sender->gid)
            return 0;
    for (const struct share *share = shares_behind(core, sender); share; share = share->next) {
        SCRATCH_SCOPE(core);
        const struct run *run = share->allocation->run;
        if (run->uid == sender->uid && run_load(core, run)->gid == sender->gid)
            return 0;
    }
    return fail(error, ERROR_CODE_DENIED,
                "the controller does not know uid %u as a member of group %u; use a login host",
                sender->uid, sender->gid);
}

static bool is_root_on_its_node(struct core *core, const struct sender *sender,
                                const struct run *run)
{
    if (sender->uid != 0 || !is_confined(sender))
        return false;
    for (const struct share *share = shares_behind(core, sender); share; share = share->next)
        if (share->allocation->run == run)
            return true;
    return false;
}

int check_may_manage(struct core *core, const struct sender *sender, const struct run *run,
                     struct error *error)
{
    if (is_operator(sender) || is_root_on_its_node(core, sender, run))
        return 0;
    if (sender->uid == run->uid || (sender->uid == UID_NOBODY && is_confined(sender)))
        return check_speaks_for_user(core, sender, error);
    return oversees(core, sender, run)
               ? 0
               : fail(error, ERROR_CODE_DENIED, "job %u belongs to another user", run->id);
}

bool may_see(struct core *core, const struct sender *sender, const struct run *run)
{
    return !(sender->hidden & PRIVATE_JOBS) || sender->uid == run->uid ||
           oversees(core, sender, run) || is_root_on_its_node(core, sender, run);
}

int check_may_enter(struct core *core, const struct sender *sender, const struct run *run,
                    struct error *error)
{
    if (sender->uid != 0 && sender->uid != run->uid)
        return fail(error, ERROR_CODE_DENIED, "job %u belongs to another user", run->id);
    return check_may_manage(core, sender, run, error);
}

/* An account's usage is private too, since with one's own it can give away another's. */
bool may_see_usage(struct core *core, const struct sender *sender,
                   const struct association *association)
{
    if (!(sender->hidden &
          (PRIVATE_USAGE | PRIVATE_ACCOUNTS | (association->user ? PRIVATE_USERS : 0))))
        return true;
    const struct account_user *user = account_user_of(core, sender->uid);
    return (user && text_equal(association->user, user->name)) ||
           is_coordinator(core, sender, association->account);
}
