// The ghost cells of one field, and the move that fills them.
#pragma once

#include "array/arrays.h"

typedef struct {
    hy_local_array *field;
    hy_halo_size size;
    hy_move move;
    int64_t fetched_after; // so many changes of the field; -1 for never
} hy_halo;

// Nothing here is collective.
hy_halo hy_halo_of(hy_local_array *field, const hy_halo_size *size, int rank, hy_arena *arena);

// Up-to-date rows beyond the `needed` on each side, if all else of it is up to date too; else negative.
int hy_halo_rows_to_spare(const hy_halo *halo, int needed);

void hy_halo_send(hy_halo *halo, hy_mover *mover); // it counts as up to date from then on
