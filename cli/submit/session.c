#include "cli/submit/session.h"

#include "schemas/base/text.h"

enum { RETRY_SECONDS = 2 };

struct watch {
    ev_timer timer;
    struct session *session;
    struct job_await request;
    outcome_handler *handler; /* NULL once stopped: an open request cannot be taken back */
    void *context;
};

void session_open(struct session *session, uint32_t timeout_seconds)
{
    /* There are only a few descriptors, and poll takes files as well as pipes. */
    session->loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
    session->client = client_new(session->loop);
    if (timeout_seconds)
        client_set_ttl(session->client,
                       timeout_seconds < MAX_TTL_MS / 1000 ? timeout_seconds * 1000 : MAX_TTL_MS);
}

void session_close(struct session *session)
{
    if (session->loop) {
        client_destroy(&session->client);
        ev_loop_destroy(session->loop);
    }
    arena_release(&session->arena);
}

const void *session_call(struct session *session, const struct wire_type *type, const void *request,
                         struct error *error)
{
    return client_call(session->client, type, request, &session->arena, error);
}

static const struct settings_list *fetch_own_settings(struct session *session, struct error *error)
{
    struct settings_query query = { 0 };
    if (client_is_at_home(session->client))
        return session_call(session, &settings_query_type, &query, error);
    OWNED(client_destroy) struct client *client = client_new(session->loop);
    client_set_cluster(client, NULL);
    return client_call(client, &settings_query_type, &query, &session->arena, error);
}

const char *session_setting(struct session *session, const char *name, struct error *error)
{
    if (!session->settings)
        session->settings = fetch_own_settings(session, error);
    const struct settings_list *list = session->settings;
    for (size_t i = 0; list && i < list->settings_count; i++)
        if (text_equal(list->settings[i].name, name) && list->settings[i].value &&
            !text_equal(list->settings[i].value, "(null)"))
            return list->settings[i].value;
    return list ? "" : NULL;
}

void session_run_until(struct session *session, const bool *done)
{
    while (!*done)
        ev_run(session->loop, EVRUN_ONCE);
}

static void on_message(void *context, const struct wire_type *type, const void *body)
{
    const struct session *session = context;
    if (session->listener)
        session->listener->message(session->listener_context, type, body);
}

static void on_reconnected(void *context)
{
    const struct session *session = context;
    if (session->tie.job_id)
        client_send(session->client, &tie_type, &session->tie);
    if (session->listener)
        session->listener->reconnected(session->listener_context);
}

static void stay_connected(struct session *session)
{
    static const struct client_listener listener = { on_message, on_reconnected };
    client_listen(session->client, &listener, session);
}

void session_keep_tie(struct session *session, uint32_t job_id, uint64_t step)
{
    session->tie = (struct tie){ .job_id = job_id, .step = step };
    stay_connected(session);
}

void session_untie(struct session *session)
{
    session->tie = (struct tie){ 0 };
    client_send(session->client, &tie_type, &session->tie);
}

void session_move(struct session *session, const char *cluster)
{
    client_set_cluster(session->client, cluster);
    if (session->tie.job_id)
        client_send(session->client, &tie_type, &session->tie);
}

void session_listen(struct session *session, const struct client_listener *listener, void *context)
{
    session->listener = listener;
    session->listener_context = context;
    stay_connected(session);
}

static void on_outcome(void *context, const void *reply, const struct error *error)
{
    struct watch *watch = context;
    outcome_handler *handler = watch->handler;
    if (!handler)
        return;
    if (!reply && error->code != ERROR_CODE_JOB_ID && error->code != ERROR_CODE_JOB_DONE) {
        ev_timer_set(&watch->timer, RETRY_SECONDS, 0);
        ev_timer_start(watch->session->loop, &watch->timer);
        return;
    }
    watch->handler = NULL;
    handler(watch->context, reply);
}

static void ask(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct watch *watch = CONTAINER_OF(timer, struct watch, timer);
    client_ask(watch->session->client, &job_await_type, &watch->request, on_outcome, watch);
}

struct watch *session_watch(struct session *session, const struct job_await *request, double delay,
                            outcome_handler *handler, void *context)
{
    struct watch *watch = ARENA_NEW(&session->arena, struct watch, 1);
    *watch = (struct watch){
        .session = session, .request = *request, .handler = handler, .context = context
    };
    ev_timer_init(&watch->timer, ask, delay, 0);
    ev_timer_start(session->loop, &watch->timer);
    return watch;
}

void watch_stop(struct watch *watch)
{
    if (!watch)
        return;
    watch->handler = NULL;
    ev_timer_stop(watch->session->loop, &watch->timer);
}
