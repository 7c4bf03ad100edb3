/* Imports, amendments and purges: work that reads the history on a thread, and then writes through
 * the store's batches. One piece is under way at a time, and the next begins once its writes are
 * durable, so each sees all that the others did. */
#pragma once

#include "controller/server/incoming.h"

struct server;
struct keeper;

struct keeper *keeper_new(struct server *server, struct error *error);
void keeper_destroy(struct keeper **keeper);

bool keeper_takes(const struct wire_type *type);
/* Replies later, unless it fails now. */
int keeper_ask(struct keeper *keeper, const struct incoming *request, struct error *error);

void keeper_advance(struct keeper *keeper); /* in each round */
/* Purges as the settings say: now, and then every hour. */
void keeper_follow_settings(struct keeper *keeper);
