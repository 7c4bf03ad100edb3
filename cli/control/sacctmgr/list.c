/* sacctmgr list: accounts, users and associations, all drawn from the one tree of associations. */
#include "cli/columns/layout.h"
#include "cli/control/sacctmgr/columns.h"
#include "cli/control/sacctmgr/sacctmgr.h"
#include "schemas/base/text.h"

#include <stdio.h>
#include <uthash.h>

/* An association, with what it inherits from its place in the tree. */
struct member {
    const struct association_line *association;
    const struct member *account;        /* the account that it is, or that it joins a user to */
    const struct member *parent;         /* NULL for the root */
    const struct association_line *user; /* the default association of its user */
    size_t depth;
    bool is_chosen_account, is_chosen;
    UT_hash_handle hh;
};

struct listing {
    const struct sacctmgr *sacctmgr;
    const struct specification *wanted;
    const struct association_list *list;
    struct member *members;
    size_t member_count;
    struct association_row *rows;
    size_t row_count;
};

static bool allows(struct word_list wanted, const char *name)
{
    for (size_t i = 0; i < wanted.count; i++)
        if (text_equal(wanted.words[i], name))
            return true;
    return wanted.count == 0;
}

static void link_accounts(struct listing *listing)
{
    struct member *accounts = NULL;
    for (size_t i = 0; i < listing->member_count; i++) {
        struct member *member = &listing->members[i], *parent = NULL;
        const struct association_line *association = member->association;
        const char *above = association->user ? association->account : association->parent;
        if (above)
            HASH_FIND_STR(accounts, above, parent);
        member->parent = parent;
        member->depth = parent ? parent->depth + 1 : 0;
        member->account = association->user && parent ? parent : member;
        if (!association->user)
            HASH_ADD_STR(accounts, association->account, member);
    }
    HASH_CLEAR(hh, accounts);
}

static void find_default_accounts(struct listing *listing)
{
    struct member *defaults = NULL;
    for (size_t i = 0; i < listing->member_count; i++) {
        struct member *member = &listing->members[i];
        if (member->association->user && member->association->is_default)
            HASH_ADD_STR(defaults, association->user, member);
    }
    for (size_t i = 0; i < listing->member_count; i++) {
        struct member *member = &listing->members[i], *found = NULL;
        if (!member->association->user)
            continue;
        HASH_FIND_STR(defaults, member->association->user, found);
        member->user = (found ? found : member)->association;
    }
    HASH_CLEAR(hh, defaults);
}

static void choose(const struct listing *listing, struct member *member)
{
    const struct specification *wanted = listing->wanted;
    const struct association_line *own = member->association,
                                  *account = member->account->association;
    member->is_chosen_account =
        allows(wanted->accounts, own->account) ||
        (wanted->with_sub_accounts && member->parent && member->parent->is_chosen_account);
    member->is_chosen =
        member->is_chosen_account && allows(wanted->users, own->user) &&
        allows(wanted->clusters, listing->list->cluster) && allows(wanted->partitions, NULL) &&
        allows(wanted->parents, own->parent) &&
        allows(wanted->default_accounts, member->user ? member->user->account : NULL) &&
        allows(wanted->descriptions, account->description) &&
        allows(wanted->organizations, account->organization) &&
        (!wanted->only_defaults || own->is_default);
}

static int load(struct listing *listing, struct error *error)
{
    const struct sacctmgr *self = listing->sacctmgr;
    const struct association_list *list =
        client_call(self->client, &association_query_type, &(struct association_query){ 0 },
                    self->arena, error);
    if (!list)
        return -1;
    listing->list = list;
    listing->member_count = list->associations_count;
    listing->members = ARENA_NEW(self->arena, struct member, listing->member_count);
    listing->rows = ARENA_NEW(self->arena, struct association_row, listing->member_count);
    for (size_t i = 0; i < listing->member_count; i++)
        listing->members[i].association = &list->associations[i];
    link_accounts(listing);
    find_default_accounts(listing);
    for (size_t i = 0; i < listing->member_count; i++)
        choose(listing, &listing->members[i]);
    return 0;
}

static struct association_row describe_account(const struct member *member)
{
    return (struct association_row){ .account = member->account->association };
}

static struct association_row describe_user(const struct member *member)
{
    return (struct association_row){ .user = member->user };
}

static struct association_row describe_association(const struct listing *listing,
                                                   const struct member *member)
{
    return (struct association_row){
        .account = member->account->association,
        .user = member->user,
        .own = member->association,
        .parent = member->parent ? member->parent->association : NULL,
        .list = listing->list,
        .indent = listing->wanted->tree ? member->depth : 0,
    };
}

static int by_account(const struct association_row *a, const struct association_row *b)
{
    return strcmp(a->account ? a->account->account : "", b->account ? b->account->account : "");
}

