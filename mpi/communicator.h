// What only mpi/ sees of a world.
#pragma once

#include "mpi/world.h"

#include <mpi.h>

struct hy_communicator {
    MPI_Comm handle;
    unsigned unexpected_rounds; // of hy_exchange_unexpected
};

enum { HY_TAG_DATA, HY_TAG_HALO, HY_TAG_TICKET, HY_TAG_REPORT, HY_TAG_UNEXPECTED /* and the next */ };

enum { HY_LONGEST_MESSAGE = 1 << 30 }; // bytes; MPI counts in int

static inline MPI_Comm hy_mpi_of(const hy_world *world) { return world->communicator->handle; }

static inline int hy_next_message_bytes(int64_t bytes, int64_t done) {
    return (int)(bytes - done < HY_LONGEST_MESSAGE ? bytes - done : HY_LONGEST_MESSAGE);
}
