// hyapp with its calls of MPI counted. Each rank prints its counts as it ends.
#include <mpi.h>
#include <stdio.h>

static long collectives, messages, bytes_sent;

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): MPI's names
#define COLLECTIVE(name, parameters, arguments)                                                              \
    int MPI_##name parameters {                                                                              \
        collectives++;                                                                                       \
        return PMPI_##name arguments;                                                                        \
    }

COLLECTIVE(Barrier, (MPI_Comm c), (c))
COLLECTIVE(Ibarrier, (MPI_Comm c, MPI_Request *r), (c, r))
COLLECTIVE(Bcast, (void *b, int n, MPI_Datatype t, int root, MPI_Comm c), (b, n, t, root, c))
COLLECTIVE(Allreduce, (const void *s, void *r, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c),
           (s, r, n, t, op, c))
COLLECTIVE(Allgather, (const void *s, int n, MPI_Datatype t, void *r, int m, MPI_Datatype u, MPI_Comm c),
           (s, n, t, r, m, u, c))
COLLECTIVE(Alltoall, (const void *s, int n, MPI_Datatype t, void *r, int m, MPI_Datatype u, MPI_Comm c),
           (s, n, t, r, m, u, c))
COLLECTIVE(Allgatherv,
           (const void *s, int n, MPI_Datatype t, void *r, const int *m, const int *at, MPI_Datatype u,
            MPI_Comm c),
           (s, n, t, r, m, at, u, c))

static void count_message(int count, MPI_Datatype type) {
    int size;
    PMPI_Type_size(type, &size);
    messages++;
    bytes_sent += (long)count * size;
}

int MPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm ranks) {
    count_message(count, type);
    return PMPI_Send(data, count, type, to, tag, ranks);
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm ranks,
              MPI_Request *request) {
    count_message(count, type);
    return PMPI_Isend(data, count, type, to, tag, ranks, request);
}

int MPI_Issend(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm ranks,
               MPI_Request *request) {
    count_message(count, type);
    return PMPI_Issend(data, count, type, to, tag, ranks, request);
}

int MPI_Finalize(void) {
    fprintf(stderr, "counted %ld collectives, %ld messages, %ld bytes\n", collectives, messages, bytes_sent);
    return PMPI_Finalize();
}
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
