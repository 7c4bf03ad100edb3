/* The Unix socket where this host's users come in. The door takes their uid from the kernel, holds
 * each user to a share of its connections and memory, and vouches for them to the controller. */
#pragma once

#include "broker/door/feed.h"
#include "broker/tree/tree.h"

struct door;

/* Borrows all. */
struct door *door_new(struct ev_loop *loop, const char *path, struct uplink *uplink,
                      struct tree *tree, struct feed *feed, struct error *error);
/* The tree has started: clients that were waiting for it go on. */
void door_resume(struct door *door);
/* A stream_item from the controller. */
void door_take_item(struct door *door, const struct message *message);
/* Takes a connection whose user a key has shown, and not the kernel. */
void door_admit_keyholder(struct door *door, int fd, uint32_t uid, uint32_t gid);
/* As the controller has them; NULL if there are none. */
void door_set_plugins(struct door *door, const struct plugin_settings *settings);
/* Ends no tied job, since the clients will find the next door. */
void door_destroy(struct door **door);
