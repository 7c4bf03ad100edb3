/* The supervisor's side of PMIx. Tasks get the address of a socket on which nobody accepts; the
 * first to connect makes us start sluice-pmix, as the user, and hand it that socket. So libpmix
 * costs nothing until it is wanted, and never runs with the daemon's rights. */
#pragma once

#include "nodes/step/mpi/service.h"

struct pmix_server *pmix_server_new(struct mpi *mpi, struct error *error);
void pmix_server_destroy(struct pmix_server *server);

void pmix_server_add_variables(const struct pmix_server *server, uint32_t task,
                               struct environment *environment);
void pmix_server_forget_variables(struct environment *environment);

/* Takes a note from the other nodes. */
void pmix_server_deliver(struct pmix_server *server, const struct mpi_note *note);
void pmix_server_take_exit(struct pmix_server *server, uint32_t task);
