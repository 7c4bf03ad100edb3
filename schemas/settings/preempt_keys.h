/* PreemptType, PreemptMode, and the parameters of preemption. */
#pragma once

#include "schemas/base/error.h"

enum preempt_type { PREEMPT_NONE, PREEMPT_BY_PARTITION, PREEMPT_BY_QOS };

struct preempt_settings {
    enum preempt_type type;
    struct preempt_rule rule;
    uint32_t exempt_seconds, time_slice;
    const char *checkpoint_dir;

    bool youngest_first, strict_order, send_user_signal, reclaim_licenses;
    uint32_t reorder_count, min_exempt_priority;
    uint32_t checkpoint_signal, checkpoint_grace;
};

struct reading;
struct settings;
struct value_type;

extern const struct value_type preempt_type_value, preempt_mode_value, partition_preempt_mode_value,
    exempt_time_value, preempt_parameters_value, checkpoint_dir_value;

/* After the partitions. */
int finish_preempt(struct reading *reading, struct error *error);
void advise_on_preempt_modes(struct reading *reading);

/* The partition's own, or else the cluster's. */
struct preempt_rule preempt_rule_of(const struct settings *settings,
                                    const struct partition *partition);
