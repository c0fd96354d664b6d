#include "exec/solve.h"

#include "exec/history.h"
#include "exec/sweep/dependencies.h"
#include "ir/solve.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_IDLE_PASSES = 3, MOST_HALVINGS = 30 };

typedef struct {
    hy_stages *stages;
    hy_ready_stage *ready, *iterate;
    const hy_solve *solve;
    void (*run)(hy_stages *, hy_ready_stage *);
} solving;

#define SLOT(s, name) ((s)->stages->runtime->slots[(s)->solve->slots.name].f64)
#define RUN(s, name) (s)->run((s)->stages, &(s)->stages->at[(s)->solve->stages.name])

static const hy_routine *survey_of(const hy_stages *stages, const hy_ready_stage *ready) {
    return &stages->runtime->program->stages.at[ready->stage->solve->stages.survey]->body;
}

void hy_solve_prepare(hy_stages *stages, hy_ready_stage *ready) {
    hy_arena *arena = &stages->runtime->process->arena;

    HY_EACH (action, *survey_of(stages, ready))
        HY_EACH (sweep, action->sweeps) {
            const int count = (*sweep)->code.ops.count;
            bool *all = memset(HY_NEW(arena, bool, count), true, (size_t)count);
            HY_APPEND(arena, ready->coefficients, hy_dependencies_of(*sweep, all, arena));
        }
}

// Since the last call. What a lookup fetches does not show.
static bool coefficients_have_changed(const solving *s) {
    bool changed = false;
    HY_EACH (each, s->ready->coefficients)
        changed |= hy_dependencies_have_changed(each, s->stages->runtime) || each->sweep->lookups.count;
    return changed;
}

// Tasks count apart from the run, whose slots they start with.
static double latest_set_up(const solving *s) {
    return (s->stages->of_tasks ? -1 : 1) * (double)s->ready->set_ups;
}

// It is also due if something has put earlier values back into its slots.
static void set_up(const solving *s) {
    if (!coefficients_have_changed(s) && SLOT(s, set_up) == latest_set_up(s) && !s->solve->is_transposed)
        return;
    s->ready->set_ups++;
    SLOT(s, set_up) = latest_set_up(s);
    RUN(s, survey);
    RUN(s, set_up);
    coefficients_have_changed(s);
}

// Squares may underflow, and then nothing can be said.
static double residual_of(const solving *s) {
    if (SLOT(s, largest) == 0) return 0;
    return SLOT(s, squares) > 0x1p-1000 ? sqrt(SLOT(s, squares)) / SLOT(s, reference) : NAN;
}

static bool has_converged(const solving *s) { return residual_of(s) <= s->solve->tolerance; }

static void centre_and_measure(const solving *s) {
    if (SLOT(s, centres) != 0) RUN(s, centre);
    RUN(s, measure);
}

static void begin(const solving *s) {
    *s->iterate->progress = (hy_progress){.runs = s->iterate->progress->runs};
    s->iterate->row_count = 0;
    SLOT(s, runs) = (double)s->ready->progress->runs;
    set_up(s);
    RUN(s, reference);
    RUN(s, measure);
    const double at_zero = SLOT(s, reference_squares);
    SLOT(s, reference) = sqrt(at_zero > 0 && isfinite(at_zero) ? at_zero : SLOT(s, squares));
    if (has_converged(s) && SLOT(s, centres) != 0) centre_and_measure(s);
    SLOT(s, previous) = SLOT(s, idle_passes) = 0;
    SLOT(s, best) = HY_INFINITY;
}

// Failing.

static bool has_slope(const solving *s) { return isnormal(SLOT(s, scale)); }

static bool has_no_solution(const solving *s) {
    const double excess = SLOT(s, excess) / SLOT(s, reference);
    return SLOT(s, centres) != 0 && excess > s->solve->tolerance && excess >= residual_of(s) / 2;
}

