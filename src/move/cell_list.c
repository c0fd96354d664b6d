#include "move/cell_list.h"

#include "mpi/exchange.h"

#include <stdlib.h>
#include <string.h>

static hy_box entries(int64_t first, int64_t count) { return (hy_box){1, {{first, first + count}}}; }

void hy_cell_list_reserve(hy_cell_list *list, hy_pool *pool, int64_t count) {
    list->places.capacity = list->owned.capacity = count * (int64_t)sizeof(int64_t);
    hy_pool_reserve(pool, &list->places.memory, list->places.capacity, HY_MEMORY_PLAIN);
    hy_pool_reserve(pool, &list->owned.memory, list->owned.capacity, HY_MEMORY_PLAIN);
}

// A counting sort. Gives the first entry of each owner, and then their number.
static int64_t *sort_by_owner(const hy_partition *partition, const hy_listed_cell *cells, int64_t count,
                              int64_t *numbers, int64_t *places, hy_arena *scratch) {
    const int ranks = hy_partition_ranks(partition);
    int *owners = HY_NEW(scratch, int, count);
    int64_t *firsts = HY_NEW(scratch, int64_t, ranks + 2);
    for (int64_t n = 0; n < count; n++) {
        const hy_box cell = hy_box_of_cell(&partition->shape, cells[n].cell);
        owners[n] = hy_partition_owner(partition, &cell);
        firsts[owners[n] + 2]++;
    }
    for (int rank = 0; rank < ranks; rank++) firsts[rank + 2] += firsts[rank + 1];
    for (int64_t n = 0; n < count; n++) {
        const int64_t entry = firsts[owners[n] + 1]++;
        numbers[entry] = cells[n].cell;
        places[entry] = cells[n].place;
    }
    return firsts;
}

hy_requests hy_cell_list_route(hy_cell_list *list, hy_process *process, const hy_partition *partition,
                               const hy_listed_cell *cells, int64_t count) {
    const hy_world *world = process->world;
    hy_move *move = &list->move;
    hy_arena scratch = {0};
    int64_t *numbers = HY_NEW(&scratch, int64_t, count), *places = HY_NEW(&scratch, int64_t, count);
    const int64_t *firsts = sort_by_owner(partition, cells, count, numbers, places, &scratch),
                  word = sizeof *numbers;
    hy_buffer_upload(&list->places, process, places, count * word);

    hy_move_clear(move);
    move->is_list = true;
    hy_messages asked = {0};
    for (int owner = 0; owner < world->size; owner++) {
        const hy_box box = entries(firsts[owner], firsts[owner + 1] - firsts[owner]);
        if (hy_box_is_empty(&box)) continue;
        HY_APPEND(&scratch, asked,
                  (hy_message){owner, (char *)(numbers + firsts[owner]), hy_box_cells(&box) * word});
        if (owner != world->rank) HY_APPEND(&process->arena, move->in, (hy_route){owner, box, box});
    }

    const hy_messages heard = hy_exchange_unexpected(world, &asked, &scratch);
    hy_requests requests = {0};
    HY_EACH (message, heard) requests.count += message->bytes / word;
    list->count = count;
    list->owned_count = requests.count;
    requests.cells = hy_allocate((size_t)requests.count + 1, sizeof *requests.cells);
    // Its own come last, so that those which are sent lie in one stretch.
    int64_t first = 0;
    for (int own = 0; own < 2; own++)
        HY_EACH (message, heard) {
            if ((message->peer == world->rank) != own) continue;
            const hy_box box = entries(first, message->bytes / word);
            memcpy(requests.cells + first, message->data, (size_t)message->bytes);
            hy_routes *routes = own ? &move->own : &move->out;
            HY_APPEND(
                &process->arena, *routes,
                (hy_route){message->peer, box, own ? entries(firsts[world->rank], hy_box_cells(&box)) : box});
            first = box.along[0].end;
        }
    hy_arena_free(&scratch);
    return requests;
}
