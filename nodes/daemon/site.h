/* The prologs and epilogs of the runs on this node. A run that has either is in the spool from when
 * the node first hears of it until the controller has stored the end of its epilog. */
#pragma once

#include "nodes/daemon/state.h"
#include "schemas/values/environment.h"

/* Finds the runs that earlier daemons left. The controller then says again what is due. */
void site_recover(struct daemon *node);
void site_release(struct daemon *node);

/* Adds those runs to what the node says that it holds, so that none misses its epilog. */
void site_list(const struct daemon *node, struct arena *arena, struct node_register *out);
bool site_has_process(const struct daemon *node, pid_t pid);

/* The command run_prepare. */
void site_prepare(struct daemon *node, const void *body);

/* Notes in the ledger that the run is stopped, and keeps what its epilog is to be told. */
void site_note_stop(struct daemon *node, const struct run_stop *stop);
/* When no process of a stopped run is left: runs its epilog, if any, and sends run_stopped. */
void site_confirm_stop(struct daemon *node, uint64_t job_serial);
/* False if the end of that run surely needs nothing of the site's. */
bool site_may_have_work(const struct daemon *node, uint64_t job_serial);

/* Sets the variables that all of the site's programs on a node have. */
void site_describe_node(const struct daemon *node, const char *context,
                        struct environment *environment);
