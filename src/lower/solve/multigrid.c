#include "lower/solve/multigrid.h"

#include "lower/graph/extract.h"
#include "lower/graph/schedule.h"
#include "lower/solve/transfers.h"

// A jump in the links makes islands, whose slow modes a grid loses once it is too coarse to show them. So
// varying links end on a finer grid, and the more they vary, the more steps it gets.
enum { COARSEST_SIDE = 32, COARSEST_UNSYMMETRIC = 13, MOST_EFFORT = 16 };

// The weights of Jacobi sweeps, before and again after the coarser grids. A star over its diagonal has its
// eigenvalues between 0 and 2, or if it is not symmetric, in the disc over that stretch.
typedef struct {
    int count;
    double weight[12];
} smoother;

static smoother chebyshev(int count, double from) {
    // The roots of Chebyshev's polynomials of degree 2 and 3. A library's cos() might round them otherwise.
    static const double roots[][3] = {{0.7071067811865476, -0.7071067811865476},
                                      {0.8660254037844386, 0, -0.8660254037844386}};
    smoother s = {count};
    for (int n = 0; n < count; n++) s.weight[n] = 2 / (2 + from + (2 - from) * roots[count - 2][n]);
    return s;
}

// Whole sweeps carry errors downstream, and damped ones smooth them. A flow that varies may turn in circles,
// across which coarser grids diffuse too much, so it gets twice as many.
static smoother downstream(const hy_traits *traits, bool is_finest) {
    smoother s = {(is_finest ? 3 : 6) * (traits->varies && !traits->has_scaled_rows ? 2 : 1)};
    for (int n = 0; n < s.count; n++) s.weight[n] = n % 3 ? 1 : 0.7;
    return s;
}

static smoother smoother_of(const hy_multigrid *m, const hy_grid_level *grid) {
    if (!m->traits.is_symmetric) return downstream(&m->traits, grid == m->grids.at);
    return m->traits.is_even ? chebyshev(2, 0.35) : chebyshev(3, 0.2);
}

static const hy_grid_level *last_grid(const hy_multigrid *m) { return &m->grids.at[m->grids.count - 1]; }

static hy_graph *sketch_over(const hy_multigrid *m, const hy_grid_level *grid) {
    return hy_sketch_start(m->sketches, &grid->shape, m->traits.periodic);
}

// Sweeps.

static hy_value link_of(const hy_multigrid *m, hy_graph *g, const hy_grid_level *grid, int axis, int side) {
    if (side == HY_HIGH || !m->traits.is_symmetric) return hy_cell(g, grid->link[axis][side]);
    return hy_neighbour(g, grid->link[axis][HY_HIGH], hy_along(axis, -1));
}

static hy_value diagonal_of(const hy_multigrid *m, hy_graph *g, const hy_grid_level *grid) {
    hy_value sum = hy_of_one(g, HY_OP_ABS, hy_cell(g, grid->sink));
    for (int axis = 0; axis < HY_SOLVE_AXES; axis++)
        for (int side = HY_LOW; side <= HY_HIGH && grid->linked >> axis & 1; side++)
            sum = hy_plus(g, sum, link_of(m, g, grid, axis, side));
    return sum;
}

// From differences, which lose no digits of a weak link beside a strong one.
static hy_value residual_of(const hy_multigrid *m, hy_graph *g, const hy_grid_level *grid, int values) {
    const hy_value own = hy_cell(g, values), sink = hy_of_one(g, HY_OP_ABS, hy_cell(g, grid->sink)),
                   source = hy_cell(g, grid->source);
    hy_value sum = hy_minus(g, source, hy_times(g, sink, own));
    for (int axis = 0; axis < HY_SOLVE_AXES; axis++)
        for (int side = HY_LOW; side <= HY_HIGH && grid->linked >> axis & 1; side++) {
            const hy_value rise = hy_minus(g, hy_neighbour(g, values, hy_along(axis, 2 * side - 1)), own);
            sum = hy_plus(g, sum, hy_times(g, link_of(m, g, grid, axis, side), rise));
        }
    return sum;
}

