#include "array/packer.h"

#include "kernel/pack.h"

enum { MOST_ITEMS = HY_WORDS * sizeof(hy_word) / sizeof(hy_pack_item), BLOCKS_WORTH_A_THREAD = 16 };

static hy_pack_item *next_item(hy_packer *packer) {
    return (hy_pack_item *)packer->arguments.word + packer->arguments.end;
}

void hy_packer_copy(hy_packer *packer, hy_view to, hy_view from, const hy_box *box) {
    if (packer->arguments.end == MOST_ITEMS) hy_packer_flush(packer);
    const int64_t line_bytes = hy_range_length(box->along[box->axes - 1]) * to.cell_bytes;
    hy_pack_item item = {(uintptr_t)hy_view_address(&to, box), (uintptr_t)hy_view_address(&from, box),
                         .length = {1, 1, 1}};
    uint64_t low_bits = item.to | item.from | (uint64_t)line_bytes | 16;
    int64_t lines = 1;
    for (int axis = 0, own = HY_MAX_AXES - box->axes; axis < box->axes - 1; axis++, own++) {
        lines *= item.length[own] = hy_range_length(box->along[axis]);
        item.to_stride[own] = to.layout.stride[axis] * to.cell_bytes;
        item.from_stride[own] = from.layout.stride[axis] * to.cell_bytes;
        low_bits |= (uint64_t)(item.to_stride[own] | item.from_stride[own]);
    }
    item.unit = (int64_t)(low_bits & -low_bits);
    item.length[3] = line_bytes / item.unit;
    item.end_block = (packer->arguments.end ? next_item(packer)[-1].end_block : 0) +
                     hy_divide_up(lines * item.length[3], (int64_t)HY_PACK_THREADS * HY_PACK_WAYS);
    *next_item(packer) = item;
    packer->arguments.end++;
}

void hy_packer_flush(hy_packer *packer) {
    if (!packer->arguments.end) return;
    int64_t blocks = next_item(packer)[-1].end_block;
    if (!packer->device->info.card.is_gpu) blocks = hy_divide_up(blocks, BLOCKS_WORTH_A_THREAD);
    packer->device->launch(packer->device, packer->queue, packer->kernel, blocks, &packer->arguments);
    packer->arguments.end = 0;
}
