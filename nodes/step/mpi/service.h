/* What the parts of this folder share. */
#pragma once

#include "nodes/step/supervisor.h"
#include "schemas/values/mpi.h"

enum rank_state {
    RANK_OUTSIDE, /* it has not yet called MPI_Init */
    RANK_JOINED,
    RANK_LEFT, /* it has finalized, and a script may run another program that joins again */
};

struct mpi {
    struct supervisor *supervisor;
    struct arena arena;
    struct mpi_world world;
    const char *node_name; /* as the world has it */
    bool aborted;
    enum rank_state *states;  /* by task */
    struct pmi *pmi;          /* NULL if it is not served */
    struct pmix_server *pmix; /* likewise */
};

uint32_t mpi_rank_of(const struct mpi *mpi, uint32_t task);

/* Nobody waits for the only rank of a world, and its task may be somebody's shell, which must
 * outlive a program that fails. */
static inline bool mpi_is_solitary(const struct mpi *mpi)
{
    return mpi->world.task_nodes_count == 1;
}

/* Towards the other nodes. The data may have any size. */
void mpi_send(struct mpi *mpi, const struct mpi_note *note);

/* Has srun end the step on every node, and exit with the status unless that is zero. */
void mpi_abort(struct mpi *mpi, uint32_t status, const char *format, ...) PRINTF_LIKE(3, 4);
void mpi_abort_for_rank(struct mpi *mpi, uint32_t rank, uint32_t status, const char *message);
/* Aborts if a task has exited, and so will never come to where others wait for it. */
void mpi_abort_for_absence(struct mpi *mpi, uint32_t task);
