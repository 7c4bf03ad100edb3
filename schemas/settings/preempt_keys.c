#include "schemas/settings/preempt_keys.h"

#include "schemas/base/text.h"
#include "schemas/settings/keys.h"
#include "schemas/settings/reading.h"
#include "schemas/values/duration.h"
#include "schemas/values/signals.h"
#include "schemas/wire/wire.h"

#include <signal.h>

enum { MAX_REORDERS = 100, DEFAULT_CHECKPOINT_GRACE = 60 };

static int parse_type(const struct assignment *assignment, struct error *error)
{
    int choice =
        choose_word(assignment->value, "preempt/none,preempt/partition_prio,preempt/qos", error);
    if (choice < 0)
        return -1;
    assignment->settings->preempt.type = (enum preempt_type)choice;
    return 0;
}

static int parse_rule(const char *text, struct preempt_rule *out, struct error *error)
{
    enum { GANG = PREEMPT_ACTION_SUSPEND + 1, WITHIN };
    SCOPED_ARENA(arena);
    struct preempt_rule rule = { 0 };
    bool has_action = false;
    for (const char **item = text_split(&arena, text, ',', &(size_t){ 0 }); *item; item++) {
        int choice = choose_word(*item, "OFF,CANCEL,REQUEUE,CHECKPOINT,SUSPEND,GANG,WITHIN", error);
        if (choice < 0)
            return -1;
        rule.gang |= choice == GANG;
        rule.within |= choice == WITHIN;
        if (choice >= GANG)
            continue;
        if (has_action && rule.action != (enum preempt_action)choice)
            return fail(error, ERROR_CODE_INVALID,
                        "name just one of OFF, CANCEL, REQUEUE, CHECKPOINT and SUSPEND");
        rule.action = (enum preempt_action)choice;
        has_action = true;
    }
    *out = rule;
    return 0;
}

static void show_rule(const void *field, struct buffer *out)
{
    const struct preempt_rule *rule = field;
    size_t start = out->size;
    if (rule->gang)
        buffer_add_text(out, "GANG");
    if (rule->within)
        buffer_add_text(out, out->size > start ? ",WITHIN" : "WITHIN");
    if (rule->action || out->size == start)
        buffer_printf(out, "%s%s", out->size > start ? "," : "",
                      wire_enum_label(&preempt_action_enum, rule->action));
}

static int parse_mode(const struct assignment *assignment, struct error *error)
{
    return parse_rule(assignment->value, assignment->field, error);
}

static int parse_partition_mode(const struct assignment *assignment, struct error *error)
{
    struct partition *partition = assignment->record;
    partition->preempt_rule = NULL;
    if (!*assignment->value || text_equal_nocase(assignment->value, "CLUSTER"))
        return 0;
    struct preempt_rule *rule = ARENA_NEW(&assignment->settings->arena, struct preempt_rule, 1);
    partition->preempt_rule = rule;
    return parse_rule(assignment->value, rule, error);
}

static int parse_exempt_time(const struct assignment *assignment, struct error *error)
{
    uint32_t *seconds = assignment->field;
    if (duration_parse_seconds(assignment->value, seconds, error) < 0)
        return -1;
    *seconds = *seconds == INFINITE32 ? 0 : *seconds;
    const char *doubt = duration_doubt(assignment->value, &assignment->settings->arena);
    if (doubt)
        warn_at(assignment->settings, assignment->place, "PreemptExemptTime=%s", doubt);
    return 0;
}

static void show_exempt_time(const void *field, struct buffer *out)
{
    duration_format(*(const uint32_t *)field, DURATION_FULL, out);
}

/* Returns 1 if the item is not known. */
static int take_parameter(struct preempt_settings *preempt, const char *item, struct error *error)
{
    const struct {
        const char *name;
        bool *flag;
        uint32_t *number, max;
    } rows[] = {
        { "youngest_first", .flag = &preempt->youngest_first },
        { "strict_order", .flag = &preempt->strict_order },
        { "send_user_signal", .flag = &preempt->send_user_signal },
        { "reclaim_licenses", .flag = &preempt->reclaim_licenses },
        { "reorder_count=", .number = &preempt->reorder_count, MAX_REORDERS },
        { "min_exempt_priority=", .number = &preempt->min_exempt_priority, INFINITE32 },
        { "checkpoint_grace=", .number = &preempt->checkpoint_grace, INT32_MAX },
    };
    const char *value = text_after(item, "checkpoint_signal=");
    if (value)
        return signal_parse(value, &preempt->checkpoint_signal, error);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].number && (value = text_after(item, rows[i].name)))
            return text_to_u32(value, 0, rows[i].max, rows[i].number, error);
        if (rows[i].flag && text_equal(item, rows[i].name)) {
            *rows[i].flag = true;
            return 0;
        }
    }
    return 1;
}

static const char **items_of(struct arena *arena, const char *text)
{
    return text_split(arena, lower_case_copy(arena, text ? text : ""), ',', &(size_t){ 0 });
}

/* Only checks them: finish_preempt takes them, with their older spellings. */
static int check_parameters(const struct assignment *assignment, struct error *error)
{
    SCOPED_ARENA(arena);
    for (const char **item = items_of(&arena, assignment->value); *item; item++) {
        int result = take_parameter(&(struct preempt_settings){ 0 }, *item, error);
        if (result < 0)
            return fail_within(error, "%s", *item);
        if (result)
            warn_not_built(assignment, *item);
    }
    return 0;
}

const struct value_type preempt_type_value = { parse_type, NULL };
const struct value_type preempt_mode_value = { parse_mode, show_rule };
const struct value_type partition_preempt_mode_value = { parse_partition_mode, NULL };
const struct value_type exempt_time_value = { parse_exempt_time, show_exempt_time };
const struct value_type preempt_parameters_value = { check_parameters, NULL };
const struct value_type checkpoint_dir_value = { parse_optional_path, NULL };

static int take_parameters(struct reading *reading, const char *key, const char *prefix,
                           struct error *error)
{
    struct settings *settings = reading->settings;
    ptrdiff_t row = key_find(&cluster_keys, key) - cluster_keys.keys;
    for (const char **item = items_of(&reading->scratch, reading->set_to[row]); *item; item++) {
        const char *name = text_after(*item, prefix);
        if (name && take_parameter(&settings->preempt, name, error) < 0) {
            error_prefix(error, "%s: %s", key, *item);
            return fail_within_place(error, reading->set_at[row]);
        }
    }
    return 0;
}

struct preempt_rule preempt_rule_of(const struct settings *settings,
                                    const struct partition *partition)
{
    return partition->preempt_rule ? *partition->preempt_rule : settings->preempt.rule;
}

int finish_preempt(struct reading *reading, struct error *error)
{
    struct settings *settings = reading->settings;
    settings->preempt.reorder_count = 1;
    settings->preempt.checkpoint_signal = SIGUSR1;
    settings->preempt.checkpoint_grace = DEFAULT_CHECKPOINT_GRACE;
    if (take_parameters(reading, "SchedulerParameters", "preempt_", error) < 0 ||
        take_parameters(reading, "SlurmctldParameters", "preempt_", error) < 0 ||
        take_parameters(reading, "PreemptParameters", "", error) < 0)
        return -1;
    for (size_t i = 0; i < settings->partition_count; i++) {
        SCOPED_BUFFER(text);
        struct preempt_rule rule = preempt_rule_of(settings, &settings->partitions[i]);
        show_rule(&rule, &text);
        settings->partitions[i].preempt_mode = arena_strdup(&settings->arena, buffer_text(&text));
    }
    advise_on_preempt_modes(reading);
    return 0;
}
