// A row of a probe's table, and the work that holds its thread busy. C11 and CUDA C++ at once.
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define HY_ON_DEVICE __device__
#else
#define HY_ON_DEVICE
#endif

enum { HY_PROBE_COLUMNS = 8 };

// `place` is the block's x and y, then the thread's x, y and z.
static inline HY_ON_DEVICE void hy_probe_report(int32_t *table, int rank, int device, int thread,
                                                const int place[5], int64_t busy) {
    float load = (float)thread;
    for (int64_t round = 0; round < busy; round++) load = load * 0.999F + 1;

    int32_t *row = table + (int64_t)thread * HY_PROBE_COLUMNS;
    row[0] = rank;
    row[1] = device;
    row[2] = load == -1 ? -1 : thread; // never, but a compiler cannot tell, so it keeps the work
    for (int n = 0; n < 5; n++) row[3 + n] = place[n];
}
