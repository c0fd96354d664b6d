// From the config's file to a checked program, on every rank.
#pragma once

#include "base/log.h"
#include "io/file/manifest.h"
#include "lower/lower.h"
#include "mpi/world.h"

// Collective. Rank 0 alone reads the config, looks into the inputs and lists them. NULL on error.
hy_program *hy_program_load(const hy_world *world, const hy_options *options, hy_log *log,
                            hy_manifest *inputs, hy_arena *arena, hy_error *error);
