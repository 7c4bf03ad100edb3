#include "schemas/settings/priority_keys.h"

#include "schemas/base/text.h"
#include "schemas/settings/limit_keys.h"
#include "schemas/settings/reading.h"
#include "schemas/values/duration.h"

#include <math.h>

static int parse_type(const struct assignment *assignment, struct error *error)
{
    int choice = choose_word(assignment->value,
                             "priority/basic,priority/multifactor,priority/multifactor2", error);
    *(bool *)assignment->field = choice > 0;
    if (choice > 1)
        warn_not_built(assignment, assignment->value);
    return choice < 0 ? -1 : 0;
}

static int parse_flags(const struct assignment *assignment, struct error *error)
{
    static const char names[] =
        "ACCRUE_ALWAYS,CALCULATE_RUNNING,DEPTH_OBLIVIOUS,NO_FAIR_TREE,INCR_ONLY,MAX_TRES,"
        "MAX_TRES_GRES,NO_NORMAL_ASSOC,NO_NORMAL_PART,NO_NORMAL_QOS,NO_NORMAL_TRES,"
        "SMALL_RELATIVE_TO_TIME,NO_NORMAL_ALL,FAIR_TREE"; /* in the order of their bits */
    enum { NO_NORMAL_ALL = PRIORITY_SMALL_RELATIVE_TO_TIME << 1 };
    uint32_t flags = 0;
    size_t count;
    const char **items = text_split(&assignment->settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        int choice = choose_word(items[i], names, error);
        if (choice < 0)
            return -1;
        flags |= 1U << choice;
    }
    if (flags & PRIORITY_DEPTH_OBLIVIOUS)
        flags |= PRIORITY_NO_FAIR_TREE;
    if (flags & NO_NORMAL_ALL)
        flags |= PRIORITY_NO_NORMAL_ASSOC | PRIORITY_NO_NORMAL_PART | PRIORITY_NO_NORMAL_QOS |
                 PRIORITY_NO_NORMAL_TRES;
    *(uint32_t *)assignment->field = flags & (NO_NORMAL_ALL - 1);
    return 0;
}

static int parse_seconds(const char *text, uint32_t least, uint32_t *seconds, struct error *error)
{
    if (duration_parse_seconds(text, seconds, error) < 0)
        return -1;
    if (*seconds < least || *seconds == INFINITE32)
        return fail(error, ERROR_CODE_INVALID,
                    "%s will not do; give a length of time, such as 5 for minutes or 7-0 for days",
                    text);
    return 0;
}

static int parse_period(const struct assignment *assignment, struct error *error)
{
    return parse_seconds(assignment->value, assignment->key->min, assignment->field, error);
}

static void show_period(const void *field, struct buffer *out)
{
    duration_format(*(const uint32_t *)field, DURATION_FULL, out);
}

/* Slurm hands this text to a plugin, so what Sluice does not know draws only a warning. */
static int parse_parameters(const struct assignment *assignment, struct error *error)
{
    struct priority_settings *priority = &assignment->settings->priority;
    priority->shortest_first = priority->learns_run_times = false;
    priority->promote_after = 0;
    size_t count;
    const char **items = text_split(&assignment->settings->arena, assignment->value, ',', &count);
    for (size_t i = 0; i < count; i++) {
        const char *time =
            text_after(lower_case_copy(&assignment->settings->arena, items[i]), "promote_after=");
        if (time && parse_seconds(time, 1, &priority->promote_after, error) < 0)
            return fail_within(error, "promote_after");
        if (text_equal_nocase(items[i], "shortest_first"))
            priority->shortest_first = true;
        else if (text_equal_nocase(items[i], "learn_run_times"))
            priority->learns_run_times = true;
        else if (!time)
            warn_not_built(assignment, items[i]);
    }
    if (priority->learns_run_times && !priority->shortest_first)
        return fail(error, ERROR_CODE_INVALID,
                    "nothing would use what learn_run_times learns; add shortest_first");
    return 0;
}

