#include "array/boxes.h"

#include "mpi/exchange.h"

#include <stdlib.h>

// A CPU sends cells from where they lie, with the padding between them, if there is little of that.
static bool travels_in_place(const hy_device *device, const hy_darray *field, const hy_box *box, bool back) {
    return !device->info.is_separate && !back &&
           8 * hy_layout_span(&field->layout, box) <= 9 * hy_box_cells(box);
}

static hy_view parcel_view(const hy_darray *field, const hy_parcel *parcel) {
    const int64_t size = hy_type_size(field->array->type);
    return parcel->bytes == hy_box_cells(&parcel->box) * size
               ? hy_view_dense(parcel->data, &parcel->box, size)
               : hy_view_at(parcel->data, &parcel->box, field->layout, size);
}

// Parcels lie in memory that is used again, since fresh pages would cost more than the copies.
static void place_parcels(hy_arrays *arrays, const hy_darray *field, hy_exchange *exchange, bool back) {
    hy_parcels *lists[] = {&exchange->out, &exchange->in};
    int64_t bytes = 0;
    for (int n = 0; n < 2; n++)
        HY_EACH (parcel, *lists[n]) {
            bool in_place = travels_in_place(arrays->process->device, field, &parcel->box, back);
            parcel->bytes =
                (in_place ? hy_layout_span(&field->layout, &parcel->box) : hy_box_cells(&parcel->box)) *
                hy_type_size(field->array->type);
            bytes += parcel->bytes;
        }
    if (bytes > arrays->parcel_bytes) {
        free(arrays->parcels);
        arrays->parcels = hy_reallocate(NULL, (size_t)(arrays->parcel_bytes = bytes));
    }
    bytes = 0;
    for (int n = 0; n < 2; n++)
        HY_EACH (parcel, *lists[n]) {
            parcel->data = arrays->parcels + bytes;
            bytes += parcel->bytes;
        }
}

static void move_boxes(hy_arrays *arrays, const hy_darray *field, hy_wanted wanted, hy_view own,
                       hy_device *holder, bool back) {
    hy_process *process = arrays->process;
    hy_device *device = process->device;
    const hy_view held = hy_darray_view(field);
    hy_arena arena = {0};
    hy_exchange exchange = hy_exchange_plan(process->world, &field->partition, wanted, &arena);
    if (back) hy_exchange_reverse(&exchange);
    place_parcels(arrays, field, &exchange, back);
    HY_EACH (parcel, exchange.out) {
        if (travels_in_place(device, field, &parcel->box, back))
            parcel->data = hy_view_address(&held, &parcel->box);
        else
            hy_view_copy(back ? holder : device, parcel_view(field, parcel), back ? own : held, &parcel->box);
    }
    if (exchange.out.count) device->finish(device, HY_QUEUE_MAIN);
    hy_exchange_begin(&exchange);

    const hy_box own_box = hy_wanted_by(wanted, process->world->rank),
                 in_block = hy_box_meet(&own_box, &field->block);
    HY_APPEND(&arena, exchange.own, (hy_parcel){.box = in_block, in_block});
    HY_EACH (parcel, exchange.own) {
        hy_view original = hy_view_renumbered(held, &parcel->source, &parcel->box);
        hy_view_copy(device, back ? original : own, back ? own : original, &parcel->box);
    }
    hy_exchange_end(&exchange);
    HY_EACH (parcel, exchange.in)
        hy_view_copy(back ? device : holder, back ? held : own, parcel_view(field, parcel), &parcel->box);
    device->finish(device, HY_QUEUE_MAIN);
    hy_arena_free(&arena);
}

void hy_boxes_fetch(hy_arrays *arrays, const hy_darray *field, hy_wanted wanted, hy_view own,
                    hy_device *holder) {
    move_boxes(arrays, field, wanted, own, holder, false);
}

void hy_boxes_give_back(hy_arrays *arrays, const hy_darray *field, hy_wanted wanted, hy_view own,
                        hy_device *holder) {
    move_boxes(arrays, field, wanted, own, holder, true);
}
