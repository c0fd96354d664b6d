#include "move/mover.h"

#include "move/packer.h"

#include <sched.h>
#include <stdlib.h>

enum { OUT, IN };
enum { ALIGNMENT = 16, LARGE_BYTES = 64 << 10, REPLICA_ROUND_BYTES = 64 << 20 };

// One rank's end of a route.
typedef struct {
    hy_view view;
    hy_box box;
    int64_t bytes;
    bool alone;
    int64_t offset; // in its outbox or inbox; -1 if MPI takes it where it lies
} route_end;

// With IPC only this goes through MPI, and the peer fetches the message itself.
typedef struct {
    hy_memory_handle outbox;
    int64_t offset; // -1 if the sender has failed
} notice;

struct hy_peer_link {
    int peer;
    int64_t room[2];  // that planning has asked for
    hy_buffer outbox; // for IPC; its two halves take turns
    bool second_half;
    notice told, heard;
    // Of the exchange under way:
    HY_LIST(route_end) ends[2];
    int64_t bytes[2];
    bool has_boxes, needs_packing;
    hy_transport by;
};

hy_mover hy_mover_of(hy_process *process, hy_kernels *kernels) {
    return (hy_mover){process, kernels, .exchange = hy_exchange_empty(process->world, &process->arena)};
}

hy_mover hy_mover_trailing(hy_process *process, hy_kernels *kernels) {
    hy_mover mover = hy_mover_of(process, kernels);
    mover.trails = true;
    hy_mover_request_kernel(&mover);
    return mover;
}

static int64_t bytes_of(const hy_move *move, const hy_route *route) {
    return hy_round_up(hy_box_cells(&route->to) * move->cell_bytes, move->is_list ? 1 : ALIGNMENT);
}

// So each end can choose by itself whether to pack it.
bool hy_route_travels_alone(const hy_move *move, const hy_route *route) {
    return bytes_of(move, route) >= LARGE_BYTES;
}

static hy_peer_link *activate(hy_mover *mover, int peer) {
    hy_arena *arena = &mover->process->arena;
    if (!mover->link_to) mover->link_to = HY_NEW(arena, hy_peer_link *, mover->process->world->size);
    hy_peer_link **link = &mover->link_to[peer];
    if (!*link) {
        *link = HY_NEW(arena, hy_peer_link, 1);
        (*link)->peer = peer;
        HY_APPEND(arena, mover->links, *link);
    }
    if (!(*link)->bytes[OUT] && !(*link)->bytes[IN]) HY_APPEND(arena, mover->active, *link);
    return *link;
}

static void add_ends(hy_mover *mover, const hy_move *move, int way, hy_view view) {
    HY_EACH (route, way == OUT ? move->out : move->in) {
        hy_peer_link *link = activate(mover, route->peer);
        const route_end end = {view, way == OUT ? route->from : route->to, bytes_of(move, route),
                               hy_route_travels_alone(move, route)};
        HY_APPEND(&mover->process->arena, link->ends[way], end);
        link->bytes[way] += end.bytes;
        link->has_boxes |= !move->is_list;
        link->needs_packing |= !end.alone || !route->is_stretch;
    }
}

static void forget_moves(hy_mover *mover) {
    HY_EACH (each, mover->active) {
        hy_peer_link *link = *each;
        link->ends[OUT].count = link->ends[IN].count = 0;
        link->bytes[OUT] = link->bytes[IN] = link->has_boxes = link->needs_packing = 0;
    }
    mover->active.count = mover->copies.count = 0;
    mover->uses_host_memory = mover->uses_kernel = false;
}

void hy_mover_expect(hy_mover *mover, const hy_move *const *moves, int count) {
    for (int n = 0; n < count; n++)
        for (int way = OUT; way <= IN; way++) add_ends(mover, moves[n], way, (hy_view){0});
    HY_EACH (link, mover->active)
        for (int way = OUT; way <= IN; way++)
            (*link)->room[way] = HY_MAX((*link)->room[way], (*link)->bytes[way]);
    forget_moves(mover);
}

void hy_mover_expect_work(hy_mover *mover, int64_t bytes) {
    mover->work_bytes = HY_MAX(mover->work_bytes, bytes);
}

