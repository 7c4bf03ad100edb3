#include "tests/bench/crowd/crowd.h"

#include "broker/runtime/log.h"
#include "schemas/base/text.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/mman.h>

static const char usage[] = "In the cluster's folder:\n"
                            "  sluice-crowd enrol NODES REQUESTS_ADDRESS EVENTS_ADDRESS DOOR\n"
                            "  sluice-crowd nodes FIRST COUNT TASK_SECONDS\n"
                            "  sluice-crowd users FIRST_UID COUNT UNENDED_JOBS SECONDS\n";

enum { MOST_SOCKETS = 65536 };

void crowd_fail(const char *what, const struct error *error)
{
    fprintf(stderr, "sluice-crowd: %s: %s\n", what, error->message);
    _Exit(1);
}

struct passport crowd_passport(const struct passport *crowd, uint32_t number, struct arena *arena)
{
    struct passport passport = *crowd;
    uint8_t secret[KEY_SIZE];
    crypto_kdf_derive_from_key(secret, sizeof secret, number, "simnodes", crowd->secret_key);
    passport_set_key(&passport, secret);
    passport.name = arena_printf(arena, "n%u", number);
    return passport;
}

static struct host host_of(const struct passport *passport, struct host roles, struct arena *arena)
{
    roles.name = passport->name;
    roles.key = arena_bytes(arena, bytes_of(passport->public_key, KEY_SIZE));
    return roles;
}

/* Writes the roster, and the passports of the controller, a real broker and the crowd. */
static void enrol(uint32_t nodes, const char *requests, const char *events, const char *door)
{
    enum { OTHERS = 3 };
    SCOPED_ARENA(arena);
    struct error error;
    struct passport controller = { .name = "controller", .listen = requests, .events = events };
    struct passport crowd = { .name = "crowd", .controller = requests };
    passport_make_keys(&controller);
    memcpy(crowd.controller_key, controller.public_key, KEY_SIZE);
    struct passport broker = crowd;
    broker.name = "broker";
    broker.events = events;
    broker.door = door;
    passport_make_keys(&broker);
    passport_make_keys(&crowd);

    struct host *hosts = ARENA_NEW(&arena, struct host, OTHERS + nodes);
    hosts[0] = host_of(&controller, (struct host){ .controller = true }, &arena);
    hosts[1] = host_of(&broker, (struct host){ .login = true }, &arena);
    hosts[2] = host_of(&crowd, (struct host){ .login = true }, &arena);
    for (uint32_t i = 0; i < nodes; i++) {
        struct passport node = crowd_passport(&crowd, i + 1, &arena);
        const char *address = arena_printf(&arena, "tcp://127.1.%u.%u:6818", i / 250, i % 250 + 1);
        hosts[OTHERS + i] =
            host_of(&node, (struct host){ .node = true, .address = address }, &arena);
    }
    if (passport_save(&controller, "controller.passport", &error) < 0 ||
        passport_save(&broker, "broker.passport", &error) < 0 ||
        passport_save(&crowd, "crowd.passport", &error) < 0 ||
        roster_save(hosts, OTHERS + nodes, "roster", &error) < 0)
        crowd_fail("cannot enrol", &error);
}

static void gather(struct crowd *crowd)
{
    static struct arena arena;
    struct error error;
    OWNED(close_fd) int fd = open("tally", O_RDWR | O_CLOEXEC);
    crowd->tally = mmap(NULL, sizeof *crowd->tally, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (crowd->tally == MAP_FAILED)
        error_set_errno(&error, "tally");
    if (crowd->tally == MAP_FAILED ||
        passport_load("crowd.passport", &arena, &crowd->passport, &error) < 0)
        crowd_fail("cannot begin", &error);
    log_configure(&(struct log_settings){ .detail = LOG_DETAIL_ERRORS }, "crowd");
    bus_open(&crowd->bus, ev_default_loop(0));
    zmq_ctx_set(crowd->bus.context, ZMQ_MAX_SOCKETS, MOST_SOCKETS);
}

static uint32_t number(const char *text)
{
    return (uint32_t)strtoul(text, NULL, 10);
}

int main(int argc, char **argv)
{
    static struct crowd crowd;
    if (sodium_init() < 0)
        return 1;
    if (argc == 6 && text_equal(argv[1], "enrol")) {
        enrol(number(argv[2]), argv[3], argv[4], argv[5]);
    } else if (argc == 5 && text_equal(argv[1], "nodes")) {
        gather(&crowd);
        play_nodes(&crowd, number(argv[2]), number(argv[3]), strtod(argv[4], NULL));
    } else if (argc == 6 && text_equal(argv[1], "users")) {
        gather(&crowd);
        play_users(&crowd, (struct demand){ number(argv[2]), number(argv[3]), number(argv[4]),
                                            strtod(argv[5], NULL) });
    } else {
        fputs(usage, stderr);
        return 2;
    }
    return 0;
}
