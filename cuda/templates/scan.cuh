// A scan on a GPU. A thread takes one line, a chunk of cells at a time. It loads the whole chunk before it
// computes any of it, and keeps the values behind it in registers.
#pragma once

#include "cuda/templates/cell.cuh"
#include "kernel/templates/scan.h"

constexpr int AXIS = HY_SCAN_AXIS, CHUNK = HY_SCAN_CHUNK;

struct Chunk {
    int64_t base, first, end; // of its own cells, and of those that the launch computes

    bool is_whole() const { return base >= first && base + CHUNK <= end; }
    bool has(int n) const { return is_whole() || (base + n >= first && base + n < end); }
};

// Along the last axis, threads lie a line apart. So a warp moves its chunks together, with neighbouring lanes
// in one line, and they change hands here. The odd width keeps the lanes in different banks.
constexpr int MOST_PACKS = 8;
__shared__ Pack<int, 4> exchange[HY_THREADS][MOST_PACKS + 1];

template <int OPERAND> struct Queue {
    static constexpr hy_scan_operand entry = hy_scan_operands[OPERAND];
    using Real = Either<entry.bytes == 4, float, double>;
    static constexpr int LOW = entry.low, HIGH = entry.high, BEHIND = HY_SCAN_REVERSE ? HIGH : LOW;
    static constexpr bool READ = entry.read, WRITTEN = entry.written, ONLY_BEHIND = entry.only_behind;
    static constexpr int64_t STRIDE = hy_operands[OPERAND].stride[AXIS];

    static constexpr bool lines_are_aligned() {
        bool aligned = HY_AXES > 1 && AXIS == HY_AXES - 1 && STRIDE == 1 && CHUNK * sizeof(Real) >= 16;
        for (int axis = 0; axis < AXIS; axis++)
            aligned &= hy_operands[OPERAND].stride[axis] * sizeof(Real) % 16 == 0;
        return aligned;
    }
    static constexpr int PACK = lines_are_aligned() ? 16 / sizeof(Real) : 1;
    using Cells = Pack<Real, PACK>;

    static constexpr int PACKS = CHUNK / PACK;
    static constexpr bool SHARED = PACK > 1 && PACKS > 1 && PACKS <= MOST_PACKS;

    Real values[LOW + CHUNK + HIGH];
    Real *line;

    Real &at(int n) { return values[LOW + n]; }

    Cells &pack_of(int thread, int pack) const { return (Cells &)exchange[thread][pack]; }

    Cells &own_pack(Chunk chunk, int n) const {
        return SHARED ? pack_of(threadIdx.x, n / PACK) : *(Cells *)(line + chunk.base * STRIDE + n * STRIDE);
    }

    template <bool LOADS> void move_together(Chunk chunk, unsigned owners) const {
        const int lane = threadIdx.x % 32, pack = lane % PACKS;
        __syncwarp();
        HY_UNROLL for (int turn = 0; turn < PACKS; turn++) {
            const int owner = turn * (32 / PACKS) + lane / PACKS;
            hy_word theirs;
            theirs.bits = __shfl_sync(ALL_LANES, __cvta_generic_to_global(line), owner);
            Cells &in_memory = ((Cells *)(global<Real>(theirs) + chunk.base))[pack];
            if (LOADS) pack_of(threadIdx.x - lane + owner, pack) = in_memory;
            if (!LOADS && owners >> owner & 1) in_memory = pack_of(threadIdx.x - lane + owner, pack);
        }
        __syncwarp();
    }

    // A block holds no more of the line than the reach.
    Real read(const hy_word *words, Chunk chunk, int n) const {
        constexpr int64_t length = hy_length[AXIS];
        int64_t index = chunk.base + n;
        bool held = index >= max(chunk.first - LOW, (int64_t)0) && index < min(chunk.end + HIGH, length);
        return held ? line[index * STRIDE] : outside_value<Real>(words);
    }

    // Leaves the values behind the first chunk where one before it would have.
    void start(const hy_word *words, const int64_t index[4], Chunk chunk) {
        line = global<Real>(words[2 * OPERAND]) + hy_dot(index, hy_operands[OPERAND].stride);
        HY_UNROLL for (int n = 0; n < BEHIND; n++) at(HY_SCAN_REVERSE ? n : CHUNK - 1 - n) =
            read(words, chunk, HY_SCAN_REVERSE ? CHUNK + n : -1 - n);
    }

    void load(const hy_word *words, Chunk chunk) {
        if constexpr (!READ) return;
        HY_UNROLL for (int n = BEHIND - 1; n >= 0; n--) at(HY_SCAN_REVERSE ? CHUNK + n : -1 - n) =
            at(HY_SCAN_REVERSE ? n : CHUNK - 1 - n);
        if (!chunk.is_whole()) {
            HY_UNROLL for (int n = 0; n < CHUNK; n++) at(n) = read(words, chunk, n);
        } else if (!ONLY_BEHIND) {
            if constexpr (SHARED) move_together<true>(chunk, ALL_LANES);
            HY_UNROLL for (int n = 0; n < CHUNK; n += PACK) {
                const Cells cells = own_pack(chunk, n);
                HY_UNROLL for (int k = 0; k < PACK; k++) at(n + k) = cells.cell[k];
            }
        }
        HY_UNROLL for (int n = 0; n < LOW + HIGH - BEHIND; n++) at(HY_SCAN_REVERSE ? -1 - n : CHUNK + n) =
            read(words, chunk, HY_SCAN_REVERSE ? -1 - n : CHUNK + n);
    }

    void store(Chunk chunk, bool exists) {
        if constexpr (!WRITTEN) return;
        if (!chunk.is_whole()) {
            HY_UNROLL for (int n = 0; n < CHUNK; n++) if (exists && chunk.has(n))
                line[(chunk.base + n) * STRIDE] = at(n);
            return;
        }
        HY_UNROLL for (int n = 0; n < CHUNK; n += PACK) {
            Cells cells;
            HY_UNROLL for (int k = 0; k < PACK; k++) cells.cell[k] = at(n + k);
            if (exists || SHARED) own_pack(chunk, n) = cells;
        }
        if constexpr (SHARED) move_together<false>(chunk, __ballot_sync(ALL_LANES, exists));
    }
};

