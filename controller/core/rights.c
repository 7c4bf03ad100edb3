#include "controller/core/rights.h"

#include "controller/core/cluster/nodes.h"

bool is_operator(const struct sender *sender)
{
    return sender->roles & ROLE_OPERATOR;
}

static bool is_confined(const struct sender *sender)
{
    return sender->host && !sender->host->login && !sender->host->controller;
}

static const struct share *shares_behind(struct core *core, const struct sender *sender)
{
    const struct live_node *node = sender->host->node ? node_find(core, sender->host->name) : NULL;
    return node ? node->shares : NULL;
}

int check_speaks_for_user(struct core *core, const struct sender *sender, struct error *error)
{
    if (!is_confined(sender))
        return 0;
    for (const struct share *share = shares_behind(core, sender); share; share = share->next)
        if (share->allocation->run->uid == sender->uid)
            return 0;
    return fail(error, ERROR_CODE_DENIED, "uid %u has no job on node %s; use a login host",
                sender->uid, sender->host->name);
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
    if (sender->uid != run->uid)
        return fail(error, ERROR_CODE_DENIED, "job %u belongs to another user", run->id);
    return check_speaks_for_user(core, sender, error);
}

int check_may_enter(struct core *core, const struct sender *sender, const struct run *run,
                    struct error *error)
{
    if (sender->uid != 0 && sender->uid != run->uid)
        return fail(error, ERROR_CODE_DENIED, "job %u belongs to another user", run->id);
    return check_may_manage(core, sender, run, error);
}
