/* The clusters that this one is linked with, and the core's ways to them. Case is of no account in
 * their names.
 *
 * A message `from peer to controller` has a row among the handlers like any request, but no reply:
 * its handler's error is only logged. */
#pragma once

#include "controller/core/state.h"

#define FOR_EACH_LINK(link, core)                            \
    for (const struct live_link *link = (core)->links.items; \
         link && link < (core)->links.items + (core)->links.count; link++)

/* NULL if there is none, as for this cluster's own name. Good until the links change. */
const struct live_link *link_find(struct core *core, const char *cluster);
bool link_is_up(struct core *core, const char *cluster);

/* The linked cluster under whose key the request came, be it that controller's own (ROLE_PEER) or
 * one of its users'. NULL if it is from this cluster. */
const char *peer_of(const struct request *request);

/* Sends a message to whichever controller is in control there, once all earlier records are
 * durable. Those that arrive do so in order and once, but any may be lost without a word: while the
 * link is down, and when too much waits for a slow one. So repeat what is not answered. */
void tell_cluster(struct core *core, const char *cluster, const struct wire_type *type,
                  const void *body);

/* In a handler, in place of an answer: asks that cluster in the name of the request's user, and
 * passes on what it says, or that it cannot be reached. The request may be a copy with another body
 * of its type. It keeps its token, so a repeat changes nothing there. */
void forward_request(struct core *core, const char *cluster, const struct request *request);

/* What the rest of the core is told: see watchers.c. */
struct link_watcher {
    /* What was sent before may have been lost. It may come twice in a row, and it comes after each
     * restart and each change of the settings. */
    void (*came_up)(struct core *core, const char *cluster);
    void (*was_lost)(struct core *core, const char *cluster);
    /* May refuse that a link be removed. */
    int (*check_removal)(struct core *core, const char *cluster, struct error *error);
};

/* Each function may be NULL. The list ends with NULL. */
extern const struct link_watcher *const link_watchers[];

void link_restore(struct core *core, uint64_t key, const struct cluster_link *record);
void link_set_up(struct core *core, const char *cluster, bool is_up);
void links_release(struct core *core);

/* These store the change. A link that has the name is replaced. */
void link_put(struct core *core, const struct cluster_link *record);
void link_remove(struct core *core, const struct live_link *link);
