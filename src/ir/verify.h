// What the passes and the back ends take for granted in a program.
#pragma once

#include "ir/program.h"

void hy_program_verify(const hy_program *program, const char *after); // a breach aborts, and names that step
