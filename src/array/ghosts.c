#include "array/ghosts.h"

#include "base/clock.h"
#include "plan/traffic.h"

#include <inttypes.h>
#include <string.h>

static bool is_same_size(const hy_halo_size *a, const hy_halo_size *b) {
    return !memcmp(a->depth, b->depth, sizeof a->depth) && a->periodic == b->periodic &&
           a->corners == b->corners;
}

static void trace(hy_log *log, const hy_halo *halo) {
    HY_EACH (parcel, halo->exchange.out) {
        const hy_range rows = parcel->box.along[0];
        if (hy_partition_is_slabs(&halo->field->partition))
            hy_log_trace(log, "a halo of %d rows of %s sends rows %" PRId64 " to %" PRId64 " to rank %d",
                         halo->size.depth[0], halo->field->array->name, rows.first, rows.end - 1,
                         parcel->peer);
        else
            hy_log_trace(log, "a halo of %s sends %s to rank %d", halo->field->array->name,
                         hy_box_spell(&parcel->box).text, parcel->peer);
    }
}

static hy_halo *halo_for(hy_halos *halos, hy_darray *field, const hy_halo_size *size) {
    HY_EACH (halo, halos->all)
        if ((*halo)->field == field && is_same_size(&(*halo)->size, size)) return *halo;
    hy_process *process = halos->arrays->process;
    hy_halo *halo = HY_NEW(&process->arena, hy_halo, 1);
    *halo = hy_halo_of(field, size, process->world, &process->arena);
    HY_APPEND(&process->arena, halos->all, halo);
    field->halo = HY_MAX(field->halo, size->depth[0]);
    trace(process->log, halo);
    if (!halos->packing && hy_halo_needs_kernel(halo, &process->card)) {
        hy_text preamble = {0};
        hy_text_print(&preamble, "// The boxes are arguments.\n");
        halos->packing = hy_kernels_request(halos->kernels, "pack", &preamble, HY_TEMPLATE_PACK, 0);
    }
    return halo;
}

// All halos of a kernel may travel together.
static void make_room(hy_links *links, const hy_ghosts *ghosts) {
    HY_EACH (halo, ghosts->list) {
        HY_EACH (parcel, (*halo)->exchange.out)
            hy_link_count(hy_link_to(links, parcel->peer), parcel->bytes, 0);
        HY_EACH (parcel, (*halo)->exchange.in)
            hy_link_count(hy_link_to(links, parcel->peer), 0, parcel->bytes);
    }
    hy_links_make_room(links);
}

void hy_ghosts_add(hy_halos *halos, hy_ghosts *ghosts, int array, hy_halo_size size) {
    hy_process *process = halos->arrays->process;
    hy_darray *field = &halos->arrays->at[array];
    if ((hy_halo_is_none(&size) && !ghosts->surplus) || (process->world->size == 1 && !size.periodic)) return;
    hy_halo_widen(&ghosts->size, &size);
    size.depth[0] += ghosts->surplus;
    // One halo serves both the offsets and the computed indices of a field.
    int n = 0;
    while (n < ghosts->list.count && ghosts->list.at[n]->field != field) n++;
    if (n == ghosts->list.count) HY_APPEND(&process->arena, ghosts->list, NULL);
    if (ghosts->list.at[n]) hy_halo_widen(&size, &ghosts->list.at[n]->size);
    ghosts->list.at[n] = halo_for(halos, field, &size);
    make_room(&halos->arrays->links, ghosts);
}

hy_box hy_ghosts_interior(const hy_ghosts *ghosts, const hy_box *cells, int rank) {
    const hy_partition *partition = &ghosts->partition;
    const hy_box none = {cells->axes}, block = hy_partition_block(partition, rank);
    if (!ghosts->in_parts || hy_box_is_empty(cells) ||
        (hy_partition_is_slabs(partition) && partition->blocks[0] == 1))
        return none;
    hy_box interior = block;
    int64_t waiting_rows = 0;
    for (int axis = 0; axis < block.axes; axis++) {
        const int64_t depth = ghosts->size.depth[axis], grain = ghosts->grain.length[axis];
        const bool periodic = ghosts->size.periodic >> axis & 1;
        hy_range *along = &interior.along[axis];
        const bool low = depth && (periodic || along->first > 0),
                   high = depth && (periodic || along->end < partition->shape.length[axis]);
        if (high) along->end = along->first + (hy_range_length(*along) - depth) / grain * grain;
        if (low) along->first += hy_round_up(depth, grain);
        if (!axis) waiting_rows = (low + high) * depth;
    }
    interior = hy_box_meet(&interior, cells);
    bool pays = hy_edges_are_thin(hy_range_length(cells->along[0]), waiting_rows) &&
                3 * hy_box_cells(&interior) >= hy_box_cells(cells);
    return pays ? interior : none;
}

static int rows_to_spare(const hy_ghosts *ghosts, const hy_halo *halo) {
    return hy_halo_rows_to_spare(halo, halo->size.depth[0] - ghosts->surplus);
}

