// Holds the number of ranks against [run] split. A check may plan for ranks that it has not started.
#pragma once

#include "device/process.h"
#include "ir/program.h"

// `planned` takes the place of the process's world if so, and must last as long.
bool hy_ranks_settle(hy_process *process, const hy_program *program, const hy_options *options,
                     hy_world *planned);
