/* TCP ports on loopback, written as ZeroMQ endpoints. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/error.h"

/* A zeroed picker is ready. */
struct port_picker {
    uint8_t claimed[(UINT16_MAX + 1) / 8];
    unsigned first, count, next; /* it walks `count` ports once, from a random one */
};

/* False too for NULL, and for an endpoint that port_pick did not make. */
bool port_is_free(const char *endpoint);

/* Keeps the picker from giving this one out. */
void port_claim(struct port_picker *picker, const char *endpoint);

/* Another process may still take the port before the caller's daemon binds it. */
const char *port_pick(struct port_picker *picker, struct arena *arena, struct error *error);
