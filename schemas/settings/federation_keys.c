#include "schemas/settings/federation_keys.h"

#include "schemas/base/text.h"

static const char **items_of(const struct assignment *assignment)
{
    return text_split(&assignment->settings->arena, assignment->value, ',', &(size_t){ 0 });
}

static int parse_federation_parameters(const struct assignment *assignment, struct error *error)
{
    bool *display = assignment->field;
    *display = false;
    for (const char **item = items_of(assignment); *item; item++) {
        if (choose_word(*item, "fed_display", error) < 0)
            return -1;
        *display = true;
    }
    return 0;
}

/* The other flags name parts of Slurm's own daemons. */
static int parse_debug_flags(const struct assignment *assignment, struct error *error)
{
    bool *federation = assignment->field;
    *federation = false;
    for (const char **item = items_of(assignment); *item; item++)
        *federation |= text_equal_nocase(*item, "Federation");
    return 0;
}

const struct value_type federation_parameters_value = { parse_federation_parameters, NULL };
const struct value_type debug_flags_value = { parse_debug_flags, NULL };