void hy_mover_request_kernel(hy_mover *mover) {
    if (mover->packing) return;
    hy_text preamble = {0};
    hy_text_print(&preamble, "// The boxes are arguments.\n");
    mover->packing = hy_kernels_request(mover->kernels, "pack", &preamble, HY_TEMPLATE_PACK, 0);
}

double hy_mover_bytes(const hy_mover *mover) {
    const hy_process *process = mover->process;
    double bytes = (double)mover->work_bytes;
    HY_EACH (link, mover->links)
        if (!process->card.is_gpu || process->offline || process->only_plans_ranks ||
            hy_process_transport(process, (*link)->peer) != HY_BY_HOST)
            bytes += 2 * (double)HY_MAX((*link)->room[OUT], (*link)->room[IN]);
    return bytes;
}

static void fit_own_outbox(hy_process *process, hy_peer_link *link, int64_t bytes) {
    if (hy_buffer_fit(&link->outbox, process, 2 * hy_round_up(bytes, ALIGNMENT), HY_MEMORY_PLAIN))
        link->told.outbox = process->device->export_memory(process->device, link->outbox.memory);
}

static void fit_shared_boxes(hy_mover *mover, int64_t bytes[2][2]) {
    for (int on_device = 0; on_device < 2; on_device++) {
        const hy_memory_kind kind = on_device ? HY_MEMORY_PLAIN : HY_MEMORY_PINNED;
        hy_buffer_fit(&mover->outbox[on_device], mover->process, bytes[on_device][OUT], kind);
        hy_buffer_fit(&mover->inbox[on_device], mover->process, bytes[on_device][IN], kind);
    }
}

void hy_mover_allocate(hy_mover *mover) {
    int64_t bytes[2][2] = {0};
    HY_EACH (link, mover->links) {
        const hy_transport by = hy_process_transport(mover->process, (*link)->peer);
        if (by == HY_BY_IPC) fit_own_outbox(mover->process, *link, (*link)->room[OUT]);
        for (int way = OUT; way <= IN && by != HY_BY_IPC; way++)
            bytes[by == HY_BY_DEVICE_MPI][way] += (*link)->room[way];
    }
    fit_shared_boxes(mover, bytes);
    hy_buffer_fit(&mover->work, mover->process, mover->work_bytes, HY_MEMORY_PLAIN);
}

// A plain copy is as fast as the kernel, but costs a GPU a launch of its own.
static bool gains_by_kernel(const hy_mover *mover, const hy_routes *routes, const hy_view *view,
                            bool sending) {
    HY_EACH (route, *routes)
        if (!hy_view_is_contiguous(view, sending ? &route->from : &route->to)) return true;
    return routes->count && mover->process->card.is_gpu && mover->process->world->size == 1;
}

void hy_mover_add(hy_mover *mover, const hy_move *move, hy_view to, hy_view from) {
    add_ends(mover, move, OUT, from);
    add_ends(mover, move, IN, to);
    HY_EACH (route, move->own)
        HY_APPEND(&mover->process->arena, mover->copies,
                  (hy_local_copy){to, hy_view_renumbered(from, &route->from, &route->to), route->to});
    mover->uses_host_memory |= to.on_host || from.on_host;
    mover->uses_kernel |= move->is_list;
    mover->uses_kernel |=
        gains_by_kernel(mover, &move->out, &from, true) || gains_by_kernel(mover, &move->in, &to, false) ||
        gains_by_kernel(mover, &move->own, &from, true) || gains_by_kernel(mover, &move->own, &to, false);
}

// Both ends come to the same choice. Short lists are fastest through the host, which kernels write to
// directly. IPC takes two copies, where an MPI that has passed its trial takes one for what needs no packing.
static hy_transport choose_transport(const hy_mover *mover, const hy_peer_link *link) {
    const bool is_short = !link->has_boxes && HY_MAX(link->bytes[OUT], link->bytes[IN]) < LARGE_BYTES;
    if (mover->uses_host_memory || is_short) return HY_BY_HOST;
    const hy_transport by = hy_process_transport(mover->process, link->peer);
    return by == HY_BY_IPC && !link->needs_packing && mover->process->between_nodes == HY_BY_DEVICE_MPI
               ? HY_BY_DEVICE_MPI
               : by;
}

