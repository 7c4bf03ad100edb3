/* The controller daemon for its whole life: the store, the hub, and with a standby the replica.
 * While it is in control it has a server too. */
#pragma once

#include "controller/server/server.h"

struct office;

/* Borrows the options. A controller without a standby serves from when the loop runs. */
struct office *office_new(struct ev_loop *loop, const struct server_options *options,
                          struct error *error);
/* Reads the settings and the roster again, as a restart would. */
void office_reload(struct office *office);
/* After the loop has been broken: commits what is pending, and sends what waited for that. */
int office_finish(struct office *office, struct error *error);
void office_destroy(struct office **office);
