/* The newest changes to the accounts, for sacctmgr show transaction. */
#pragma once

#include "controller/core/state.h"

void transaction_restore(struct core *core, const struct transaction *transaction);
void transaction_add(struct core *core, struct transaction transaction); /* numbers and times it */
const char *transaction_actor(struct core *core, uint32_t uid);
/* Before the draft is adopted. */
void transactions_note(struct core *core, const struct book *draft, const char *actor,
                       const char *command);
void transactions_list(struct core *core, struct accounts_state *state);
void transactions_release(struct core *core);
