#include "schemas/settings/workflow_keys.h"

#include "schemas/base/text.h"
#include "schemas/values/licenses.h"
#include "schemas/values/ranges.h"

/* Cycles are found at any depth, so max_depend_depth asks nothing more. */
static int parse_dependency_parameters(const struct assignment *assignment, struct error *error)
{
    enum { KILL, DEPTH, REMOTE };
    struct settings *settings = assignment->settings;
    settings->workflow.kill_invalid_depend = settings->workflow.disable_remote_singleton = false;
    size_t count;
    const char **items = text_split(&settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const char *word = arena_strndup(&settings->arena, items[i], strcspn(items[i], "="));
        int choice =
            choose_item(assignment, word,
                        "kill_invalid_depend,max_depend_depth,disable_remote_singleton", error);
        if (choice < 0)
            return -1;
        settings->workflow.kill_invalid_depend |= choice == KILL;
        settings->workflow.disable_remote_singleton |= choice == REMOTE;
    }
    return 0;
}

static int parse_licenses(const struct assignment *assignment, struct error *error)
{
    struct settings *settings = assignment->settings;
    char *list = arena_strdup(&settings->arena, assignment->value);
    for (char *at = list; (at = strchr(at, ';'));) /* which older manuals allow */
        *at = ',';
    return licenses_parse(list, &settings->arena, &settings->workflow.licenses,
                          &settings->workflow.license_count, error);
}

static int parse_exit_codes(const struct assignment *assignment, struct error *error)
{
    SCOPED_RANGES(codes);
    if (ranges_parse(assignment->value, UINT8_MAX, &codes, error) < 0)
        return -1;
    return text_value.parse(assignment, error);
}

const struct value_type dependency_parameters_value = { parse_dependency_parameters, NULL };
const struct value_type licenses_value = { parse_licenses, NULL };
const struct value_type exit_codes_value = { parse_exit_codes, NULL };
const struct value_type mail_program_value = { parse_optional_path, NULL };
