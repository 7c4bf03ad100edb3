/* Who may preempt whom, and on what terms. */
#pragma once

#include "controller/core/state.h"

/* All that the policy knows of a job, apart from its priority. */
struct footing {
    const struct live_partition *partition; /* NULL if the settings have lost it */
    const struct live_qos *qos;
};

/* How a job is treated as a victim. */
struct terms {
    enum preempt_action action;
    uint32_t level; /* the lowest goes first */
    uint32_t grace_seconds, exempt_seconds;
};

struct terms terms_of(const struct core *core, struct footing footing);
bool footing_has_gang(const struct core *core, struct footing footing);

/* Whether some job on the first footing may preempt some job on the second. */
bool footing_outranks(const struct core *core, struct footing first, struct footing second);
bool may_preempt(const struct core *core, struct footing preemptor, uint32_t preemptor_priority,
                 struct footing victim, uint32_t victim_priority);
