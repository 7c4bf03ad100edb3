#include "broker/bus/hub.h"

#include "broker/bus/zap.h"
#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "schemas/base/text.h"

/* A door has fewer requests open than this, so only a host that has stopped reading meets it. */
enum { QUEUED_PER_HOST = 1 << 17 };

/* A ROUTER reads its peers in turn, so while a backlog lasts a login host gets no more than any one
 * node. A turn must therefore read more than the scheduler's starts in one turn can bring back. */
enum { READ_IN_A_TURN = 4096 };

/* For the last messages, such as the answer to a shutdown, to leave. */
enum { FAREWELL_MS = 500 };

/* A farewell is repeated, since only a send that fails tells that a host has gone. */
enum { FAREWELL_REPEAT_US = 20000, HUNG_HOST_MS = 3000 };

/* Each daemon says hello every ten seconds. */
enum { SILENT_HOST_US = 15 * MICROSECONDS_PER_SECOND };

#define REOPEN_SECONDS 0.02

/* When all daemons start at once, each wants every host: for 10,000 that is gigabytes. So in each
 * round the directory is sent only until it adds up to so many hosts, and the rest wait their turn.
 */
enum { HOSTS_IN_A_ROUND = 20000 };
#define ROUND_SECONDS 0.01

struct connection {
    struct route route;
    uint64_t number; /* zero until the host has spoken */
};

/* A host keeps its seat, and so its number, for as long as the hub lives. */
struct seat {
    struct host *host;                    /* its name and roles; and a peer's key */
    struct connection connection;         /* its newest */
    uint64_t hello_id, directory_version; /* from its last hello */
    uint64_t sent_version;                /* or what it has been sent since */
    int64_t heard_us;
    bool awaits_directory;
    bool has_read_all;     /* it has answered a farewell */
    struct scales *scales; /* for hub_send_within, once that is used */
};

struct hub {
    struct bus bus;
    struct hosts hosts;
    struct seat *seats;
    size_t seat_count;
    uint32_t *seat_numbers; /* for each host of the directory */
    struct hosts peers;
    uint32_t *peer_seats; /* likewise */
    struct zap *zap;
    struct bus_socket *router, *publisher;
    ev_timer reopen; /* the publisher */
    ev_timer round;
    size_t hosts_sent;               /* in this round */
    struct directory_change *change; /* that led to the directory; or NULL */
    const struct passport *passport;
    struct welcome *standing; /* with the witness's name in witness_at */
    uint32_t operator_uid;
    const struct hub_handlers *handlers;
    void *context;
};

static uint32_t seat_of(const struct hub *hub, const struct host *listed)
{
    if (listed->peer)
        return hub->peer_seats[listed - hub->peers.directory->hosts];
    return hub->seat_numbers[listed - hub->hosts.directory->hosts];
}

static bool take_from_round(struct hub *hub)
{
    if (hub->hosts_sent >= HOSTS_IN_A_ROUND)
        return false;
    hub->hosts_sent += hub->hosts.directory->hosts_count;
    if (!ev_is_active(&hub->round))
        ev_timer_again(hub->bus.loop, &hub->round);
    return true;
}

static int welcome(struct hub *hub, struct seat *seat, bool with_directory)
{
    SCOPED_BUFFER(storage);
    struct welcome welcome = *hub->standing;
    with_directory = with_directory && !seat->host->peer;
    bool is_witness =
        !seat->host->peer && welcome.witness_at && text_equal(welcome.witness_at, seat->host->name);
    welcome.now_us = clock_wall_us();
    welcome.steady_us = clock_steady_us();
    welcome.directory = with_directory && !welcome.idle ? hub->hosts.directory : NULL;
    if (welcome.directory && hub->change && seat->sent_version == hub->change->before) {
        welcome.change = hub->change;
        welcome.directory = NULL;
    }
    seat->awaits_directory = welcome.directory && !take_from_round(hub);
    if (seat->awaits_directory)
        return 0; /* once welcomed, it would register, and work with hosts that are stale */
    if (welcome.directory || welcome.change)
        seat->sent_version = hub->hosts.directory->version;
    welcome.witness_at = is_witness ? hub->passport->replication : NULL;
    const struct host *self = is_witness ? hosts_named(&hub->hosts, hub->passport->name) : NULL;
    if (self && self->address)
        welcome.witness_at = self->address;
    struct message reply = message_reply(seat->hello_id, &welcome_type, &welcome, &storage);
    return bus_socket_send(hub->router, &seat->connection.route, &reply);
}

