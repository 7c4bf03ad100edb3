#include "broker/bus/hub.h"

#include "broker/bus/zap.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"

/* A door has fewer requests open than this, so only a host that has stopped reading meets it. */
enum { QUEUED_PER_HOST = 1 << 17 };

struct connection {
    struct route route;
    uint64_t number; /* zero until the host has spoken */
};

struct hub {
    struct bus bus;
    struct hosts hosts;
    struct connection *connections; /* by host: its newest */
    struct zap *zap;
    struct bus_socket *router, *publisher;
    uint32_t operator_uid;
    const struct hub_handlers *handlers;
    void *context;
};

static void welcome(struct hub *hub, const struct route *route, const struct message *message)
{
    SCOPED_BUFFER(storage);
    struct hello hello;
    struct error error;
    struct welcome welcome = { .now_us = clock_wall_us() };
    if (wire_decode(&hello_type, message->body, NULL, &hello, &error) < 0 ||
        hello.directory_version != hub->hosts.directory->version)
        welcome.directory = hub->hosts.directory;
    struct message reply = message_reply(message->envelope.id, &welcome_type, &welcome, &storage);
    bus_socket_send(hub->router, route, &reply);
}

static void refuse(struct hub *hub, const struct route *route, uint64_t id,
                   const struct error *error)
{
    SCOPED_BUFFER(storage);
    struct message failure = message_failure(id, error, &storage);
    bus_socket_send(hub->router, route, &failure);
}

static void on_frames(void *owner, const struct frames *frames)
{
    struct hub *hub = owner;
    struct connection connection = { 0 };
    struct message message;
    struct error error;
    const struct host *host = zap_sender(hub->zap, frames, &connection.number);
    if (!host)
        return;
    if (frames_parse(frames, &connection.route, &message, &error) < 0) {
        log_debug("from %s: %s", host->name, error.message);
        refuse(hub, &connection.route, message.envelope.id, &error);
        return;
    }
    uint32_t index = (uint32_t)(host - hub->hosts.directory->hosts);
    if (connection.number > hub->connections[index].number) {
        hub->connections[index] = connection;
        if (hub->handlers->reconnected)
            hub->handlers->reconnected(hub->context, index);
    }
    /* What is left from an older connection is asked again on the newer, if it is still wanted. */
    if (connection.number < hub->connections[index].number)
        return;

    struct sender sender = sender_behind(host, &message.envelope, hub->operator_uid);
    if (access_check(message.type, sender.roles, ROLE_CONTROLLER, &error) < 0)
        refuse(hub, &connection.route, message.envelope.id, &error);
    else if (message.type == &hello_type)
        welcome(hub, &connection.route, &message);
    else
        hub->handlers->request(hub->context, index, &sender, &message);
}

static uint64_t version_of(const struct directory *directory)
{
    SCOPED_BUFFER(encoded);
    uint64_t version;
    wire_encode(&directory_type, directory, &encoded);
    struct hash hash = hash_of(buffer_bytes(&encoded));
    memcpy(&version, hash.bytes, sizeof version);
    return version;
}

struct hub *hub_new(struct ev_loop *loop, const struct passport *passport,
                    const struct directory *directory, uint32_t operator_uid,
                    const struct hub_handlers *handlers, void *context, struct error *error)
{
    if (!passport->listen || !passport->events) {
        error_set(error, ERROR_CODE_INVALID, "a controller's passport needs listen and events");
        return NULL;
    }
    struct hub *hub = xmalloc(sizeof *hub);
    *hub = (struct hub){ .operator_uid = operator_uid, .handlers = handlers, .context = context };
    hosts_replace(&hub->hosts, directory);
    hub->hosts.directory->version = version_of(directory);
    hub->connections = xcalloc(directory->hosts_count, sizeof *hub->connections);

    bus_open(&hub->bus, loop);
    hub->zap = zap_new(&hub->bus, &hub->hosts);
    zap_start(hub->zap);
    hub->router = bus_socket_new(&hub->bus, ZMQ_ROUTER, on_frames, hub);
    hub->publisher = bus_socket_new(&hub->bus, ZMQ_PUB, NULL, NULL);
    bus_socket_set(hub->router, ZMQ_SNDHWM, QUEUED_PER_HOST);
    if (bus_socket_listen(hub->publisher, passport->events, passport, DOMAIN_EVENTS, error) < 0 ||
        bus_socket_listen(hub->router, passport->listen, passport, DOMAIN_REQUESTS, error) < 0)
        hub_destroy(&hub);
    return hub;
}

void hub_destroy(struct hub **pointer)
{
    struct hub *hub = *pointer;
    if (!hub)
        return;
    *pointer = NULL;
    bus_socket_destroy(&hub->router);
    bus_socket_destroy(&hub->publisher);
    zap_destroy(&hub->zap);
    bus_close(&hub->bus);
    hosts_release(&hub->hosts);
    free(hub->connections);
    free(hub);
}

int hub_find_host(const struct hub *hub, const char *name)
{
    const struct host *host = hosts_named(&hub->hosts, name);
    return host ? (int)(host - hub->hosts.directory->hosts) : -1;
}

int hub_send(struct hub *hub, uint32_t host, const struct message *message)
{
    if (host >= hub->hosts.directory->hosts_count || hub->connections[host].number == 0)
        return -1;
    const struct route *route = &hub->connections[host].route;
    if (message->body.size <= MAX_MESSAGE)
        return bus_socket_send(hub->router, route, message);

    /* The peer would drop the connection over it, and ask again for ever. */
    struct error error;
    error_set(&error, ERROR_CODE_OVERLOADED, "the %s would be over %d bytes; ask for less",
              message->type->name, MAX_MESSAGE);
    if (message->envelope.is_reply)
        refuse(hub, route, message->envelope.id, &error);
    return -1;
}

void hub_publish(struct hub *hub, const struct events *events)
{
    SCOPED_BUFFER(storage);
    struct message message = message_of(&events_type, events, &storage);
    bus_socket_send(hub->publisher, NULL, &message);
}

void hub_pause(struct hub *hub, bool paused)
{
    bus_socket_pause(hub->router, paused);
}
