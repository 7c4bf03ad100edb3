/* Brings the controller's events to this host, in order and without gaps, and publishes them to the
 * local subscribers. A login host subscribes to the controller's PUB; a compute node, which may
 * not, asks through the ROUTER for as long as anybody listens. */
#pragma once

#include "broker/bus/uplink.h"
#include "broker/local/link.h"

struct feed;

struct feed *feed_new(const struct bus *bus, const struct passport *passport,
                      struct uplink *uplink);
void feed_connected(struct feed *feed); /* the uplink has a new connection */
void feed_destroy(struct feed **feed);

/* Returns how many prefixes the subscriber has, or -1 if that would be too many. */
int feed_subscribe(struct feed *feed, struct link *link, struct bytes prefix, bool wanted);
void feed_forget(struct feed *feed, const struct link *link);
