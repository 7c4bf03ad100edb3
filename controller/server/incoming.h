/* A request as it came from the hub. */
#pragma once

#include "broker/bus/hub.h"

struct incoming {
    uint32_t host;
    struct sender sender;
    struct message message;
    bool is_vetted; /* the body is as the site's plugins left it */
};

/* With its body, in one block, for free(). */
struct incoming *incoming_clone(const struct incoming *incoming);

/* For how long its door repeats it. */
int64_t incoming_life_us(const struct incoming *incoming);

/* These pass the outbox by, so they are only for replies that tell nothing of the core's state. */
void incoming_answer(const struct incoming *incoming, struct hub *hub, const void *reply);
void incoming_refuse(const struct incoming *incoming, struct hub *hub, const struct error *error);
