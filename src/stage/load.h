// From the config's file to a checked program, on every rank.
#pragma once

#include "base/log.h"
#include "mpi/world.h"
#include "program/program.h"

// Collective. Rank 0 alone reads the config and looks into the inputs. NULL on error.
const hy_program *hy_program_load(const hy_world *world, const hy_options *options, hy_log *log,
                                  hy_arena *arena, hy_error *error);
