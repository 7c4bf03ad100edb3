/* What is done to a victim. */
#pragma once

#include "controller/core/preempt/parts.h"

/* To all the components of its job. Their tenures are replaced. */
void evict(struct core *core, struct run *run, enum preempt_action action, uint32_t preemptor_id);

/* For a tenure's timer. */
void end_grace(struct core *core, struct timer *timer);
