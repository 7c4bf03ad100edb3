/* A command's side of sluice-envoy, which crosses the network for it. */
#pragma once

#include "broker/local/message.h"

/* `sluice-envoy join TTL_MS` reads a join_request, and writes the reply or a failure. */
#define ENVOY_JOIN "join"
#define ENVOY_TOKEN "SLUICE_TOKEN"
/* `sluice-envoy carry PASSPORT` makes the socket on its standard input lead to a door. */
#define ENVOY_CARRY "carry"
enum envoy_status { ENVOY_ANSWERED, ENVOY_REFUSED, ENVOY_BROKEN };

/* The reply lives in the arena. */
const struct join_accepted *envoy_join(const struct join_token *token,
                                       const struct join_request *request, uint32_t ttl_ms,
                                       struct arena *arena, struct error *error);

/* Where sluice join keeps a user's passport, for free(); or NULL without a home. */
char *envoy_usual_passport(void);
/* A user's passport can stand in the place of a door's socket. */
bool envoy_is_passport(const char *door);
/* As unix_connect, for either. */
int envoy_connect(const char *door);

/* Whom the cluster takes the caller for. */
struct persona {
    uint32_t uid;
    const char *name; /* NULL where the host's own users are the cluster's */
};

struct persona envoy_persona(const char *door, struct arena *arena);
/* The gate that it names first, or NULL for a socket. */
const char *envoy_gate(const char *door, struct arena *arena);
