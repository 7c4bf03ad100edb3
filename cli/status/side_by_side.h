/* Runs several conversations with the door at once, each as plain code that calls client_call. */
#pragma once

#include "broker/local/client.h"

typedef void conversation(struct client *client, void *item);

/* Each item gets a thread and a client. Only one thread runs at a time, and it gives way only while
 * it waits for the door, so they may share anything between two calls. */
void side_by_side(conversation *hold, void *const *items, size_t count);
