// Fused steps on a GPU. A block walks along axis 0, and at each turn every level makes one plane.
// Cells in the margins turn to garbage, level by level, and are never stored.
#pragma once

#include "cuda/templates/window.cuh"

constexpr int UNROLL = 3; // the planes of a stencil of reach 1

template <int N> struct Number { static constexpr int value = N; };

template <int END, int FIRST = 0, class Body> HY_INLINE void count_up(Body body) {
    if constexpr (END - FIRST == 1) body(Number<FIRST>{});
    if constexpr (END - FIRST > 1) {
        count_up<(FIRST + END) / 2, FIRST>(body);
        count_up<END, (FIRST + END) / 2>(body);
    }
}

#define HY_OPERAND_COUNT(sweep, operands) operands,
HY_TABLE int hy_operand_count[] = {HY_SWEEPS(HY_OPERAND_COUNT)};

#define HY_LINK(operand) hy_links[hy_levels[LEVEL].links + operand]
#define HY_LOAD(type, operand, dz, second, third, fourth)                                                    \
    window<HY_LINK(operand).read>()                                                                          \
        .template read<RIM, hy_levels[LEVEL].lag - hy_versions[HY_LINK(operand).read].lag, dz,               \
                       HY_DY(second, third), HY_DX(second, third)>(index, row, column)
#define HY_STORE(type, operand, value) window<HY_LINK(operand).write>().at(0, row, column) = value
#define HY_INDEX(axis) (double)wrapped<HY_MARCH_AXIS(axis)>(index)
#define HY_FLAT                                                                                              \
    (double)(wrapped<HY_Z>(index) * hy_dense_stride[0] +                                                     \
             (wrapped<HY_Y>(index) * hy_extent[HY_X] + wrapped<HY_X>(index)))
#define HY_INSIDE(axis, low, high) (!RIM || inside<HY_MARCH_AXIS(axis), low, high>(index))

// Without RIM, no cell of the walk is near a side.
template <bool RIM> struct Walk {
    const hy_arguments &arguments;
    const Position p;
    Windows<HY_VERSION_TOTAL> windows;

    template <int VERSION> Window<VERSION> &window() { return windows; }

    template <int AXIS> static int wrapped(const int (&index)[3]) {
        return RIM && hy_periodic[AXIS] ? Position::bring_in<AXIS>(index[AXIS]) : index[AXIS];
    }

    template <int AXIS, int LOW, int HIGH> static bool inside(const int (&index)[3]) {
        constexpr int cells = hy_extent[AXIS] - LOW - HIGH;
        return cells > 0 && unsigned(index[AXIS] - LOW) < unsigned(cells);
    }

    template <int LEVEL> void compute(int t, int row, int column) {
        constexpr int lag = hy_levels[LEVEL].lag, first_scalar = hy_levels[LEVEL].scalars;
        const int index[3] = {t - lag, p.y + row, p.x + column};
        const hy_word *scalars = arguments.word + first_scalar;
#define HY_RUN_SWEEP(number, operands)                                                                       \
    if constexpr (hy_levels[LEVEL].sweep == number) {                                                        \
        HY_FORMULA_##number                                                                                  \
    }
        HY_SWEEPS(HY_RUN_SWEEP)
    }

    template <int LEVEL, class Body> void each_written(Body body) {
        count_up<hy_operand_count[hy_levels[LEVEL].sweep]>([&](auto operand) {
            constexpr int version = HY_LINK(operand.value).write;
            if constexpr (version >= 0) body(window<version>());
        });
    }

    template <class Body> void each_loaded(Body body) {
        count_up<HY_VERSION_TOTAL>([&](auto version) {
            if constexpr (hy_versions[version.value].loaded) body(window<version.value>());
        });
    }

    template <int PHASE> void turn(int t) {
        each_loaded([&](auto &loaded) {
            loaded.grow_older();
            loaded.take_fetched(PHASE % HY_AHEAD);
            loaded.template fetch<RIM>(arguments, p, PHASE % HY_AHEAD, t + HY_AHEAD);
            loaded.swap_borders(t & 1);
        });
        count_up<HY_LEVEL_TOTAL>([&](auto level) {
            each_written<level.value>([&](auto &written) { written.grow_older(); });
            HY_UNROLL for (int row = 0; row < HY_HEIGHT; row++)
                HY_UNROLL for (int column = 0; column < HY_WIDTH; column++)
                    compute<level.value>(t, row, column);
            each_written<level.value>([&](auto &written) {
                written.swap_borders(t & 1);
                if (written.STORED) written.store(arguments, p, t);
            });
        });
        if (HY_FAST_BYTES) __syncthreads();
    }

    void run() {
        const int first = p.top - HY_LEAD;
        each_loaded([&](auto &loaded) {
            HY_UNROLL for (int slot = 0; slot < HY_AHEAD; slot++)
                loaded.template fetch<RIM>(arguments, p, slot, first + slot);
        });
        _Pragma("unroll 1") for (int t = first; t < p.bottom + HY_TRAIL; t += UNROLL)
            count_up<UNROLL>([&](auto phase) { turn<phase.value>(t + phase.value); });
    }
};

extern "C" __global__ void __launch_bounds__(32 * HY_WARPS, 1)
    hy_kernel(const __grid_constant__ hy_arguments arguments) {
    constexpr int across = HY_TILES_ALONG(HY_X), in_chunk = across * HY_TILES_ALONG(HY_Y);
    constexpr int left = (hy_margin[HY_X][0] + HY_PACK - 1) / HY_PACK * HY_PACK, above = hy_margin[HY_Y][0];
    // Tiles at the sides are slower, so the last chunk and the last column start first.
    const int chunks = gridDim.x / in_chunk, tile = blockIdx.x % in_chunk;
    Position p;
    p.top = int(arguments.first + (blockIdx.x / in_chunk + chunks - 1) % chunks * arguments.chunk);
    p.bottom = int(min(p.top + arguments.chunk, arguments.end));
    p.tile_y = tile / across * hy_tile[HY_Y];
    p.tile_x = (tile + across - 1) % across * hy_tile[HY_X];
    p.y = p.tile_y - above + (HY_AXES == 3 ? threadIdx.x / 32 * HY_HEIGHT : 0);
    p.x = p.tile_x - left + threadIdx.x % 32 * HY_WIDTH;

    // Of three axes, most tiles touch a side.
    constexpr int rim = hy_rim[HY_AXES - 1];
    bool near_rim =
        HY_AXES == 3 || p.tile_x - left < rim || p.tile_x - left + 32 * HY_WIDTH > hy_extent[HY_X] - rim ||
        p.top - hy_margin[HY_Z][0] < hy_rim[0] || p.bottom + hy_margin[HY_Z][1] > hy_extent[HY_Z] - hy_rim[0];
    if (near_rim)
        Walk<true>{arguments, p, {}}.run();
    else if constexpr (HY_AXES == 2)
        Walk<false>{arguments, p, {}}.run();
}
