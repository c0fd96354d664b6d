// The ghost cells of one field: which parcels fill them, and how those get into messages and out again.
#pragma once

#include "array/arrays.h"
#include "array/packer.h"

typedef struct {
    hy_darray *field;
    hy_halo_size size;
    hy_exchange exchange;
    int64_t fetched_after; // so many changes of the field; -1 for never
} hy_halo;

// Nothing here is collective. This plans for the rank of `world`.
hy_halo hy_halo_of(hy_darray *field, const hy_halo_size *size, const hy_world *world, hy_arena *arena);

// Up-to-date rows beyond the `needed` on each side, if all else of it is up to date too; else negative.
int hy_halo_rows_to_spare(const hy_halo *halo, int needed);

bool hy_halo_needs_kernel(const hy_halo *halo, const hy_card *card); // the packer's
void hy_halo_pack(const hy_halo *halo, hy_links *links, hy_packer *packer);
void hy_halo_unpack(hy_halo *halo, hy_links *links, hy_packer *packer);
