/* The inside of a helper process: it waits for its daemon's requests, and answers each. */
#pragma once

#include "broker/local/message.h"

struct service_row {
    const struct wire_type *type;
    /* Fills in the zeroed reply. The arena lasts until that is sent. */
    int (*serve)(const void *request, void *reply, struct arena *arena, struct error *error);
};

/* For main(). Returns when the daemon has gone. */
int service_run(const struct service_row *rows, size_t count);

/* During a request: asks the daemon, and waits. `as_caller` gives up the helper's own rights. */
const void *service_ask(const struct wire_type *type, const void *request, bool as_caller,
                        struct arena *arena, struct error *error);

/* Adds to the lines that go to the user with a failure. They are forgotten after each request. */
void service_tell(const char *line);
const char *service_notice(void); /* or NULL */
