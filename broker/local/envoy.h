/* A command's side of sluice-envoy, which crosses the network for it. */
#pragma once

#include "broker/local/message.h"

/* `sluice-envoy join TTL_MS` reads a join_request, and writes the reply or a failure. */
#define ENVOY_JOIN "join"
#define ENVOY_TOKEN "SLUICE_TOKEN"
enum envoy_status { ENVOY_ANSWERED, ENVOY_REFUSED, ENVOY_BROKEN };

/* The reply lives in the arena. */
const struct join_accepted *envoy_join(const struct join_token *token,
                                       const struct join_request *request, uint32_t ttl_ms,
                                       struct arena *arena, struct error *error);
