#include "array/halo.h"

#include <stdlib.h>

enum { PARCEL_ALIGNMENT = 16 };

static bool is_in_slabs(const hy_halo *halo) { return hy_partition_is_slabs(&halo->field->partition); }

// A slab's parcels are one stretch of memory each, and travel with their padding.
static int64_t bytes_of(const hy_halo *halo, const hy_box *box) {
    if (is_in_slabs(halo)) return hy_range_length(box->along[0]) * halo->field->row_bytes;
    return hy_round_up(hy_box_cells(box) * hy_type_size(halo->field->array->type), PARCEL_ALIGNMENT);
}

static void add_parcels(hy_halo *halo, const hy_halo_size *size) {
    const hy_partition *partition = &halo->field->partition;
    const int ranks = halo->exchange.world->size;
    hy_box *wanted = hy_allocate((size_t)ranks, sizeof *wanted);
    for (int rank = 0; rank < ranks; rank++) wanted[rank] = hy_block_with_halo(partition, rank, size);
    hy_exchange_add(&halo->exchange, partition, (hy_wanted){wanted});
    free(wanted);
}

hy_halo hy_halo_of(hy_darray *field, const hy_halo_size *size, const hy_world *world, hy_arena *arena) {
    hy_halo halo = {field, *size, hy_exchange_empty(world, arena), -1};
    if (size->corners) add_parcels(&halo, size);
    for (int axis = 0; axis < HY_MAX_AXES && !size->corners; axis++) {
        hy_halo_size faces = {.periodic = size->periodic};
        faces.depth[axis] = size->depth[axis];
        if (faces.depth[axis]) add_parcels(&halo, &faces);
    }
    HY_EACH (parcel, halo.exchange.in) parcel->bytes = bytes_of(&halo, &parcel->box);
    HY_EACH (parcel, halo.exchange.out) parcel->bytes = bytes_of(&halo, &parcel->box);
    return halo;
}

int hy_halo_rows_to_spare(const hy_halo *halo, int needed) {
    const hy_halo_size *size = &halo->size, *fresh = &halo->field->fresh;
    if (halo->fetched_after == halo->field->changes) return size->depth[0] - needed;
    bool covers = !(size->periodic & ~fresh->periodic) && fresh->corners >= size->corners;
    for (int axis = 1; axis < HY_MAX_AXES; axis++) covers &= fresh->depth[axis] >= size->depth[axis];
    return covers ? fresh->depth[0] - needed : -1;
}

// Each plain copy costs a GPU a launch, and a small field that wraps would spend most of its time on those.
bool hy_halo_needs_kernel(const hy_halo *halo, const hy_card *card) {
    return !is_in_slabs(halo) || (card->is_gpu && halo->exchange.world->size == 1);
}

static void copy(const hy_halo *halo, hy_packer *packer, hy_view to, hy_view from, const hy_box *box) {
    if (hy_halo_needs_kernel(halo, &packer->device->info.card))
        hy_packer_copy(packer, to, from, box);
    else
        hy_device_copy(packer->device, packer->queue, hy_view_address(&to, box), hy_view_address(&from, box),
                       bytes_of(halo, box));
}

void hy_halo_pack(const hy_halo *halo, hy_links *links, hy_packer *packer) {
    const hy_view held = hy_darray_view(halo->field);
    HY_EACH (parcel, halo->exchange.own)
        copy(halo, packer, held, hy_view_renumbered(held, &parcel->source, &parcel->box), &parcel->box);
    HY_EACH (parcel, halo->exchange.out) {
        char *place = hy_link_put(hy_link_to(links, parcel->peer), parcel->bytes);
        copy(halo, packer, hy_view_dense(place, &parcel->box, held.cell_bytes), held, &parcel->box);
    }
    HY_EACH (parcel, halo->exchange.in) hy_link_count(hy_link_to(links, parcel->peer), 0, parcel->bytes);
}

void hy_halo_unpack(hy_halo *halo, hy_links *links, hy_packer *packer) {
    const hy_view held = hy_darray_view(halo->field);
    HY_EACH (parcel, halo->exchange.in) {
        const char *place = hy_link_take(hy_link_to(links, parcel->peer), parcel->bytes);
        if (place)
            copy(halo, packer, held, hy_view_dense(place, &parcel->box, held.cell_bytes), &parcel->box);
    }
    halo->field->fresh = halo->size;
    halo->fetched_after = halo->field->changes;
}
