#include "schemas/settings/standby_keys.h"

#include "schemas/base/text.h"

/* Each is NAME or NAME(ADDRESS). A daemon's addresses are in its passport. */
static int take_hosts(const struct assignment *assignment, bool with_primary, struct error *error)
{
    struct settings *settings = assignment->settings;
    size_t count;
    const char **items = text_split(&settings->arena, assignment->value, ',', &count);
    if (count == 0 && with_primary)
        return fail(error, ERROR_CODE_INVALID, "write HOST or HOST(ADDRESS)");
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(items[i], "(");
        if (!length || length > MAX_NAME)
            return fail(error, ERROR_CODE_INVALID, "write HOST or HOST(ADDRESS)");
        const char *host = arena_strndup(&settings->arena, items[i], length);
        if (i == 0 && with_primary)
            settings->controller_host = host;
        else if (text_equal(host, settings->controller_host))
            continue;
        else if (!settings->standby.host)
            settings->standby.host = host;
        else if (!text_equal(host, settings->standby.host))
            warn_at(settings, assignment->place,
                    "%.200s would be a second standby controller, and is not used", host);
    }
    return 0;
}

static int parse_controller(const struct assignment *assignment, struct error *error)
{
    return take_hosts(assignment, true, error);
}

static void show_controller(const void *field, struct buffer *out)
{
    buffer_add_text(out, *(const char *const *)field);
}

static int parse_standby(const struct assignment *assignment, struct error *error)
{
    return take_hosts(assignment, false, error);
}

static int parse_controller_parameters(const struct assignment *assignment, struct error *error)
{
    struct standby_settings *standby = &assignment->settings->standby;
    *standby = (struct standby_settings){ .host = standby->host,
                                          .failback_delay = DEFAULT_FAILBACK_DELAY };
    size_t count;
    const char **items = text_split(&assignment->settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const char *witness = text_after(items[i], "witness=");
        const char *delay = text_after(items[i], "failback_delay=");
        if (witness && (!*witness || strlen(witness) > MAX_NAME))
            return fail(error, ERROR_CODE_INVALID, "witness: name a host, or write none");
        if (witness) {
            standby->witness = witness;
            standby->without_witness = text_equal_nocase(witness, "none");
        }
        if (delay && text_equal_nocase(delay, "never"))
            standby->failback_delay = INFINITE32;
        else if (delay && text_to_u32(delay, 0, INT32_MAX, &standby->failback_delay, error) < 0)
            return fail_within(error, "failback_delay");
    }
    return 0;
}

const struct value_type controller_value = { parse_controller, show_controller };
const struct value_type standby_value = { parse_standby, NULL };
const struct value_type controller_parameters_value = { parse_controller_parameters, NULL };
