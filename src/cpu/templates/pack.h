// Copies boxes on a CPU. Each worker takes a share of the lines of each.
#pragma once

#include "kernel/pack.h"

const int64_t hy_scratch_bytes = 0;

void hy_entry_point(const hy_arguments *arguments, int worker, int workers, void *scratch) {
    const hy_pack_copy *copies = (const hy_pack_copy *)arguments->word;
    for (const hy_pack_copy *copy = copies; copy < copies + arguments->end; copy++) {
        const int64_t lines = copy->length[0] * copy->length[1] * copy->length[2],
                      end = lines * (worker + 1) / workers;
        for (int64_t number = lines * worker / workers; number < end;) {
            hy_pack_line line = hy_pack_find_line(copy, number);
            do {
                __builtin_memcpy((void *)line.to, (const void *)line.from, copy->length[3] * copy->unit);
                line.to += copy->to_stride[2];
                line.from += copy->from_stride[2];
            } while (++number < end && number % copy->length[2] && !hy_pack_is_list(copy));
        }
    }
}
