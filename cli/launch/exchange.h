/* srun's part in the key exchange of an MPI program: it joins the nodes' parts of each fence, and
 * passes on questions for one rank's data. Nothing here does I/O. */
#pragma once

#include "schemas/base/bytes.h"
#include "schemas/messages.h"

struct exchange;

struct exchange_handlers {
    /* For every node, as the data of a control of the kind mpi. */
    void (*send)(void *context, struct bytes note);
    /* The step must end, because of that node. The exit code is zero if none was chosen. */
    void (*abort)(void *context, uint32_t node, uint32_t exit_code, const char *reason);
};

struct exchange *exchange_new(uint32_t node_count, const struct exchange_handlers *handlers,
                              void *context);
void exchange_destroy(struct exchange *exchange);

/* The data of a report of the kind mpi. */
void exchange_take(struct exchange *exchange, uint32_t node, struct bytes note);
void exchange_take_node_end(struct exchange *exchange, uint32_t node);
