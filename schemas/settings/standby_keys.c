#include "schemas/settings/standby_keys.h"

#include "schemas/base/text.h"

/* NAME or NAME(ADDRESS). */
static int read_host(struct arena *arena, const char *item, const char **name, const char **address,
                     struct error *error)
{
    size_t length = strcspn(item, "(");
    const char *inside = item[length] ? item + length + 1 : NULL;
    size_t inside_length = inside ? strcspn(inside, "()") : 0;
    if (!length || length > MAX_NAME ||
        (inside && (!inside_length || !text_equal(inside + inside_length, ")"))))
        return fail(error, ERROR_CODE_INVALID, "write HOST or HOST(ADDRESS)");
    *name = arena_strndup(arena, item, length);
    *address = inside ? arena_strndup(arena, inside, inside_length) : NULL;
    return 0;
}

static int take_hosts(const struct assignment *assignment, bool with_primary, struct error *error)
{
    struct settings *settings = assignment->settings;
    struct address_settings *addresses = &settings->addresses;
    size_t count;
    const char **items = text_split(&settings->arena, assignment->value, ',', &count);
    if (count == 0 && with_primary)
        return fail(error, ERROR_CODE_INVALID, "write HOST or HOST(ADDRESS)");
    for (size_t i = 0; i < count; i++) {
        const char *host, *address;
        if (read_host(&settings->arena, items[i], &host, &address, error) < 0)
            return -1;
        if ((i == 0 && with_primary) || text_equal(host, settings->controller_host)) {
            settings->controller_host = host;
            addresses->controller = address ? address : addresses->controller;
        } else if (!settings->standby.host || text_equal(host, settings->standby.host)) {
            settings->standby.host = host;
            addresses->standby = address ? address : addresses->standby;
        } else {
            warn_not_built(assignment, items[i]);
        }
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
        standby->allows_user_triggers |= text_equal_nocase(items[i], "allow_user_triggers");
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