// From one of the grid's values to the other. With a weight of 0 it stores the residual, so that a grid needs
// only this one kernel.
static void smooth(const hy_multigrid *m, const hy_grid_level *grid, int from, double weight) {
    hy_graph *g = sketch_over(m, grid);
    const hy_value own_weight = hy_value_parameter(g, "(weight)", weight),
                   kept = hy_value_parameter(g, "(kept)", weight != 0),
                   raw = hy_value_parameter(g, "(raw)", weight == 0);
    const hy_value residual = residual_of(m, g, grid, grid->values[from]), diagonal = diagonal_of(m, g, grid),
                   step = hy_times(g, residual,
                                   hy_plus(g, hy_of_two(g, HY_OP_DIVIDE, own_weight, diagonal), raw)),
                   next = hy_plus(g, hy_times(g, kept, hy_cell(g, grid->values[from])), step);
    hy_put(g, grid->values[!from], hy_only_if(g, hy_against(g, diagonal, HY_OP_GREATER, 0), next));
    hy_sketch_finish(m->sketches, g);
}

static void feed(const hy_multigrid *m, hy_graph *g, const hy_grid_level *grid, hy_value source,
                 hy_value quotient) {
    const bool is_last = grid == last_grid(m);
    const double weight = !grid->linked ? 1 : is_last ? 2.0 / 3 : smoother_of(m, grid).weight[0];
    hy_put(g, grid->values[is_last], hy_times(g, hy_value_parameter(g, "(weight)", weight), quotient));
    if (grid->linked) hy_put(g, grid->source, source);
}

int hy_multigrid_fed(const hy_multigrid *m) { return m->grids.at->values[m->grids.count == 1]; }

void hy_multigrid_feed(const hy_multigrid *m, hy_graph *g, hy_value source, hy_value quotient) {
    feed(m, g, m->grids.at, source, quotient);
}

// The coarsest grid. Its steps are a fixed polynomial, so they need no sums, and the cycle stays linear.

static int64_t longest_side(const hy_grid_level *grid) {
    int64_t longest = 0;
    for (int axis = 0; axis < HY_SOLVE_AXES; axis++)
        if (grid->linked >> axis & 1) longest = HY_MAX(longest, grid->shape.length[axis]);
    return longest;
}

static int64_t least_steps(const hy_multigrid *m) {
    const int64_t side = longest_side(last_grid(m));
    return m->traits.is_symmetric ? side + 2 : side * side / 2 + 4;
}

// Chebyshev's iteration of the fourth kind, which needs no bound on the lowest eigenvalue. feed() has taken
// its first step. A star that is not symmetric gets damped Jacobi sweeps.
static hy_value coarsest_step(const hy_multigrid *m, hy_graph *g, hy_value step) {
    const hy_grid_level *grid = last_grid(m);
    const hy_value own = hy_cell(g, grid->values[1]), residual = residual_of(m, g, grid, grid->values[1]),
                   change = hy_ratio(g, residual, diagonal_of(m, g, grid));
    if (!m->traits.is_symmetric) return hy_plus(g, own, hy_scaled(g, 0.9, change));
    const hy_value twice = hy_scaled(g, 2, step), divisor = hy_against(g, twice, HY_OP_ADD, 5),
                   momentum = hy_of_two(g, HY_OP_DIVIDE, hy_against(g, twice, HY_OP_ADD, 1), divisor),
                   weight = hy_of_two(g, HY_OP_DIVIDE, hy_scaled(g, 2, hy_against(g, twice, HY_OP_ADD, 3)),
                                      divisor),
                   before = hy_only_if(g, step, hy_cell(g, grid->values[0])),
                   onward = hy_plus(g, own, hy_times(g, momentum, hy_minus(g, own, before)));
    return hy_plus(g, onward, hy_times(g, weight, change));
}

