// What the launcher (mpirun, srun and the like) says in the environment. It can be asked before MPI has
// started.
#pragma once

#include "base/log.h"

int hy_launcher_local_rank(void); // -1 if it says nothing
int hy_launcher_host_gpus(void);  // likewise

// The local rank, checked against MPI's word on the whole job; or else a number that stands in for it.
int hy_launcher_place(int job_rank, int job_size);

// For a job in which `mpi`, the library's name, counts one rank. Warns if the launcher started several.
void hy_launcher_check_alone(const char *mpi, hy_log *log);