template <int COUNT> struct Queues : Queues<COUNT - 1>, Queue<COUNT - 1> {};
template <> struct Queues<0> {};

#define HY_QUEUE(operand) static_cast<Queue<operand> &>(queues)
#define HY_EACH_QUEUE(call) count_up<HY_OPERAND_TOTAL>([&](auto n) { HY_QUEUE(decltype(n)::value).call; })

#define HY_LOAD(type, number, operand, ...) HY_QUEUE(operand).at(cell + HY_ALONG_SCAN(__VA_ARGS__))
#define HY_STORE(type, operand, value) HY_QUEUE(operand).at(cell) = value
#define HY_INDEX(axis) (double)index[axis]
#define HY_FLAT (double)hy_dot(index, hy_dense_stride)
#define HY_EXISTS exists
#define HY_INSIDE(axis, low, high) (index[axis] >= low && index[axis] < hy_length[axis] - high)

extern "C" __global__ void __launch_bounds__(HY_THREADS)
    hy_entry_point(const __grid_constant__ hy_arguments arguments) {
    const hy_word *scalars = arguments.word + HY_SCALAR_WORDS;
    const int64_t first = arguments.first, end = arguments.end;
    for (int64_t line = arguments.first_output + (int64_t)blockIdx.x * HY_THREADS + threadIdx.x;
         line - threadIdx.x % 32 < arguments.end_output; line += (int64_t)gridDim.x * HY_THREADS) {
        // Spare lanes help to move the last warp's chunks. They repeat its last line, but store nothing.
        const bool exists = line < arguments.end_output;
        int64_t index[4];
        hy_find_scan_line(&arguments, min(line, arguments.end_output - 1), index);
        Queues<HY_OPERAND_TOTAL> queues;
        Chunk chunk = {(HY_SCAN_REVERSE ? end - 1 : first) & -CHUNK, first, end};
        HY_EACH_QUEUE(start(arguments.word, index, chunk));
        // Only the far end is tested. With both, and chunks of one cell, NVRTC 13.0 ends the loop after one
        // turn.
        _Pragma("unroll 1") for (; HY_SCAN_REVERSE ? chunk.base + CHUNK > first : chunk.base < end;
                                 chunk.base += HY_SCAN_REVERSE ? -CHUNK : CHUNK) {
            HY_EACH_QUEUE(load(arguments.word, chunk));
            count_up<CHUNK>([&](auto turn) {
                constexpr int cell = HY_SCAN_REVERSE ? CHUNK - 1 - turn.value : turn.value;
                if (!chunk.has(cell)) return;
                index[AXIS] = chunk.base + cell;
                HY_FORMULA_0
            });
            HY_EACH_QUEUE(store(chunk, exists));
        }
    }
}
