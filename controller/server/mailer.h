/* Runs MailProg, without a shell, for each mail once what it tells of is durable. Mail is not
 * stored: what is queued when the controller stops is lost. */
#pragma once

#include "controller/store/store.h"

struct mailer;

struct mailer *mailer_new(struct ev_loop *loop, const struct store *store);
void mailer_destroy(struct mailer **mailer);

/* This only queues. Returns false if there is no room for that user's mail, which is logged. */
bool mailer_add(struct mailer *mailer, const char *program, uint32_t uid, const struct mail *mail);
void mailer_flush(struct mailer *mailer);