static bool travels_in_place(const hy_mover *mover, const hy_peer_link *link, const route_end *end, int way) {
    const bool within_reach =
        link->by == HY_BY_DEVICE_MPI ||
        (link->by == HY_BY_HOST && (end->view.on_host || !mover->process->device->info.is_separate));
    return within_reach && end->alone && !(way == OUT && mover->trails) &&
           hy_view_is_contiguous(&end->view, &end->box);
}

// The small ones come first, and make one message. Gives the offset after the last.
static int64_t place_ends(const hy_mover *mover, hy_peer_link *link, int way, int64_t offset) {
    for (int alone = 0; alone < 2; alone++)
        HY_EACH (end, link->ends[way]) {
            if (end->alone != alone) continue;
            end->offset = travels_in_place(mover, link, end, way) ? -1 : offset;
            if (end->offset >= 0) offset += end->bytes;
        }
    return offset;
}

// A peer may still be fetching one message while the next is packed. Its notice, which always comes, says
// that it has all of the message before that.
static void place_for_ipc(hy_mover *mover, hy_peer_link *link) {
    fit_own_outbox(mover->process, link, link->bytes[OUT]);
    link->second_half = !link->second_half;
    link->told.offset = link->second_half * link->outbox.capacity / 2;
    place_ends(mover, link, OUT, 0);
    place_ends(mover, link, IN, 0);
}

static void place_messages(hy_mover *mover) {
    int64_t bytes[2][2] = {0};
    HY_EACH (each, mover->active) {
        hy_peer_link *link = *each;
        link->by = choose_transport(mover, link);
        if (link->by == HY_BY_IPC) place_for_ipc(mover, link);
        int64_t *used = bytes[link->by == HY_BY_DEVICE_MPI];
        for (int way = OUT; way <= IN && link->by != HY_BY_IPC; way++)
            used[way] = place_ends(mover, link, way, used[way]);
    }
    fit_shared_boxes(mover, bytes);
}

// NULL if a device has failed.
static char *box_of(const hy_mover *mover, const hy_peer_link *link, int way) {
    hy_device *device = mover->process->device;
    if (link->by != HY_BY_IPC)
        return (way == OUT ? mover->outbox : mover->inbox)[link->by == HY_BY_DEVICE_MPI].memory;
    if (way == OUT) return link->outbox.memory + link->told.offset;
    char *theirs = link->heard.offset < 0 ? NULL : device->import_memory(device, &link->heard.outbox);
    return theirs ? theirs + link->heard.offset : NULL;
}

// Into the outboxes, or out of the inboxes.
static void copy_ends(const hy_mover *mover, hy_packer *packer, int way) {
    HY_EACH (link, mover->active) {
        const char *box = (*link)->bytes[way] ? box_of(mover, *link, way) : NULL;
        HY_EACH (end, (*link)->ends[way]) {
            if (!box || end->offset < 0) continue;
            const hy_view packed = hy_view_dense(box + end->offset, &end->box, end->view.cell_bytes);
            const hy_view to = way == OUT ? packed : end->view, from = way == OUT ? end->view : packed;
            if (end->view.on_host)
                hy_view_copy(NULL, mover->queue, to, from, &end->box);
            else
                hy_packer_copy(packer, to, from, &end->box);
        }
    }
    hy_packer_flush(packer);
}

static void start_packer(const hy_mover *mover, hy_packer *packer) {
    hy_packer_start(packer, mover->process->device, mover->uses_kernel ? mover->packing : NULL, mover->queue);
}

void hy_mover_pack(hy_mover *mover, hy_queue queue) {
    hy_device *device = mover->process->device;
    mover->queue = queue;
    place_messages(mover);
    hy_packer packer;
    start_packer(mover, &packer);
    HY_EACH (copy, mover->copies) hy_packer_copy(&packer, copy->to, copy->from, &copy->box);
    copy_ends(mover, &packer, OUT);
    if (!mover->trails || !mover->active.count) return;
    if (!mover->packed) mover->packed = device->create_event(device);
    device->record(device, queue, mover->packed);
}

static void post(hy_mover *mover, const hy_peer_link *link, int way, char *data, int64_t bytes) {
    if (way == OUT)
        hy_exchange_send(&mover->exchange, link->peer, data, bytes);
    else
        hy_exchange_receive(&mover->exchange, link->peer, data, bytes);
}

