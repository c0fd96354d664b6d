#include "lower/axes/positions.h"

#include "lower/axes/host.h"
#include "lower/graph/extract.h"
#include "lower/graph/indexing.h"
#include "lower/graph/versions.h"

typedef struct {
    hy_graph *g;
    const hy_ruler *ruler;
    int marks; // a version
} search;

static int apply(const search *s, hy_opcode opcode, int a, int b) {
    return hy_code_apply(&s->g->code, opcode, a, b, 0);
}
static int choose(const search *s, int truth, int a, int b) {
    return hy_code_apply(&s->g->code, HY_OP_SELECT, truth, a, b);
}
static int number(const search *s, double value) { return hy_code_constant(&s->g->code, HY_F64, value); }
static int mark_at(const search *s, int index) { return hy_gather_within(s->g, s->marks, &index); }

static int clipped(const search *s, int x, double low, double high) {
    return apply(s, HY_OP_MINIMUM, apply(s, HY_OP_MAXIMUM, x, number(s, low)), number(s, high));
}

// The last mark, but for the very last, that is not above `x`. The search starts from where even steps would
// put it, so for those it takes one comparison.
static int mark_below(const search *s, int x) {
    const double *marks = s->ruler->marks;
    const int64_t last = s->ruler->count - 2;
    const double scale = (double)(last + 1) / (marks[last + 1] - marks[0]);
    double behind = 0, ahead = 0;
    for (int64_t n = 0; n <= last; n++) {
        behind = fmax(behind, floor((marks[n + 1] - marks[0]) * scale) - (double)n);
        ahead = fmax(ahead, (double)n - floor((marks[n] - marks[0]) * scale));
    }
    const int even =
        apply(s, HY_OP_MULTIPLY, apply(s, HY_OP_SUBTRACT, x, number(s, marks[0])), number(s, scale));
    const bool guesses = behind + ahead < (double)last;
    int low = guesses
                  ? clipped(s, apply(s, HY_OP_SUBTRACT, apply(s, HY_OP_FLOOR, even, 0), number(s, behind)), 0,
                            (double)last)
                  : number(s, 0);
    const double width = guesses ? behind + ahead : (double)last;
    for (int power = width >= 1 ? ilogb(width) : -1; power >= 0; power--) {
        const int next = apply(s, HY_OP_MINIMUM, apply(s, HY_OP_ADD, low, number(s, ldexp(1, power))),
                               number(s, (double)last));
        low = choose(s, apply(s, HY_OP_LESS_EQUAL, mark_at(s, next), x), next, low);
    }
    return low;
}

// As hy_ruler_position.
static int search_in_kernel(const search *s, int x) {
    const hy_ruler *ruler = s->ruler;
    const double first = ruler->marks[0], last = ruler->marks[ruler->count - 1];
    if (ruler->sign < 0) x = apply(s, HY_OP_NEGATE, x, 0);
    if (ruler->of_longitudes) {
        const int turns =
            apply(s, HY_OP_DIVIDE, apply(s, HY_OP_SUBTRACT, x, number(s, first)), number(s, 360));
        x = apply(s, HY_OP_SUBTRACT, x,
                  apply(s, HY_OP_MULTIPLY, number(s, 360), apply(s, HY_OP_FLOOR, turns, 0)));
    }
    int inside = apply(s, HY_OP_LESS_EQUAL, x, number(s, ruler->is_circle ? HY_INFINITY : last));
    if (!ruler->of_longitudes)
        inside = apply(s, HY_OP_AND, inside, apply(s, HY_OP_GREATER_EQUAL, x, number(s, first)));
    if (ruler->count == 1) return choose(s, inside, number(s, 0), number(s, HY_NAN));
    x = choose(s, inside, clipped(s, x, first, last), number(s, first));
    const int low = mark_below(s, x), below = mark_at(s, low),
              above = mark_at(s, apply(s, HY_OP_ADD, low, number(s, 1)));
    const int fraction =
        apply(s, HY_OP_DIVIDE, apply(s, HY_OP_SUBTRACT, x, below), apply(s, HY_OP_SUBTRACT, above, below));
    return clipped(s, choose(s, inside, apply(s, HY_OP_ADD, low, fraction), number(s, HY_NAN)), 0,
                   (double)ruler->count - 1);
}

// The axis, if the nodes read nothing but numbers and the coordinates along it; or -1.
static int axis_of_coordinates(const hy_graph *g, const hy_ints *nodes, const hy_shape *shape) {
    unsigned axes = 0;
    HY_EACH (node, *nodes) {
        const hy_op *op = hy_code_op(&g->code, *node);
        if (hy_host_field(g, op))
            axes |= hy_axes_of(g, op, shape);
        else if (op->opcode != HY_OP_CONSTANT && (!op->operand[0] || hy_kind_of(op->opcode) == HY_KIND_CELL ||
                                                  hy_kind_of(op->opcode) == HY_KIND_LOOP))
            return -1;
    }
    return __builtin_popcount(axes) == 1 ? __builtin_ctz(axes) : -1;
}

// The host finds the positions of coordinates, and a kernel loads them.
static int look_up(hy_graph *g, hy_array field, const hy_ruler *ruler, const hy_ints *nodes) {
    const int64_t count = field.shape.length[field.values_axis];
    const int x = nodes->at[nodes->count - 1];
    double *positions = HY_NEW(g->b->arena, double, count), least = (double)ruler->count, greatest = 0;
    hy_word *words = HY_NEW(g->arena, hy_word, x + 1);
    for (int64_t n = 0; n < count; n++) {
        positions[n] = hy_ruler_position(ruler, hy_host_value(g, nodes, &field.shape, n, words));
        least = fmin(least, positions[n]);
        greatest = fmax(greatest, positions[n]);
    }
    field.values = positions;
    const int table =
        hy_field_of_values(g->b, hy_arena_print(g->arena, "%s/positions/%d", g->name, x), field);
    // This changes no value, but lets interval arithmetic see which cells interp() reaches.
    return clipped(&(search){g}, hy_load(g, hy_version_current(g, table), NULL).node,
                   floor(fmin(least, greatest)), ceil(greatest));
}

hy_value hy_position_on(hy_graph *g, const char *name, const hy_ruler *ruler, hy_value x,
                        const hy_source *origin) {
    x = hy_value_cast(g, x, HY_F64);
    const hy_op op = *hy_code_op(&g->code, x.node);
    if (hy_op_is_known(&op)) {
        const double position = hy_ruler_position(ruler, op.value.f64);
        x.node = (op.opcode == HY_OP_CONSTANT ? hy_value_number(g, position)
                                              : hy_value_parameter(g, "(position)", position))
                     .node;
        return x;
    }
    const hy_ints nodes = hy_nodes_under(g, x.node);
    const int axis = axis_of_coordinates(g, &nodes, &x.shape);
    if (axis >= 0) {
        x.node = look_up(g, (hy_array){name, .shape = x.shape, .origin = origin, .values_axis = axis}, ruler,
                         &nodes);
        return x;
    }
    const int field = hy_field_of_values(
        g->b, "marks", (hy_array){name, .shape = {1, {ruler->count}}, .values = ruler->marks});
    x.node = search_in_kernel(&(search){g, ruler, hy_version_current(g, field)}, x.node);
    x.needs_kernel = x.from_data = true;
    return x;
}
