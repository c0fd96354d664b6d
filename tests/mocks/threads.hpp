// Enough of CUDA to run a resident kernel on the checking device. Each thread is a coroutine, which runs
// until it must wait. A block goes as far as it can before the next has its turn, so a missing wait shows.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define __CUDACC__
#define __CUDACC_RTC__
#define __device__
#define __global__
#define __constant__ const
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __builtin_assume(truth)
#define int64_t long_whole
#define uint64_t long_bits
#define hy_entry_point emulated_kernel

static struct { unsigned x; } threadIdx, blockIdx;
static char *block_memory;
static void give_way(bool to_other_blocks);
static void meet(unsigned threads);
static unsigned long long *lane_values();

#define __syncthreads() meet(0)
#define __syncwarp() meet(32)
#define __threadfence() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define __threadfence_system()
#define __cvta_global_to_generic(address) (address)
#define __cvta_generic_to_global(pointer) ((unsigned long long)(pointer))
#define __ldg(pointer) (*(pointer))
#define __umul64hi(a, b) (unsigned long long)((unsigned __int128)(a) * (b) >> 64)
#define __ffs __builtin_ffs
#define __clz __builtin_clz
#define __clzll __builtin_clzll

template <class To, class From> To reinterpret(From from) {
    To to = {};
    memcpy(&to, &from, sizeof from < sizeof to ? sizeof from : sizeof to);
    return to;
}

#define __double2hiint(value) int(reinterpret<unsigned long long>(double(value)) >> 32)
#define __double2loint(value) reinterpret<int>(double(value))
#define __hiloint2double(high, low) reinterpret<double>((unsigned long long)(high) << 32 | unsigned(low))
#define __float_as_int(value) reinterpret<int>(float(value))
#define __int_as_float(value) reinterpret<float>(int(value))
#define __uint_as_float __int_as_float

static int saturated(double whole) {
    return whole == whole ? int(fmax(-0x1p31, fmin(whole, 0x1p31 - 1))) : 0;
}
#define CONVERSION(mode, function)                                                                           \
    static int __double2int_##mode(double value) { return saturated(function(value)); }                      \
    static int __float2int_##mode(float value) { return saturated(function(value)); }
CONVERSION(rd, floor)
CONVERSION(ru, ceil) CONVERSION(rz, trunc) CONVERSION(rn, rint)

    template <class A, class B>
    constexpr auto min(A a, B b) {
    return a < b ? a : b;
}
template <class A, class B> constexpr auto max(A a, B b) { return a < b ? b : a; }

#define ATOMIC(name, next)                                                                                   \
    template <class T, class U> T name(T *word, U operand) {                                                 \
        const T old = *word, value = T(operand);                                                             \
        *word = next;                                                                                        \
        return old;                                                                                          \
    }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicOr, old | value) ATOMIC(atomicMax, max(old, value))

    template <class T, class U, class V>
    T atomicCAS(T *word, U expected, V value) {
    const T old = *word;
    if (old == T(expected)) *word = T(value);
    return old;
}

template <class T, class Use> auto in_warp(T value, Use use) {
    lane_values()[threadIdx.x % 32] = reinterpret<unsigned long long>(value);
    __syncwarp();
    const auto result = use(lane_values(), threadIdx.x % 32);
    __syncwarp();
    return result;
}

template <class T> T __shfl_down_sync(unsigned, T value, unsigned by) {
    return in_warp(value, [&](auto *all, unsigned lane) {
        return reinterpret<T>(all[lane + by < 32 ? lane + by : lane]);
    });
}

template <class T> T __shfl_xor_sync(unsigned, T value, unsigned mask) {
    return in_warp(value, [&](auto *all, unsigned lane) { return reinterpret<T>(all[lane ^ mask]); });
}

static unsigned __ballot_sync(unsigned, bool truth) {
    return in_warp(truth, [](auto *all, unsigned) {
        unsigned bits = 0;
        for (unsigned lane = 0; lane < 32; lane++) bits |= unsigned(all[lane]) << lane;
        return bits;
    });
}

#define __any_sync(mask, truth) (__ballot_sync(mask, truth) != 0)