static void on_round(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct hub *hub = CONTAINER_OF(timer, struct hub, round);
    ev_timer_stop(loop, timer);
    hub->hosts_sent = 0;
    for (size_t i = 0; i < hub->seat_count && hub->hosts_sent < HOSTS_IN_A_ROUND; i++)
        if (hub->seats[i].awaits_directory && hub->seats[i].connection.number)
            welcome(hub, &hub->seats[i], true);
}

static bool has_stale_directory(const struct hub *hub, const struct seat *seat)
{
    return seat->directory_version != hub->hosts.directory->version;
}

static void take_hello(struct hub *hub, struct seat *seat, const struct message *message)
{
    struct hello hello;
    struct error error;
    seat->hello_id = message->envelope.id;
    bool is_read = wire_decode(&hello_type, message->body, NULL, &hello, &error) == 0;
    seat->directory_version = seat->sent_version = is_read ? hello.directory_version : 0;
    welcome(hub, seat, has_stale_directory(hub, seat));
}

void hub_set_standing(struct hub *hub, const struct hub_standing *standing)
{
    const struct welcome *old = hub->standing;
    struct welcome next = { .idle = !standing->serves,
                            .epoch = standing->epoch,
                            .trouble = standing->trouble,
                            .witness_at = standing->witness };
    if (old->idle == next.idle && old->epoch == next.epoch &&
        text_equal(old->trouble, next.trouble) && text_equal(old->witness_at, next.witness_at))
        return;
    free(hub->standing);
    hub->standing = wire_clone(&welcome_type, &next);
    for (struct seat *seat = hub->seats; seat < hub->seats + hub->seat_count; seat++)
        if (seat->connection.number && seat->hello_id)
            welcome(hub, seat, has_stale_directory(hub, seat));
}

static void refuse(struct hub *hub, const struct route *route, uint64_t id,
                   const struct error *error)
{
    SCOPED_BUFFER(storage);
    struct message failure = message_failure(id, error, &storage);
    bus_socket_send(hub->router, route, &failure);
}

static void take_guest(struct hub *hub, const struct frames *frames)
{
    uint8_t key[KEY_SIZE] = { 0 };
    struct guest_request guest = { .key = bytes_of(key, sizeof key) };
    struct error error;
    if (!zap_key(frames, key) || !zap_is_invited(hub->zap, guest.key))
        return;
    if (frames_parse(frames, &guest.route, &guest.message, &error) < 0 ||
        access_check(guest.message.type, ROLE_GUEST, ROLE_CONTROLLER, &error) < 0)
        refuse(hub, &guest.route, guest.message.envelope.id, &error);
    else
        hub->handlers->guest(hub->context, &guest);
}

