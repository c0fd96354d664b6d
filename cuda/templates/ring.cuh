// What a thread of a march holds of one version: a few planes of its own cells, all in registers, and
// the borders that it gets from its neighbours. A warp lies along x, and warps are stacked along y.
#pragma once

#include "cuda/templates/prefetch.cuh"
#include "cuda/templates/sides.cuh"

constexpr int floor_divide(int a, int b) { return (a >= 0 ? a : a - b + 1) / b; }

extern __shared__ __align__(16) char shared[];

template <int VERSION> struct Ring {
    static constexpr hy_march_version version = hy_versions[VERSION];
    static constexpr hy_march_array array = hy_arrays[version.array];
    using Real = RealOf<array.type>;
    using Stored = StoredAs<array.stored>;
    using Cells = Pack<Real, HY_PACK>;

    static constexpr int ARRAY = version.array, AGES = version.ages, LAG = version.lag,
                         PACKS = HY_WIDTH / HY_PACK;
    static constexpr int LEFT = version.spread[HY_X][0], RIGHT = version.spread[HY_X][1];
    static constexpr int UP = version.spread[HY_Y][0], DOWN = version.spread[HY_Y][1];
    static constexpr int X_AGE = version.spread_age[HY_X], Y_AGE = version.spread_age[HY_Y];
    static constexpr int64_t PLANE_STRIDE = array.stride[HY_Z];
    static constexpr int ROW_STRIDE = array.stride[HY_Y], CELL_STRIDE = array.stride[HY_X];
    static constexpr bool STORED = version.stored;
    static constexpr bool ALIGNED =
        CELL_STRIDE == 1 && ROW_STRIDE % HY_PACK == 0 && PLANE_STRIDE % HY_PACK == 0;

    Real planes[AGES][UP + HY_HEIGHT + DOWN][LEFT + HY_WIDTH + RIGHT];

    // An array that is broadcast has one value for all of a thread's planes, rows or columns.
    static constexpr bool ONE_PLANE = version.alike >> HY_Z & 1, ONE_ROW = version.alike >> HY_Y & 1,
                          ONE_COLUMN = version.alike >> HY_X & 1;

    Real &at(int age, int row, int column) {
        return planes[ONE_PLANE ? 0 : age][ONE_ROW ? 0 : UP + row][ONE_COLUMN ? 0 : LEFT + column];
    }

    // The march is unrolled, so these moves are mostly a renaming. Borders move only while they have a reader
    // to come: at a long reach, NVRTC would take minutes to find that the others are dead.
    void grow_older() {
        constexpr int y_until = version.spread_until[HY_Y], x_until = version.spread_until[HY_X];
        HY_UNROLL for (int age = AGES - 1; age > 0; age--) {
            const bool rows = Y_AGE < age && age <= y_until, columns = X_AGE < age && age <= x_until;
            HY_UNROLL for (int row = -UP * rows; row < HY_HEIGHT + DOWN * rows; row++)
                HY_UNROLL for (int column = -LEFT * columns; column < HY_WIDTH + RIGHT * columns; column++)
                    at(age, row, column) = at(age - 1, row, column);
        }
    }

    Cells pack_of(int age, int row, int pack) {
        Cells cells;
        HY_UNROLL for (int n = 0; n < HY_PACK; n++) cells.cell[n] = at(age, row, pack * HY_PACK + n);
        return cells;
    }

    void unpack(int age, int row, int pack, Cells cells) {
        HY_UNROLL for (int n = 0; n < HY_PACK; n++) at(age, row, pack * HY_PACK + n) = cells.cell[n];
    }

    // What is known stays apart from the rest of an address, so that it goes into the instruction.
    static Cells &in_shared(int known_bytes, int number) {
        return *(Cells *)((char *)((Cells *)shared + number) + known_bytes);
    }

    // In shared memory, after the borders.
    static Cells &fetched(int t, int row, int pack) {
        constexpr int offset = version.offset + 2 * SHARED_ROWS * HY_WARPS * 32 * HY_WIDTH * sizeof(Real);
        return in_shared(offset + (row * PACKS + pack) * HY_THREADS * sizeof(Cells),
                         (t & (HY_AHEAD - 1)) * (HY_HEIGHT * PACKS * HY_THREADS) + threadIdx.x);
    }

    // Whether a rank holds only its block of the array along this axis, with the ghost cells that the margin
    // needs.
    template <int AXIS>
    static constexpr bool IN_BLOCK = !array.whole && (AXIS == (HY_AXES == 1 ? HY_X : HY_Z) || HY_CUTS(AXIS));

    // An index that is held, for a tile from `first` on in a launch up to `end`.
    template <int SIDES, int AXIS> static int held(int index, int first, int end) {
        constexpr int before = version.margin[AXIS][0], after = version.margin[AXIS][1];
        if constexpr (!IN_BLOCK<AXIS>) return bring_in < AXIS == HY_Z ? ALL_SIDES : SIDES, AXIS > (index);
        index = min(max(index, first - before), end - 1 + after);
        return checks(SIDES, AXIS) && !hy_periodic[AXIS] ? min(max(index, 0), hy_extent[AXIS] - 1) : index;
    }

    // The cells that one copy fetches.
    template <int SIDES>
    static constexpr int RUN =
        ALIGNED && !(checks(SIDES, HY_X) && hy_periodic[HY_X] && hy_extent[HY_X] % HY_PACK && !IN_BLOCK<HY_X>)
            ? HY_PACK
            : 1;

    // Calls `move` for each run of the plane that iteration `t` takes, with its room in shared memory.
    template <int SIDES, class Move>
    static void each_run(const hy_arguments &arguments, const Position &p, int t, bool only_needed,
                         Move move) {
        const Stored *plane = global<Stored>(arguments.word[2 * ARRAY]) +
                              held<SIDES, HY_Z>(t - LAG, p.top, p.bottom) * PLANE_STRIDE;
        HY_UNROLL for (int row = 0; row < (ONE_ROW ? 1 : HY_HEIGHT); row++) {
            constexpr int above = version.margin[HY_Y][0],
                          rows = above + hy_tile[HY_Y] + version.margin[HY_Y][1];
            if (only_needed && !ONE_ROW && rows < hy_padded[HY_Y] &&
                unsigned(p.y + row - p.tile_y + above) >= rows)
                continue;
            const int known = checks(SIDES, HY_Y) || IN_BLOCK<HY_Y> ? 0 : row; // as in in_shared
            const int line = held<SIDES, HY_Y>(p.y + row - known, p.tile_y, p.last_row + 1) * ROW_STRIDE;
            HY_UNROLL for (int column = 0; column < (ONE_COLUMN ? 1 : HY_WIDTH); column += RUN<SIDES>) {
                int x = held<SIDES, HY_X>(p.x + column, p.tile_x, p.right);
                if (IN_BLOCK<HY_X>) x &= -RUN<SIDES>;
                move(
                    row, column,
                    (const Pack<Stored, RUN<SIDES>> *)(plane + (line + x * CELL_STRIDE) + known * ROW_STRIDE),
                    &fetched(t, row, column / HY_PACK).cell[column % HY_PACK]);
            }
        }
    }

    // A copy takes at least 4 bytes, so a shorter run comes with the word around it.
    template <int SIDES> static void fetch(const hy_arguments &arguments, const Position &p, int t) {
        using Run = Pack<Stored, RUN<SIDES>>;
        each_run<SIDES>(arguments, p, t, true, [](int, int, const Run *source, Real *room) {
            if constexpr (sizeof(Run) >= 4)
                prefetch((Run *)room, source);
            else
                prefetch((unsigned *)room, (const unsigned *)((size_t)source & ~size_t(3)));
        });
    }

    template <int SIDES> void load_only_plane(const hy_arguments &arguments, const Position &p) {
        each_run<SIDES>(arguments, p, p.top, false, [&](int row, int column, auto source, Real *) {
            HY_UNROLL for (int n = 0; n < RUN<SIDES>; n++) at(0, row, column + n) = widen(source->cell[n]);
        });
    }

    template <int SIDES> void take_fetched(const hy_arguments &arguments, const Position &p, int t) {
        using Run = Pack<Stored, RUN<SIDES>>;
        if constexpr (sizeof(Stored) == sizeof(Real) && !version.alike) {
            HY_UNROLL for (int row = 0; row < HY_HEIGHT; row++)
                HY_UNROLL for (int pack = 0; pack < PACKS; pack++)
                    unpack(0, row, pack, fetched(t, row, pack));
        } else {
            each_run<SIDES>(arguments, p, t, false, [&](int row, int column, const Run *source, Real *room) {
                const Run run = *(const Run *)((char *)room + (sizeof(Run) < 4 ? (size_t)source & 3 : 0));
                HY_UNROLL for (int n = 0; n < RUN<SIDES>; n++) at(0, row, column + n) = widen(run.cell[n]);
            });
        }
    }

    // A pack that sticks out past the last column lands in the line's padding, or in its ghost cells.
    void store(const hy_arguments &arguments, const Position &p, int t) {
        constexpr int word = 2 * version.array + 1, columns = hy_extent[HY_X];
        int z = t - LAG;
        Stored *plane = global<Stored>(arguments.word[word]) + z * PLANE_STRIDE;
        HY_UNROLL for (int row = 0; row < HY_HEIGHT; row++)
            HY_UNROLL for (int pack = 0; pack < PACKS; pack++) {
            int y = p.y + row, x = p.x + pack * HY_PACK;
            if (!p.owns(z, y, x)) continue;
            Stored *target = plane + (y * ROW_STRIDE + x);
            Pack<Stored, HY_PACK> cells;
            narrow_pack(cells, pack_of(0, row, pack));
            if constexpr (ALIGNED)
                *(Pack<Stored, HY_PACK> *)target = cells;
            else
                HY_UNROLL for (int n = 0; n < HY_PACK; n++) if (x + n < columns || HY_AXES == 1) target[n] =
                    cells.cell[n];
        }
    }

    // Only the rows that another warp reads have room in shared memory.
    static constexpr int SHARED_ROWS = UP + DOWN < HY_HEIGHT ? UP + DOWN : HY_HEIGHT;

    static Cells &shared_cells(int side, int warp, int row, int pack) {
        constexpr int offset = version.offset;
        int kept = row < DOWN ? row : row - (HY_HEIGHT - SHARED_ROWS);
        return in_shared(offset + (kept * PACKS + pack) * 32 * sizeof(Cells),
                         (side * HY_WARPS + warp) * (SHARED_ROWS * PACKS * 32) + threadIdx.x % 32);
    }

    void swap_columns(int age, int row) {
        HY_UNROLL for (int column = -LEFT; column < HY_WIDTH + RIGHT; column++) {
            int lanes = floor_divide(column, HY_WIDTH);
            Real own = at(age, row, column - lanes * HY_WIDTH);
            if (lanes < 0) at(age, row, column) = __shfl_up_sync(ALL_LANES, own, -lanes);
            if (lanes > 0) at(age, row, column) = __shfl_down_sync(ALL_LANES, own, lanes);
        }
    }

    // Rows are written in one iteration of the march and read in the next, so one barrier serves all.
    void swap_borders(int side) {
        constexpr bool corners = version.corners;
        const int warp = threadIdx.x / 32;
        HY_UNROLL for (int row = -UP; row < HY_HEIGHT + DOWN; row++) {
            int warps = floor_divide(row, HY_HEIGHT);
            if (warps == 0) continue;
            int other = min(max(warp + warps, 0), HY_WARPS - 1);
            HY_UNROLL for (int pack = 0; pack < PACKS; pack++)
                unpack(Y_AGE, row, pack, shared_cells(side ^ 1, other, row - warps * HY_HEIGHT, pack));
            if (corners) swap_columns(X_AGE > Y_AGE ? X_AGE : Y_AGE, row);
        }
        HY_UNROLL for (int row = 0; row < HY_HEIGHT; row++) {
            swap_columns(X_AGE, row);
            if constexpr (SHARED_ROWS > 0)
                if (row < DOWN || row >= HY_HEIGHT - UP)
                    HY_UNROLL for (int pack = 0; pack < PACKS; pack++) shared_cells(side, warp, row, pack) =
                        pack_of(Y_AGE - 1, row, pack);
        }
    }

    // Reads a neighbour of a cell in the plane of age AGE, applying the boundary one axis at a time. NEAR
    // cells of the side have been dealt with.
    template <int SIDES, int AGE, int DZ, int DY, int DX, int AXIS = HY_Z, int NEAR = 0>
    Real read(const Spot &spot, const hy_word *words) {
        if constexpr (AXIS > HY_X) {
            return at(AGE - DZ, spot.row + DY, spot.column + DX);
        } else {
            constexpr int offset = AXIS == HY_Z ? DZ : AXIS == HY_Y ? DY : DX, outward = offset < 0 ? -1 : 1;
            constexpr hy_boundary boundary = array.boundary[AXIS][offset > 0];
            if constexpr (hy_boundary_turns_back(boundary) && checks(SIDES, AXIS) &&
                          NEAR < offset * outward) {
                constexpr int back = hy_boundary_offset(boundary, offset, NEAR, hy_extent[AXIS]);
                constexpr int z = AXIS == HY_Z ? back : DZ, y = AXIS == HY_Y ? back : DY,
                              x = AXIS == HY_X ? back : DX;
                Real transposed = read<SIDES, AGE, z, y, x, AXIS + 1>(spot, words);
                Real further = read<SIDES, AGE, DZ, DY, DX, AXIS, NEAR + 1>(spot, words);
                return spot.lies_at<AXIS, (offset < 0 ? NEAR : hy_extent[AXIS] - 1 - NEAR)>() ? transposed
                                                                                              : further;
            } else {
                Real plain = read<SIDES, AGE, DZ, DY, DX, AXIS + 1>(spot, words);
                return boundary == HY_BOUNDARY_CONSTANT && spot.leaves<SIDES, AXIS, offset>()
                           ? outside_value<Real>(words)
                           : plain;
            }
        }
    }
};

template <int COUNT> struct Rings : Rings<COUNT - 1>, Ring<COUNT - 1> {};
template <> struct Rings<0> {};
