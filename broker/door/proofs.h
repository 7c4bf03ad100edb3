/* A door's part in the cluster's plugins: it keeps the poster for commands, and has the proofs of
 * callers checked. Private to broker/door. */
#pragma once

#include "broker/door/visitor.h"

/* Goes by the poster of the door's last life, until the controller has spoken. */
void proofs_start(struct door *door);
void proofs_release(struct door *door);

/* Takes an identify. The visitor is not read from while it has a `check`. */
int proofs_check(struct visitor *visitor, const struct message *message, struct error *error);
void proofs_forget(struct visitor *visitor);