// Later work on one queue waits for all that is on the other by now.
static void order_queues(hy_device *device, hy_event **event, hy_queue first, hy_queue then) {
    if (first == then) return;
    if (!*event) *event = device->create_event(device);
    device->record(device, first, *event);
    device->follow(device, then, *event);
}

typedef struct {
    hy_halo *at[HY_WORDS];
    int count;
} halo_list;

// Fills the halos on `queue`. Meanwhile it launches the interior, if one is given.
static void refresh(hy_halos *halos, const halo_list *stale, hy_queue queue, const hy_box *interior,
                    hy_box_launch launch) {
    hy_links *links = &halos->arrays->links;
    hy_process *process = links->process;
    hy_device *device = process->device;
    hy_packer packer = {device, halos->packing, queue};
    for (int n = 0; n < stale->count; n++) hy_halo_pack(stale->at[n], links, &packer);
    hy_packer_flush(&packer);
    // A GPU gets the interior before the host waits for anything. A CPU computes as it is asked.
    if (interior && device->info.is_separate) launch.call(launch.context, interior, HY_QUEUE_MAIN);
    if (process->world->size > 1 || interior) {
        device->finish(device, queue);
        hy_links_begin(links);
        if (interior && !device->info.is_separate) launch.call(launch.context, interior, HY_QUEUE_MAIN);
        double start = hy_clock();
        hy_links_end(links);
        process->halo_seconds += hy_clock() - start;
    }
    for (int n = 0; n < stale->count; n++) hy_halo_unpack(stale->at[n], links, &packer);
    hy_packer_flush(&packer);
}

// Two edges slip in beside the interior. More take turns on several queues, and fill the GPU together as the
// interior drains. But where ranks share a GPU, each queue would cost them a turn.
static void launch_edges(hy_halos *halos, const hy_box *edges, int count, hy_box_launch launch) {
    hy_process *process = halos->arrays->process;
    hy_queue queues[] = {HY_QUEUE_DOWNLOAD, HY_QUEUE_EDGES, HY_QUEUE_MAIN};
    const int used = process->sharers > 1 || count <= 2 ? 1 : HY_COUNT(queues);
    if (used == 1) queues[0] = process->sharers > 1 ? HY_QUEUE_MAIN : HY_QUEUE_URGENT;
    for (int n = 0; n < used; n++) order_queues(process->device, &halos->after, HY_QUEUE_URGENT, queues[n]);
    for (int n = 0; n < count; n++) launch.call(launch.context, &edges[count - 1 - n], queues[n % used]);
    for (int n = 0; n < used; n++) order_queues(process->device, &halos->after, queues[n], HY_QUEUE_MAIN);
}

// Those along axis 1 of a solid come first and take all planes, since they may be thick.
static int list_edges(const hy_box *cells, const hy_box *interior, hy_box edges[2 * HY_MAX_AXES]) {
    hy_box between = *cells, rest[2 * HY_MAX_AXES];
    if (cells->axes == 3) between.along[1] = interior->along[1];
    const int first = hy_box_subtract(cells, &between, edges),
              others = hy_box_subtract(&between, interior, rest);
    memcpy(edges + first, rest, (size_t)others * sizeof *rest);
    return first + others;
}

static void launch_overlapped(hy_halos *halos, const halo_list *stale, const hy_box *cells,
                              const hy_box *interior, hy_box_launch launch) {
    order_queues(halos->arrays->process->device, &halos->before, HY_QUEUE_MAIN, HY_QUEUE_URGENT);
    refresh(halos, stale, HY_QUEUE_URGENT, interior, launch);
    hy_box edges[2 * HY_MAX_AXES];
    launch_edges(halos, edges, list_edges(cells, interior, edges), launch);
}

int hy_ghosts_launch(hy_halos *halos, const hy_ghosts *ghosts, hy_box cells, hy_box_launch launch) {
    int extra = ghosts->surplus;
    HY_EACH (halo, ghosts->list) extra = HY_MIN(extra, rows_to_spare(ghosts, *halo));
    // When one is used up, all are filled, so that they last equally long.
    halo_list stale;
    stale.count = 0;
    HY_EACH (halo, ghosts->list)
        if (extra < 0 && rows_to_spare(ghosts, *halo) < ghosts->surplus) stale.at[stale.count++] = *halo;
    if (stale.count) extra = ghosts->surplus;

    hy_box interior = stale.count ? hy_ghosts_interior(ghosts, &cells, halos->arrays->process->world->rank)
                                  : (hy_box){cells.axes};
    if (extra && !hy_box_is_empty(&cells))
        cells.along[0] = hy_range_meet((hy_range){cells.along[0].first - extra, cells.along[0].end + extra},
                                       ghosts->existing);
    if (!hy_box_is_empty(&interior)) {
        launch_overlapped(halos, &stale, &cells, &interior, launch);
        return extra;
    }
    if (stale.count) refresh(halos, &stale, HY_QUEUE_MAIN, NULL, launch);
    if (!hy_box_is_empty(&cells)) launch.call(launch.context, &cells, HY_QUEUE_MAIN);
    return extra;
}
