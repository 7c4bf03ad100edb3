/* A message's body that libzmq sends without a copy, to any number of peers. Until the last of them
 * has taken it or is gone, its size is on scales, which so tell what waits for the network. */
#pragma once

#include "schemas/base/bytes.h"

#include <stdatomic.h>

struct scales;

struct scales *scales_new(void);
size_t scales_read(const struct scales *scales);
void scales_release(struct scales *scales); /* they live on until their parcels have gone */

struct parcel {
    atomic_size_t holders;
    struct scales *scales;
    size_t size;
    uint8_t data[];
};

struct parcel *parcel_new(struct scales *scales, struct bytes content);
void parcel_hold(struct parcel *parcel);
void parcel_release(struct parcel **parcel); /* from any thread */
