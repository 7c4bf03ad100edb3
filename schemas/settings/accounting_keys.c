#include "schemas/settings/accounting_keys.h"

#include "schemas/base/text.h"

struct word {
    const char *name;
    uint32_t bits; /* the first row with a bit names it */
    uint32_t implies;
};

enum { LIMITED = ENFORCE_ASSOCIATIONS | ENFORCE_LIMITS };

static const struct word enforcements[] = {
    { "associations", ENFORCE_ASSOCIATIONS, 0 },
    { "limits", ENFORCE_LIMITS, ENFORCE_ASSOCIATIONS },
    { "nojobs", ENFORCE_NO_JOBS, ENFORCE_NO_STEPS },
    { "nosteps", ENFORCE_NO_STEPS, 0 },
    { "qos", ENFORCE_QOS, ENFORCE_ASSOCIATIONS },
    { "safe", ENFORCE_SAFE, LIMITED },
    { "wckeys", ENFORCE_WCKEYS, ENFORCE_ASSOCIATIONS },
    { "all", 0, LIMITED | ENFORCE_QOS | ENFORCE_SAFE | ENFORCE_WCKEYS },
    { "none", 0, 0 },
    { "0", 0, 0 },
    { "1", 0, ENFORCE_ASSOCIATIONS },
    { "2", 0, LIMITED },
    { NULL, 0, 0 },
};

static const struct word privacies[] = {
    { "accounts", PRIVATE_ACCOUNTS, 0 },
    { "events", PRIVATE_EVENTS, 0 },
    { "jobs", PRIVATE_JOBS, 0 },
    { "nodes", PRIVATE_NODES, 0 },
    { "partitions", PRIVATE_PARTITIONS, 0 },
    { "reservations", PRIVATE_RESERVATIONS, 0 },
    { "usage", PRIVATE_USAGE, 0 },
    { "users", PRIVATE_USERS, 0 },
    { "all", 0, PRIVATE_ALL },
    { "cloud", 0, 0 }, /* it shows nodes that are powered down, and none is hidden */
    { "none", 0, 0 },
    { NULL, 0, 0 },
};

static const struct word store_flags[] = {
    { "job_env", STORE_ENVIRONMENT, 0 },
    { "job_comment", 0, 0 },
    { "job_extra", 0, 0 },
    { "job_script", 0, 0 },
    { "no_stdio", 0, 0 }, /* it only saves room */
    { "none", 0, 0 },
    { NULL, 0, 0 },
};

/* Slurm takes the singular too. */
static bool stands_for(const char *item, const struct word *word, struct arena *arena)
{
    return text_equal_nocase(item, word->name) ||
           text_equal_nocase(arena_printf(arena, "%ss", item), word->name);
}

static int parse_words(const struct word *words, const struct assignment *assignment,
                       struct error *error)
{
    SCOPED_ARENA(arena);
    uint32_t bits = 0;
    for (const char **item = text_split(&arena, assignment->value, ',', &(size_t){ 0 }); *item;
         item++) {
        SCOPED_BUFFER(choices);
        const struct word *word = words;
        for (; word->name && !stands_for(*item, word, &arena); word++)
            buffer_printf(&choices, ",%s", word->name);
        if (!word->name)
            return choose_word(*item, buffer_text(&choices) + 1, error);
        bits |= word->bits | word->implies;
    }
    *(uint32_t *)assignment->field = bits;
    return 0;
}

static void show_words(const struct word *words, const void *field, struct buffer *out)
{
    size_t start = out->size;
    for (const struct word *word = words; word->name; word++)
        if (*(const uint32_t *)field & word->bits)
            buffer_printf(out, "%s%s", out->size > start ? "," : "", word->name);
    if (out->size == start)
        buffer_add_text(out, "none");
}

static int parse_enforcement(const struct assignment *assignment, struct error *error)
{
    if (parse_words(enforcements, assignment, error) < 0)
        return -1;
    if (*(uint32_t *)assignment->field & ENFORCE_NO_STEPS)
        warn_not_built(assignment,
                       *(uint32_t *)assignment->field & ENFORCE_NO_JOBS ? "nojobs" : "nosteps");
    return 0;
}

static void show_enforcement(const void *field, struct buffer *out)
{
    show_words(enforcements, field, out);
}

static int parse_private_data(const struct assignment *assignment, struct error *error)
{
    return parse_words(privacies, assignment, error);
}

static void show_private_data(const void *field, struct buffer *out)
{
    show_words(privacies, field, out);
}

static int parse_store_flags(const struct assignment *assignment, struct error *error)
{
    return parse_words(store_flags, assignment, error);
}

static void show_store_flags(const void *field, struct buffer *out)
{
    show_words(store_flags, field, out);
}

const struct value_type store_flags_value = { parse_store_flags, show_store_flags };
const struct value_type enforcement_value = { parse_enforcement, show_enforcement };
const struct value_type private_data_value = { parse_private_data, show_private_data };
