// Copies boxes on a CPU. Each worker takes a share of the lines of each.
#pragma once

#include "kernel/pack.h"

const int64_t hy_scratch_bytes = 0;

void hy_entry_point(const hy_arguments *arguments, int worker, int workers, void *scratch) {
    const hy_pack_item *items = (const hy_pack_item *)arguments->word;
    for (const hy_pack_item *item = items; item < items + arguments->end; item++) {
        const int64_t lines = item->length[0] * item->length[1] * item->length[2],
                      end = lines * (worker + 1) / workers;
        for (int64_t number = lines * worker / workers; number < end;) {
            hy_pack_line line = hy_pack_find_line(item, number);
            do {
                __builtin_memcpy((void *)line.to, (const void *)line.from, item->length[3] * item->unit);
                line.to += item->to_stride[2];
                line.from += item->from_stride[2];
            } while (++number < end && number % item->length[2] && !hy_pack_is_list(item));
        }
    }
}
