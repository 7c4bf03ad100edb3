/* PriorityParameters=learn_run_times: how much of their time limits each user's jobs really take.
 * It only orders the queue. Plans go by the limits, so a wrong guess breaks no promise. */
#pragma once

#include "controller/core/state.h"

void habits_learn(struct core *core, const struct job *ended);
double habits_predict(const struct core *core, uint32_t uid); /* zero if nothing is known */

void habits_restore(struct core *core, uint32_t uid, const struct habit *record);
void habits_release(struct core *core);
