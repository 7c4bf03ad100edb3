/* A command's dealings with its door while it follows a job: the loop, the tie, and the waits. */
#pragma once

#include "broker/local/client.h"

struct session {
    struct ev_loop *loop;
    struct client *client;
    struct arena arena; /* outlives every request, so it can hold what their handlers touch */
    struct tie tie;
    const struct settings_list *settings; /* once they have been asked for */
    const struct client_listener *listener;
    void *listener_context;
};

#define SCOPED_SESSION(name) OWNED(session_close) struct session name = { 0 }

/* A timeout of zero is the default. */
void session_open(struct session *session, uint32_t timeout_seconds);
void session_close(struct session *session);

/* As client_call, with the reply in the session's arena. */
const void *session_call(struct session *session, const struct wire_type *type, const void *request,
                         struct error *error);
/* One setting of slurm.conf as it is in force, or "" if it is not set. NULL after a failure. It is
 * this host's cluster's, wherever the job is. */
const char *session_setting(struct session *session, const char *name, struct error *error);
void session_run_until(struct session *session, const bool *done);

/* Notes what the door has tied to this connection, to tie it again if the door restarts. */
void session_keep_tie(struct session *session, uint32_t job_id, uint64_t step);
void session_untie(struct session *session);

/* Later requests go to that cluster, where the tied job now is. */
void session_move(struct session *session, const char *cluster);

/* Replaces the listener; NULL leaves none. */
void session_listen(struct session *session, const struct client_listener *listener, void *context);

/* The outcome is NULL if the controller knows the job no more. */
typedef void outcome_handler(void *context, const struct job_outcome *outcome);

/* Keeps asking until the job gets that far, and calls the handler once. Asking begins after the
 * delay, which spares short jobs the round trip. */
struct watch *session_watch(struct session *session, const struct job_await *request, double delay,
                            outcome_handler *handler, void *context);
void watch_stop(struct watch *watch); /* takes NULL */
