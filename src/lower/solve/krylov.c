#include "lower/solve/krylov.h"

#include "lower/graph/extract.h"
#include "lower/solve/set_up.h"

typedef struct {
    const hy_solver *s;
    hy_ints stages;
    int direction, shadow, second_image; // vectors
    // Slots. Those that may be complex have two.
    int unit; // brings the residual into float32's range
    int is_first, broke_down;
    int squares; // of the residual as it is stored
    int means;   // of the latest image; one for each part
    int rho, earlier_rho, alpha, beta, omega, curvature;
} krylov;

// Vectors and scalars. An entry of a vector is one part, or a complex pair.

static int width(const krylov *k) { return 1 + k->s->is_complex; }

static hy_value joined(const krylov *k, hy_graph *g, const hy_value *parts) {
    return k->s->is_complex ? hy_complex(g, g->at, parts[0], parts[1]) : *parts;
}

static hy_value part_of(const krylov *k, hy_graph *g, hy_value entry, int part) {
    return part % width(k) ? hy_imaginary_part(g, entry) : hy_real_part(entry);
}

static hy_value scalar(const krylov *k, hy_graph *g, int slot) {
    hy_value parts[2];
    for (int n = 0; n < width(k); n++) parts[n] = hy_slot(g, slot + n);
    return joined(k, g, parts);
}

static hy_value size_of(hy_graph *g, hy_value entry) { return hy_squared_modulus(g, g->at, entry); }

typedef struct {
    hy_value part[HY_MOST_PARTS];
} cell_values;

static cell_values load(const krylov *k, hy_graph *g, int vector) {
    cell_values v = {0};
    for (int part = 0; part < k->s->parts; part++) v.part[part] = hy_wide(g, hy_cell(g, vector + part));
    return v;
}

static void store(const krylov *k, hy_graph *g, int vector, const cell_values *v) {
    for (int part = 0; part < k->s->parts; part++) hy_put(g, vector + part, v->part[part]);
}

// a + factor * b
static cell_values combine(const krylov *k, hy_graph *g, cell_values a, hy_value factor,
                           const cell_values *b) {
    for (int part = 0; part < k->s->parts; part++) {
        const hy_value term = hy_times(g, factor, joined(k, g, &b->part[part - part % width(k)]));
        a.part[part] = hy_plus(g, a.part[part], part_of(k, g, term, part));
    }
    return a;
}

static hy_value dot(const krylov *k, hy_graph *g, const cell_values *a, const cell_values *b) {
    hy_value sums[2] = {0};
    for (int part = 0; part < k->s->parts; part++) {
        sums[0] = hy_plus(g, sums[0], hy_times(g, a->part[part], b->part[part]));
        if (k->s->is_complex && a != b)
            sums[1] =
                (part % 2 ? hy_minus : hy_plus)(g, sums[1], hy_times(g, a->part[part], b->part[part ^ 1]));
    }
    return hy_sum_of(g, sums[1].node ? joined(k, g, sums) : sums[0]);
}

// A quotient that is not finite ends the iteration, and leaves the solution as it is.
static void set_or_break_down(const krylov *k, hy_graph *g, int slot, hy_value value) {
    const hy_value is_sound = hy_against(g, size_of(g, value), HY_OP_LESS, HY_INFINITY),
                   broken = hy_slot(g, k->broke_down);
    hy_set(g, slot, hy_only_if(g, is_sound, value));
    hy_set(g, k->broke_down, hy_either(g, is_sound, broken, hy_number(g, 1)));
}

// Sweeps that both methods share.

static void feed(const krylov *k, hy_graph *g, const cell_values *v) {
    const hy_solver *s = k->s;
    for (int part = 0; part < s->parts; part++) {
        const hy_value reciprocal = hy_cell(g, s->reciprocal + part),
                       source = hy_value_cast(g, hy_times(g, hy_slot(g, k->unit), v->part[part]), HY_F32),
                       turned =
                           hy_times(g, source, hy_of_two(g, HY_OP_COPYSIGN, hy_number(g, 1), reciprocal));
        hy_multigrid_feed(&s->cycles[part], g, turned, hy_times(g, source, reciprocal));
    }
}

