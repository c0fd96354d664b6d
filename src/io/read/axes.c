#include "io/read/axes.h"

#include "io/read/axis_values.h"
#include "io/read/source.h"

void hy_axes_describe(const hy_source *source, hy_dimension dimensions[HY_MAX_AXES]) {
    hy_subset array = hy_subset_open(source);
    for (int n = 0; array.dataset >= 0 && n < array.cells.shape.axes; n++)
        dimensions[n] = hy_dimension_of(&array, n);
    hy_handle_close(&array.dataset);
}

bool hy_axes_read(const hy_source *source, int axis, bool auxiliary, hy_arena *arena, hy_axis_values *read,
                  hy_error *error) {
    hy_coordinates coordinates = hy_coordinates_of_source(source, axis, auxiliary);
    bool done = hy_axis_values_read(&coordinates, arena, read);
    hy_handle_close(&coordinates.values);
    return done || hy_source_refuse(source, error, "has coordinates along '%s' that cannot be read",
                                    source->dimensions[axis].name);
}
