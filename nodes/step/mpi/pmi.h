/* The server of PMI-1 and PMI-2: a socket for each task, and a barrier across all nodes that brings
 * every node the keys that were put before it. pmi_commands.c answers the requests. */
#pragma once

#include "nodes/step/mpi/keys.h"
#include "nodes/step/mpi/pmi_wire.h"
#include "nodes/step/mpi/service.h"

/* A request whose answer has to wait. */
struct pmi_parked {
    const struct pmi_command *command; /* NULL if there is none */
    struct pmi_request request;
};

struct pmi_client {
    ev_io watcher; /* its descriptor is -1 when closed */
    struct pmi *pmi;
    uint32_t task;
    enum pmi_version version;
    struct buffer in, out;
    struct pmi_parked at_barrier, for_attribute;
};

struct pmi {
    struct mpi *mpi;
    const char *job_name;
    struct pmi_client *clients; /* by task */
    struct keys keys, node_attributes;
    struct buffer new_keys, arriving_keys; /* as keys_put_all takes them */
    uint32_t at_barrier;
    char *mapping; /* made when it is first asked for; empty if it is too long */
};

struct pmi *pmi_new(struct mpi *mpi);
void pmi_destroy(struct pmi *pmi);

/* Sets *fd to the task's end. */
int pmi_connect(struct pmi *pmi, uint32_t task, int *fd, struct error *error);
void pmi_add_variables(const struct pmi *pmi, uint32_t task, struct environment *environment);
void pmi_forget_variables(struct environment *environment);

/* Takes what a task sent before it exited. */
void pmi_drain(struct pmi *pmi, uint32_t task);
void pmi_take_exit(struct pmi *pmi, uint32_t task);
void pmi_take_barrier(struct pmi *pmi, const struct mpi_note *note);

/* For pmi_commands.c: */
void pmi_enter_barrier(struct pmi_client *client);
void pmi_flush(struct pmi_client *client);

/* From it. Fails if the client has broken the protocol. It may take the request. */
int pmi_command_run(struct pmi_client *client, struct pmi_request *request, struct error *error);
/* Answers the request, if there is one and it now can be. */
void pmi_command_resume(struct pmi_client *client, struct pmi_parked *parked);