static void on_frames(void *owner, const struct frames *frames)
{
    struct hub *hub = owner;
    struct connection connection = { 0 };
    struct message message;
    struct error error;
    const struct host *host = zap_sender(hub->zap, frames, &connection.number);
    if (!host) {
        take_guest(hub, frames);
        return;
    }
    if (frames_parse(frames, &connection.route, &message, &error) < 0) {
        log_debug("from %s: %s", host->name, error.message);
        refuse(hub, &connection.route, message.envelope.id, &error);
        return;
    }
    uint32_t index = seat_of(hub, host);
    struct seat *seat = &hub->seats[index];
    if (connection.number > seat->connection.number) {
        seat->connection = connection;
        if (hub->handlers->reconnected)
            hub->handlers->reconnected(hub->context, index);
    }
    /* What is left from an older connection is asked again on the newer, if it is still wanted. */
    if (connection.number < seat->connection.number)
        return;

    seat->heard_us = clock_monotonic_us();
    struct sender sender = sender_behind(seat->host, &message.envelope, hub->operator_uid);
    if (hub->handlers->grant)
        hub->handlers->grant(hub->context, &sender);
    if (access_check(message.type, sender.roles, ROLE_CONTROLLER, &error) < 0)
        refuse(hub, &connection.route, message.envelope.id, &error);
    else if (message.type == &hello_type)
        take_hello(hub, seat, &message);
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

static bool is_same_daemon(const struct host *a, const struct host *b)
{
    return (bytes_equal(a->key, b->key) || bytes_equal(a->next_key, b->key)) &&
           a->controller == b->controller && a->login == b->login && a->node == b->node;
}

static uint32_t find_seat(struct hub *hub, const struct host *host)
{
    const struct host *known = hub->hosts.directory ? hosts_named(&hub->hosts, host->name) : NULL;
    if (known && is_same_daemon(known, host))
        return seat_of(hub, known);
    struct host who = {
        .name = host->name, .controller = host->controller, .login = host->login, .node = host->node
    };
    APPEND(hub->seats, hub->seat_count, (struct seat){ .host = wire_clone(&host_type, &who) });
    return (uint32_t)hub->seat_count - 1;
}

/* With a thousand hosts joining, each is then sent a line for each, and not a thousand. */
static void note_change(struct hub *hub, const struct directory *next, uint64_t version)
{
    SCOPED_ARENA(arena);
    struct directory_change change = hosts_compare(&hub->hosts, next, &arena);
    struct directory result = hosts_changed(&hub->hosts, &change, &arena);
    change.before = hub->hosts.directory->version;
    change.after = version;
    free(hub->change);
    hub->change =
        version_of(&result) == version ? wire_clone(&directory_change_type, &change) : NULL;
}

static int open_publisher(struct hub *hub, struct error *error)
{
    hub->publisher = bus_socket_new(&hub->bus, ZMQ_PUB, NULL, NULL);
    if (bus_socket_listen(hub->publisher, hub->passport->events, hub->passport, DOMAIN_EVENTS,
                          error) < 0)
        bus_socket_destroy(&hub->publisher);
    return hub->publisher ? 0 : -1;
}

/* libzmq frees the port on another thread. */
static void on_reopen(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct error error;
    if (open_publisher(CONTAINER_OF(timer, struct hub, reopen), &error) == 0)
        ev_timer_stop(loop, timer);
    else if (timer->repeat < 1)
        timer->repeat *= 2;
    else
        log_warning("%s", error.message);
}

/* A PUB cannot drop one subscriber. The others come back, and ask for what they have missed. */
static void review_subscribers(struct hub *hub, const struct hosts *before)
{
    for (size_t i = 0; hub->publisher && i < before->directory->hosts_count; i++) {
        const struct host *old = &before->directory->hosts[i];
        const struct host *now = hosts_with_key(&hub->hosts, old->key);
        if ((old->login || old->controller) && !(now && (now->login || now->controller))) {
            bus_socket_destroy(&hub->publisher);
            hub->reopen.repeat = REOPEN_SECONDS;
            ev_timer_again(hub->bus.loop, &hub->reopen);
        }
    }
}

void hub_reconfigure(struct hub *hub, const struct directory *given, uint32_t operator_uid)
{
    struct directory served = *given, *directory = &served;
    served.invitations_count = 0;
    uint64_t version = version_of(directory);
    hub->operator_uid = operator_uid;
    zap_invite(hub->zap, given->invitations, given->invitations_count);
    if (hub->hosts.directory && hub->hosts.directory->version == version)
        return;
    if (hub->hosts.directory)
        note_change(hub, directory, version);
    uint32_t *numbers = xcalloc(directory->hosts_count, sizeof *numbers);
    for (size_t i = 0; i < directory->hosts_count; i++)
        numbers[i] = find_seat(hub, &directory->hosts[i]);
    free(hub->seat_numbers);
    hub->seat_numbers = numbers;
    OWNED(hosts_release) struct hosts before = hub->hosts;
    hub->hosts = (struct hosts){ 0 };
    hosts_replace(&hub->hosts, directory);
    if (before.directory)
        review_subscribers(hub, &before);
    hub->hosts.directory->version = version;
    for (size_t i = 0; i < hub->seat_count; i++) {
        struct seat *seat = &hub->seats[i];
        if (!seat->host->peer && hub_find_host(hub, seat->host->name) != (int)i)
            seat->connection.number = 0;
        if (seat->connection.number && seat->hello_id)
            welcome(hub, seat, true);
    }
}

static uint32_t find_peer_seat(struct hub *hub, const struct host *peer)
{
    const struct host *known = hosts_with_key(&hub->peers, peer->key);
    if (known && text_equal(known->name, peer->name))
        return seat_of(hub, known);
    APPEND(hub->seats, hub->seat_count, (struct seat){ .host = wire_clone(&host_type, peer) });
    return (uint32_t)hub->seat_count - 1;
}

void hub_admit_peers(struct hub *hub, const struct host *peers, size_t count)
{
    uint32_t *numbers = xcalloc(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = find_peer_seat(hub, &peers[i]);
        hub->seats[numbers[i]].host->trusted = peers[i].trusted;
    }
    free(hub->peer_seats);
    hub->peer_seats = numbers;
    hosts_replace(&hub->peers, &(struct directory){ .hosts = peers, .hosts_count = count });
    zap_admit_peers(hub->zap, &hub->peers);
    for (struct seat *seat = hub->seats; seat < hub->seats + hub->seat_count; seat++)
        if (seat->host->peer && !hosts_with_key(&hub->peers, seat->host->key))
            seat->connection.number = 0;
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
    *hub = (struct hub){ .passport = passport,
                         .standing = wire_clone(&welcome_type, &(struct welcome){ .idle = true }),
                         .handlers = handlers,
                         .context = context };
    ev_init(&hub->reopen, on_reopen);
    ev_timer_init(&hub->round, on_round, 0, ROUND_SECONDS);
    bus_open(&hub->bus, loop);
    hub->zap = zap_new(&hub->bus, &hub->hosts);
    hub_reconfigure(hub, directory, operator_uid);
    zap_start(hub->zap);
    hub->router = bus_socket_new(&hub->bus, ZMQ_ROUTER, on_frames, hub);
    bus_socket_set_share(hub->router, READ_IN_A_TURN);
    bus_socket_set(hub->router, ZMQ_SNDHWM, QUEUED_PER_HOST);
    if (open_publisher(hub, error) < 0 ||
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
    bus_socket_set(hub->router, ZMQ_LINGER, FAREWELL_MS);
    bus_socket_destroy(&hub->router);
    bus_socket_destroy(&hub->publisher);
    ev_timer_stop(hub->bus.loop, &hub->reopen);
    ev_timer_stop(hub->bus.loop, &hub->round);
    zap_destroy(&hub->zap);
    bus_close(&hub->bus);
    hosts_release(&hub->hosts);
    hosts_release(&hub->peers);
    for (size_t i = 0; i < hub->seat_count; i++) {
        free(hub->seats[i].host);
        if (hub->seats[i].scales)
            scales_release(hub->seats[i].scales);
    }
    free(hub->peer_seats);
    free(hub->seats);
    free(hub->seat_numbers);
    free(hub->standing);
    free(hub->change);
    free(hub);
}

int hub_find_host(const struct hub *hub, const char *name)
{
    const struct host *host = hosts_named(&hub->hosts, name);
    return host ? (int)seat_of(hub, host) : -1;
}

int hub_find_peer(const struct hub *hub, struct bytes key)
{
    const struct host *peer = hosts_with_key(&hub->peers, key);
    return peer ? (int)seat_of(hub, peer) : -1;
}

const struct host *hub_host(const struct hub *hub, uint32_t host)
{
    return hub->seats[host].host;
}

size_t hub_host_count(const struct hub *hub)
{
    return hub->seat_count;
}

const struct hosts *hub_directory(const struct hub *hub)
{
    return &hub->hosts;
}

int hub_send(struct hub *hub, uint32_t host, const struct message *message)
{
    if (host >= hub->seat_count || hub->seats[host].connection.number == 0)
        return -1;
    const struct route *route = &hub->seats[host].connection.route;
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

int hub_send_within(struct hub *hub, uint32_t host, const struct message *message, size_t limit)
{
    if (host >= hub->seat_count || hub->seats[host].connection.number == 0)
        return -1;
    struct seat *seat = &hub->seats[host];
    if (!seat->scales)
        seat->scales = scales_new();
    return bus_socket_send_within(hub->router, &seat->connection.route, message, seat->scales,
                                  limit);
}

void hub_send_to_guest(struct hub *hub, const struct route *route, const struct message *message)
{
    bus_socket_send(hub->router, route, message);
}

bool hub_hears(const struct hub *hub, const char *name)
{
    int host = hub_find_host(hub, name);
    return host >= 0 && hub->seats[host].connection.number &&
           clock_monotonic_us() - hub->seats[host].heard_us < SILENT_HOST_US;
}

bool hub_reaches(struct hub *hub, const char *name)
{
    return hub_hears(hub, name) && welcome(hub, &hub->seats[hub_find_host(hub, name)], false) == 0;
}

void hub_publish(struct hub *hub, struct bytes events)
{
    struct message message = { .envelope.type = events_type.tag,
                               .type = &events_type,
                               .body = events };
    if (hub->publisher)
        bus_socket_send(hub->publisher, NULL, &message);
}

void hub_pause(struct hub *hub, bool paused)
{
    bus_socket_pause(hub->router, paused);
}

static void on_parting_frames(void *owner, const struct frames *frames)
{
    struct hub *hub = owner;
    struct route route;
    struct message message;
    struct error error;
    uint64_t connection;
    const struct host *host = zap_sender(hub->zap, frames, &connection);
    if (host && frames_parse(frames, &route, &message, &error) == 0 && message.type == &ack_type)
        hub->seats[seat_of(hub, host)].has_read_all = true;
}

/* Returns whether that host is still to be waited for. */
static bool bid_farewell(struct hub *hub, uint32_t host)
{
    SCOPED_BUFFER(storage);
    struct message message = message_of(&farewell_type, &(struct farewell){ 0 }, &storage);
    return !hub->seats[host].has_read_all && hub_send(hub, host, &message) == 0;
}

static void await_readers(struct hub *hub, uint32_t first, size_t count, int64_t patience_ms)
{
    int64_t until_us = clock_monotonic_us() + patience_ms * 1000;
    for (uint32_t host = first; host < first + count; host++) {
        bool is_awaited;
        while ((is_awaited = bid_farewell(hub, host)) && clock_monotonic_us() < until_us)
            bus_socket_receive_for(hub->router, FAREWELL_REPEAT_US, on_parting_frames);
        if (is_awaited)
            log_warning("%s does not answer, and may not have heard of the shutdown",
                        hub->seats[host].host->name);
    }
}

void hub_take_leave(struct hub *hub, uint32_t asker)
{
    for (uint32_t host = 0; host < hub->seat_count; host++)
        bid_farewell(hub, host);
    await_readers(hub, 0, hub->seat_count, HUNG_HOST_MS);
    if (asker != NO_ASKER)
        await_readers(hub, asker, 1, DEFAULT_TTL_MS);
}