static int add_coarsest_stage(const hy_multigrid *m) {
    const hy_grid_level *grid = last_grid(m);
    hy_sketches *sketches = m->sketches;
    hy_stage repeat = {
        .kind = HY_STAGE_REPEAT, .stepping.steps = least_steps(m), .round_slot = hy_new_slots(sketches, 1)};
    hy_graph *g = sketch_over(m, grid);
    const hy_value own = hy_cell(g, grid->values[1]);
    hy_put(g, grid->values[1], coarsest_step(m, g, hy_slot(g, repeat.round_slot)));
    if (m->traits.is_symmetric) hy_put(g, grid->values[0], own);
    HY_APPEND(g->arena, repeat.stages,
              hy_sketches_add_stage(sketches, (hy_stage){.kind = HY_STAGE_REDUCE, .body = hy_schedule(g)}));
    if (m->traits.varies) {
        g = sketch_over(m, grid);
        const hy_value taken = hy_slot(g, repeat.round_slot);
        const int done =
            hy_value_as(g, hy_of_two(g, HY_OP_GREATER_EQUAL, taken, hy_slot(g, m->effort)), HY_F64);
        repeat.stepping = (hy_stepping){MOST_EFFORT * least_steps(m), 1,
                                        .until = hy_extract_scalars(g, NULL, &done, NULL, 1)};
    }
    return hy_sketches_add_stage(sketches, repeat);
}

void hy_multigrid_choose_effort(const hy_multigrid *m, hy_graph *g, hy_value contrast) {
    const hy_value wanted = hy_scaled(g, 0.25, hy_of_one(g, HY_OP_SQRT, contrast)),
                   most = hy_number(g, m->traits.is_symmetric ? MOST_EFFORT : MOST_EFFORT / 4.0),
                   limited = hy_either(g, hy_of_two(g, HY_OP_LESS, wanted, most), wanted, most);
    hy_set(g, m->effort, hy_scaled(g, (double)least_steps(m), hy_against(g, limited, HY_OP_MAXIMUM, 1)));
}

// Planning.

static void add_grid(hy_multigrid *m, hy_grid_level grid) {
    hy_sketches *sketches = m->sketches;
    for (int axis = 0; axis < HY_SOLVE_AXES; axis++)
        for (int side = m->traits.is_symmetric; side <= HY_HIGH && grid.linked >> axis & 1; side++)
            grid.link[axis][side] = hy_new_arrays(sketches, HY_F32, &grid.shape, 1);
    if (m->traits.linked) {
        grid.sink = hy_new_arrays(sketches, HY_F32, &grid.shape, 1);
        grid.source = hy_new_arrays(sketches, HY_F32, &grid.shape, 1);
    }
    for (int n = 0; n < 2 && m->grids.count; n++) {
        grid.weights[n] = hy_new_arrays(sketches, HY_F32, &grid.shape, 1);
        grid.intakes[n] =
            m->traits.has_scaled_rows ? hy_new_arrays(sketches, HY_F32, &grid.shape, 1) : grid.weights[n];
        if (grid.smooths) grid.values[n] = hy_new_arrays(sketches, HY_F32, &grid.shape, 1);
    }
    HY_APPEND(sketches->b->arena, m->grids, grid);
}

// Sweeps smooth only along the strongest links, so only those axes are coarsened. That weakens them fourfold.
static void add_level(hy_multigrid *m, double strength[HY_SOLVE_AXES]) {
    hy_grid_level grid = {last_grid(m)->shape, last_grid(m)->linked};
    double strongest = 0;
    unsigned axes = 0;
    for (int axis = 0; axis < HY_SOLVE_AXES; axis++)
        if (grid.linked >> axis & 1) strongest = fmax(strongest, strength[axis]);
    for (int axis = 0; axis < HY_SOLVE_AXES; axis++)
        if (grid.linked >> axis & 1 && 3 * strength[axis] >= strongest) axes |= 1U << axis;
    // The last axis comes last, when few cells are left, since every other cell of a line is slow to read.
    for (grid.axis = 0; axes >> grid.axis; grid.axis++) {
        if (!(axes >> grid.axis & 1)) continue;
        int64_t *length = &grid.shape.length[grid.axis];
        *length = hy_divide_up(*length, 2);
        strength[grid.axis] /= 4;
        if (*length == 1) grid.linked &= ~(1U << grid.axis);
        grid.smooths = axes >> grid.axis == 1;
        add_grid(m, grid);
    }
}

