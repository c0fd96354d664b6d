#include "lower/axes/labels.h"

#include "lower/axes/host.h"
#include "lower/graph/extract.h"
#include "lower/graph/indexing.h"
#include "lower/graph/versions.h"

unsigned hy_axes_of_labels(hy_graph *g, hy_value labels, const hy_shape *shape) {
    unsigned axes = 0;
    const hy_ints nodes = hy_nodes_under(g, labels.node);
    HY_EACH (node, nodes) axes |= hy_axes_of(g, hy_code_op(&g->code, *node), shape);
    return axes ? axes : (1U << shape->axes) - 1;
}

hy_grouping hy_group_by_labels(hy_graph *g, hy_value labels, int counts, const hy_made_dimension *dimension,
                               const hy_lines *lines) {
    const unsigned varying = hy_axes_of_labels(g, labels, &lines->shape) & lines->reduced_axes;
    const int axis = __builtin_ctz(varying ? varying : lines->reduced_axes);
    const int64_t length = lines->shape.length[axis], count = dimension->coordinates.count;
    hy_groups *groups = HY_NEW(g->b->arena, hy_groups, 1);
    *groups = (hy_groups){.length = length,
                          .count = count,
                          .largest = length,
                          .spans = HY_NEW(g->b->arena, hy_range, count),
                          .dimension = dimension};
    for (int64_t n = 0; n < count; n++) groups->spans[n].end = length;
    groups->label_array = hy_hidden_array(g, HY_F32, (hy_shape){1, {count}}, false);
    g->b->program->arrays.at[groups->label_array]->transient = true;
    groups->label = hy_code_add(&g->code, (hy_op){HY_OP_CHECK,
                                                  HY_F64,
                                                  {hy_value_as(g, labels, HY_F64), counts},
                                                  .id = hy_version_current(g, groups->label_array)});
    return (hy_grouping){groups, axis};
}

hy_value hy_index_in_line(hy_graph *g, const hy_lines *lines) {
    hy_value flat = hy_value_number(g, 0);
    for (int axis = 0; axis < lines->shape.axes; axis++) {
        if (!(lines->reduced_axes >> axis & 1)) continue;
        flat =
            hy_binary(g, g->at, HY_OP_MULTIPLY, flat, hy_value_number(g, (double)lines->shape.length[axis]));
        flat = hy_binary(g, g->at, HY_OP_ADD, flat, (hy_value){hy_index_node(g, axis)});
    }
    return flat;
}
