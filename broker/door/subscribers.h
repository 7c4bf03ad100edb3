/* A door's subscribers. Waking a process costs far more than an event, so events go out in batches,
 * and the more subscribers there are, and the faster events come, the longer the rest
 * between two. The first event after a quiet time goes out at once. */
#pragma once

#include "broker/local/link.h"

struct subscribers;

struct subscribers *subscribers_new(struct ev_loop *loop);
void subscribers_destroy(struct subscribers **subscribers);

size_t subscribers_count(const struct subscribers *subscribers);
/* Returns how many prefixes the subscriber has, or -1 if that would be too many. */
int subscribers_change(struct subscribers *subscribers, struct link *link, struct bytes prefix,
                       bool wanted);
void subscribers_forget(struct subscribers *subscribers, const struct link *link);

void subscribers_publish(struct subscribers *subscribers, const struct event *event);