// The equation or its derivative gives no numbers to go on with.
static bool explain_breakdown(const solving *s, const char *unknown, hy_error *error) {
    const int64_t steps = s->iterate->progress->steps;
    if (!isfinite(SLOT(s, largest)))
        hy_error_append(
            error,
            " broke down after %" PRId64
            " step%s: LEFT - RIGHT holds NaN or infinity, so its residual is %s; %s",
            steps, hy_plural(steps), hy_spell_number(SLOT(s, largest)).text,
            steps ? "the equation may have no solution"
                  : "look for them in the arrays that it reads, or leave such cells out by 'where'");
    else if (steps && isinf(residual_of(s)))
        hy_error_append(error,
                        " diverged in %" PRId64 " step%s, until LEFT - RIGHT held values such as %.3g; the "
                        "equation may have no solution, or be too unlike a diffusion",
                        steps, hy_plural(steps), SLOT(s, largest));
    else if (!isfinite(residual_of(s)))
        hy_error_append(error,
                        " cannot measure its residual, since the squares of values such as %.3g leave "
                        "float64's range; scale the equation",
                        SLOT(s, largest));
    else if (!has_slope(s))
        hy_error_append(error,
                        " broke down at a residual of %.3g: the equation's derivative by '%s' is %s; %s",
                        residual_of(s), unknown, SLOT(s, scale) == 0 ? "0 in every cell" : "not finite",
                        s->solve->is_linear ? "look at its coefficients" : "start from other values");
    else
        return false;
    return true;
}

static void explain_no_solution(const solving *s, const char *unknown, hy_error *error) {
    const char *negated = s->solve->negated;
    hy_error_append(error,
                    " has no solution: adding a constant to '%s' changes nothing, so the sources must sum to "
                    "zero, but RIGHT - LEFT keeps a mean of %.3g, and the residual is %.3g; ",
                    unknown, SLOT(s, offset), residual_of(s));
    if (negated)
        hy_error_append(error,
                        "'odd' also negates '%s' beyond a side, which may close that side, so write "
                        "'boundary.%s = nearest'",
                        negated, negated);
    else
        hy_error_append(error, "subtract that mean, or hold '%s' at a side", unknown);
}

static void explain_shortfall(const solving *s, hy_type type, hy_error *error) {
    const int64_t steps = s->iterate->progress->steps;
    const bool ran_out = steps >= s->ready->stage->stepping.steps;
    const double residual = residual_of(s), rounding = type == HY_F32 ? 0.1 : 1e-3;
    hy_error_append(error,
                    ran_out ? " took all its %" PRId64 " step%s, and reached a residual of %.3g"
                            : " stalled after %" PRId64 " step%s at a residual of %.3g",
                    steps, hy_plural(steps), residual);
    hy_error_append(error, ", above its 'tolerance' of %g; ", s->solve->tolerance);
    if (ran_out)
        hy_error_append(error, "raise 'steps'%s", residual < 1 ? "" : ", if the equation has a solution");
    else if (residual < rounding)
        hy_error_append(error, "rounding in %s may allow no less, so raise that%s", hy_type_name(type),
                        type == HY_F32 ? " or use float64" : "");
    else
        hy_error_append(error, "the equation may have no solution%s",
                        s->solve->is_linear ? "" : " near these values");
}

static void explain(const solving *s, hy_error *error) {
    const hy_array *unknown = s->stages->runtime->program->arrays.at[s->solve->unknown];
    if (explain_breakdown(s, unknown->name, error)) return;
    if (has_no_solution(s))
        explain_no_solution(s, unknown->name, error);
    else
        explain_shortfall(s, unknown->type, error);
}

static void fail(const solving *s) {
    const hy_runtime *runtime = s->stages->runtime;
    hy_process *process = runtime->process;
    if (!hy_agree_on_faults(&runtime->faults)) return;
    hy_fail_keeping_work(process->error, "'%s'", s->ready->stage->name);
    if (s->solve->is_transposed) hy_error_append(process->error, ", transposed for a gradient,");
    explain(s, process->error);
    process->ended = true;
}

// Passes.

