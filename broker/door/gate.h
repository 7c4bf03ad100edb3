/* Where a login host takes the keys of users' own machines, and leads each connection to its door
 * as the user whom the key is enrolled for. It listens only while there are such keys. */
#pragma once

#include "broker/bus/hosts.h"
#include "broker/door/door.h"

struct gate;

/* Borrows all. */
struct gate *gate_new(struct ev_loop *loop, const struct passport *passport,
                      const struct hosts *hosts, struct door *door);
void gate_destroy(struct gate **gate);
/* Whenever there is a new directory. A key that has left it loses its connections. */
void gate_review(struct gate *gate);
