// Messages that are allowed to fail.
#pragma once

#include "mpi/world.h"

// Sends `out` to the next rank, and fills `in` from the one before. False if MPI reports an error, or has not
// finished after so many seconds; it may then still use both buffers.
bool hy_world_try_ring(const hy_world *world, const void *out, void *in, int bytes, double seconds);

// False if some rank has not got here after so many seconds. The world must then be neither used nor left.
bool hy_world_try_wait(const hy_world *world, double seconds);