static void precondition(krylov *k) {
    for (int part = 0; part < k->s->parts; part++) hy_multigrid_cycle(&k->s->cycles[part], &k->stages);
}

static cell_values less_means(const krylov *k, hy_graph *g, cell_values v, int means) {
    for (int part = 0; part < k->s->parts; part++) {
        const hy_value mean = hy_wide(g, hy_slot(g, means + part));
        v.part[part] = hy_minus(g, v.part[part], hy_only_if(g, hy_may_change(k->s, g, part), mean));
    }
    return v;
}

static hy_value own_sum(const krylov *k, const hy_equation *e, int row, int column) {
    if (k->s->type == HY_F32) return hy_row_sum(e, HY_F32, row, column, -1);
    hy_value sum = {0};
    HY_EACH (term, e->terms)
        if (term->row == row && term->column == column) sum = hy_plus(e->g, sum, term->coefficient);
    return sum;
}

// From differences, since a direction is mostly smooth, and may hold a large constant.
static hy_value row_times(const krylov *k, const hy_equation *e, int row, int vector) {
    hy_graph *g = e->g;
    hy_value sum = {0};
    for (int column = 0; column < k->s->parts; column++) {
        const hy_value own = hy_wide(g, hy_term_operand(e, vector, column, (hy_offsets){0}));
        sum = hy_plus(g, sum, hy_times(g, own_sum(k, e, row, column), own));
        HY_EACH (term, e->terms) {
            if (term->row != row || term->column != column || hy_is_centre(term->offset)) continue;
            const hy_value rise =
                hy_minus(g, hy_wide(g, hy_term_operand(e, vector, column, term->offset)), own);
            sum = hy_plus(g, sum, hy_times(g, term->coefficient, rise));
        }
    }
    return hy_weighted(g, &k->s->cycles[row].traits, hy_only_if(g, e->is_unknown[row], sum), false);
}

// A sketch that stores the Jacobian times a vector, and finds its means. The caller adds its own sums.
typedef struct {
    hy_graph *g;
    cell_values image;
    hy_value mean_squares; // what the means add to the image's sum of squares
} application;

static application apply(const krylov *k, int vector, int image) {
    const hy_equation e = hy_linearise(&k->s->problem);
    application a = {e.g};
    for (int row = 0; row < k->s->parts; row++) {
        a.image.part[row] = row_times(k, &e, row, vector);
        const hy_value sum = hy_sum_of(a.g, a.image.part[row]),
                       mean = hy_mean_if_singular(k->s, a.g, row, sum);
        hy_set(a.g, k->means + row, mean);
        a.mean_squares = hy_plus(a.g, a.mean_squares, hy_times(a.g, mean, sum));
    }
    store(k, a.g, image, &a.image);
    return a;
}

static void note_residual(const krylov *k, hy_graph *g, cell_values residual) {
    const hy_solver *s = k->s;
    bool is_weighted = false;
    for (int part = 0; part < s->parts; part++)
        is_weighted |= !hy_reach_is_none(&s->cycles[part].traits.mirrors);
    hy_value squares = is_weighted && s->is_symmetric ? hy_number(g, 0) : dot(k, g, &residual, &residual);
    hy_set(g, k->squares, squares);
    for (int part = 0; part < s->parts; part++)
        residual.part[part] = hy_weighted(g, &s->cycles[part].traits, residual.part[part], true);
    if (is_weighted) squares = dot(k, g, &residual, &residual);
    const hy_value norm = hy_of_one(g, HY_OP_SQRT, squares);
    hy_set(g, s->solve->slots.residual,
           hy_of_two(g, HY_OP_DIVIDE, norm, hy_slot(g, s->solve->slots.reference)));
}

