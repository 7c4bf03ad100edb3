#include "broker/broker.h"

#include "broker/bus/examiner.h"
#include "broker/bus/upkeep.h"
#include "broker/door/door.h"
#include "broker/door/gate.h"
#include "broker/runtime/log.h"

struct broker {
    struct bus bus;
    struct hosts hosts;
    struct uplink *uplink;
    struct tree *tree;
    struct feed *feed;
    struct door *door;
    struct gate *gate;
    struct upkeep upkeep;
    struct examiner examiner;
    const struct node_handlers *handlers;
    void *context;
};

static void on_connected(void *context)
{
    struct broker *broker = context;
    if (broker->handlers)
        broker->handlers->connected(broker->context);
    feed_connected(broker->feed);
    tree_start(broker->tree);
    door_resume(broker->door);
}

static void on_directory_changed(void *context)
{
    struct broker *broker = context;
    door_set_plugins(broker->door, broker->hosts.directory->plugins);
    tree_review_keys(broker->tree);
    gate_review(broker->gate);
    upkeep_review(&broker->upkeep);
}

static void on_command(void *context, const struct message *message)
{
    SCOPED_ARENA(arena);
    struct broker *broker = context;
    struct error error;
    const void *body = NULL;
    if (message->type == &stream_item_type) {
        door_take_item(broker->door, message);
        return;
    }
    if (message->type == &checkup_order_type) {
        examiner_take_order(&broker->examiner, message);
        return;
    }
    if (access_check(message->type, ROLE_CONTROLLER, broker->handlers ? ROLE_NODE : 0, &error) == 0)
        body = message_decode_own(message, &arena, &error);
    if (body && broker->handlers)
        broker->handlers->command(broker->context, message->type, body);
    else
        log_warning("from the controller: %s", error.message);
}

static int assemble(struct broker *broker, const struct passport *passport, struct error *error)
{
    static const struct uplink_handlers handlers = { .connected = on_connected,
                                                     .directory_changed = on_directory_changed,
                                                     .command = on_command };
    if (!passport->controller || !passport->door)
        return fail(error, ERROR_CODE_INVALID, "the passport must name a controller and a door");
    if (!passport->listen != !broker->handlers)
        return fail(
            error, ERROR_CODE_INVALID,
            "a passport with a listen address is for sluiced, and one without for sluice-broker");

    broker->uplink = uplink_new(&broker->bus, passport, &broker->hosts, &handlers, broker, error);
    if (!broker->uplink)
        return -1;
    broker->upkeep = (struct upkeep){ .loop = broker->bus.loop,
                                      .passport = passport,
                                      .hosts = &broker->hosts,
                                      .uplink = broker->uplink };
    broker->examiner =
        (struct examiner){ .loop = broker->bus.loop,
                           .uplink = broker->uplink,
                           .describe = broker->handlers ? broker->handlers->describe : NULL,
                           .context = broker->context };
    broker->tree =
        tree_new(&broker->bus, passport, &broker->hosts, broker->handlers, broker->context, error);
    if (!broker->tree)
        return -1;
    broker->feed = feed_new(&broker->bus, passport, broker->uplink);
    broker->door = door_new(broker->bus.loop, passport->door, broker->uplink, broker->tree,
                            broker->feed, error);
    broker->gate = gate_new(broker->bus.loop, passport, &broker->hosts, broker->door);
    return broker->door ? 0 : -1;
}

struct broker *broker_new(struct ev_loop *loop, const struct passport *passport,
                          const struct node_handlers *handlers, void *context, struct error *error)
{
    struct broker *broker = xmalloc(sizeof *broker);
    *broker = (struct broker){ .handlers = handlers, .context = context };
    bus_open(&broker->bus, loop);
    if (assemble(broker, passport, error) < 0)
        broker_destroy(&broker);
    return broker;
}

void broker_destroy(struct broker **pointer)
{
    struct broker *broker = *pointer;
    if (!broker)
        return;
    *pointer = NULL;
    examiner_release(&broker->examiner);
    gate_destroy(&broker->gate);
    door_destroy(&broker->door);
    feed_destroy(&broker->feed);
    tree_destroy(&broker->tree);
    uplink_destroy(&broker->uplink);
    bus_close(&broker->bus);
    hosts_release(&broker->hosts);
    free(broker);
}

uint64_t broker_ask(struct broker *broker, const struct wire_type *type, const void *request,
                    reply_handler *handler, void *context)
{
    return uplink_call(broker->uplink, type, request, handler, context);
}

void broker_forget(struct broker *broker, uint64_t request)
{
    uplink_forget(broker->uplink, request);
}

int64_t broker_now_us(const struct broker *broker)
{
    return uplink_now_us(broker->uplink);
}

struct bytes broker_signing_key(const struct broker *broker)
{
    return broker->hosts.directory ? broker->hosts.directory->signing_key : bytes_of("", 0);
}

const char *broker_endpoint_of(const struct broker *broker, const char *host)
{
    const struct host *found = hosts_named(&broker->hosts, host);
    return found ? found->address : NULL;
}

void broker_report(struct broker *broker, uint64_t channel, struct bytes step_report)
{
    tree_report(broker->tree, channel, step_report);
}
