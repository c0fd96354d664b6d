// Which arrays a formula may read where it stands, and at which offsets.
#pragma once

#include "lower/formula/scope.h"
#include "lower/graph/indexing.h"
#include "lower/graph/shift.h"

hy_array_ref hy_named_array(hy_scope *s, const hy_formula *name); // without a name if it is none
int hy_ref_length(const hy_array_ref *ref);                       // 0 if it is no list
hy_array_ref hy_ref_item(const hy_array_ref *ref, int index);
hy_array_use hy_use_part(hy_scope *s, hy_span at, const hy_array_ref *ref,
                         int part); // not of a list in braces

hy_value hy_read_array(hy_scope *s, hy_span at, hy_array_use use);
hy_value hy_read_arrays(hy_scope *s, hy_span at, const hy_array_ref *ref);

// Offsets or indices, with a list standing for its entries. Those past the last axis are only counted.
typedef struct {
    int count;
    hy_value value[HY_MAX_AXES];
    hy_span at[HY_MAX_AXES];
} hy_subscripts;

// For `formula`, which is value[...]. An array takes one offset for each of its axes, and any other value may
// also take one for each of the stage's. The check comes first.
void hy_check_place_of_offsets(hy_scope *s, const hy_formula *formula);
void hy_take_shape_for_offsets(hy_scope *s, const hy_shape *shape); // in a [reduce]
hy_value hy_read_at_offsets(hy_scope *s, const hy_formula *formula, const hy_array_ref *ref,
                            const hy_subscripts *offsets);
hy_value hy_shift_value(hy_scope *s, const hy_formula *formula, hy_value value, const hy_subscripts *offsets);

// For `call`, which is at() or interp(). The check rejects what is certain to fail.
hy_element hy_element_of(hy_scope *s, const hy_formula *call, int version, int axes,
                         const hy_subscripts *indices);
void hy_check_element(hy_scope *s, hy_array_use use, const hy_element *element, const hy_subscripts *indices);
hy_value hy_read_elements(hy_scope *s, const hy_formula *call, const hy_array_ref *ref,
                          const hy_subscripts *indices);
hy_value hy_read_entries(hy_scope *s, const hy_formula *call, hy_value table, const hy_subscripts *indices);
