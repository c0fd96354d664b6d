// One launch copies many boxes and lists of cells. This header is also compiled into that kernel.
#pragma once

#include "kernel/launch.h"

// A launch's words hold `end` of these.
typedef struct __attribute__((may_alias)) {
    uint64_t to, from;
    int64_t unit;      // bytes that are moved as one: 4, 8 or 16
    int64_t length[4]; // the last counts units, which lie side by side
    int64_t to_stride[3], from_stride[3];
    const int64_t *to_places, *from_places; // of a list, or NULL: they stand for the index along axis 2
    int64_t end_block; // of the GPU's thread blocks that work on it and on those before it
} hy_pack_copy;

enum { HY_PACK_THREADS = 256, HY_PACK_ITEMS = 4 };

typedef struct {
    uint64_t to, from;
} hy_pack_line;

HY_INLINE bool hy_pack_is_list(const hy_pack_copy *copy) { return copy->to_places || copy->from_places; }

HY_INLINE hy_pack_line hy_pack_find_line(const hy_pack_copy *copy, uint64_t number) {
    hy_pack_line line = {copy->to, copy->from};
    if (hy_pack_is_list(copy)) {
        line.to +=
            (copy->to_places ? (uint64_t)copy->to_places[number] : number) * (uint64_t)copy->to_stride[2];
        line.from += (copy->from_places ? (uint64_t)copy->from_places[number] : number) *
                     (uint64_t)copy->from_stride[2];
        return line;
    }
    for (int axis = 2; axis >= 0; axis--) {
        const uint64_t rest = axis ? number / (uint64_t)copy->length[axis] : 0,
                       index = number - rest * (uint64_t)copy->length[axis];
        line.to += index * (uint64_t)copy->to_stride[axis];
        line.from += index * (uint64_t)copy->from_stride[axis];
        number = rest;
    }
    return line;
}
