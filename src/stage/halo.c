#include "stage/halo.h"

#include "stage/memory.h"

#include <inttypes.h>

struct hy_halo {
    hy_held *held;
    int depth;
    bool periodic;
    hy_routes routes;
    char *staging; // the parcels going out, then those coming in
};

// A GPU's rows pass through pinned memory, unless MPI can take them where they are.
static bool is_staged(const hy_run *run) {
    return run->team->card.is_gpu && !run->program->settings.device_transport;
}

static int64_t bytes_of(const hy_halo *halo, const hy_parcel *parcel) {
    return hy_range_length(parcel->rows) * halo->held->row_bytes;
}
static char *rows_of(const hy_halo *halo, const hy_parcel *parcel) {
    return hy_row_address(halo->held, halo->held->origin, parcel->rows.first);
}

static int64_t bytes_of_all(const hy_halo *halo, const hy_parcels *parcels) {
    int64_t bytes = 0;
    for (int n = 0; n < parcels->count; n++) bytes += bytes_of(halo, &parcels->at[n]);
    return bytes;
}

static hy_halo *halo_for(hy_run *run, hy_held *held, int depth, bool periodic) {
    for (int n = 0; n < run->halos.count; n++) {
        hy_halo *halo = run->halos.at[n];
        if (halo->held == held && halo->depth == depth && halo->periodic == periodic) return halo;
    }
    hy_halo *halo = HY_NEW(&run->arena, hy_halo, 1);
    *halo =
        (hy_halo){held, depth, periodic,
                  hy_routes_of_halo(run->world, held->array->shape.length[0], depth, periodic, &run->arena)};
    held->halo = HY_MAX(held->halo, depth);
    if (is_staged(run))
        hy_memory_reserve(run, &halo->staging,
                          bytes_of_all(halo, &halo->routes.out) + bytes_of_all(halo, &halo->routes.in), true);
    HY_EACH (parcel, halo->routes.out)
        hy_log_trace(run->log, "a halo of %d rows of %s sends rows %" PRId64 " to %" PRId64 " to rank %d",
                     depth, held->array->name, parcel->rows.first, parcel->rows.end - 1, parcel->peer);
    HY_APPEND(&run->arena, run->halos, halo);
    return halo;
}

void hy_halos_add(hy_run *run, hy_halos *halos, const hy_operand *operand, int below, int above,
                  bool periodic) {
    int depth = HY_MAX(below, above); // on both sides, since a reflecting boundary turns a read around
    if (operand->whole || !(depth + halos->surplus) || (run->world->size == 1 && !periodic)) return;
    HY_APPEND(&run->arena, halos->list,
              halo_for(run, &run->arrays[operand->array], depth + halos->surplus, periodic));
    halos->depth = HY_MAX(halos->depth, depth);
}

// Up-to-date rows beyond those that the kernel reads; negative if it lacks some.
static int rows_to_spare(const hy_halos *halos, const hy_halo *halo) {
    int fresh = halo->periodic && !halo->held->fresh_wrapped ? 0 : halo->held->fresh_halo;
    return fresh - (halo->depth - halos->surplus);
}

static void pack(hy_run *run, const hy_halo *halo, hy_queue queue) {
    const hy_routes *routes = &halo->routes;
    HY_EACH (parcel, routes->own)
        hy_device_copy(run->device, queue, rows_of(halo, parcel),
                       hy_row_address(halo->held, halo->held->origin, parcel->source),
                       bytes_of(halo, parcel));
    char *staged = halo->staging;
    for (int n = 0; staged && n < routes->out.count; staged += bytes_of(halo, &routes->out.at[n++]))
        hy_device_copy(run->device, queue, staged, rows_of(halo, &routes->out.at[n]),
                       bytes_of(halo, &routes->out.at[n]));
}

