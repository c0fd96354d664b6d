// Carries out moves: the one way by which cells go from rank to rank.
//
// An exchange is: add some moves, pack, begin, end. Only the ranks that their routes name take part, and the
// device may be given other work between any two calls.
#pragma once

#include "device/kernels.h"
#include "move/buffer.h"
#include "move/move.h"
#include "move/view.h"
#include "mpi/exchange.h"

typedef struct hy_peer_link hy_peer_link;

typedef struct {
    hy_view to, from;
    hy_box box;
} hy_local_copy;

typedef struct {
    hy_process *process;
    hy_kernels *kernels;
    const hy_kernel *packing; // if a move needs it
    bool trails;              // what it sends may be overwritten as soon as it is packed
    hy_peer_link **link_to;   // by rank, once there is one
    HY_LIST(hy_peer_link *) links;
    hy_buffer outbox[2], inbox[2]; // the host's, and the device's
    hy_buffer work;                // on the device, for cells that stay only for a few exchanges
    int64_t work_bytes;
    // Of the exchange under way:
    HY_LIST(hy_peer_link *) active;
    HY_LIST(hy_local_copy) copies;
    bool uses_host_memory, uses_kernel;
    hy_queue queue;
    hy_event *packed;
    hy_exchange exchange;
} hy_mover;

hy_mover hy_mover_of(hy_process *process, hy_kernels *kernels);
hy_mover hy_mover_trailing(hy_process *process,
                           hy_kernels *kernels); // for an exchange that waits through others

// Planning is not collective. It sets memory aside for these moves together; any others get theirs as they
// come.
void hy_mover_expect(hy_mover *mover, const hy_move *const *moves, int count);
void hy_mover_expect_work(hy_mover *mover, int64_t bytes);
void hy_mover_request_kernel(hy_mover *mover); // lists need it, and boxes in many pieces gain by it
double hy_mover_bytes(const hy_mover *mover);  // of the device's memory, at most
void hy_mover_allocate(hy_mover *mover);
bool hy_route_travels_alone(const hy_move *move, const hy_route *route); // and not with the peer's others

// If either view is on the host, then it must be so on every rank.
void hy_mover_add(hy_mover *mover, const hy_move *move, hy_view to, hy_view from);
void hy_mover_pack(hy_mover *mover, hy_queue queue); // and make the copies within this rank
void hy_mover_begin(hy_mover *mover);                // waits for the packing
void hy_mover_end(hy_mover *mover);                  // waits for the messages, and unpacks on the same queue

static inline bool hy_mover_has_peers(const hy_mover *mover) { return mover->active.count; }
static inline bool hy_mover_has_moves(const hy_mover *mover) {
    return mover->active.count || mover->copies.count;
}

// Later work on one queue waits for all that is on the other by now.
void hy_order_queues(hy_device *device, hy_event **event, hy_queue first, hy_queue then);

// All of those for one move, on the main queue.
void hy_mover_run(hy_mover *mover, const hy_move *move, hy_view to, hy_view from);

// Collective. Gives every rank all blocks, on the main queue.
void hy_mover_replicate(hy_mover *mover, const hy_partition *partition, hy_view to, hy_view from);