// Goes along a vector by the length in a slot. `means` are those of its image.
static void advance(const krylov *k, int length, int vector, int image, int means) {
    const hy_solver *s = k->s;
    hy_graph *g = hy_sketch_over_cells(s);
    const hy_value factor = scalar(k, g, length);
    const cell_values along = load(k, g, vector), before = load(k, g, s->solution),
                      change = less_means(k, g, load(k, g, image), means),
                      residual =
                          combine(k, g, load(k, g, s->residual), hy_of_one(g, HY_OP_NEGATE, factor), &change);
    cell_values after = combine(k, g, before, factor, &along);
    for (int part = 0; part < s->parts; part++) {
        const hy_value moves = hy_against(g, size_of(g, factor), HY_OP_GREATER, 0);
        after.part[part] = hy_either(g, hy_of_two(g, HY_OP_AND, hy_may_change(s, g, part), moves),
                                     after.part[part], before.part[part]);
    }
    note_residual(k, g, residual);
    if (!s->is_symmetric) {
        const cell_values shadow = load(k, g, k->shadow);
        hy_set(g, k->rho, dot(k, g, &shadow, &residual));
    }
    hy_set(g, k->is_first, (hy_value){0});
    feed(k, g, &residual);
    store(k, g, s->solution, &after);
    store(k, g, s->residual, &residual);
    hy_sketch_finish(s->sketches, g);
}

static int add_start(const krylov *k) {
    const hy_solver *s = k->s;
    hy_graph *g = hy_sketch_over_cells(s);
    const hy_value one = hy_number(g, 1);
    hy_set(g, k->is_first, one);
    hy_set(g, k->broke_down, (hy_value){0});
    hy_set(g, k->unit, hy_ratio(g, one, hy_of_one(g, HY_OP_SQRT, hy_slot(g, s->solve->slots.squares))));
    for (int part = 0; part < s->parts; part++)
        hy_set(g, k->means + part, hy_mean_if_singular(k->s, g, part, hy_slot(g, s->sums + part)));
    hy_sketch_finish(s->sketches, g);

    g = hy_sketch_over_cells(s);
    const cell_values residual = less_means(k, g, load(k, g, s->residual), k->means);
    if (s->is_symmetric) {
        feed(k, g, &residual);
    } else {
        cell_values shadow;
        for (int part = 0; part < s->parts; part++)
            shadow.part[part] =
                hy_wide(g, hy_value_cast(g, hy_times(g, hy_slot(g, k->unit), residual.part[part]), HY_F32));
        hy_set(g, k->rho, dot(k, g, &shadow, &residual));
        store(k, g, k->shadow, &shadow);
    }
    store(k, g, s->residual, &residual);
    if (!s->solve->is_linear) store(k, g, s->solution, &(cell_values){0});
    hy_sketch_finish(s->sketches, g);
    return hy_sketches_to_stage(s->sketches);
}

// A new direction. At first the arrays hold what an earlier iteration left, which may be NaN.
static cell_values renewed(const krylov *k, hy_graph *g, const cell_values *fresh,
                           const cell_values *earlier) {
    cell_values v = combine(k, g, *fresh, scalar(k, g, k->beta), earlier);
    for (int part = 0; part < k->s->parts; part++)
        v.part[part] = hy_either(g, hy_slot(g, k->is_first), fresh->part[part], v.part[part]);
    return v;
}

