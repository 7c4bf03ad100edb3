/* The controller's end of its job_submit and sched plugins, which run in sluice-policy. */
#pragma once

#include "controller/core/core.h"
#include "controller/server/incoming.h"
#include "controller/server/users.h"

/* In an asker, for what the helper asks. */
#define POLICY_HOST UINT32_MAX

struct server;

/* Loads the plugins in a process of its own, on any thread, to see that they can be. */
int vetting_try(const struct settings *settings, const char *conf, struct error *error);

void vetting_follow_settings(struct server *server);
void vetting_release(struct server *server);

bool vetting_is_due(const struct server *server, const struct incoming *request);
/* If the plugins pass it, the request comes to requests_resume as they left it. */
int vetting_ask(struct server *server, const struct incoming *request, const void *body,
                const struct user *user, struct error *error);

/* For the effects. */
bool vetting_may_pass(void *server, bool is_due);
bool vetting_find_copy(void *server, const struct job_submit *copy, const struct identity *owner,
                       const struct job_submit **out, struct error *refusal);
void vetting_answer_helper(struct server *server, const struct message *reply);
/* The reply's body with the notice in it, if it has room for one. */
const void *vetting_add_notice(const struct reply *reply, const char *notice, struct arena *arena);
