// This rank: its place among the others, its device, and what it has to say.
//
// Calls that take a process are collective unless they say otherwise. A rank with an error goes on taking
// part until the next hy_process_agree. So control flow looks only at `ended`, never at its own error.
#pragma once

#include "base/memory.h"
#include "device/binding.h"
#include "device/device.h"
#include "mpi/world.h"

// How halos travel: through the hosts' memory, by CUDA IPC, or through an MPI that takes device memory.
typedef enum { HY_BY_HOST, HY_BY_IPC, HY_BY_DEVICE_MPI } hy_transport;

typedef struct {
    const hy_world *world;
    hy_log *log;
    hy_error *error;
    hy_arena arena; // for all that lasts as long as the run
    bool ended;     // the ranks have agreed on a failure or a stop

    hy_device *device;
    hy_binding binding;
    hy_card card; // what all ranks' cards can do
    int sharers;  // ranks on this rank's device
    int threads;  // this rank's share of the cores
    bool offline; // the device can only plan, and with `can_compile` compile
    bool can_compile;
    bool only_plans_ranks; // the world names ranks that do not exist
    const int *nodes;      // by rank, a number that the ranks of one host share
    hy_transport within_node, between_nodes;
    hy_world ipc_ranks;  // with IPC, those of this node
    hy_ints without_ipc; // the ranks of the run among those that this one cannot use IPC with
    bool ipc_has_gaps;   // some rank has such ranks

    double halo_seconds, io_seconds; // so far
} hy_process;

// It has no device yet.
static inline hy_process hy_process_of(const hy_world *world, hy_log *log, hy_error *error) {
    return (hy_process){world, log, error};
}

static inline bool hy_process_leads(const hy_process *process) { return process->world->rank == 0; }

bool hy_process_agree(hy_process *process); // true if no rank has an error

// These two are not collective. Both ends of a link get the same transport.
hy_transport hy_process_transport(const hy_process *process, int peer);
hy_phrase hy_process_spell_transports(const hy_process *process);

// Rank 0 gets every rank's binding, to free; the others NULL.
hy_binding *hy_process_bindings(const hy_process *process);
