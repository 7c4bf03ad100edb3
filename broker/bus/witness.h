/* The third party of a pair of controllers. It keeps one small record on its disk, and so decides
 * which of them may go on without the other. Any daemon is the witness when they ask it to be. */
#pragma once

#include "broker/bus/socket.h"

/* Silence is counted in the listener's own beats, so a machine that is slow waits longer. */
#define BEAT_SECONDS 0.25
enum {
    BEATS_UNTIL_LOST = 6,
    BEATS_UNTIL_REDIAL = 20, /* libzmq can stop retrying for good, and TCP backs off */
    CONTROLLER_COUNT = 2,
};

/* Whether the record shows that this store holds all that was ever acknowledged. */
bool testimony_vouches_for(const struct testimony *testimony, uint64_t store);

struct witness;

/* Does nothing until it is asked to attend. */
struct witness *witness_new(const struct bus *bus, const struct passport *passport);
void witness_destroy(struct witness **witness);

/* Keeps in touch with one controller at that address, or with NULL no longer. Borrows the key. */
void witness_attend(struct witness *witness, size_t controller, const char *address,
                    const uint8_t *key);
