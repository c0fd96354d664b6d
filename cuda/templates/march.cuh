// Fused steps on a GPU. A block marches along axis 0, and at each turn every level makes one plane.
// Cells in the margins turn to garbage, level by level, and are never stored.
#pragma once

#include "cuda/templates/fold.cuh"
#include "cuda/templates/window.cuh"

constexpr int UNROLL = HY_AXES > 1 ? 3 : 1; // the planes of a stencil of reach 1

#define HY_OPERAND_COUNT(sweep, operands) operands,
HY_TABLE int hy_operand_count[] = {HY_SWEEPS(HY_OPERAND_COUNT)};

#define HY_LINK(operand) hy_links[hy_levels[LEVEL].links + operand]
#define HY_AGE(operand) (hy_levels[LEVEL].lag - hy_versions[HY_LINK(operand).read].lag)
#define HY_LOAD(type, number, operand, first, second, third, fourth)                                         \
    window<HY_LINK(operand).read>()                                                                          \
        .template read<SIDES, HY_AGE(operand), HY_DZ(first), HY_DY(second, third),                           \
                       HY_DX(first, second, third)>(spot, arguments.word)
#define HY_STORE(type, operand, value) window<HY_LINK(operand).write>().at(0, spot.row, spot.column) = value
#define HY_INDEX(axis) (double)spot.wrapped<SIDES, HY_MARCH_AXIS(axis)>()
#define HY_FLAT (double)spot.flat<SIDES>()
#define HY_INSIDE(axis, low, high)                                                                           \
    !(spot.leaves<SIDES, HY_MARCH_AXIS(axis), -low>() | spot.leaves<SIDES, HY_MARCH_AXIS(axis), high>())

// Each step has folds of its own, and margins do not count.
#define HY_FOLD(type, fold, value, selected)                                                                 \
    folds.template take<LEVEL / (HY_LEVEL_TOTAL / HY_DEPTH) * (HY_FOLD_TOTAL / HY_DEPTH) + fold,             \
                        HY_HEIGHT * HY_WIDTH>(                                                               \
        row * HY_WIDTH + column, value,                                                                      \
        (selected) && p.owns(spot.index[HY_Z], spot.index[HY_Y], spot.index[HY_X]), spot.flat<SIDES>())

