// How threads share the lines of a reduction along axes. A team of threads takes an output, and so may the
// teams of several blocks, each as one part.
#pragma once

#include "kernel/templates/lines.h"

constexpr int TEAMS = HY_THREADS / HY_TEAM, STRIDE = HY_PARTS * HY_TEAM;

struct Seat {
    int team, member, part; // the first is within the block
    int64_t nth_group, output;
    bool exists; // else it has the launch's first output

    // Threads next to each other read cells next to each other. So do groups along the last axis.
    Seat(const hy_arguments &arguments, int parts) {
        team = HY_LAST_KEPT ? threadIdx.x % TEAMS : threadIdx.x / HY_TEAM;
        member = HY_LAST_KEPT ? threadIdx.x / TEAMS : threadIdx.x % HY_TEAM;
        part = parts > 1 ? blockIdx.x % HY_PARTS : 0;
        const int64_t outputs = hy_count_outputs(&arguments), groups = hy_count_groups(&arguments);
        int64_t number = int64_t(parts > 1 ? blockIdx.x / HY_PARTS : blockIdx.x) * TEAMS + team;
        exists = number < outputs * groups;
        if (!exists) number = 0;
        nth_group = !HY_GROUPED ? 0 : HY_LAST_KEPT ? number / outputs : number % groups;
        output =
            hy_first_output(&arguments) + (HY_LAST_KEPT ? number - nth_group * outputs : number / groups);
    }
};

// How far apart consecutive cells of an output lie in such a layout, or 0 if that varies.
constexpr int64_t even_spacing(const int64_t *stride) {
    int64_t spacing = 0;
    for (int axis = HY_AXES - 1; axis >= 0; axis--) {
        if (!hy_along_stride[axis]) continue;
        if (!spacing) spacing = stride[axis];
        if (stride[axis] != spacing * hy_along_stride[axis]) return 0;
    }
    return spacing;
}