// Each direction is made conjugate to the one before by its definition. That bears with a preconditioner that
// rounds to float32, and with sides at which the operator is not quite symmetric.
static void sketch_conjugate_gradients(krylov *k) {
    const hy_solver *s = k->s;
    precondition(k);
    hy_graph *g = hy_sketch_over_cells(s);
    cell_values fresh = load(k, g, s->preconditioned);
    const cell_values residual = load(k, g, s->residual), image = load(k, g, s->image);
    hy_set(g, k->rho, dot(k, g, &fresh, &residual));
    const hy_value overlap = hy_of_one(g, HY_OP_NEGATE, dot(k, g, &fresh, &image));
    hy_set(g, k->beta, hy_of_two(g, HY_OP_DIVIDE, overlap, hy_slot(g, k->curvature)));
    hy_sketch_finish(s->sketches, g);

    g = hy_sketch_over_cells(s);
    fresh = load(k, g, s->preconditioned);
    cell_values direction = load(k, g, k->direction);
    direction = renewed(k, g, &fresh, &direction);
    store(k, g, k->direction, &direction);
    hy_sketch_finish(s->sketches, g);

    const application a = apply(k, k->direction, s->image);
    direction = load(k, a.g, k->direction);
    const hy_value curvature = dot(k, a.g, &direction, &a.image);
    hy_set(a.g, k->curvature, curvature);
    set_or_break_down(k, a.g, k->alpha, hy_of_two(a.g, HY_OP_DIVIDE, hy_slot(a.g, k->rho), curvature));
    hy_sketch_finish(s->sketches, a.g);
    advance(k, k->alpha, k->direction, s->image, k->means);
}

static void sketch_bicg_direction(const krylov *k, int means) {
    const hy_solver *s = k->s;
    hy_graph *g = hy_sketch_over_cells(s);
    const hy_value rho = scalar(k, g, k->rho), alpha = scalar(k, g, k->alpha),
                   growth = hy_of_two(g, HY_OP_DIVIDE, rho, scalar(k, g, k->earlier_rho));
    hy_set(g, k->beta, hy_times(g, growth, hy_of_two(g, HY_OP_DIVIDE, alpha, scalar(k, g, k->omega))));
    hy_set(g, k->earlier_rho, rho);
    hy_sketch_finish(s->sketches, g);

    g = hy_sketch_over_cells(s);
    const hy_value back = hy_of_one(g, HY_OP_NEGATE, scalar(k, g, k->omega));
    const cell_values residual = load(k, g, s->residual),
                      image = less_means(k, g, load(k, g, s->image), means),
                      earlier = combine(k, g, load(k, g, k->direction), back, &image),
                      direction = renewed(k, g, &residual, &earlier);
    feed(k, g, &direction);
    store(k, g, k->direction, &direction);
    hy_sketch_finish(s->sketches, g);
}

// The length that leaves the least residual. Where that is nearly 0, the next directions would lose their
// digits, so Sleijpen and van der Vorst take a longer one.
static hy_value stabilising_length(const krylov *k, hy_graph *g, hy_value overlap, hy_value squares) {
    const hy_value size = hy_of_one(g, HY_OP_ABS, overlap), best = hy_of_two(g, HY_OP_DIVIDE, size, squares),
                   least = hy_scaled(
                       g, 0.7,
                       hy_of_one(g, HY_OP_SQRT, hy_of_two(g, HY_OP_DIVIDE, hy_slot(g, k->squares), squares))),
                   one = hy_number(g, 1), phase = hy_of_two(g, HY_OP_DIVIDE, overlap, size),
                   length = hy_of_two(g, HY_OP_MAXIMUM, best, least);
    return hy_times(g, hy_either(g, hy_against(g, size, HY_OP_GREATER, 0), phase, one), length);
}

static void sketch_bicgstab(krylov *k) {
    const hy_solver *s = k->s;
    const int first_means = k->means, second_means = hy_new_slots(s->sketches, s->parts);
    sketch_bicg_direction(k, first_means);
    for (int half = 0; half < 2; half++) {
        const int image = half ? k->second_image : s->image, length = half ? k->omega : k->alpha;
        k->means = half ? second_means : first_means;
        precondition(k);
        const application a = apply(k, s->preconditioned, image);
        hy_graph *g = a.g;
        const cell_values other = load(k, g, half ? s->residual : k->shadow);
        if (half) {
            const hy_value squares = hy_minus(g, dot(k, g, &a.image, &a.image), a.mean_squares);
            set_or_break_down(k, g, length, stabilising_length(k, g, dot(k, g, &a.image, &other), squares));
        } else {
            const hy_value overlap = dot(k, g, &other, &a.image);
            set_or_break_down(k, g, length, hy_of_two(g, HY_OP_DIVIDE, scalar(k, g, k->rho), overlap));
        }
        hy_sketch_finish(s->sketches, g);
        advance(k, length, s->preconditioned, image, k->means);
    }
}