static void post_ends(hy_mover *mover, const hy_peer_link *link, int way) {
    char *box = box_of(mover, link, way), *small = NULL;
    int64_t small_bytes = 0;
    HY_EACH (end, link->ends[way]) {
        if (end->alone)
            post(mover, link, way,
                 end->offset < 0 ? hy_view_address(&end->view, &end->box) : box + end->offset,
                 hy_box_cells(&end->box) * end->view.cell_bytes);
        if (!end->alone && !small) small = box + end->offset;
        small_bytes += end->alone ? 0 : end->bytes;
    }
    post(mover, link, way, small, small_bytes);
}

void hy_mover_begin(hy_mover *mover) {
    hy_device *device = mover->process->device;
    if (!mover->trails) device->finish(device, mover->queue);
    while (mover->trails && mover->active.count && !device->reached(device, mover->packed)) sched_yield();
    HY_EACH (each, mover->active) {
        hy_peer_link *link = *each;
        if (!hy_ok(device->error)) link->told.offset = -1;
        for (int way = OUT; way <= IN; way++)
            if (link->by == HY_BY_IPC)
                post(mover, link, way, (char *)(way == OUT ? &link->told : &link->heard), sizeof(notice));
            else
                post_ends(mover, link, way);
    }
    hy_exchange_begin(&mover->exchange);
}

void hy_mover_end(hy_mover *mover) {
    hy_exchange_end(&mover->exchange);
    mover->exchange.out.count = mover->exchange.in.count = 0;
    hy_packer packer;
    start_packer(mover, &packer);
    copy_ends(mover, &packer, IN);
    forget_moves(mover);
}

void hy_order_queues(hy_device *device, hy_event **event, hy_queue first, hy_queue then) {
    if (first == then) return;
    if (!*event) *event = device->create_event(device);
    device->record(device, first, *event);
    device->follow(device, then, *event);
}

void hy_mover_run(hy_mover *mover, const hy_move *move, hy_view to, hy_view from) {
    hy_mover_add(mover, move, to, from);
    hy_mover_pack(mover, HY_QUEUE_MAIN);
    if (hy_mover_has_peers(mover)) hy_mover_begin(mover);
    hy_mover_end(mover);
}

// Every rank wants the same cells, which MPI can pass on along a ring or a tree.
void hy_mover_replicate(hy_mover *mover, const hy_partition *partition, hy_view to, hy_view from) {
    hy_process *process = mover->process;
    hy_device *device = process->device;
    const int ranks = process->world->size, own = process->world->rank;
    const int64_t size = from.cell_bytes, most_cells = HY_MAX(REPLICA_ROUND_BYTES / size / ranks, 1);
    hy_box *blocks = hy_allocate(2 * (size_t)ranks, sizeof *blocks), *pieces = blocks + ranks;
    int *offsets = hy_allocate((size_t)ranks + 1, sizeof *offsets);
    for (int rank = 0; rank < ranks; rank++) blocks[rank] = hy_partition_block(partition, rank);
    while (hy_boxes_next_pieces(blocks, pieces, ranks, most_cells)) {
        for (int rank = 0; rank < ranks; rank++)
            offsets[rank + 1] = offsets[rank] + (int)(hy_box_cells(&pieces[rank]) * size);
        hy_buffer_fit(&mover->inbox[0], process, offsets[ranks], HY_MEMORY_PINNED);
        char *all = mover->inbox[0].memory;
        hy_packer packer;
        hy_packer_start(&packer, device, hy_partition_is_slabs(partition) ? NULL : mover->packing,
                        HY_QUEUE_MAIN);
        hy_packer_copy(&packer, hy_view_dense(all + offsets[own], &pieces[own], size), from, &pieces[own]);
        hy_packer_flush(&packer);
        device->finish(device, HY_QUEUE_MAIN);
        hy_exchange_all(process->world, all, offsets);
        if (to.on_host) packer.device = NULL;
        for (int rank = 0; rank < ranks; rank++)
            hy_packer_copy(&packer, to, hy_view_dense(all + offsets[rank], &pieces[rank], size),
                           &pieces[rank]);
        hy_packer_flush(&packer);
    }
    free(blocks);
    free(offsets);
}
