/* The door's end of the way to a client's trees in a linked cluster, whose controller keeps their
 * roots. Items are counted in each direction. When one is lost, the client is sent round to open
 * its trees again, and they repeat what is missing. Private to broker/door. */
#pragma once

#include "broker/local/message.h"

struct stream;
struct visitor;

/* Makes the visitor's stream unless it has one. A connection's trees are all in one cluster. */
int stream_prepare(struct stream **stream, struct visitor *visitor, uint64_t cluster,
                   struct error *error);
uint64_t stream_id(const struct stream *stream); /* zero for NULL */
void stream_opened(struct stream *stream);       /* its far end has been made */
void stream_close(struct stream **stream);

/* A tree_down or a tree_close. */
int stream_pass_down(struct stream *stream, const struct message *message, struct error *error);