static hy_code end_of_iteration(const krylov *k) {
    const hy_solver *s = k->s;
    hy_graph *g = hy_sketch_over_cells(s);
    const hy_value residual = hy_slot(g, s->solve->slots.residual), goal = hy_slot(g, s->solve->slots.goal),
                   last = hy_value_parameter(g, "(steps)", (double)s->sketches->owner->stepping.steps - 1);
    hy_value ends = hy_of_one(g, HY_OP_NOT, hy_of_two(g, HY_OP_GREATER, residual, goal));
    ends = hy_of_two(g, HY_OP_OR, ends, hy_slot(g, k->broke_down));
    ends = hy_of_two(g, HY_OP_OR, ends, hy_of_two(g, HY_OP_GREATER_EQUAL, hy_slot(g, HY_SLOT_STEP), last));
    // The shadow's norm is about 1. Once the residual has turned so far away from it, their product is only
    // the rounding of the preconditioner, and it is better to start again.
    if (!s->is_symmetric) {
        const hy_value least = hy_scaled(g, 1e-13, hy_slot(g, k->squares));
        ends =
            hy_of_two(g, HY_OP_OR, ends, hy_of_two(g, HY_OP_LESS, size_of(g, scalar(k, g, k->rho)), least));
    }
    const int node = hy_value_as(g, ends, HY_F64);
    return hy_extract_scalars(g, NULL, &node, NULL, 1);
}

static void list_state(const krylov *k) {
    const hy_solver *s = k->s;
    hy_arena *arena = s->sketches->b->arena;
    hy_ints *state = &s->solve->state;
    for (int part = 0; part < s->parts; part++) {
        HY_APPEND(arena, *state, s->residual + part);
        HY_APPEND(arena, *state, s->image + part);
        HY_APPEND(arena, *state, k->direction + part);
        if (!s->solve->is_linear) HY_APPEND(arena, *state, s->solution + part);
        HY_APPEND(arena, *state, s->is_symmetric ? hy_multigrid_fed(s->cycles) : k->shadow + part);
    }
    if (s->is_symmetric && s->cycles->traits.linked) HY_APPEND(arena, *state, s->cycles->grids.at->source);
}

void hy_add_iteration(const hy_solver *s) {
    hy_sketches *sketches = s->sketches;
    hy_arena *arena = sketches->b->arena;
    krylov k = {s,
                .direction = hy_new_arrays(sketches, s->is_symmetric ? HY_F32 : s->type, &s->shape, s->parts),
                .means = hy_new_slots(sketches, s->parts)};
    int *slots[] = {&k.unit,        &k.is_first, &k.broke_down, &k.squares, &k.rho,
                    &k.earlier_rho, &k.alpha,    &k.beta,       &k.omega,   &k.curvature};
    for (int n = 0; n < HY_COUNT(slots); n++) *slots[n] = hy_new_slots(sketches, width(&k));
    if (!s->is_symmetric) {
        k.shadow = hy_new_arrays(sketches, HY_F32, &s->shape, s->parts);
        k.second_image = hy_new_arrays(sketches, s->type, &s->shape, s->parts);
    }
    list_state(&k);
    s->solve->stages.start = add_start(&k);
    (s->is_symmetric ? sketch_conjugate_gradients : sketch_bicgstab)(&k);
    HY_APPEND(arena, k.stages, hy_sketches_to_stage(sketches));
    hy_stage repeat = {.kind = HY_STAGE_REPEAT,
                       .stepping = {sketches->owner->stepping.steps, 1, .until = end_of_iteration(&k)},
                       .stages = k.stages,
                       .round_slot = hy_new_slots(sketches, 1)};
    if (!s->solve->is_transposed)
        HY_APPEND(arena, repeat.stepping.monitored, (hy_result){"residual", s->solve->slots.residual});
    s->solve->stages.iterate = hy_sketches_add_stage(sketches, repeat);
}
