#include "controller/core/schedule/labels.h"

#include "schemas/base/text.h"

static bool is_in_group(const struct identity *owner, const char *group)
{
    for (size_t i = 0; i < owner->group_names_count; i++)
        if (text_equal(owner->group_names[i], group))
            return true;
    return false;
}

/* The label that was asked for if the owner may have it, or without one their first. */
static const char *find_label(const struct mcs_settings *mcs, const struct identity *owner,
                              const struct job_spec *spec)
{
    const char *asked = spec->mcs_label;
    if (mcs->source != MCS_GROUP) {
        const char *own = mcs->source == MCS_USER ? owner->name : spec->account;
        return !asked || text_equal(asked, own) ? own : NULL;
    }
    for (size_t i = 0; i < mcs->group_count; i++)
        if ((!asked || text_equal(asked, mcs->groups[i])) && is_in_group(owner, mcs->groups[i]))
            return mcs->groups[i];
    return NULL;
}

int labels_settle(const struct core *core, const struct identity *owner, struct job_spec *spec,
                  struct error *error)
{
    const struct mcs_settings *mcs = &core->settings->mcs;
    bool is_asked = spec->mcs_label || spec->mcs_exclusive;
    if (!is_asked && !(mcs->source && mcs->enforced))
        return 0;
    if (!mcs->source)
        return fail(
            error, ERROR_CODE_INVALID,
            "Invalid mcs_label specified: slurm.conf has no MCSPlugin; see --exclusive=user");
    if (spec->mcs_exclusive && mcs->selection == MCS_NO_SELECT)
        return fail(error, ERROR_CODE_INVALID,
                    "MCSParameters has noselect, so --exclusive=mcs cannot keep nodes apart");
    const char *label = find_label(mcs, owner, spec);
    if (!label)
        return fail(error, ERROR_CODE_INVALID, "Invalid mcs_label specified: it must be %s",
                    mcs->source == MCS_GROUP  ? "a group of yours that MCSParameters lists"
                    : mcs->source == MCS_USER ? "your user name"
                                              : "the job's account");
    spec->mcs_label = label;
    spec->mcs_exclusive |= mcs->selection == MCS_SELECT;
    return 0;
}

static bool is_closed(const struct live_node *node, const struct run *run)
{
    for (const struct share *share = node->shares; share; share = share->next) {
        const struct run *other = share->allocation->run;
        if ((run->keeps_to_label || other->keeps_to_label) &&
            !text_equal(run->annex->label, other->annex->label))
            return true;
    }
    return false;
}

hwloc_const_bitmap_t labels_allow(const struct core *core, const struct run *run,
                                  hwloc_const_bitmap_t open, hwloc_bitmap_t *made)
{
    if (!core->settings->mcs.source)
        return open;
    *made = bitmap_new();
    FOR_EACH_BIT (rank, open)
        if (!is_closed(core->ranked_nodes[rank], run))
            hwloc_bitmap_set(*made, rank);
    return *made;
}