static int by_user(const struct association_row *a, const struct association_row *b)
{
    return strcmp(a->user ? a->user->user : "", b->user ? b->user->user : "");
}

static int by_account_then_user(const void *a, const void *b)
{
    return by_account(a, b) ? by_account(a, b) : by_user(a, b);
}

static int by_user_then_account(const void *a, const void *b)
{
    return by_user(a, b) ? by_user(a, b) : by_account(a, b);
}

/* How one entity is listed. */
struct view {
    bool users_only;
    /* A row that stands for all associations of one account or user; NULL if none does. */
    struct association_row (*describe)(const struct member *member);
    int (*compare)(const void *a, const void *b); /* NULL keeps the order of the tree */
    const char *format, *association_format, *limit_format;
};

static void sort_and_merge(struct listing *listing, const struct view *view)
{
    qsort(listing->rows, listing->row_count, sizeof *listing->rows, view->compare);
    size_t kept = 0;
    for (size_t i = 0; i < listing->row_count; i++)
        if (kept == 0 || view->compare(&listing->rows[kept - 1], &listing->rows[i]) != 0)
            listing->rows[kept++] = listing->rows[i];
    listing->row_count = kept;
}

static int print_rows(const struct listing *listing, struct word_list format, struct error *error)
{
    const struct sacctmgr *self = listing->sacctmgr;
    SCOPED_LAYOUT(layout);
    for (size_t i = 0; i < format.count; i++) {
        const char *name =
            arena_strndup(self->arena, format.words[i], strcspn(format.words[i], "% "));
        if (!column_by_prefix(&association_columns, name))
            return fail(error, ERROR_CODE_INVALID, "Unknown field '%s'; see sacctmgr --help", name);
        if (layout_parse_report(&layout, &association_columns, format.words[i], self->arena,
                                error) < 0)
            return -1;
    }
    if (self->layout != LAYOUT_ALIGNED)
        layout_delimit(&layout, "|", self->layout == LAYOUT_BAR_AFTER_EACH);

    SCOPED_BUFFER(text);
    if (!self->no_header)
        layout_add_headings(&layout, &text);
    if (!self->no_header && self->layout == LAYOUT_ALIGNED)
        layout_add_rule(&layout, &text);
    for (size_t i = 0; i < listing->row_count; i++) {
        layout_add_row(&layout, &listing->rows[i], &text);
        fputs(buffer_text(&text), stdout);
        text.size = 0;
    }
    fputs(buffer_text(&text), stdout);
    return 0;
}

static int list(const struct sacctmgr *self, const struct specification *wanted,
                const struct view *view, struct error *error)
{
    struct listing listing = { .sacctmgr = self, .wanted = wanted };
    if (load(&listing, error) < 0)
        return -1;
    bool each_association = !view->describe || self->with_associations || wanted->with_associations;
    for (size_t i = 0; i < listing.member_count; i++) {
        const struct member *member = &listing.members[i];
        if (!member->is_chosen || (view->users_only && !member->association->user))
            continue;
        listing.rows[listing.row_count++] =
            each_association ? describe_association(&listing, member) : view->describe(member);
    }
    if (view->compare)
        sort_and_merge(&listing, view);

    struct word_list format = wanted->format;
    if (format.count == 0) {
        const char *names = arena_printf(
            self->arena, "%s,%s,%s", view->format, each_association ? view->association_format : "",
            each_association && !wanted->without_limits ? view->limit_format : "");
        format.words = text_split(self->arena, names, ',', &format.count);
    }
    return print_rows(&listing, format, error);
}

int list_accounts(const struct sacctmgr *self, const struct specification *specification,
                  struct error *error)
{
    static const struct view view = {
        .describe = describe_account,
        .compare = by_account_then_user,
        .format = "Account,Description,Organization",
        .association_format = "Cluster,ParentName,User",
        .limit_format = "Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,"
                        "GrpCPUMins,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,"
                        "DefaultQOS",
    };
    return list(self, specification, &view, error);
}

int list_users(const struct sacctmgr *self, const struct specification *specification,
               struct error *error)
{
    static const struct view view = {
        .users_only = true,
        .describe = describe_user,
        .compare = by_user_then_account,
        .format = "User,DefaultAccount,AdminLevel",
        .association_format = "Cluster,Account,Partition",
        .limit_format = "Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,"
                        "DefaultQOS",
    };
    return list(self, specification, &view, error);
}

int list_associations(const struct sacctmgr *self, const struct specification *specification,
                      struct error *error)
{
    struct view view = {
        .format = specification->tree ? "Cluster,Account%-20" : "Cluster,Account",
        .association_format = "User,Partition",
        .limit_format = "Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,"
                        "MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,"
                        "GrpTRESRunMins",
    };
    return list(self, specification, &view, error);
}