static bool may_go_on(const solving *s) {
    const int64_t steps = s->iterate->progress->steps;
    const double residual = residual_of(s);
    SLOT(s, idle_passes) =
        residual < (s->solve->is_linear ? 0.9 : 1) * SLOT(s, best) ? 0 : SLOT(s, idle_passes) + 1;
    SLOT(s, best) = fmin(SLOT(s, best), residual);
    return isfinite(residual) && steps < s->ready->stage->stepping.steps &&
           SLOT(s, idle_passes) < MOST_IDLE_PASSES && !(steps && s->solve->is_linear && has_no_solution(s));
}

// A later pass of a linear equation has to undo rounding, and aims lower. Newton's method asks for as much as
// its last step has shown the linear equation to be worth, as Eisenstat and Walker do.
static double goal_of(const solving *s) {
    const double tolerance = s->solve->tolerance, residual = residual_of(s), previous = SLOT(s, previous);
    if (s->solve->is_linear) return previous > 0 ? tolerance / 4 : 0.9 * tolerance;
    const double gain = previous > 0 ? residual / previous : 1;
    return fmax(tolerance / 2, residual * fmin(0.1, 0.9 * gain * gain));
}

// Of the history. One that is written already will be written over.
static void drop_last_row(hy_ready_stage *iterate) {
    iterate->progress->monitors -= iterate->progress->monitors > 0;
    iterate->row_count -= iterate->row_count > 0;
}

static bool start_pass(const solving *s) {
    if (!may_go_on(s)) return false;
    if (!s->solve->is_linear) set_up(s);
    if (!has_slope(s)) return false;
    SLOT(s, goal) = goal_of(s);
    SLOT(s, previous) = residual_of(s);
    RUN(s, start);
    if (!s->iterate->progress->steps) drop_last_row(s->iterate);
    // As an active repeat, it goes on with its count of steps and its history.
    s->iterate->progress->active = true;
    s->iterate->progress->converged = false;
    return true;
}

// BiCGStab may have to start again on its way. That is no sign of a stall, unless it has not moved.
static bool was_cut_short(const solving *s) {
    return SLOT(s, residual) > SLOT(s, goal) && fabs(SLOT(s, residual) / SLOT(s, previous) - 1) > 1e-6;
}

// Takes as much of Newton's correction as lowers the residual.
static void search_line(const solving *s) {
    for (int halvings = 0; halvings <= MOST_HALVINGS; halvings++) {
        const double share = ldexp(1, -halvings);
        SLOT(s, further) = halvings ? -share : share;
        RUN(s, advance);
        centre_and_measure(s);
        if (residual_of(s) < (1 - 1e-4 * share) * SLOT(s, previous)) return;
    }
    SLOT(s, idle_passes) = MOST_IDLE_PASSES;
    SLOT(s, best) = 0;
}

// The history gets the measured residual in place of the iteration's last.
static void note_residual(const solving *s) {
    hy_ready_stage *iterate = s->iterate;
    drop_last_row(iterate);
    SLOT(s, residual) = residual_of(s);
    hy_history_monitor(s->stages, iterate);
    s->ready->progress->steps = iterate->progress->steps;
}

void hy_solve_run(hy_stages *stages, hy_ready_stage *ready, void (*run)(hy_stages *, hy_ready_stage *)) {
    const hy_solve *solve = ready->stage->solve;
    const solving own = {stages, ready, &stages->at[solve->stages.iterate], solve, run}, *s = &own;
    const hy_process *process = stages->runtime->process;
    (s->iterate->progress->active ? set_up : begin)(s); // active, if it goes on from a checkpoint
    while (!process->ended) {
        if (!s->iterate->progress->active) {
            note_residual(s);
            ready->progress->converged = has_converged(s);
            if (ready->progress->converged) return;
            if (!start_pass(s)) break;
        }
        stages->pauses.iteration = s->iterate->progress;
        RUN(s, iterate);
        stages->pauses.iteration = NULL;
        if (process->ended) return;
        if (was_cut_short(s)) SLOT(s, best) = HY_INFINITY;
        (solve->is_linear ? centre_and_measure : search_line)(s);
    }
    if (!process->ended) fail(s);
}
