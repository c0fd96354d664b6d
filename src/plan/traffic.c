#include "plan/traffic.h"

// A GPU has 3000 GB/s of memory, 300 GB/s to its node and a port of 50 GB/s. It takes 20 us to begin and end
// an exchange, and 2 us for each message. A CPU's rank has 20 GB/s of memory. Where lines are cut, each end
// costs `line_end` for every field that travels; a GPU's was measured.
static const struct {
    double within_node, between_nodes, exchange, message, line_end;
} links[] = {{2, 4, 0, 4e4, 128}, {10, 60, 6e7, 6e6, 800}};

enum { TOUCHES = 7 }; // of each byte in memory: packing, unpacking, and reading it again for the edges

double hy_link_time(const hy_card *card, bool between_nodes) {
    return between_nodes ? links[card->is_gpu].between_nodes : links[card->is_gpu].within_node;
}

void hy_traffic_add_halo(hy_traffic *exchange, const hy_array *array, const hy_halo_size *size) {
    if (!hy_array_changes(array)) return; // it travels once
    for (int axis = 0; axis < array->shape.axes; axis++) {
        if (!size->depth[axis]) continue;
        double bytes = (double)(size->depth[axis] * hy_type_size(array->type));
        exchange->bytes[axis] += bytes;
        exchange->fields[axis]++;
        exchange->exchanges[axis] = 1;
        exchange->depth[axis] = HY_MAX(exchange->depth[axis], size->depth[axis]);
    }
    exchange->periodic |= size->periodic;
    exchange->corners |= size->corners;
}

void hy_traffic_add(hy_traffic *sum, const hy_traffic *exchange, double times) {
    for (int axis = 0; axis < HY_MAX_AXES; axis++) {
        sum->bytes[axis] += times * exchange->bytes[axis];
        sum->fields[axis] += times * exchange->fields[axis];
        sum->exchanges[axis] += times * exchange->exchanges[axis];
        sum->depth[axis] = HY_MAX(sum->depth[axis], exchange->depth[axis]);
    }
    sum->periodic |= exchange->periodic;
    sum->corners |= exchange->corners;
}

hy_traffic hy_traffic_of_sweep(const hy_program *program, const hy_sweep *sweep) {
    const hy_partition all_cut = {sweep->shape, {1, 1, 1, 1}};
    hy_traffic exchange = {0};
    for (int n = 0; n < sweep->operands.count; n++) {
        const hy_array *array = program->arrays.at[sweep->operands.at[n].array];
        hy_halo_size size = hy_halo_of_operand(&all_cut, sweep, n);
        if (hy_shape_equal(&array->shape, &sweep->shape)) hy_traffic_add_halo(&exchange, array, &size);
    }
    return exchange;
}

static int neighbours_along(const hy_traffic *traffic, const hy_partition *partition, int axis) {
    int blocks = partition->blocks[axis];
    return blocks < 2 || !traffic->depth[axis] ? 0 : blocks > 2 || traffic->periodic >> axis & 1 ? 2 : 1;
}

typedef struct {
    double fixed, moving;
} times;

static times times_of(const hy_traffic *traffic, const hy_partition *partition, int on_node,
                      const hy_card *card) {
    hy_shape block = hy_partition_largest(partition);
    double within = 0, between = 0, packing = 0, exchanges = 0, messages = 0, around = 1;
    for (int axis = 0; axis < block.axes; axis++) {
        int sides = neighbours_along(traffic, partition, axis);
        if (!sides) continue;
        int together = hy_partition_is_slabs(partition) ? on_node : partition->on_node[axis];
        int outward = together >= partition->blocks[axis] ? 0 : together > 1 ? 1 : sides;
        double face = (double)hy_shape_cells(&block) / (double)block.length[axis];
        within += (sides - outward) * face * traffic->bytes[axis];
        between += outward * face * traffic->bytes[axis];
        packing += sides * face * TOUCHES * traffic->bytes[axis];
        if (axis && axis == block.axes - 1)
            packing += sides * face * traffic->fields[axis] * links[card->is_gpu].line_end;
        exchanges = fmax(exchanges, traffic->exchanges[axis]);
        messages += (traffic->corners ? around : 1) * sides * traffic->exchanges[axis];
        around *= 1 + sides;
        if (traffic->corners) block.length[axis] += (int64_t)sides * traffic->depth[axis];
    }
    return (times){packing + exchanges * links[card->is_gpu].exchange,
                   fmax(within * hy_link_time(card, false), between * hy_link_time(card, true)) +
                       messages * links[card->is_gpu].message};
}

double hy_traffic_time(const hy_traffic *traffic, const hy_partition *partition, int on_node,
                       const hy_card *card) {
    times t = times_of(traffic, partition, on_node, card);
    return t.fixed + t.moving;
}

// A CPU copies messages itself, so nothing hides them.
double hy_traffic_wait(const hy_traffic *traffic, const hy_partition *partition, int on_node,
                       const hy_card *card, double work) {
    const double interior = hy_partition_is_slabs(partition) ? 0.9 : 0.6;
    times t = times_of(traffic, partition, on_node, card);
    bool overlaps = card->is_gpu &&
                    hy_edges_are_thin(hy_partition_largest(partition).length[0],
                                      (int64_t)neighbours_along(traffic, partition, 0) * traffic->depth[0]);
    return t.fixed + fmax(0, t.moving - overlaps * interior * work);
}
