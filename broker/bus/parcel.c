#include "broker/bus/parcel.h"

#include "schemas/base/memory.h"

enum { OWNERS_WEIGHT = 1, PARCEL_OVERHEAD = 256 };

/* Whoever takes the last weight off them frees them. */
struct scales {
    atomic_size_t weight;
};

struct scales *scales_new(void)
{
    struct scales *scales = xmalloc(sizeof *scales);
    atomic_init(&scales->weight, OWNERS_WEIGHT);
    return scales;
}

size_t scales_read(const struct scales *scales)
{
    return atomic_load(&scales->weight) - OWNERS_WEIGHT;
}

static void lighten(struct scales *scales, size_t weight)
{
    if (atomic_fetch_sub(&scales->weight, weight) == weight)
        free(scales);
}

void scales_release(struct scales *scales)
{
    lighten(scales, OWNERS_WEIGHT);
}

struct parcel *parcel_new(struct scales *scales, struct bytes content)
{
    struct parcel *parcel = xmalloc(sizeof *parcel + content.size);
    atomic_init(&parcel->holders, 1);
    parcel->scales = scales;
    parcel->size = content.size;
    memcpy(parcel->data, content.data, content.size);
    atomic_fetch_add(&scales->weight, content.size + PARCEL_OVERHEAD);
    return parcel;
}

void parcel_hold(struct parcel *parcel)
{
    atomic_fetch_add(&parcel->holders, 1);
}

void parcel_release(struct parcel **pointer)
{
    struct parcel *parcel = *pointer;
    *pointer = NULL;
    if (!parcel || atomic_fetch_sub(&parcel->holders, 1) > 1)
        return;
    lighten(parcel->scales, parcel->size + PARCEL_OVERHEAD);
    free(parcel);
}
