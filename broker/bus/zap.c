#include "broker/bus/zap.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "schemas/base/text.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>

enum { VERSION, REQUEST_ID, DOMAIN, ADDRESS, ROUTING_ID, MECHANISM, CLIENT_KEY, CURVE_FRAMES };
enum { HEX_LENGTH = 2 * KEY_SIZE, SECONDS_BETWEEN_COMPLAINTS = 1 };

struct zap {
    struct ev_loop *loop;
    struct bus_socket *socket;
    const struct hosts *hosts, *peers;
    struct directory *guests; /* only its invitations; or NULL */
    uint64_t connections;
    ev_tstamp complained;
};

static const struct host *holder_of(const struct zap *zap, struct bytes key)
{
    const struct host *host = hosts_with_key(zap->hosts, key);
    return host || !zap->peers ? host : hosts_with_key(zap->peers, key);
}

void zap_invite(struct zap *zap, const struct invitation *invitations, size_t count)
{
    free(zap->guests);
    zap->guests = wire_clone(&directory_type, &(struct directory){ .invitations = invitations,
                                                                   .invitations_count = count });
}

bool zap_is_invited(const struct zap *zap, struct bytes key)
{
    for (size_t i = 0; zap->guests && i < zap->guests->invitations_count; i++)
        if (bytes_equal(zap->guests->invitations[i].key, key))
            return zap->guests->invitations[i].expires_us > clock_steady_us();
    return false;
}

static bool admits(const struct zap *zap, const struct frames *request)
{
    if (request->count != CURVE_FRAMES ||
        !bytes_equal(request->parts[MECHANISM], bytes_of_text("CURVE")))
        return false;
    const struct host *host = holder_of(zap, request->parts[CLIENT_KEY]);
    bool is_for_requests = bytes_equal(request->parts[DOMAIN], bytes_of_text(DOMAIN_REQUESTS));
    if (!host)
        return is_for_requests && zap_is_invited(zap, request->parts[CLIENT_KEY]);
    bool is_for_users = bytes_equal(request->parts[DOMAIN], bytes_of_text(DOMAIN_USERS));
    if (is_for_users || host_is_users(host))
        return is_for_users && host_is_users(host);
    return host->controller || host->login || is_for_requests;
}

static void complain(struct zap *zap, const struct bytes *parts)
{
    if (ev_now(zap->loop) - zap->complained < SECONDS_BETWEEN_COMPLAINTS)
        return;
    zap->complained = ev_now(zap->loop);
    log_warning("refused a connection from %.*s: its key is not admitted for %.*s",
                (int)parts[ADDRESS].size, (const char *)parts[ADDRESS].data,
                (int)parts[DOMAIN].size, (const char *)parts[DOMAIN].data);
}

/* The User-Id is the key in hexadecimal, and then the connection's number. */
static void on_request(void *owner, const struct frames *request)
{
    struct zap *zap = owner;
    char user_id[HEX_LENGTH + 24] = "";
    bool admitted = admits(zap, request);
    if (admitted) {
        sodium_bin2hex(user_id, sizeof user_id, request->parts[CLIENT_KEY].data, KEY_SIZE);
        snprintf(user_id + HEX_LENGTH, sizeof user_id - HEX_LENGTH, "%" PRIu64, ++zap->connections);
    } else {
        complain(zap, request->parts);
    }
    struct bytes reply[] = {
        request->parts[VERSION],
        request->parts[REQUEST_ID],
        bytes_of_text(admitted ? "200" : "400"),
        bytes_of_text(admitted ? "" : "unknown key"),
        bytes_of_text(user_id),
        bytes_of_text(""),
    };
    bus_socket_send_frames(zap->socket, reply, COUNT_OF(reply));
}

struct zap *zap_new(const struct bus *bus, const struct hosts *hosts)
{
    struct zap *zap = xmalloc(sizeof *zap);
    *zap = (struct zap){ .loop = bus->loop, .hosts = hosts };
    zap->socket = bus_socket_new(bus, ZMQ_REP, on_request, zap);
    bus_socket_pause(zap->socket, true);
    bus_socket_bind_within(zap->socket, "inproc://zeromq.zap.01");
    return zap;
}

void zap_start(struct zap *zap)
{
    bus_socket_pause(zap->socket, false);
}

void zap_admit_peers(struct zap *zap, const struct hosts *peers)
{
    zap->peers = peers;
}

void zap_destroy(struct zap **zap)
{
    if (*zap) {
        bus_socket_destroy(&(*zap)->socket);
        free((*zap)->guests);
    }
    free(*zap);
    *zap = NULL;
}

bool zap_key(const struct frames *frames, uint8_t key[KEY_SIZE])
{
    const char *id = frames->user_id;
    return id && strlen(id) > HEX_LENGTH &&
           sodium_hex2bin(key, KEY_SIZE, id, HEX_LENGTH, NULL, NULL, NULL) == 0;
}

const struct host *zap_sender(const struct zap *zap, const struct frames *frames,
                              uint64_t *connection)
{
    uint8_t key[KEY_SIZE];
    if (!zap_key(frames, key))
        return NULL;
    const char *id = frames->user_id + HEX_LENGTH;
    return text_scan_u64(&id, connection) ? holder_of(zap, bytes_of(key, sizeof key)) : NULL;
}
