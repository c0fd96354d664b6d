// What --check says of a stencil's exchanges.
#pragma once

#include "exec/ready_stage.h"

// A line for the rank in the middle of the field, if it exchanges anything in a pass.
void hy_halos_print(const hy_runtime *runtime, const hy_ready_stage *ready, int indent);
