/* Numbered events: stored with the commit, published after it, and replayed on request. */
#pragma once

#include "controller/server/archive.h"

struct herald;

/* Has an event_replay answered from the store. */
typedef int replayer(void *context, const struct incoming *request, struct error *error);

/* `newest` is the last sequence number in the store. */
struct herald *herald_new(struct store *store, struct hub *hub, replayer *replay, void *context,
                          uint64_t newest);
void herald_destroy(struct herald **herald);

void herald_add(struct herald *herald, const struct event *event);
/* In each round: publishes what has become durable, and answers those who waited for it. Returns
 * when it has more to do. */
int64_t herald_advance(struct herald *herald, int64_t now_us, uint32_t private_data);

/* An event_replay. Replies later, unless it fails now. */
int herald_replay(struct herald *herald, const struct incoming *request, struct error *error);
