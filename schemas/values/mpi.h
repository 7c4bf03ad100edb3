/* What srun, supervisors and sluice-pmix agree on about MPI, besides schemas/mpi.schema. */
#pragma once

#include "schemas/base/bytes.h"
#include "schemas/base/error.h"

/* Fences of all ranks. One of some ranks has a hash of their numbers for its key. */
enum { MPI_KEY_PMI_BARRIER, MPI_KEY_PMIX_WORLD };

#define MPI_ADVICE_NO_WORLD "if the tasks are separate programs, use srun --mpi=none"

/* A value of --mpi or MpiDefault. */
int mpi_type_parse(const char *text, enum mpi_type *out, struct error *error);

typedef void mpi_note_sender(void *context, const struct mpi_note *note);

/* Sends a note whose data has any size, as one or more that are within MAX_MPI_PIECE. */
void mpi_note_split(const struct mpi_note *note, mpi_note_sender *send, void *context);
