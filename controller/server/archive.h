/* Requests that the store answers, on threads of their own: those about the history, and
 * event_replay. They see what this store has and a standby may lack, so their replies wait too. */
#pragma once

#include "controller/server/incoming.h"
#include "controller/server/outbox.h"
#include "controller/store/audience.h"

struct archive;

struct archive *archive_new(struct ev_loop *loop, const struct store *store, struct outbox *outbox,
                            const char *cluster, struct error *error);
void archive_destroy(struct archive **archive);

bool archive_takes(const struct wire_type *type); /* but for event_replay, which is the herald's */
/* Replies later, unless it fails now. */
int archive_ask(struct archive *archive, const struct incoming *request,
                const struct audience *audience, struct error *error);

typedef void recall_handler(void *context, const struct incoming *request,
                            const struct recall *recall);
/* Takes the fates, even if it fails. Completes them from the history and hands the request back. */
int archive_recall(struct archive *archive, const struct incoming *request, struct recall recall,
                   recall_handler *resume, void *context, struct error *error);

/* Inquiries wait until what was written before them is durable. */
void archive_committed(struct archive *archive);
bool archive_awaits_commit(const struct archive *archive);
