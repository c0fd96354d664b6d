#include "exec/sweep/lookups.h"

#include "array/field.h"

#include <stdlib.h>

static int64_t most_entries(const hy_arrays *arrays, const hy_lookup *lookup) {
    return lookup->places.count * hy_box_cells(&arrays->at[lookup->places.at[0]].block);
}

hy_lookups hy_lookups_prepare(hy_engine *engine, const hy_sweep *sweep) {
    hy_arrays *arrays = engine->arrays;
    hy_lookups lookups = {0};
    HY_EACH (lookup, sweep->lookups)
        HY_APPEND(&engine->process->arena, lookups,
                  (hy_ready_lookup){
                      lookup, .list.move.cell_bytes = hy_type_size(arrays->at[lookup->array].array->type),
                      .routed_after = -1, .fetched_after = -1});
    HY_EACH (ready, lookups) {
        hy_cell_list_reserve(&ready->list, arrays->pool, most_entries(arrays, ready->lookup));
        hy_mover_request_kernel(&arrays->mover);
    }
    return lookups;
}

// The values lie in several arrays, so their places count from address 0. Gives the number of cells.
static int64_t list_cells(hy_arrays *arrays, const hy_lookup *lookup, hy_listed_cell *cells) {
    const double all = (double)hy_shape_cells(&arrays->at[lookup->array].array->shape);
    int64_t count = 0;
    for (int n = 0; n < lookup->places.count; n++) {
        const hy_darray *places = &arrays->at[lookup->places.at[n]];
        const hy_view values = hy_darray_view(&arrays->at[lookup->values.at[n]]);
        const int last = places->block.axes - 1;
        for (hy_box piece = {0}; hy_field_next_piece(places, &places->block, &piece);) {
            hy_field_download(arrays->process->device, places, &piece, arrays->staging);
            const double *number = (const double *)arrays->staging;
            const int64_t length = hy_range_length(piece.along[last]);
            for (hy_box line = {0}; hy_box_next_piece(&piece, length, &line);) {
                const int64_t first = (int64_t)(uintptr_t)hy_view_address(&values, &line) / values.cell_bytes;
                // Any other place fails the run, or counts for nothing.
                for (int64_t place = first; place < first + length; place++, number++)
                    if (*number >= 1 && *number <= all)
                        cells[count++] = (hy_listed_cell){(int64_t)*number - 1, place};
            }
        }
    }
    return count;
}

static void route(hy_arrays *arrays, hy_ready_lookup *ready) {
    const hy_darray *field = &arrays->at[ready->lookup->array];
    hy_listed_cell *cells = hy_allocate((size_t)most_entries(arrays, ready->lookup) + 1, sizeof *cells);
    const hy_requests asked = hy_cell_list_route(&ready->list, arrays->process, &field->partition, cells,
                                                 list_cells(arrays, ready->lookup, cells));
    for (int64_t n = 0; n < asked.count; n++) asked.cells[n] = hy_field_place(field, asked.cells[n]);
    hy_buffer_upload(&ready->list.owned, arrays->process, asked.cells,
                     asked.count * (int64_t)sizeof *asked.cells);
    free(asked.cells);
    free(cells);
}

void hy_lookups_fetch(hy_engine *engine, const hy_lookups *lookups, hy_mover *mover) {
    hy_arrays *arrays = engine->arrays;
    HY_EACH (ready, *lookups) {
        const hy_lookup *lookup = ready->lookup;
        const hy_darray *field = &arrays->at[lookup->array], *places = &arrays->at[lookup->places.at[0]];
        if (ready->routed_after != places->changes)
            route(arrays, ready);
        else if (ready->fetched_after == field->changes)
            continue;
        ready->routed_after = places->changes;
        ready->fetched_after = field->changes;
        const hy_cell_list *list = &ready->list;
        hy_mover_add(mover, &list->move, hy_view_of_list(0, list->places.memory, list->move.cell_bytes),
                     hy_view_of_list(field->origin, list->owned.memory, list->move.cell_bytes));
        HY_EACH (array, lookup->values) hy_darray_changed(&arrays->at[*array], false);
    }
}
