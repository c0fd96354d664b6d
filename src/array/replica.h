// A copy of a field on every rank: of all of it, or of the part that is broadcast to the rank's block of a
// sweep.
#pragma once

#include "array/arrays.h"

typedef struct hy_replica {
    hy_local_array *field;
    const hy_operand *operand; // that reads a part; NULL for all
    hy_partition cells;        // of that sweep
    hy_halo_size halo;         // around its blocks
    hy_view view;
    hy_move move;
    int64_t copied_after; // so many changes of the field; -1 for never
} hy_replica;

// These are not collective. Sweeps that need the same cells share one.
hy_replica *hy_replica_of(hy_arrays *arrays, int array);
hy_replica *hy_replica_for(hy_arrays *arrays, const hy_partition *cells, const hy_operand *operand,
                           const hy_halo_size *halo); // NULL if the operand reads the field's own block
double hy_replica_bytes(const hy_replica *replica);
void hy_replica_allocate(hy_replica *replica, hy_process *process);
hy_view hy_replica_view(const hy_replica *replica);

void hy_replica_refresh(hy_replica *replica, hy_arrays *arrays);
