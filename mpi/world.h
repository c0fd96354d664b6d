// The ranks of a run. Calls are collective unless they say otherwise, and sizes have no 32-bit limit.
// A fault of MPI itself aborts the run.
#pragma once

#include "base/text.h"

#include <stdint.h>

typedef struct {
    int rank, size;
    struct hy_communicator *communicator;
    int job_rank, job_size; // among all that the launcher started
} hy_world;

hy_world hy_world_start(void);
void hy_world_end(hy_world *world);
// Copies of a caller's MPI_Comm, and of an MPI_Fint or else all ranks. Free them with hy_world_leave.
hy_world hy_world_copy(const void *communicator);
hy_world hy_world_copy_fortran(const void *handle);
hy_phrase hy_world_version(void);     // not collective
bool hy_world_takes_gpu_memory(void); // not collective

// The ranks of this host; those that give the same colour. Free them with hy_world_leave.
hy_world hy_world_of_host(const hy_world *world);
hy_world hy_world_split(const hy_world *world, int colour);
void hy_world_leave(hy_world *part);

// Gives every rank the error of the lowest rank that has one. True if none has.
bool hy_world_agree(const hy_world *world, hy_error *error);

void hy_world_wait(const hy_world *world); // for every rank to get here
void hy_world_broadcast(const hy_world *world, int from, void *data, int64_t bytes);
void hy_world_broadcast_text(const hy_world *world, int from, hy_text *text);
void hy_world_maximum(const hy_world *world, double *values, int count);
uint64_t hy_world_sum(const hy_world *world, uint64_t value);               // modulo 2^64
void hy_world_add_words(const hy_world *world, void *words, int64_t bytes); // the same for each, in place
// Puts each rank's `own` into `all`: on rank 0, or with `everywhere` on every rank.
void hy_world_gather(const hy_world *world, const void *own, void *all, int bytes, bool everywhere);

// Merges the ranks' data in rank order, and gives all of them the very same result.
typedef void hy_merge(const void *context, void *into, const void *from, int64_t bytes);
void hy_world_combine(const hy_world *world, void *data, int64_t bytes, hy_merge *merge, const void *context);

// Between two ranks.
void hy_world_send(const hy_world *world, int to, const void *data, int64_t bytes);
void hy_world_receive(const hy_world *world, int from, void *data, int64_t bytes);
