#include "controller/core/priority/fair_share.h"

#include "controller/core/priority/usage.h"

#include <math.h>

static double fraction(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static bool defers_to_parent(const struct live_association *association)
{
    return association->parent && association->record->shares == SHARES_PARENT;
}

/* Returns the number of users. */
static size_t take_stock(struct core *core)
{
    struct live_association *root = core->accounts.root;
    double all = usage_raw(core, root->ledger);
    size_t users = 0;
    root->fair_share = (struct fair_share){ .raw_usage = all, .usage = 1, .effective = 1 };
    for (struct live_association *at = association_next(root); at; at = association_next(at)) {
        struct fair_share *above = &at->parent->fair_share;
        above = defers_to_parent(at->parent) ? above->above : above;
        double raw = usage_raw(core, at->ledger);
        at->fair_share = (struct fair_share){ .raw_usage = raw,
                                              .usage = fmin(fraction(raw, all), 1),
                                              .above = above };
        if (!defers_to_parent(at)) {
            above->shares_below += at->record->shares;
            above->usage_below += at->fair_share.usage;
        }
        users += at->record->user != NULL;
    }
    return users;
}

static double share_among_siblings(const struct live_association *association)
{
    return fraction(association->record->shares, association->fair_share.above->shares_below);
}

static void find_level(struct live_association *association)
{
    struct fair_share *own = &association->fair_share;
    own->effective = fmin(fraction(own->raw_usage, own->above->raw_usage), 1);
    if (defers_to_parent(association)) {
        own->shares = own->above->shares;
        own->level = INFINITY;
        return;
    }
    own->shares = share_among_siblings(association);
    own->level = own->shares == 0      ? 0
                 : own->effective == 0 ? INFINITY
                                       : own->shares / own->effective;
}

struct rivals {
    struct live_association **items;
    size_t count;
};

struct ranking {
    size_t users, unranked, rank;
};

/* The children of an account that is Fairshare=parent take its place. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree, which has a limit
static void add_children(struct rivals *rivals, const struct live_association *account)
{
    for (struct live_association *child = account->children; child; child = child->next) {
        if (!child->record->user && defers_to_parent(child))
            add_children(rivals, child);
        else
            APPEND(rivals->items, rivals->count, child);
    }
}

static int by_falling_level(const void *left, const void *right)
{
    double a = (*(struct live_association *const *)left)->fair_share.level;
    double b = (*(struct live_association *const *)right)->fair_share.level;
    return (a < b) - (a > b);
}

/* Users on one level share a rank, also with the best user of an account on that level, and the
 * children of accounts on one level are ranked as one list. Takes the list. */
// NOLINTNEXTLINE(misc-no-recursion): likewise
static void rank(struct ranking *ranking, struct rivals rivals, bool is_tied)
{
    if (!rivals.count)
        return;
    qsort((void *)rivals.items, rivals.count, sizeof(struct live_association *), by_falling_level);
    for (size_t i = 0; i < rivals.count; is_tied = false) {
        struct rivals below = { 0 };
        double level = rivals.items[i]->fair_share.level;
        for (; i < rivals.count && rivals.items[i]->fair_share.level == level; i++) {
            struct live_association *rival = rivals.items[i];
            add_children(&below, rival);
            if (!rival->record->user)
                continue;
            ranking->rank = is_tied ? ranking->rank : ranking->unranked;
            ranking->unranked--;
            is_tied = true;
            rival->fair_share.factor = (double)ranking->rank / (double)ranking->users;
        }
        rank(ranking, below, is_tied);
    }
    free((void *)rivals.items);
}

static void fair_tree(struct live_association *root, size_t users)
{
    for (struct live_association *at = association_next(root); at; at = association_next(at))
        find_level(at);
    struct rivals top = { 0 };
    add_children(&top, root);
    rank(&(struct ranking){ users, users, users }, top, false);
}

/* Its own ratio of usage to shares counts the less, the further its account's is from one, unless
 * both are off in the same direction. */
static double depth_oblivious_usage(const struct fair_share *own)
{
    const struct fair_share *above = own->above;
    double ratio_above = fraction(above->effective, above->shares);
    double local =
        fraction(fraction(own->usage, own->shares), fraction(above->usage_below, above->shares));
    if (ratio_above == 0 || local == 0)
        return own->usage;
    double offset = log(ratio_above);
    double weight = offset * log(local) >= 0 ? 1 : 1 / (1 + pow(5 * offset, 2));
    return ratio_above * pow(local, weight) * own->shares;
}

static void find_effective_usage(const struct core *core, struct live_association *association)
{
    struct fair_share *own = &association->fair_share;
    const struct fair_share *above = own->above;
    if (defers_to_parent(association)) {
        own->shares = above->shares;
        own->effective = above->effective;
        return;
    }
    double part = share_among_siblings(association);
    own->shares = above->shares * part;
    if (!above->above)
        own->effective = own->usage;
    else if (core->settings->priority.flags & PRIORITY_DEPTH_OBLIVIOUS)
        own->effective = depth_oblivious_usage(own);
    else
        own->effective = own->usage + (above->effective - own->usage) * part;
}

static void by_formula(const struct core *core, struct live_association *root)
{
    double dampening = core->settings->priority.dampening;
    root->fair_share.shares = 1;
    for (struct live_association *at = root; at; at = association_next(at)) {
        struct fair_share *own = &at->fair_share;
        if (at != root)
            find_effective_usage(core, at);
        own->factor = own->shares > 0 ? exp2(-own->effective / own->shares / dampening) : 0;
    }
}

void fair_share_compute(struct core *core)
{
    size_t users = take_stock(core);
    if (core->settings->priority.flags & PRIORITY_NO_FAIR_TREE)
        by_formula(core, core->accounts.root);
    else
        fair_tree(core->accounts.root, users);
}
