#include "broker/bus/witness.h"

#include "broker/runtime/clock.h"
#include "broker/runtime/log.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <inttypes.h>
#include <unistd.h>

enum { MAX_RECORD = 4096 };

struct party {
    struct witness *witness;
    char *address;
    const uint8_t *key;
    struct bus_socket *socket;
    unsigned silence, leaderless; /* in beats: since any word, and since one as a fit leader */
};

struct witness {
    const struct bus *bus;
    const struct passport *passport;
    struct party parties[CONTROLLER_COUNT];
    struct testimony testimony;
    ev_timer beat;
};

bool testimony_vouches_for(const struct testimony *testimony, uint64_t store)
{
    return testimony->primary == store || (testimony->standby == store && testimony->in_step);
}

/* A record that is lost or damaged is blank, and a blank one grants nothing. */
static void load(struct witness *witness)
{
    SCOPED_BUFFER(content);
    SCOPED_ARENA(arena);
    struct error error;
    const char *path = witness->passport->testimony;
    if (file_read(path, MAX_RECORD, &content, &error) == 0 &&
        wire_decode(&testimony_type, buffer_bytes(&content), &arena, &witness->testimony, &error) ==
            0 &&
        witness->testimony.version)
        return;
    if (access(path, F_OK) == 0)
        log_warning("the witness's record in %s cannot be used, and counts as blank", path);
    witness->testimony = (struct testimony){ .version = random_u64() };
}

static int save(const char *path, const struct testimony *testimony, struct error *error)
{
    SCOPED_BUFFER(content);
    FREED char *draft = xasprintf("%s.new", path);
    wire_encode(&testimony_type, testimony, &content);
    if (file_replace(draft, buffer_bytes(&content), 0600, error) < 0)
        return -1;
    return file_rename_durably(draft, path, error);
}

static bool allows(const struct party *asker, const struct witness_swap *swap)
{
    const struct witness *witness = asker->witness;
    const struct testimony *old = &witness->testimony, *new = swap->testimony;
    const struct party *other = &witness->parties[asker == witness->parties];
    if (swap->expected != old->version || new->epoch < old->epoch)
        return false;
    if (!swap->claims)
        return new->epoch > old->epoch || new->primary == old->primary;
    return new->epoch > old->epoch &&new->term ==
               old->term &&testimony_vouches_for(old, new->primary) &&
           other->leaderless >= BEATS_UNTIL_LOST;
}

static void take_swap(struct party *asker, const struct witness_swap *swap)
{
    struct witness *witness = asker->witness;
    struct error error;
    if (!allows(asker, swap))
        return;
    if (save(witness->passport->testimony, swap->testimony, &error) < 0) {
        log_error("as the witness: %s", error.message);
        return;
    }
    witness->testimony = *swap->testimony;
    asker->leaderless = 0;
    log_info("as the witness: epoch %" PRIu64 " belongs to %s, and the other controller is %s",
             swap->testimony->epoch, asker->address,
             swap->testimony->in_step ? "in step" : "behind");
}

static void report(struct party *party)
{
    SCOPED_BUFFER(storage);
    struct witness_report body = { .testimony = &party->witness->testimony };
    struct message message = message_of(&witness_report_type, &body, &storage);
    bus_socket_send(party->socket, NULL, &message);
}

static void on_frames(void *owner, const struct frames *frames)
{
    SCOPED_ARENA(arena);
    struct party *party = owner;
    struct message message;
    struct error error;
    const void *body = NULL;
    if (frames_parse(frames, NULL, &message, &error) == 0)
        body = message_decode(&message, &arena, &error);
    if (!body)
        return;
    party->silence = 0;
    if (message.type == &witness_swap_type)
        take_swap(party, body);
    const struct replica_beat *beat = message.type == &replica_beat_type ? body : NULL;
    if (beat && beat->leads && !beat->failing &&
        beat->reign->epoch >= party->witness->testimony.epoch)
        party->leaderless = 0;
    report(party);
}

/* The controller has no way to the witness until that has spoken. */
static void on_connection(void *owner, const char *endpoint, bool is_up)
{
    if (is_up)
        report(owner);
}

static void dial(struct party *party)
{
    const struct witness *witness = party->witness;
    struct error error;
    bus_socket_destroy(&party->socket);
    party->silence = 0;
    if (!party->address)
        return;
    party->socket = bus_socket_new(witness->bus, ZMQ_DEALER, on_frames, party);
    bus_socket_set(party->socket, ZMQ_IMMEDIATE, 1);
    bus_socket_watch(party->socket, on_connection);
    if (bus_socket_connect(party->socket, party->address, witness->passport, party->key, &error) <
        0)
        log_error("as the witness: %s", error.message);
}

static void on_beat(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct witness *witness = CONTAINER_OF(timer, struct witness, beat);
    for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
        struct party *party = &witness->parties[i];
        party->leaderless += party->leaderless < BEATS_UNTIL_LOST;
        if (++party->silence >= BEATS_UNTIL_REDIAL)
            dial(party);
    }
    ev_timer_again(loop, timer); /* so that beats missed in a stall are not made up for */
}

void witness_attend(struct witness *witness, size_t controller, const char *address,
                    const uint8_t *key)
{
    struct party *party = &witness->parties[controller];
    if (text_equal(address, party->address))
        return;
    if (!ev_is_active(&witness->beat)) {
        log_info("this host is the controllers' witness");
        load(witness);
        ev_timer_again(witness->bus->loop, &witness->beat);
    }
    free(party->address);
    party->address = xstrdup(address);
    party->key = key;
    dial(party);
}

struct witness *witness_new(const struct bus *bus, const struct passport *passport)
{
    struct witness *witness = xmalloc(sizeof *witness);
    *witness = (struct witness){ .bus = bus, .passport = passport };
    for (size_t i = 0; i < CONTROLLER_COUNT; i++)
        witness->parties[i].witness = witness;
    ev_timer_init(&witness->beat, on_beat, 0, BEAT_SECONDS);
    return witness;
}

void witness_destroy(struct witness **pointer)
{
    struct witness *witness = *pointer;
    if (!witness)
        return;
    *pointer = NULL;
    ev_timer_stop(witness->bus->loop, &witness->beat);
    for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
        bus_socket_destroy(&witness->parties[i].socket);
        free(witness->parties[i].address);
    }
    free(witness);
}
