/* The node's examinations of itself: the survey of its hardware, and the site's health check. Both
 * run in other processes. */
#pragma once

#include "nodes/daemon/state.h"

struct checks *checks_new(struct daemon *node);
void checks_destroy(struct checks **checks);

/* Runs those that the controller wants before the node is registered, and then registers again. */
void checks_run_first(struct checks *checks, bool survey, bool health);
/* So that the survey is made again, if it failed. */
void checks_forget_failure(struct checks *checks);
/* Tells what has been found so far. */
void checks_describe(const struct checks *checks, struct node_register *out);

/* The command health_check. */
void checks_run_health(struct daemon *node, const void *body);

bool checks_have_process(const struct checks *checks, pid_t pid);
