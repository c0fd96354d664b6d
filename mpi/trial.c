#include "mpi/trial.h"

#include "base/clock.h"
#include "mpi/communicator.h"
#include "mpi/library.h"

bool hy_world_try_ring(const hy_world *world, const void *out, void *in, int bytes, double seconds) {
    MPI_Comm ring; // of its own, so that a message which comes late meets no other
    MPI_Comm_dup(hy_mpi_of(world), &ring);
    MPI_Comm_set_errhandler(ring, MPI_ERRORS_RETURN);
    MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    int before = (world->rank + world->size - 1) % world->size, next = (world->rank + 1) % world->size,
        done = 0;
    bool sound = MPI_Irecv(in, bytes, MPI_BYTE, before, HY_TAG_DATA, ring, &requests[0]) == MPI_SUCCESS &&
                 MPI_Isend(out, bytes, MPI_BYTE, next, HY_TAG_DATA, ring, &requests[1]) == MPI_SUCCESS;
    for (double end = hy_clock() + seconds; sound && !done && hy_clock() < end;)
        sound = MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE) == MPI_SUCCESS;
    if (requests[0] != MPI_REQUEST_NULL) MPI_Cancel(&requests[0]);
    for (int n = 0; n < 2; n++)
        if (requests[n] != MPI_REQUEST_NULL) MPI_Request_free(&requests[n]);
    MPI_Comm_free(&ring);
    return sound && done;
}

bool hy_world_try_wait(const hy_world *world, double seconds) {
    if (hy_mpi_has_ended()) return false;
    MPI_Request request;
    MPI_Ibarrier(hy_mpi_of(world), &request);
    int done = 0;
    for (double end = hy_clock() + seconds; !done && hy_clock() < end;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done;
}
