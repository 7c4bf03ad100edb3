/* The limits on how many waiting jobs gain priority by age. The others stand in line at the tab
 * that is full, and their age counts from when they leave it. */
#pragma once

#include "controller/core/limits/charges.h"

void accrual_update(struct core *core, struct charge *charge, bool is_eligible);
void accrual_count(struct core *core, const struct charge *charge, int sign);
/* Lets in up to so many from the tab's line, and says whether it would let in more. */
bool accrual_let_in(struct core *core, struct tab *tab, uint32_t most);
