// Opens a rank's GPU: the node-local rank modulo the GPUs that it sees.
#include "cuda/state.h"
#include "device/seat.h"

#include <stdio.h>
#include <stdlib.h>

extern const char hy_gpu_each[], hy_gpu_axis[], hy_gpu_march[];

static cudaError_t bind_gpu(int local_rank, int *ordinal, int *visible) {
    cudaError_t status = cudaGetDeviceCount(visible);
    if (status != cudaSuccess) return status;
    *ordinal = hy_gpu_for(local_rank, *visible);
    return cudaSetDevice(*ordinal);
}

void hy_gpu_bind_early(void) {
    int local_rank = hy_launcher_local_rank(), ordinal, visible;
    if (local_rank >= 0) bind_gpu(local_rank, &ordinal, &visible); // hy_gpu_open reports any failure
}

// The driver frees the rest at exit, and much faster than a call for each would.
static void close_gpu(hy_device *device) {
    hy_arena_free(&((hy_gpu *)device)->arena);
    free(device);
}

static hy_gpu *create(hy_error *error) {
    hy_gpu *gpu = hy_allocate(1, sizeof *gpu);
    gpu->device =
        (hy_device){.error = error, "cu", {hy_gpu_each, hy_gpu_axis, hy_gpu_march}, .close = close_gpu};
    return gpu;
}

hy_device *hy_gpu_open(int local_rank, hy_error *error, hy_error *why_not) {
    hy_gpu *gpu = create(error);
    hy_device_info *info = &gpu->device.info;
    cudaError_t status = bind_gpu(local_rank, &info->ordinal, &info->visible);
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (!info->visible)
        hy_fail(why_not, HY_REFUSED, "%s", driver ? cudaGetErrorString(status) : "there is no NVIDIA driver");
    if (!info->visible || !hy_gpu_add_compiler(gpu, why_not) || !hy_gpu_add_launcher(gpu, why_not)) {
        close_gpu(&gpu->device);
        return NULL;
    }
    // A GPU that is there but busy or broken is a failure, not a reason to take the CPU.
    if (hy_gpu_check(&gpu->device, status, "opening")) hy_gpu_describe(gpu);
    hy_gpu_add_queues(gpu);
    return &gpu->device;
}

hy_device *hy_gpu_imagine(const char *architecture, hy_error *error, hy_error *why_not) {
    (void)why_not;
    hy_gpu *gpu = create(error);
    gpu->device.info = (hy_device_info){{true, 227 << 10, {9, 4.5}}, .name = "a GPU such as an H100"};
    if (!architecture) return &gpu->device;
    snprintf(gpu->architecture, sizeof gpu->architecture, "%s", architecture);
    hy_gpu_add_compiler(gpu, error);
    return &gpu->device;
}

hy_phrase hy_gpu_version(void) {
    hy_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "CUDA %d.%d", CUDART_VERSION / 1000,
             CUDART_VERSION % 1000 / 10);
    return phrase;
}
