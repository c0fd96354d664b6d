// Quantiles on a GPU, by radix selection. A pass counts a line's keys by their next digit, among those that
// begin as the wanted key does. One more pass finds the key after that one. Each quantile has passes of its
// own. If a line has several parts, a launch makes one pass, and the last block to end draws the conclusion.
#pragma once

#include "cuda/templates/teams.cuh"
#include "numeric/quantile.h"

struct Quantile {
    bool is_median, skips_nan;
};

HY_TABLE Quantile quantiles[] = {HY_QUANTILES};
HY_TABLE int64_t stride[] = HY_STRIDES;

constexpr bool NARROW = sizeof(hy_real) == 4;
constexpr int BINS = 1 << HY_KEY_DIGIT_BITS, DIGITS = 8 * sizeof(hy_real) / HY_KEY_DIGIT_BITS, ITEMS = 8;
constexpr int64_t SPACING = even_spacing(stride);

// The words are the array's address, and then each quantile's fraction and the address of its result.
enum { FRACTION = 1, RESULT };

struct Search {
    uint64_t key;   // its digits so far
    int64_t rank;   // among the keys that begin so
    int64_t ties;   // the number of those
    int64_t count;  // of the line's keys, without NaN
    uint64_t after; // the least key above it
};

__shared__ Search searches[TEAMS];
__shared__ unsigned counts[BINS][TEAMS];

// A kernel's launches never overlap, and each leaves the counts as zeros.
constexpr int SHARED_LINES = HY_PARTS > 1 ? HY_LINES + TEAMS : 1;
__device__ Search shared_searches[SHARED_LINES];
__device__ uint64_t shared_counts[SHARED_LINES][BINS];
__device__ unsigned parts_done[SHARED_LINES];

struct Selection {
    const hy_arguments &arguments;
    const Seat seat;
    const hy_line line;
    Search &search;

    uint64_t key_at(int64_t number) const {
        const int64_t along = hy_along_of(&arguments, &line, number);
        int64_t place = along * SPACING;
        HY_UNROLL for (int axis = 0; axis < HY_AXES; axis++) if (!SPACING || !hy_along_stride[axis]) place +=
            hy_axis_index(axis, seat.output, along) * stride[axis];
        const hy_real value = __ldg((const hy_real *)arguments.word[0].bits + place);
        return NARROW ? hy_key_of_narrow(value) : hy_key_of(value);
    }

    template <class Visitor> void visit_keys(Visitor visit) const {
        const int64_t end = seat.exists ? line.end : 0;
        int64_t number = line.first + seat.part * HY_TEAM + seat.member;
        _Pragma("unroll 1") for (; number + (ITEMS - 1) * STRIDE < end; number += ITEMS * STRIDE) {
            uint64_t keys[ITEMS];
            HY_UNROLL for (int item = 0; item < ITEMS; item++) keys[item] = key_at(number + item * STRIDE);
            HY_UNROLL for (int item = 0; item < ITEMS; item++) visit(keys[item]);
        }
        for (; number < end; number += STRIDE) visit(key_at(number));
    }

    static int shift_of(int digit) { return 64 - HY_KEY_DIGIT_BITS * (digit + 1); }

    void count_digit(int digit) const {
        const int shift = shift_of(digit) - 32 * NARROW;
        const uint64_t first_bin = digit ? search.key >> shift_of(digit) : 0;
        for (int bin = seat.member; bin < BINS; bin += HY_TEAM) counts[bin][seat.team] = 0;
        __syncthreads();
        visit_keys([&](uint64_t key) {
            const uint64_t bin =
                NARROW ? (uint32_t(key >> 32) >> shift) - uint32_t(first_bin) : (key >> shift) - first_bin;
            if (bin < BINS && key != HY_NAN_KEY) atomicAdd(&counts[bin][seat.team], 1);
        });
    }

