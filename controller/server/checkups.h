/* For sluice doctor: asks every daemon about its host, and gathers the reports. It does not wait
 * for the store, since it is wanted most when that is in trouble. */
#pragma once

#include "controller/server/incoming.h"

struct server;

bool checkups_takes(const struct wire_type *type);
/* Replies later, unless it fails now. */
int checkups_ask(struct server *server, const struct incoming *request, struct error *error);
void checkups_release(struct server *server);
