// The 5-point stencil as people write it by hand: one OpenMP loop a step. Compile with -DREAL=float
// or -DREAL=double. Both arrays hold the rim; after an even number of steps the result is in `a`.
#include <stdint.h>

void five_point(REAL *a, REAL *b, int64_t rows, int64_t columns, int64_t steps, int threads);

static void step_row(const REAL *restrict u, REAL *restrict next, int64_t columns) {
    for (int64_t j = 1; j < columns - 1; j++)
        next[j] = (REAL)0.2 * (u[j - 1] + u[j] + u[j + 1] + u[j - columns] + u[j + columns]);
}

void five_point(REAL *a, REAL *b, int64_t rows, int64_t columns, int64_t steps, int threads) {
    for (int64_t step = 0; step < steps; step++) {
        const REAL *u = step % 2 ? b : a;
        REAL *next = step % 2 ? a : b;
#pragma omp parallel for schedule(static) num_threads(threads)
        for (int64_t i = 1; i < rows - 1; i++) step_row(u + i * columns, next + i * columns, columns);
    }
}
