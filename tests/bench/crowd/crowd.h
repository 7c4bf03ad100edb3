/* The nodes and the users of a cluster too large to be run, for tests/bench/scale. They speak to
 * the controller through the uplink of the real daemons. */
#pragma once

#include "broker/bus/uplink.h"

#include <stdatomic.h>

/* A file that every process of the crowd maps, and the script too. */
struct tally {
    _Atomic uint64_t registered; /* nodes, on their present connection */
    _Atomic uint64_t submitted, started, ended;
    _Atomic uint64_t is_frozen; /* set by the script: no task ends meanwhile */
};

struct crowd {
    struct bus bus;
    struct hosts hosts; /* one directory for all the nodes of a process */
    struct passport passport;
    struct tally *tally;
};

/* Node n1 has the number 1. Its key follows from that and from the crowd's. */
struct passport crowd_passport(const struct passport *crowd, uint32_t number, struct arena *arena);
_Noreturn void crowd_fail(const char *what, const struct error *error);

/* Each task takes `task_seconds`. */
_Noreturn void play_nodes(struct crowd *crowd, uint32_t first, uint32_t count, double task_seconds);

struct demand {
    uint32_t first_uid, users;
    uint64_t unended; /* jobs are submitted while fewer than this wait or run */
    double seconds;   /* for so long; with zero, until there are that many */
};

void play_users(struct crowd *crowd, struct demand demand);
