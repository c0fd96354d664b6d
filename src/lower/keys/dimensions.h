// [dimension] sections, and the `shape` that names dimensions.
#pragma once

#include "lower/formula/scope.h"

void hy_read_dimensions(hy_builder *b);

// The arrays whose dimensions a `shape` names, each as a key with that value, up to a NULL.
const hy_entry **hy_models_of_shape(hy_builder *b, const hy_entry *shape);

// Once those have their shapes. Gives the dimensions, or NULL if the key names none.
hy_source *hy_read_shape(hy_builder *b, const hy_entry *entry, hy_shape *shape);

// Gives them to the array. It keeps those of its file along any other axes.
void hy_name_axes(hy_array *array, hy_source *dimensions);
