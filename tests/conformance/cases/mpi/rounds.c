/* Sums the ranks again and again. The first rank prints a numbered line each time, until the file
 * that the argument names exists. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    enum { PAUSE_US = 50000 };
    int rank, sum, stops = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 1; !stops; round++) {
        MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (rank == 0) {
            printf("round %d sum %d\n", round, sum);
            fflush(stdout);
            stops = access(argv[1], F_OK) == 0;
        }
        MPI_Bcast(&stops, 1, MPI_INT, 0, MPI_COMM_WORLD);
        usleep(PAUSE_US);
    }
    return MPI_Finalize();
}
