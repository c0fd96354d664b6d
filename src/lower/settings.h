// The sections that hold plain values.
#pragma once

#include "lower/graph/builder.h"

void hy_evaluate_parameters(hy_builder *b); // [params], from the top down
void hy_read_settings(hy_builder *b);       // [run], and the options that override it
void hy_check_split(hy_builder *b);         // once the arrays have their shapes
