/* The way out for whatever the core says. A message leaves once all that was written ahead of it is
 * durable, and each host gets its messages in order. */
#pragma once

#include "broker/bus/hub.h"
#include "controller/store/store.h"

struct outbox;

/* `lost` is told, from the loop or from outbox_flush, of each command that could not be sent. */
struct outbox *outbox_new(struct ev_loop *loop, struct store *store, struct hub *hub,
                          void (*lost)(void *context, uint32_t host), void *context,
                          struct error *error);
void outbox_destroy(struct outbox **outbox);

/* These only queue. */
void outbox_add(struct outbox *outbox, uint32_t host, const struct message *message);
/* A reply that tells of no change, so that a refusal could take its place. */
void outbox_add_view(struct outbox *outbox, uint32_t host, const struct message *message);
/* The acknowledgement of a node's report, for which no user waits. */
void outbox_add_receipt(struct outbox *outbox, uint32_t host, const struct message *message);
void outbox_add_start(struct outbox *outbox, uint32_t host, const struct batch_start *start,
                      struct bytes script_hash, struct bytes command_hash);
/* A content that a start is likely to need soon. */
void outbox_expect_content(struct outbox *outbox, struct bytes hash, struct bytes content);
/* For a copy of a job. False while it is being read; one that cannot be read is empty. It is
 * borrowed until a content is added. */
bool outbox_find_content(struct outbox *outbox, struct bytes hash, struct bytes *out);

/* A reply that was read from the store's disk. While commits fail, it leaves at once. */
void outbox_send_history(struct outbox *outbox, uint32_t host, const struct message *message);
/* Sends all that may leave. */
void outbox_flush(struct outbox *outbox);
/* When a commit has failed: those who only asked to look are told why, and not left to wait. */
void outbox_refuse_views(struct outbox *outbox, const struct error *error);
/* Whether receipts wait for a commit, and nothing else does. */
bool outbox_has_only_receipts(const struct outbox *outbox);
size_t outbox_size(const struct outbox *outbox); /* in bytes */
size_t outbox_count(const struct outbox *outbox);
