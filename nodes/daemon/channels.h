/* The trees that have reached this node, each joined to the supervisor that serves it. */
#pragma once

#include "nodes/daemon/state.h"

/* Handlers for the broker. Their context is the node. */
void channels_open(void *context, const struct tree_arrival *arrival);
void channels_control(void *context, uint64_t serial, struct bytes control);
void channels_close(void *context, uint64_t serial, bool finished);

/* Deals with those that came before the node had registered. */
void channels_admit_waiting(struct daemon *node);
/* Tells the clients of a supervisor that it has gone. */
void channels_cut_off(struct daemon *node, const struct held *held);
void channels_release(struct daemon *node);