// Each grid costs kernels to compile, so it ends as soon as the steps there are cheap beside the finest
// grid's. Anisotropy would slow them as a longer side does.
static bool is_coarse_enough(const hy_multigrid *m, const double strength[HY_SOLVE_AXES]) {
    const hy_grid_level *grid = last_grid(m);
    const int64_t side = longest_side(grid), cheap = HY_MAX(4 * hy_shape_cells(&m->grids.at->shape), 1 << 16);
    if (side > (m->traits.is_symmetric ? COARSEST_SIDE : COARSEST_UNSYMMETRIC)) return false;
    if (side > 1 && !m->traits.varies && least_steps(m) * hy_shape_cells(&grid->shape) > cheap) return false;
    double strongest = 0, weakest = HY_INFINITY;
    for (int axis = 0; axis < HY_SOLVE_AXES; axis++) {
        if (!(grid->linked >> axis & 1)) continue;
        strongest = fmax(strongest, strength[axis]);
        weakest = fmin(weakest, strength[axis]);
    }
    return strongest <= 5 * weakest;
}

hy_multigrid hy_multigrid_plan(hy_sketches *sketches, const hy_traits *traits, const hy_shape *shape,
                               int result, int other) {
    hy_multigrid m = {sketches, *traits, .coarsest = -1, .effort = hy_new_slots(sketches, 1)};
    add_grid(&m, (hy_grid_level){*shape, traits->linked, .smooths = true, .values = {other, result}});
    for (hy_traits now = *traits; !is_coarse_enough(&m, now.strength);) add_level(&m, now.strength);
    if (last_grid(&m)->linked) m.coarsest = add_coarsest_stage(&m);
    return m;
}

int hy_multigrid_levels(const hy_multigrid *m) {
    int levels = 0;
    HY_EACH (grid, m->grids) levels += grid->smooths;
    return levels;
}

void hy_multigrid_coarsen(const hy_multigrid *m) {
    for (const hy_grid_level *fine = m->grids.at; fine < last_grid(m); fine++) {
        hy_graph *g = sketch_over(m, fine + 1);
        hy_coarsen_star(m, g, fine);
        hy_sketch_finish(m->sketches, g);
    }
}

// The cycle.

// Of the two values of a grid, the one that holds them before the coarser grids' correction.
static int smoothed(const hy_multigrid *m, const hy_grid_level *grid) {
    return (smoother_of(m, grid).count - 1) % 2;
}

static void go_down(const hy_multigrid *m, const hy_grid_level *fine) {
    const smoother s = smoother_of(m, fine);
    for (int n = 1; fine->smooths && n <= s.count; n++)
        smooth(m, fine, (n - 1) % 2, n < s.count ? s.weight[n] : 0);
    const hy_grid_level *coarse = fine + 1;
    hy_graph *g = sketch_over(m, coarse);
    const hy_value source =
        hy_restricted(g, fine, fine->smooths ? fine->values[!smoothed(m, fine)] : fine->source);
    if (coarse->smooths)
        feed(m, g, coarse, source, hy_ratio(g, source, diagonal_of(m, g, coarse)));
    else
        hy_put(g, coarse->source, source);
    hy_sketch_finish(m->sketches, g);
}

static void go_up(const hy_multigrid *m, const hy_grid_level *fine) {
    const hy_grid_level *coarse = fine + 1;
    hy_graph *g = sketch_over(m, fine);
    const hy_value correction =
        hy_prolonged(m, g, fine, coarse->smooths ? coarse->values[1] : coarse->source);
    const int own = smoothed(m, fine);
    if (fine->smooths)
        hy_put(g, fine->values[own], hy_plus(g, hy_cell(g, fine->values[own]), correction));
    else
        hy_put(g, fine->source, correction);
    hy_sketch_finish(m->sketches, g);
    const smoother s = smoother_of(m, fine);
    for (int n = 0; fine->smooths && n < s.count; n++)
        smooth(m, fine, (own + n) % 2, s.weight[s.count - 1 - n]);
}

void hy_multigrid_cycle(const hy_multigrid *m, hy_ints *stages) {
    hy_sketches *sketches = m->sketches;
    for (int n = 0; n < m->grids.count - 1; n++) go_down(m, &m->grids.at[n]);
    if (m->coarsest >= 0) {
        if (sketches->routine.count) HY_APPEND(sketches->b->arena, *stages, hy_sketches_to_stage(sketches));
        HY_APPEND(sketches->b->arena, *stages, m->coarsest);
    }
    for (int n = m->grids.count - 2; n >= 0; n--) go_up(m, &m->grids.at[n]);
}
