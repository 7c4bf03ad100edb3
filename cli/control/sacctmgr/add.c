/* sacctmgr add: says what would be new, asks, and adds it. */
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/sacctmgr/sacctmgr.h"
#include "schemas/base/text.h"

#include <pwd.h>
#include <stdio.h>

enum { SECONDS_TO_DECIDE = 30 };

/* `before` is every association there was, and `added` the new ones. */
typedef void summary_printer(const struct specification *specification,
                             const struct association_list *before,
                             const struct association_list *added);

static const char *only(struct word_list list)
{
    return list.count > 0 && *list.words[0] ? list.words[0] : NULL;
}

static void summarize_accounts(const struct specification *specification,
                               const struct association_list *before,
                               const struct association_list *added)
{
    const char *description = only(specification->descriptions);
    const char *organization = only(specification->organizations);
    say(" Adding Account(s)");
    for (size_t i = 0; i < added->associations_count; i++)
        say("  %s", added->associations[i].account);
    say(" Settings");
    say("  Description     = %s", description ? description : "Account Name");
    say("  Organization    = %s", organization ? organization : "Parent/Account Name");
    say(" Associations");
    for (size_t i = 0; i < added->associations_count; i++)
        say("  A = %-10s C = %-10s", added->associations[i].account, before->cluster);
    say(" Settings");
    say("  Parent        = %s", added->associations[0].parent);
}

static bool has_user(const struct association_line *associations, size_t count, const char *user)
{
    while (count-- > 0)
        if (text_equal(associations[count].user, user))
            return true;
    return false;
}

static void summarize_users(const struct specification *specification,
                            const struct association_list *before,
                            const struct association_list *added)
{
    bool any_is_new = false;
    for (size_t i = 0; i < added->associations_count; i++) {
        const char *user = added->associations[i].user;
        if (has_user(added->associations, i, user) ||
            has_user(before->associations, before->associations_count, user))
            continue;
        if (!getpwnam(user))
            report_warning("There is no uid for user '%s' on this host", user);
        if (!any_is_new)
            say(" Adding User(s)");
        any_is_new = true;
        say("  %s", user);
    }
    if (only(specification->default_accounts)) {
        say(" Settings =");
        say("  Default Account = %s", only(specification->default_accounts));
    }
    say(" Associations =");
    for (size_t i = 0; i < added->associations_count; i++)
        say("  U = %-9s A = %-10s C = %-10s", added->associations[i].user,
            added->associations[i].account, before->cluster);
}

static bool user_agrees(void)
{
    say("Would you like to commit changes? (You have %d seconds to decide)", SECONDS_TO_DECIDE);
    return ask_yes_or_no("(N/y): ", SECONDS_TO_DECIDE * 1000);
}

/* Only a new association can become a default, so asking it of an old one must not pass in silence.
 */
static int check_default_is_new(const struct association_add *request,
                                const struct association_list *before, struct error *error)
{
    for (size_t i = 0; i < request->associations_count; i++) {
        const struct association_line *asked = &request->associations[i];
        for (size_t j = 0; asked->is_default && j < before->associations_count; j++) {
            const struct association_line *old = &before->associations[j];
            if (!old->is_default && text_equal(old->user, asked->user) &&
                text_equal(old->account, asked->account))
                return fail(error, ERROR_CODE_UNSUPPORTED,
                            "%s is already in %s; making that their default takes \"modify user\", "
                            "which Sluice does not have yet",
                            asked->user, asked->account);
        }
    }
    return 0;
}

static int add(const struct sacctmgr *self, const struct specification *specification,
               struct association_add request, summary_printer *summarize, struct error *error)
{
    const struct association_list *before =
        client_call(self->client, &association_query_type, &(struct association_query){ 0 },
                    self->arena, error);
    if (!before || check_default_is_new(&request, before, error) < 0)
        return -1;
    request.dry_run = !self->immediate;
    const struct association_list *added =
        client_call(self->client, &association_add_type, &request, self->arena, error);
    if (!added)
        return -1;
    if (added->associations_count == 0) {
        say(" Nothing new added.");
        return 1;
    }
    if (!self->quiet || !self->immediate)
        summarize(specification, before, added);
    if (self->immediate)
        return 0;
    if (!user_agrees()) {
        say(" Changes Discarded");
        return 0;
    }
    request.dry_run = false;
    return client_call(self->client, &association_add_type, &request, self->arena, error) ? 0 : -1;
}

int add_accounts(const struct sacctmgr *self, const struct specification *specification,
                 struct error *error)
{
    struct word_list names = specification->accounts;
    if (!only(names))
        return fail(error, ERROR_CODE_INVALID,
                    "Need name of account to add, as in: add account physics");
    if (specification->parents.count > 1)
        return fail(error, ERROR_CODE_INVALID, "an account has only one parent");

    struct association_line *accounts =
        ARENA_NEW(self->arena, struct association_line, names.count);
    for (size_t i = 0; i < names.count; i++)
        accounts[i] = (struct association_line){
            .account = names.words[i],
            .parent = only(specification->parents),
            .description = only(specification->descriptions),
            .organization = only(specification->organizations),
        };
    struct association_add request = { .associations = accounts,
                                       .associations_count = names.count };
    return add(self, specification, request, summarize_accounts, error);
}

/* The accounts that were named, and the default one if it is not among them. */
static struct word_list accounts_to_join(const struct specification *specification,
                                         struct arena *arena)
{
    struct word_list named = specification->accounts;
    struct word_list all = { ARENA_NEW(arena, const char *, named.count + 1), 0 };
    const char *missing = only(specification->default_accounts);
    for (size_t i = 0; i < named.count; i++) {
        all.words[all.count++] = named.words[i];
        if (text_equal(named.words[i], missing))
            missing = NULL;
    }
    if (missing)
        all.words[all.count++] = missing;
    return all;
}

int add_users(const struct sacctmgr *self, const struct specification *specification,
              struct error *error)
{
    struct word_list users = specification->users;
    struct word_list accounts = accounts_to_join(specification, self->arena);
    if (!only(users))
        return fail(error, ERROR_CODE_INVALID,
                    "Need name of user to add, as in: add user ada account=physics");
    if (!only(accounts))
        return fail(error, ERROR_CODE_INVALID,
                    "Need name of account to add user to, as in account=physics");
    if (specification->default_accounts.count > 1)
        return fail(error, ERROR_CODE_INVALID, "a user has only one default account");
    size_t count = users.count * accounts.count;
    if (count > MAX_WORDS)
        return fail(error, ERROR_CODE_INVALID,
                    "%zu associations are too many; add at most %d at once", count, MAX_WORDS);

    struct association_line *associations = ARENA_NEW(self->arena, struct association_line, count);
    for (size_t i = 0; i < count; i++) {
        const char *account = accounts.words[i % accounts.count];
        associations[i] = (struct association_line){
            .user = users.words[i / accounts.count],
            .account = account,
            .is_default = text_equal(account, only(specification->default_accounts)),
        };
    }
    struct association_add request = { .associations = associations, .associations_count = count };
    return add(self, specification, request, summarize_users, error);
}
