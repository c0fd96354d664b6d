#include "move/packer.h"

#include "kernel/pack.h"

#include <stddef.h>
#include <string.h>

enum { MOST_ITEMS = HY_WORDS * sizeof(hy_word) / sizeof(hy_pack_copy), BLOCKS_WORTH_A_THREAD = 16 };

void hy_packer_start(hy_packer *packer, hy_device *device, const hy_kernel *kernel, hy_queue queue) {
    packer->device = device;
    packer->kernel = kernel;
    packer->queue = queue;
    memset(&packer->arguments, 0, offsetof(hy_arguments, word));
}

static hy_pack_copy *items_of(hy_packer *packer) { return (hy_pack_copy *)packer->arguments.word; }

static hy_pack_copy item_of_box(const hy_view *to, const hy_view *from, const hy_box *box) {
    hy_pack_copy copy = {(uintptr_t)hy_view_address(to, box), (uintptr_t)hy_view_address(from, box),
                         .length = {1, 1, 1, hy_range_length(box->along[box->axes - 1]) * to->cell_bytes}};
    for (int axis = 0, own = HY_MAX_AXES - box->axes; axis < box->axes - 1; axis++, own++) {
        copy.length[own] = hy_range_length(box->along[axis]);
        copy.to_stride[own] = to->layout.stride[axis] * to->cell_bytes;
        copy.from_stride[own] = from->layout.stride[axis] * to->cell_bytes;
    }
    return copy;
}

// Each cell is a line of its own.
static hy_pack_copy item_of_list(const hy_view *to, const hy_view *from, const hy_box *box) {
    const int64_t first = box->along[0].first, size = to->cell_bytes;
    return (hy_pack_copy){to->places ? to->origin : (uintptr_t)hy_view_address(to, box),
                          from->places ? from->origin : (uintptr_t)hy_view_address(from, box),
                          .length = {1, 1, hy_box_cells(box), size},
                          {0, 0, to->layout.stride[0] * size},
                          {0, 0, from->layout.stride[0] * size},
                          to->places ? to->places + first : NULL,
                          from->places ? from->places + first : NULL};
}

// The lines come in bytes, and leave in the widest unit that divides every address.
static void choose_unit(hy_pack_copy *copy) {
    uint64_t low_bits = copy->to | copy->from | (uint64_t)copy->length[3] | 16;
    for (int axis = 0; axis < 3; axis++)
        low_bits |= (uint64_t)(copy->to_stride[axis] | copy->from_stride[axis]);
    copy->unit = (int64_t)(low_bits & -low_bits);
    copy->length[3] /= copy->unit;
}

static bool goes_on(uint64_t address, const int64_t *places, int64_t stride, int64_t count,
                    uint64_t next_address, const int64_t *next_places) {
    return places ? next_address == address && next_places == places + count
                  : !next_places && next_address == address + (uint64_t)(count * stride);
}

// A list for hundreds of ranks mostly lies in one stretch at both ends, and so takes one launch.
static bool continues(const hy_pack_copy *copy, const hy_pack_copy *next) {
    return copy->length[0] * copy->length[1] == 1 && next->length[0] * next->length[1] == 1 &&
           copy->unit == next->unit && copy->length[3] == next->length[3] &&
           copy->to_stride[2] == next->to_stride[2] && copy->from_stride[2] == next->from_stride[2] &&
           goes_on(copy->to, copy->to_places, copy->to_stride[2], copy->length[2], next->to,
                   next->to_places) &&
           goes_on(copy->from, copy->from_places, copy->from_stride[2], copy->length[2], next->from,
                   next->from_places);
}

static void add_item(hy_packer *packer, hy_pack_copy copy) {
    hy_pack_copy *copies = items_of(packer);
    int64_t *count = &packer->arguments.end;
    choose_unit(&copy);
    if (*count && continues(&copies[*count - 1], &copy)) {
        copies[*count - 1].length[2] += copy.length[2];
    } else {
        if (*count == MOST_ITEMS) hy_packer_flush(packer);
        copies[(*count)++] = copy;
    }
    hy_pack_copy *last = &copies[*count - 1];
    const int64_t units = last->length[0] * last->length[1] * last->length[2] * last->length[3];
    last->end_block =
        (*count > 1 ? last[-1].end_block : 0) + hy_divide_up(units, (int64_t)HY_PACK_THREADS * HY_PACK_ITEMS);
}

void hy_packer_copy(hy_packer *packer, hy_view to, hy_view from, const hy_box *box) {
    if (hy_box_is_empty(box)) return;
    if (to.is_list || from.is_list)
        add_item(packer, item_of_list(&to, &from, box));
    else if (packer->kernel && !to.on_host && !from.on_host)
        add_item(packer, item_of_box(&to, &from, box));
    else
        hy_view_copy(packer->device, packer->queue, to, from, box);
}

void hy_packer_flush(hy_packer *packer) {
    if (!packer->arguments.end) return;
    int64_t blocks = items_of(packer)[packer->arguments.end - 1].end_block;
    if (!packer->device->info.card.is_gpu) blocks = hy_divide_up(blocks, BLOCKS_WORTH_A_THREAD);
    packer->device->launch(packer->device, packer->queue, packer->kernel, blocks, &packer->arguments);
    packer->arguments.end = 0;
}
