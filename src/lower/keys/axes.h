// The key `axis`, whose items are numbers or the names of dimensions.
#pragma once

#include "lower/formula/scope.h"

hy_given_axes hy_read_reduce_axes(hy_builder *b, const hy_entry *key); // each reduction looks the names up

// A name is looked up in the arrays that the statements name.
int hy_read_scan_axis(hy_builder *b, const hy_entry *key, const hy_shape *shape, const hy_statement *first);