template <int SIDES> struct March {
    const hy_arguments &arguments;
    const Position p;
    Windows<HY_VERSION_TOTAL> windows;
    Folds folds;

    template <int VERSION> Window<VERSION> &window() { return windows; }

    template <int LEVEL> void compute(int t, int row, int column) {
        constexpr int lag = hy_levels[LEVEL].lag, first_scalar = hy_levels[LEVEL].scalars;
        const Spot spot = {{t - lag, p.y + row, p.x + column}, row, column};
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

    void fetch(int t) {
        each_loaded([&](auto &loaded) { loaded.template fetch<SIDES>(arguments, p, t); });
        await_prefetches<HY_AHEAD - 1>();
    }

    void turn(int t) {
        fetch(t + HY_AHEAD - 1);
        each_loaded([&](auto &loaded) {
            loaded.grow_older();
            loaded.take_fetched(t);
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
        if (HY_AXES == 3) __syncthreads();
    }

    void run() {
        const int first = p.top - HY_LEAD;
        _Pragma("unroll 1") for (int t = first; t < first + HY_AHEAD - 1; t++) fetch(t);
        _Pragma("unroll 1") for (int t = first; t < p.bottom + HY_TRAIL; t += UNROLL)
            count_up<UNROLL>([&](auto phase) { turn(t + phase.value); });
        await_prefetches<0>();
        folds.finish((hy_total *)arguments.partials);
    }
};

// What a thread block covers. With three axes, its tiles may be a stack of narrow ones.
struct Cover {
    int tile_y, tile_x;
    int stack = 1, lanes = 32;
};

// The last column is slower, so it comes before the rows of tiles beside it. Keep this free of branches: with
// one here, NVRTC 13.0 takes minutes over the march.
HY_INLINE Cover cover_of(int tile, int columns) {
    constexpr int tile_rows = hy_tile[HY_Y], tile_columns = hy_tile[HY_X],
                  margins = 32 * HY_WIDTH - tile_columns;
    const int before = (columns - 1) / tile_columns, rest = columns - before * tile_columns;
    const int lanes = hy_march_lanes(rest, margins, HY_WIDTH), stack = HY_AXES == 3 ? 32 / lanes : 1;
    const int in_band = 1 + stack * before, number = tile % in_band - 1;
    const int if_last = number >> 31, beside = max(number, 0);
    return {(tile / in_band * stack + beside / max(before, 1)) * tile_rows,
            (beside % max(before, 1) + (before & if_last)) * tile_columns, 1 + ((stack - 1) & if_last),
            lanes};
}

HY_INLINE Position locate_thread(const hy_arguments &arguments, Cover &cover) {
    Position p;
    if constexpr (HY_AXES == 1) {
        cover = {0, int(arguments.first) + int(blockIdx.x) * hy_tile[HY_X]};
        p.right = int(arguments.end);
    } else {
        p.last_row = hy_march_end(&arguments, HY_Y) - 1;
        p.right = hy_march_end(&arguments, HY_X);
        const int above = hy_march_first(&arguments, HY_Y), left = hy_march_first(&arguments, HY_X);
        const int rows = p.last_row + 1 - above, columns = p.right - left;
        const int in_chunk = int(hy_march_blocks(rows, columns, hy_tile[HY_Y], hy_tile[HY_X], HY_WIDTH));
        const int chunks = gridDim.x / in_chunk; // of which the last starts first too
        p.top = int(arguments.first + (blockIdx.x / in_chunk + chunks - 1) % chunks * arguments.chunk);
        p.bottom = int(min(p.top + arguments.chunk, arguments.end));
        cover = cover_of(blockIdx.x % in_chunk, columns);
        cover.tile_y += above;
        cover.tile_x += left;
    }
    // What lanes get from a neighbouring tile of their stack lands in margins.
    const int lane = threadIdx.x % 32, in_stack = min(lane / cover.lanes, cover.stack - 1);
    p.tile_y = cover.tile_y + in_stack * hy_tile[HY_Y];
    p.tile_x = cover.tile_x;
    p.y = p.tile_y - hy_margin[HY_Y][0] + (HY_AXES == 3 ? threadIdx.x / 32 * HY_HEIGHT : 0);
    p.x = p.tile_x - LEFT_MARGIN + (lane - in_stack * cover.lanes) * HY_WIDTH;
    return p;
}

extern "C" __global__ void __launch_bounds__(HY_THREADS, HY_BLOCKS)
    hy_entry_point(const __grid_constant__ hy_arguments arguments) {
    Cover cover;
    const Position p = locate_thread(arguments, cover);

    // Most tiles need few checks: none with up to two axes, and with three those along x, where a large share
    // of them touch a side. A tile stays with one kernel body: handing the windows from one loop to another
    // makes NVRTC's time explode with the depth. So does a second body with folds, and with many fields it
    // doubles a time that is long already.
    constexpr bool wraps = hy_periodic[HY_Z] && hy_periodic[HY_X] && (HY_AXES == 2 || hy_periodic[HY_Y]) &&
                           hy_extent[HY_X] % HY_PACK == 0;
    constexpr bool all_alike = wraps || HY_FOLD_TOTAL || (HY_AXES == 3 && HY_VERSION_TOTAL > 16);
    const int left = p.tile_x - LEFT_MARGIN, above = cover.tile_y - hy_margin[HY_Y][0];
    if (all_alike ||
        (HY_AXES > 1 && touches_side<HY_Z>(p.top - hy_margin[HY_Z][0], p.bottom + hy_margin[HY_Z][1])) ||
        (HY_AXES == 3 ? touches_side<HY_Y>(above, above + (cover.stack - 1) * hy_tile[HY_Y] + hy_padded[HY_Y])
                      : touches_side<HY_X>(left, left + hy_padded[HY_X])))
        March<ALL_SIDES>{arguments, p, {}}.run();
    else if constexpr (!all_alike)
        March<HY_AXES == 3 ? 1 << HY_X : 0>{arguments, p, {}}.run();
}
