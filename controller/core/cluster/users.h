/* The identities of those who have submitted jobs, so that a credential needs no name service. */
#pragma once

#include "controller/core/state.h"

const struct identity *user_find(struct core *core, uint32_t uid); /* NULL if there is none */
const char *user_name_of(struct core *core, uint32_t uid);         /* likewise */
void user_restore(struct core *core, const struct identity *identity);
void user_learn(struct core *core, const struct identity *identity); /* stores it if it differs */
void users_release(struct core *core);

/* `group` is the name of one more group that the user acts under, or NULL. */
bool user_is_in_any(const struct identity *identity, const char *group, const char *list_of_groups);