// What cuda/templates/team.cuh writes in PTX.
static void add_and_release(unsigned *word) { ++*word; }

static unsigned load_and_acquire(const unsigned *word) {
    static unsigned asked;
    if (asked++ % 3) give_way(true);
    return *word;
}

struct uint2 {
    unsigned x, y;
};
struct uint4 {
    unsigned x, y, z, w;
};

// The kernel's source.
#include KERNEL
#undef hy_entry_point

enum { STACK_BYTES = 64 << 10 };

struct Barrier {
    unsigned present, passed;
};

struct Thread {
    ucontext_t context;
    const unsigned *passed; // of the barrier that it waits at
    unsigned ticket;
    bool has_ended;
};

struct Block {
    alignas(16) char memory[HY_SHARED_BYTES];
    Thread threads[HY_THREADS];
    Barrier all, warps[WARPS];
    unsigned long long lanes[WARPS][32];
    bool waits_for_others;
};

static Block *blocks;
static ucontext_t scheduler;
static const hy_arguments *launched;

static unsigned long long *lane_values() { return blocks[blockIdx.x].lanes[threadIdx.x / 32]; }

static void give_way(bool to_other_blocks) {
    blocks[blockIdx.x].waits_for_others |= to_other_blocks;
    swapcontext(&blocks[blockIdx.x].threads[threadIdx.x].context, &scheduler);
}

// Of a warp, or with 0 of the block.
static void meet(unsigned threads) {
    Block &block = blocks[blockIdx.x];
    Barrier &barrier = threads ? block.warps[threadIdx.x / 32] : block.all;
    block.threads[threadIdx.x].passed = &barrier.passed;
    block.threads[threadIdx.x].ticket = barrier.passed;
    if (++barrier.present < (threads ? threads : HY_THREADS)) return give_way(false);
    barrier = {0, barrier.passed + 1};
}

static void run_thread() {
    emulated_kernel(*launched);
    blocks[blockIdx.x].threads[threadIdx.x].has_ended = true;
}

// False if none of its threads can go on.
static bool run_block(unsigned number) {
    Block &block = blocks[number];
    bool has_run = false;
    block.waits_for_others = false;
    for (bool goes_on = true; goes_on && !block.waits_for_others; has_run |= goes_on) {
        goes_on = false;
        for (unsigned n = 0; n < HY_THREADS; n++) {
            const unsigned own = number % 2 ? n : HY_THREADS - 1 - n;
            Thread &thread = block.threads[own];
            if (thread.has_ended || (thread.passed && *thread.passed == thread.ticket)) continue;
            blockIdx.x = number, threadIdx.x = own, block_memory = block.memory;
            swapcontext(&scheduler, &thread.context);
            goes_on = true;
        }
    }
    return has_run;
}

extern "C" {
extern const long hy_scratch_bytes = 0;

void hy_entry_point(const hy_arguments *arguments, long count) {
    blocks = (Block *)calloc(count, sizeof *blocks);
    char *stacks = (char *)malloc(count * HY_THREADS * STACK_BYTES);
    launched = arguments;
    for (long n = 0; n < count * HY_THREADS; n++) {
        ucontext_t &context = blocks[n / HY_THREADS].threads[n % HY_THREADS].context;
        if (n % HY_THREADS == 0) memset(blocks[n / HY_THREADS].memory, 0xFF, HY_SHARED_BYTES);
        getcontext(&context);
        context.uc_stack = {stacks + n * STACK_BYTES, 0, STACK_BYTES};
        context.uc_link = &scheduler;
        makecontext(&context, run_thread, 0);
    }
    for (long idle = 0; idle < 8 * count;) {
        const unsigned number = rand() % count;
        idle = run_block(number) ? 0 : idle + 1;
        for (long other = 0; idle == 8 * count && other < count; other++) idle *= !run_block(other);
    }
    for (long n = 0; n < count * HY_THREADS; n++)
        if (!blocks[n / HY_THREADS].threads[n % HY_THREADS].has_ended)
            fputs("a thread waits for ever\n", stderr), abort();
    free(stacks);
    free(blocks);
}
}
