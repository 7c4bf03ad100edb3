/* What a caller may do to jobs, beyond what the schema says of a message's senders. */
#pragma once

#include "controller/core/state.h"

bool is_operator(const struct sender *sender); /* an admin is one too */
bool is_admin(const struct sender *sender);
bool is_confined(const struct sender *sender); /* it came under a key with only the node role */
/* Neither that, nor a user of a cluster that is not trusted: what their name is given here counts.
 */
bool may_hold_office(const struct sender *sender);

/* Whether the caller is a coordinator of the account, or of one above it. */
bool is_coordinator(struct core *core, const struct sender *sender, const char *account);

/* A key that has only the node role speaks for those who have a job on that node. */
int check_speaks_for_user(struct core *core, const struct sender *sender, struct error *error);
/* And only in a group that is the user's, or that such a job has. */
int check_speaks_for_group(struct core *core, const struct sender *sender,
                           const struct identity *identity, struct error *error);

/* An operator, or a coordinator of the job's account. */
bool oversees(struct core *core, const struct sender *sender, const struct run *run);

/* Anybody, or with PrivateData=jobs those who may manage it. */
bool may_see(struct core *core, const struct sender *sender, const struct run *run);

/* Where PrivateData hides it, only one's own, and that of the accounts that one coordinates. */
bool may_see_usage(struct core *core, const struct sender *sender,
                   const struct association *association);

/* The owner, whoever oversees the job, or root on one of its nodes. */
int check_may_manage(struct core *core, const struct sender *sender, const struct run *run,
                     struct error *error);

/* To act as the job's owner, as a step does: likewise, but of the operators only root. */
int check_may_enter(struct core *core, const struct sender *sender, const struct run *run,
                    struct error *error);
