/* Warnings of a PreemptMode that nothing can trigger. */
#include "schemas/settings/preempt_keys.h"
#include "schemas/settings/reading.h"
#include "schemas/wire/wire.h"

#include <sys/param.h>

/* For each partition: whether one of a higher tier has any of its nodes. */
static bool *find_outranked(struct reading *reading)
{
    const struct settings *settings = reading->settings;
    bool *is_outranked = ARENA_NEW(&reading->scratch, bool, settings->partition_count + 1);
    uint32_t *top_tiers = ARENA_NEW(&reading->scratch, uint32_t, settings->node_count + 1);
    for (size_t turn = 0; turn < 2 * settings->partition_count; turn++) { /* twice round */
        size_t index = turn % settings->partition_count;
        const struct partition *partition = &settings->partitions[index];
        struct node_indices members;
        if (resolve_nodes(reading, partition->nodes, &members, &(struct error){ 0 }) < 0)
            continue;
        for (size_t i = 0; i < members.count; i++) {
            uint32_t *top = &top_tiers[members.items[i]];
            *top = MAX(*top, partition->priority_tier);
            is_outranked[index] |= *top > partition->priority_tier;
        }
        free(members.items);
    }
    return is_outranked;
}

static void warn_of(struct reading *reading, struct place place, enum preempt_action action,
                    const char *partition, const char *why)
{
    warn_at(reading->settings, place, "nothing can trigger PreemptMode=%s%s%s: %s",
            wire_enum_label(&preempt_action_enum, action), partition ? " of partition " : "",
            partition ? partition : "", why);
}

void advise_on_preempt_modes(struct reading *reading)
{
    static const char *const causes[] = {
        [PREEMPT_NONE] = "set PreemptType to preempt/partition_prio or preempt/qos",
        [PREEMPT_BY_PARTITION] = "no partition with a higher PriorityTier shares its nodes",
        [PREEMPT_BY_QOS] = "with preempt/qos only a job's QOS counts; give its jobs one that "
                           "others preempt",
    };
    struct settings *settings = reading->settings;
    enum preempt_type type = settings->preempt.type;
    const bool *is_outranked = type == PREEMPT_BY_PARTITION ? find_outranked(reading) : NULL;
    bool has_victims = type == PREEMPT_BY_QOS, has_own_modes = false;
    for (size_t i = 0; i < settings->partition_count; i++) {
        const struct partition *partition = &settings->partitions[i];
        struct place place = reading->partition_lines[i].place;
        enum preempt_action action = preempt_rule_of(settings, partition).action;
        bool makes_way = action && is_outranked && is_outranked[i];
        has_victims |= makes_way;
        has_own_modes |= action && partition->preempt_rule;
        if (action && partition->preempt_rule && !makes_way)
            warn_of(reading, place, action, partition->name, causes[type]);
        if (partition->grace_time && type == PREEMPT_BY_QOS)
            warn_at(settings, place,
                    "GraceTime has no effect here with preempt/qos; set the QOS's");
    }
    if (type && settings->external_scheduler)
        warn_at(settings, place_of(reading, "PreemptType"),
                "no job is preempted under sched/external, unless that scheduler does it");
    else if (settings->preempt.rule.action && !has_victims)
        warn_of(reading, place_of(reading, "PreemptMode"), settings->preempt.rule.action, NULL,
                type ? "no partition that has it shares nodes with one of a higher PriorityTier"
                     : causes[type]);
    else if (!has_victims && type && !has_own_modes)
        warn_at(settings, place_of(reading, "PreemptType"),
                "no job can be preempted until a partition or the cluster has a PreemptMode");
}
