#include "schemas/values/mpi.h"

#include "schemas/base/text.h"

int mpi_type_parse(const char *text, enum mpi_type *out, struct error *error)
{
    /* Slurm has a plugin for each release of PMIx; one server here speaks to clients of all. */
    static const struct {
        const char *names;
        enum mpi_type type;
    } types[] = {
        { "none,openmpi", MPI_TYPE_NONE },
        { "pmi2", MPI_TYPE_PMI2 },
        { "pmix,pmix_v2,pmix_v3,pmix_v4,pmix_v5,pmix_v6", MPI_TYPE_PMIX },
    };
    const char *name = text_after(text, "mpi/");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (text_list_has(types[i].names, name ? name : text)) {
            *out = types[i].type;
            return 0;
        }
    }
    return fail(error, ERROR_CODE_INVALID, "Invalid MPI type '%s'; write none, pmi2 or pmix", text);
}

void mpi_note_split(const struct mpi_note *note, mpi_note_sender *send, void *context)
{
    struct mpi_note piece = *note;
    struct bytes rest = note->data;
    for (; rest.size > MAX_MPI_PIECE; rest.data += MAX_MPI_PIECE, rest.size -= MAX_MPI_PIECE) {
        piece.data = bytes_of(rest.data, MAX_MPI_PIECE);
        piece.more = true;
        send(context, &piece);
    }
    piece.data = rest;
    piece.more = note->more;
    send(context, &piece);
}
