#include "schemas/settings/label_keys.h"

#include "schemas/base/text.h"

static int parse_plugin(const struct assignment *assignment, struct error *error)
{
    int choice = choose_word(assignment->value, "mcs/none,mcs/account,mcs/group,mcs/user", error);
    if (choice < 0)
        return -1;
    assignment->settings->mcs.source = (enum mcs_source)choice;
    return 0;
}

/* As in enforced,select:physics|biology. */
static int parse_parameters(const struct assignment *assignment, struct error *error)
{
    enum { ON_DEMAND = MCS_SELECT + 1, ENFORCED };
    struct settings *settings = assignment->settings;
    struct mcs_settings *mcs = &settings->mcs;
    *mcs = (struct mcs_settings){ .source = mcs->source };
    size_t length = strcspn(assignment->value, ":"), count;
    if (assignment->value[length])
        mcs->groups =
            text_split(&settings->arena, assignment->value + length + 1, '|', &mcs->group_count);
    const char **items = text_split(
        &settings->arena, arena_strndup(&settings->arena, assignment->value, length), ',', &count);
    for (size_t i = 0; i < count; i++) {
        int choice = choose_word(
            items[i], "ondemandselect,noselect,select,ondemand,enforced,privatedata", error);
        if (choice < 0)
            return -1;
        if (choice <= MCS_SELECT)
            mcs->selection = (enum mcs_selection)choice;
        else if (choice <= ENFORCED)
            mcs->enforced = choice == ENFORCED;
        else
            warn_not_built(assignment, items[i]);
    }
    return 0;
}

const struct value_type mcs_plugin_value = { parse_plugin, NULL };
const struct value_type mcs_parameters_value = { parse_parameters, NULL };
