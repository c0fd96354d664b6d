// Gives every axis in the output a dimension, without which xarray will not open a group. This comes last,
// when all the user's names are known. If a dimension's name is taken, by the user or by a different
// dimension, it becomes NAME_2, NAME_3, ...
#pragma once

#include "io/write/origins.h"

void hy_dimensions_attach(const hy_origins *origins);
