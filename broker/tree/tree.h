/* The fan-out trees that pass through this daemon. A tree spans one credential's nodes, and carries
 * controls down from a client and reports up to it. It mends itself when a relay dies, and tells
 * the nodes when it has; what was lost meanwhile the two ends send again. */
#pragma once

#include "broker/broker.h"
#include "broker/bus/hosts.h"
#include "broker/bus/socket.h"
#include "broker/local/access.h"

struct tree;

/* What is above a root. Embed it in that. */
struct tree_client {
    void (*take)(struct tree_client *client, const struct tree_up *up);
};

/* Borrows all. `handlers` is NULL on a host that is no compute node. */
struct tree *tree_new(const struct bus *bus, const struct passport *passport,
                      const struct hosts *hosts, const struct node_handlers *handlers,
                      void *context, struct error *error);
/* After the directory has changed: drops the connections to keys that are gone. */
void tree_review_keys(struct tree *tree);
void tree_start(struct tree *tree); /* once there is a directory */
bool tree_has_started(const struct tree *tree);
bool tree_is_in_cluster(const struct tree *tree, uint64_t tag); /* once it has; zero is any */
void tree_destroy(struct tree **tree);

/* At the root: a local client's tree_open, tree_down or tree_close, and its going away. A
 * tree_down fails as overloaded if too much of its user's input has yet to leave this daemon. */
int tree_take(struct tree *tree, struct tree_client *client, const struct sender *sender,
              const struct message *message, struct error *error);
void tree_forget_client(struct tree *tree, const struct tree_client *client);
/* About how many bytes that client's roots keep, with TREE_OVERHEAD for each. */
enum { TREE_OVERHEAD = 8192 };
size_t tree_held_for(const struct tree *tree, const struct tree_client *client);

/* At a node. */
void tree_report(struct tree *tree, uint64_t serial, struct bytes step_report);
