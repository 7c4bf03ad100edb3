#include "nodes/daemon/registration.h"

#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "nodes/daemon/channels.h"
#include "nodes/daemon/checks.h"
#include "nodes/daemon/containment.h"
#include "nodes/daemon/held.h"
#include "nodes/daemon/host.h"
#include "nodes/daemon/site.h"
#include "nodes/daemon/spool.h"
#include "schemas/values/timestamp.h"

enum { DEFAULT_HEARTBEAT_MS = 5000 };

struct registration {
    struct daemon *node;
    int64_t start_time;
    uint64_t request;   /* the node_register or node_heartbeat that awaits its reply */
    uint64_t commands;  /* seen since node_registered */
    bool told_of_spool; /* that it is full */
    ev_timer heartbeat;
};

static void forget_request(struct registration *registration)
{
    if (registration->request)
        broker_forget(registration->node->broker, registration->request);
    registration->request = 0;
}

static void schedule_heartbeats(struct registration *registration)
{
    const struct node_settings *settings = registration->node->settings;
    registration->heartbeat.repeat =
        (settings && settings->heartbeat_ms ? settings->heartbeat_ms : DEFAULT_HEARTBEAT_MS) / 1e3;
    ev_timer_again(registration->node->loop, &registration->heartbeat);
}

static void on_registered(void *context, const void *reply, const struct error *error)
{
    struct registration *registration = context;
    struct daemon *node = registration->node;
    const struct node_registered *registered = reply;
    registration->request = 0;
    if (registered) {
        free(node->settings);
        node->settings = wire_clone(&node_settings_type, registered->settings);
        log_configure(node->settings->log, node->passport->name);
    }
    if (registered && (registered->survey_first || registered->check_first)) {
        checks_run_first(node->checks, registered->survey_first, registered->check_first);
    } else if (registered) {
        node->since_serial = registered->since_serial;
        node->registered = true;
        registration->commands = 0;
        log_info("registered as %s", node->passport->name);
        bool has_news = containment_prepare(node);
        channels_admit_waiting(node);
        if (has_news)
            registration_renew(registration);
    } else {
        log_error("cannot register: %s", error->message);
    }
    schedule_heartbeats(registration);
}

void registration_renew(struct registration *registration)
{
    struct daemon *node = registration->node;
    SCOPED_ARENA(arena);
    struct node_register request = { .incarnation = ledger_incarnation(node->ledger),
                                     .version = sluice_version,
                                     .constrains = node->constrains,
                                     .start_time = registration->start_time };
    FREED char *trouble = spool_trouble();
    request.spool_trouble = trouble;
    if (registration->told_of_spool && !trouble)
        checks_forget_failure(node->checks); /* its outcome goes through the spool */
    registration->told_of_spool = trouble != NULL;
    host_describe(&arena, &request);
    checks_describe(node->checks, &request);
    request.steps = held_list(node, &arena, &request.steps_count);
    request.lingering = held_lingering(node, &arena, &request.lingering_count);
    site_list(node, &arena, &request);

    node->registered = false;
    forget_request(registration);
    registration->request =
        broker_ask(node->broker, &node_register_type, &request, on_registered, registration);
    schedule_heartbeats(registration);
}

bool registration_review_spool(struct registration *registration)
{
    FREED char *trouble = spool_trouble();
    bool is_news = (trouble != NULL) != registration->told_of_spool;
    if (is_news)
        registration_renew(registration);
    return is_news;
}

static void on_pulse(void *context, const void *reply, const struct error *error)
{
    struct registration *registration = context;
    const struct node_pulse *pulse = reply;
    registration->request = 0;
    if (pulse && (!pulse->registered || pulse->commands != registration->commands))
        registration_renew(registration);
}

static void on_heartbeat(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct registration *registration = CONTAINER_OF(timer, struct registration, heartbeat);
    if (!registration->node->registered) {
        if (!registration->request)
            registration_renew(registration);
        return;
    }
    /* Its admin may have mended the host, or only resumed the node. */
    if (containment_is_lacking(registration->node) && containment_prepare(registration->node)) {
        registration_renew(registration);
        return;
    }
    if (registration_review_spool(registration))
        return;
    struct node_heartbeat heartbeat = host_load();
    forget_request(registration);
    registration->request = broker_ask(registration->node->broker, &node_heartbeat_type, &heartbeat,
                                       on_pulse, registration);
}

void registration_count_command(struct registration *registration)
{
    registration->commands++;
}

struct registration *registration_new(struct daemon *node)
{
    struct registration *registration = xmalloc(sizeof *registration);
    *registration = (struct registration){ .node = node, .start_time = timestamp_now() };
    ev_timer_init(&registration->heartbeat, on_heartbeat, 0, 0);
    return registration;
}

void registration_destroy(struct registration **registration)
{
    if (!*registration)
        return;
    forget_request(*registration);
    ev_timer_stop((*registration)->node->loop, &(*registration)->heartbeat);
    free(*registration);
    *registration = NULL;
}
