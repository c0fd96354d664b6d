// Finds bindings that waste a node, and names the launcher flag that mends each.
#include "device/binding.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

// Slurm otherwise hides a task's GPU from its neighbours, which rules out IPC.
#define SHARING "--gres-flags=allow-task-sharing"

// Each of these looks at the ranks of one host, and is true if it warned.
typedef bool host_check(const hy_binding *bindings, int count, hy_log *log);

static int ranks_on_gpu(const hy_binding *binding, const hy_binding *bindings, int count) {
    int ranks = 0;
    for (int n = 0; n < count; n++) ranks += !strcmp(bindings[n].uuid, binding->uuid);
    return ranks;
}

// By UUID, since with a GPU for each task every rank calls its own "GPU 0".
static bool idles_a_gpu(const hy_binding *bindings, int count, hy_log *log) {
    int used = 0, present = 0;
    for (int n = 0; n < count; n++) {
        used += !ranks_on_gpu(&bindings[n], bindings, n);
        present = HY_MAX(present, bindings[n].host_gpus);
    }
    if (used >= HY_MIN(count, present)) return false;
    hy_log_warn(log,
                "on %s, %d ranks share %d of %d GPUs while the rest idle; unset CUDA_VISIBLE_DEVICES, or use "
                "srun --gpus-per-task=1 " SHARING,
                bindings->host, count, used, present);
    return true;
}

static bool crowds_cores(const hy_binding *bindings, int count, hy_log *log) {
    for (int n = 0; n < count && count <= bindings->host_cores; n++) {
        if (hy_binding_core_share(&bindings[n], bindings, count) >= 1) continue;
        hy_log_warn(log,
                    "on %s, rank %d shares its cores (%s) with other ranks; use mpirun --bind-to none or "
                    "--map-by slot:PE=N, srun --cpus-per-task=N, or fewer ranks",
                    bindings->host, bindings[n].rank, bindings[n].cpus);
        return true;
    }
    return false;
}

// Each rank's OpenMP counts places from the start of its own cores, and knows of no other rank.
static bool pins_alike(const hy_binding *bindings, int count, hy_log *log) {
    for (const hy_binding *binding = bindings; binding < bindings + count && count <= bindings->host_cores;
         binding++)
        for (const hy_binding *other = bindings; other < binding; other++) {
            if (!binding->is_pinned || !other->is_pinned || binding->first_place != other->first_place)
                continue;
            hy_log_warn(
                log,
                "on %s, OpenMP pins the threads of ranks %d and %d to the same cores; unset OMP_PROC_BIND "
                "and OMP_PLACES, or give each rank its own cores with mpirun --map-by slot:PE=N or srun "
                "--cpus-per-task=N",
                binding->host, other->rank, binding->rank);
            return true;
        }
    return false;
}

// Not --gpu-bind=closest: that shows a rank all GPUs of its NUMA node, and two ranks may take the same.
static bool sits_far_away(const hy_binding *bindings, int count, hy_log *log) {
    for (const hy_binding *binding = bindings; binding < bindings + count; binding++) {
        if (binding->gpu_node < 0 || binding->gpu_node > 63 || !binding->core_nodes ||
            binding->core_nodes >> binding->gpu_node & 1)
            continue;
        hy_log_warn(log,
                    "on %s, rank %d runs on cores %s, far from its GPU on NUMA node %d; use mpirun --map-by "
                    "ppr:N:numa with N GPUs on each NUMA node, or srun --gpu-bind=single:1 " SHARING,
                    binding->host, binding->rank, binding->cpus, binding->gpu_node);
        return true;
    }
    return false;
}

static void find_slow_gpu(const hy_binding *bindings, int count, hy_log *log) {
    const hy_binding *slowest = bindings;
    for (const hy_binding *binding = bindings; binding < bindings + count; binding++)
        if (binding->memory_rate < slowest->memory_rate) slowest = binding;
    const hy_binding *fastest = slowest; // of its kind
    for (const hy_binding *binding = bindings; binding < bindings + count; binding++)
        if (binding->memory_rate > fastest->memory_rate && !strcmp(binding->gpu_name, slowest->gpu_name))
            fastest = binding;
    if (slowest->device < 0 || slowest->memory_rate >= 0.7 * fastest->memory_rate ||
        !strcmp(slowest->uuid, fastest->uuid))
        return;
    hy_log_warn(log,
                "on %s, the GPU of rank %d is slow: %.0f GB/s where the best has %.0f; report it, and use "
                "sbatch --exclude=%s",
                slowest->host, slowest->rank, slowest->memory_rate * 1e-9, fastest->memory_rate * 1e-9,
                slowest->host);
}

static int by_host(const void *a, const void *b) {
    const hy_binding *left = a, *right = b;
    int order = strcmp(left->host, right->host);
    return order ? order : left->rank - right->rank;
}

void hy_bindings_diagnose(const hy_binding *bindings, int count, hy_log *log) {
    hy_binding *sorted =
        memcpy(hy_allocate((size_t)count, sizeof *bindings), bindings, (size_t)count * sizeof *bindings);
    qsort(sorted, (size_t)count, sizeof *sorted, by_host);
    host_check *const checks[] = {idles_a_gpu, crowds_cores, pins_alike, sits_far_away};
    for (int check = 0; check < HY_COUNT(checks); check++)
        for (int first = 0, end = 0; first < count; first = end) {
            while (end < count && !strcmp(sorted[end].host, sorted[first].host)) end++;
            if (checks[check](sorted + first, end - first, log)) break;
        }
    find_slow_gpu(sorted, count, log);
    free(sorted);
}