static int parse_reset(const struct assignment *assignment, struct error *error)
{
    int choice =
        choose_word(assignment->value, "NONE,NOW,DAILY,WEEKLY,MONTHLY,QUARTERLY,YEARLY", error);
    if (choice < 0)
        return -1;
    *(enum usage_reset *)assignment->field = (enum usage_reset)choice;
    return 0;
}

const struct value_type priority_type_value = { parse_type, NULL };
const struct value_type priority_flags_value = { parse_flags, NULL };
const struct value_type priority_parameters_value = { parse_parameters, NULL };
const struct value_type priority_period_value = { parse_period, show_period };
const struct value_type usage_reset_value = { parse_reset, NULL };

static int read_tres_weights(struct settings *settings, struct place place, struct error *error)
{
    struct factors *weights = &settings->priority.weights;
    size_t count;
    const char **items = text_split(&settings->arena, settings->priority.tres_weights, ',', &count);
    double *by_index = ARENA_NEW(&settings->arena, double, settings->tres.count);
    for (size_t i = 0; i < count; i++) {
        const char *equals = strchr(items[i], '=');
        if (!equals)
            return fail(error, ERROR_CODE_INVALID, "%s has no weight; write as in CPU=1000",
                        items[i]);
        const char *name = arena_strndup(&settings->arena, items[i], (size_t)(equals - items[i]));
        int index = tres_index(&settings->tres, name);
        double weight;
        if (tres_weight_parse(equals + 1, index == TRES_MEM, &weight, error) < 0 ||
            fabs(weight) > UINT32_MAX)
            return fail(error, ERROR_CODE_INVALID,
                        "\"%s\" is not a weight; write a number up to %u, as in 1000 or 0.5",
                        equals + 1, UINT32_MAX);
        if (index >= 0)
            by_index[index] = weight;
        else
            warn_at(settings, place,
                    "PriorityWeightTRES: %.200s has no effect until AccountingStorageTRES names it",
                    name);
    }
    struct tres_real *list = ARENA_NEW(&settings->arena, struct tres_real, settings->tres.count);
    size_t *indices = ARENA_NEW(&settings->arena, size_t, settings->tres.count);
    for (size_t i = 0; i < settings->tres.count; i++) {
        if (by_index[i] == 0)
            continue;
        indices[weights->tres_count] = i;
        list[weights->tres_count++] = (struct tres_real){ settings->tres.names[i], by_index[i] };
    }
    weights->tres = list;
    settings->priority.tres_indices = indices;
    return 0;
}

/* Of the flags, only those on billing mean anything without priority/multifactor. */
static void keep_to_basic(struct reading *reading)
{
    struct settings *settings = reading->settings;
    struct priority_settings *priority = &settings->priority;
    for (size_t row = 0; row < cluster_keys.count; row++) {
        const struct key *key = &cluster_keys.keys[row];
        bool is_multifactors =
            key->offset >= offsetof(struct settings, priority.half_life) &&
            key->offset < offsetof(struct settings, priority) + sizeof settings->priority;
        if (is_multifactors && settings->in_force[row] &&
            !text_equal_nocase(settings->in_force[row], key->fallback))
            warn_at(settings, reading->set_at[row],
                    "%s has no effect without PriorityType=priority/multifactor", key->name);
    }
    priority->flags &= PRIORITY_MAX_TRES | PRIORITY_MAX_TRES_GRES | PRIORITY_ACCRUE_ALWAYS;
}

int finish_priority(struct reading *reading, struct error *error)
{
    struct priority_settings *priority = &reading->settings->priority;
    if (!priority->multifactor) {
        keep_to_basic(reading);
        return 0;
    }
    priority->weights = (struct factors){ .age = priority->written.age,
                                          .association = priority->written.association,
                                          .fair_share = priority->written.fair_share,
                                          .size = priority->written.size,
                                          .partition = priority->written.partition,
                                          .qos = priority->written.qos };
    struct place place = place_of(reading, "PriorityWeightTRES");
    if (read_tres_weights(reading->settings, place, error) == 0)
        return 0;
    error_prefix(error, "PriorityWeightTRES");
    return fail_within_place(error, place);
}
