// MPI's life in this process. Only starting it is collective.
#pragma once

#include <stdbool.h>

void hy_mpi_start(void);
// For a caller of libhyapp. MPI then ends with the process.
void hy_mpi_start_until_exit(void);
bool hy_mpi_has_started(void);
bool hy_mpi_has_ended(void);

// From now on a process that is forked off this one shares MPI with it, and must leave it alone.
void hy_mpi_claim(void);
bool hy_mpi_is_inherited(void);