static void post(hy_run *run, const hy_halo *halo) {
    int64_t staged = 0;
    for (int n = 0; n < halo->routes.out.count + halo->routes.in.count; n++) {
        bool out = n < halo->routes.out.count;
        const hy_parcel *parcel =
            out ? &halo->routes.out.at[n] : &halo->routes.in.at[n - halo->routes.out.count];
        char *data = halo->staging ? halo->staging + staged : rows_of(halo, parcel);
        if (out)
            hy_traffic_send(&run->traffic, run->world, parcel->peer, data, bytes_of(halo, parcel));
        else
            hy_traffic_receive(&run->traffic, run->world, parcel->peer, data, bytes_of(halo, parcel));
        staged += bytes_of(halo, parcel);
    }
}

static void unpack(hy_run *run, const hy_halo *halo, hy_queue queue) {
    const hy_parcels *in = &halo->routes.in;
    int64_t staged = bytes_of_all(halo, &halo->routes.out);
    for (int n = 0; halo->staging && n < in->count; staged += bytes_of(halo, &in->at[n++]))
        hy_device_copy(run->device, queue, rows_of(halo, &in->at[n]), halo->staging + staged,
                       bytes_of(halo, &in->at[n]));
    halo->held->fresh_halo = halo->depth;
    halo->held->fresh_wrapped = halo->periodic;
}

static void join_main(hy_run *run, hy_queue queue) {
    run->device->record(run->device, queue, run->after_halo);
    run->device->follow(run->device, HY_QUEUE_MAIN, run->after_halo);
}

int hy_halos_launch(hy_run *run, const hy_halos *halos, hy_range rows, bool in_parts, hy_rows_launch *launch,
                    const void *context) {
    hy_device *device = run->device;
    int extra = halos->surplus;
    for (int n = 0; n < halos->list.count; n++)
        extra = HY_MIN(extra, rows_to_spare(halos, halos->list.at[n]));
    // When one is used up, all are filled, so that they last equally long.
    hy_halo *stale[HY_WORDS];
    int count = 0;
    for (int n = 0; extra < 0 && n < halos->list.count; n++)
        if (rows_to_spare(halos, halos->list.at[n]) < halos->surplus) stale[count++] = halos->list.at[n];
    bool travels = extra < 0 && run->world->size > 1, is_gpu = run->team->card.is_gpu;
    hy_range interior = {rows.first + halos->depth, rows.end - halos->depth};
    in_parts &= travels && hy_range_length(interior) >= 16 * (int64_t)halos->depth;
    hy_queue queue = in_parts ? HY_QUEUE_URGENT : HY_QUEUE_MAIN;
    if (in_parts) {
        device->record(device, HY_QUEUE_MAIN, run->before_halo);
        device->follow(device, queue, run->before_halo);
    }
    for (int n = 0; n < count; n++) pack(run, stale[n], queue);

    // A GPU gets the interior before the host waits for anything. A CPU computes as it is asked.
    if (in_parts && is_gpu) launch(run, context, interior, HY_QUEUE_MAIN);
    if (travels) {
        device->finish(device, queue);
        for (int n = 0; n < count; n++) post(run, stale[n]);
        if (in_parts && !is_gpu) launch(run, context, interior, HY_QUEUE_MAIN);
        double start = hy_clock();
        hy_traffic_wait(&run->traffic);
        run->halo_seconds += hy_clock() - start;
    }
    for (int n = 0; n < count; n++) unpack(run, stale[n], queue);

    if (extra < 0) extra = halos->surplus;
    if (extra && hy_range_length(rows))
        rows = hy_range_meet((hy_range){rows.first - extra, rows.end + extra}, halos->existing);
    if (!in_parts) {
        if (hy_range_length(rows)) launch(run, context, rows, queue);
        return extra;
    }
    // The edges slip in beside the interior. But where ranks share a GPU, that would cost each a turn.
    hy_queue edges = run->team->sharers > 1 ? HY_QUEUE_MAIN : queue;
    if (edges != queue) join_main(run, queue);
    launch(run, context, (hy_range){rows.first, interior.first}, edges);
    launch(run, context, (hy_range){interior.end, rows.end}, edges);
    if (edges == queue) join_main(run, queue);
    return extra;
}
