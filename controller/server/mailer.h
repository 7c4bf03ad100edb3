/* Runs MailProg, without a shell, for each mail once what it tells of is durable. Mail is not
 * stored: what is queued when the controller stops is lost. */
#pragma once

#include "controller/store/store.h"

struct mailer;

struct mailer *mailer_new(struct ev_loop *loop, const struct store *store);
void mailer_destroy(struct mailer **mailer);

/* This only queues. */
void mailer_add(struct mailer *mailer, const char *program, const struct mail *mail);
void mailer_flush(struct mailer *mailer);
