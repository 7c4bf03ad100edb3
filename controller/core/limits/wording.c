#include "controller/core/limits/wording.h"

#include "schemas/values/duration.h"
#include "schemas/values/size.h"
#include "schemas/wire/wire.h"

static const char *figure(struct core *core, const struct bound *bound, double amount)
{
    SCOPED_BUFFER(text);
    uint64_t whole = (uint64_t)MIN(amount, 0x1p62);
    if (!bound->rule->is_on_tres && rule_is_timed(bound->rule))
        duration_format_minutes((uint32_t)MIN(whole, INFINITE32), DURATION_SHORT, &text);
    else if (bound->slot == TRES_MEM && !rule_is_timed(bound->rule) && whole)
        size_format(whole, &text);
    else
        buffer_add_number(&text, whole);
    return arena_strdup(&core->scratch, buffer_text(&text));
}

/* The highest that has the same Max limit, which is where those beneath it have it from. */
static const struct live_association *source_of(const struct bound *bound)
{
    const struct live_association *at = bound->association;
    size_t tres = bound->rule->is_on_tres ? bound->slot : 0;
    uint64_t value = limit_value(&at->limits, bound->rule->kind, tres);
    while (bound->rule->scope != SCOPE_ALL && at->parent &&
           limit_value(&at->parent->limits, bound->rule->kind, tres) == value)
        at = at->parent;
    return at;
}

static const char *owner_of(struct core *core, const struct bound *bound,
                            const struct debtor *debtor)
{
    struct arena *arena = &core->scratch;
    if (bound->qos)
        return arena_printf(arena, "%sQOS %s", bound->qos == debtor->qos ? "" : "the partition's ",
                            bound->qos->record->name);
    const struct association *record = source_of(bound)->record;
    if (!record->user)
        return arena_printf(arena, "account %s", record->account);
    return arena_printf(arena, "user %s in account %s", record->user, record->account);
}

struct limit_report breach_report(struct core *core, const struct breach *breach,
                                  const struct debtor *debtor)
{
    const struct bound *bound = &breach->bound;
    const struct rule *rule = bound->rule;
    bool needs_any =
        rule->measure == MEASURE_SPENT && !quotas_are_safe(core) && breach->need <= bound->value;
    return (struct limit_report){
        .reason = breach_reason(core, breach),
        .name = bound->qos && rule->name_in_qos ? rule->name_in_qos
                                                : wire_enum_label(&limit_kind_enum, rule->kind),
        .tres = rule->is_on_tres ? core->settings->tres.names[bound->slot] : NULL,
        .owner = owner_of(core, bound, debtor),
        .value = figure(core, bound, bound->value),
        .used = breach->tab ? figure(core, bound, breach->used) : NULL,
        .need = needs_any ? NULL : figure(core, bound, breach->need),
        .is_hopeless = !breach->tab || breach->need > bound->value,
        .is_quota = rule->measure == MEASURE_SPENT,
        .is_shared = bound->qos ? rule->scope != SCOPE_USER : !bound->association->record->user,
        .association = bound->qos ? NULL : bound->association->record,
    };
}

const char *limit_report_text(struct core *core, const struct limit_report *report)
{
    SCOPED_BUFFER(text);
    buffer_printf(&text, "%s has %s=%s%s%s", report->owner, report->name,
                  report->tres ? report->tres : "", report->tres ? "=" : "", report->value);
    if (report->used)
        buffer_printf(&text, ", with %s used", report->used);
    if (report->need)
        buffer_printf(&text, ", and the job counts as %s", report->need);
    return arena_strdup(&core->scratch, buffer_text(&text));
}
