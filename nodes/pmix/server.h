/* libpmix's server, and what it asks of its host. */
#pragma once

#include "schemas/base/error.h"

/* The world and the folder must last. Sets *port to where the server listens on
 * 127.0.0.1. */
int server_serve(const struct mpi_world *world, const char *node_name, const char *folder,
                 uint16_t *port, struct error *error);
/* Removes the files that ranks have asked it to, such as their shared memory. */
void server_forget_world(void);
/* Call it when a task that has run one MPI program starts another. */
void server_expect_next_program(void);

/* Sends another node the data of one of our ranks, once that has put it. */
void server_answer_fetch(const struct mpi_note *fetch);
