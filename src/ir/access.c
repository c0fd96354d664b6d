#include "ir/access.h"

#include <stdlib.h>

hy_access hy_access_own(int axes) {
    hy_access access = {0};
    for (int own = 0; own < axes; own++) access.index[own].axis = (int8_t)(own - axes);
    return access;
}

int hy_access_offset(const hy_access *access, int space_axes, int axis) {
    for (int own = 0; own < HY_MAX_AXES; own++)
        if (access->index[own].axis == axis - space_axes) return access->index[own].offset;
    return 0;
}

hy_reach hy_access_reach(const hy_access *access, int space_axes) {
    hy_reach reach = {0};
    for (const hy_index *index = access->index; index < access->index + HY_MAX_AXES; index++)
        if (index->offset)
            reach.cells[space_axes + index->axis][index->offset > 0] = (int8_t)abs(index->offset);
    return reach;
}

bool hy_access_is_shifted(const hy_access *access) {
    for (int own = 0; own < HY_MAX_AXES; own++)
        if (access->index[own].offset) return true;
    return false;
}
