/* Making the tokens by which hosts, users and clusters join. */
#pragma once

#include "controller/server/roster.h"

struct sender;

/* Enters the token in the draft, and adopts that. `created` lasts as long as the draft. */
int invitation_make(struct server *server, const struct sender *sender,
                    const struct token_create *create, struct roster_draft *roster,
                    struct token_created *created, struct error *error);