    template <class Counts> void find_digit(int digit, double fraction, Counts count_in) const {
        Search own = digit ? search : Search{0, 0, 0, 0, HY_NAN_KEY};
        for (int bin = 0; !digit && bin < BINS; bin++) own.count += count_in(bin);
        if (!digit && own.count) own.rank = hy_neighbours_of(fraction, own.count).rank[0];
        int bin = 0;
        while (own.rank >= (own.ties = count_in(bin)) && bin < BINS - 1) own.rank -= own.ties, bin++;
        own.key |= uint64_t(bin) << shift_of(digit);
        search = own;
    }

    void find_key_after(double fraction) const {
        const Search own = search;
        __syncthreads();
        if (!own.count || own.rank + 1 < own.ties || hy_neighbours_of(fraction, own.count).weight == 0)
            return;
        uint64_t least = HY_NAN_KEY;
        visit_keys([&](uint64_t key) { least = key > own.key ? min(least, key) : least; });
        atomicMin(&search.after, least);
    }

    void write_result(Quantile quantile, const hy_word *words) const {
        double result = HY_NAN;
        if (search.count && (search.count == line.end - line.first || quantile.skips_nan))
            result =
                hy_between(hy_value_of_key(search.key, NARROW),
                           hy_value_of_key(search.after == HY_NAN_KEY ? search.key : search.after, NARROW),
                           hy_neighbours_of(words[FRACTION].f64, search.count).weight, quantile.is_median);
        if (seat.exists) ((double *)words[RESULT].bits)[hy_result_place(line.group, seat.output)] = result;
    }

    // Adds this block's findings to those of the other parts. True in the last block to do so.
    bool join_parts(int shared, int digit) const {
        for (int bin = seat.member; digit < DIGITS && bin < BINS; bin += HY_TEAM)
            if (counts[bin][seat.team]) atomicAdd(&shared_counts[shared][bin], counts[bin][seat.team]);
        if (digit == DIGITS && seat.member == 0) atomicMin(&shared_searches[shared].after, search.after);
        __threadfence();
        __syncthreads();
        const bool last = threadIdx.x == 0 && atomicInc(&parts_done[shared], HY_PARTS - 1) == HY_PARTS - 1;
        if (!__syncthreads_or(last)) return false;
        __threadfence();
        return true;
    }

    void make_pass(int pass) const {
        const int quantile = pass / (DIGITS + 1), digit = pass % (DIGITS + 1);
        const int shared = HY_PARTS > 1 ? blockIdx.x / HY_PARTS * TEAMS + seat.team : 0;
        const hy_word *words = arguments.word + 2 * quantile;
        if (HY_PARTS > 1 && seat.member == 0) search = shared_searches[shared];
        __syncthreads();
        if (digit < DIGITS) count_digit(digit);
        if (digit == DIGITS) find_key_after(words[FRACTION].f64);
        __syncthreads();
        if (HY_PARTS > 1 && !join_parts(shared, digit)) return;

        if (digit == DIGITS && seat.member == 0) {
            if (HY_PARTS > 1) search.after = __ldcg(&shared_searches[shared].after);
            write_result(quantiles[quantile], words);
        } else if (seat.member == 0) {
            find_digit(digit, words[FRACTION].f64, [&](int bin) -> int64_t {
                return HY_PARTS > 1 ? __ldcg(&shared_counts[shared][bin]) : counts[bin][seat.team];
            });
            if (HY_PARTS > 1) shared_searches[shared] = search;
        }
        if (HY_PARTS == 1) return;
        __syncthreads();
        for (int bin = seat.member; bin < BINS; bin += HY_TEAM) shared_counts[shared][bin] = 0;
    }
};

extern "C" __global__ void __launch_bounds__(HY_THREADS)
    hy_entry_point(const __grid_constant__ hy_arguments arguments) {
    const Seat seat(arguments, HY_PARTS);
    const Selection selection = {arguments, seat, hy_line_of(&arguments, seat.nth_group),
                                 searches[seat.team]};
    const int first = int(arguments.pieces), passes = HY_PARTS > 1 ? 1 : HY_QUANTILE_TOTAL * (DIGITS + 1);
    _Pragma("unroll 1") for (int pass = first; pass < first + passes; pass++) selection.make_pass(pass);
}
