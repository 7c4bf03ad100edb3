/* Numbered events: stored with the commit, published after it, and replayed on request. */
#pragma once

#include "controller/server/archive.h"

struct feed;

/* `newest` is the last sequence number in the store. */
struct feed *feed_new(struct store *store, struct hub *hub, struct archive *archive,
                      uint64_t newest);
void feed_destroy(struct feed **feed);

void feed_add(struct feed *feed, const struct event *event);
/* After a commit: publishes what it made durable, and answers those who waited for it. */
void feed_publish(struct feed *feed, uint32_t private_data);

/* An event_replay. Replies later, unless it fails now. */
int feed_replay(struct feed *feed, const struct incoming *request, struct error *error);
