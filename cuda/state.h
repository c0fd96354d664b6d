// What the files of the GPU back end share.
#pragma once

#include "base/memory.h"
#include "cuda/gpu.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <nvrtc.h>

// The driver and NVRTC are loaded when needed, so that hyapp starts on machines that have neither.
// clang-format off
#define HY_DRIVER_CALLS(X)                                                                 \
    X(cuModuleLoadData) X(cuModuleGetFunction) X(cuFuncGetAttribute) X(cuFuncSetAttribute) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuLaunchKernel) X(cuGetErrorString)
#define HY_NVRTC_CALLS(X)                                                                  \
    X(nvrtcVersion) X(nvrtcCreateProgram) X(nvrtcCompileProgram) X(nvrtcDestroyProgram)    \
    X(nvrtcGetErrorString) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog)                 \
    X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
// clang-format on
#define HY_POINTER_TO(function) __typeof__(function) *(function);
#define HY_LOOK_UP(function) gpu->function = dlsym(library, #function);

typedef struct {
    hy_device device;
    hy_arena arena;
    char architecture[24];
    int multiprocessors;
    cudaStream_t queues[HY_QUEUES];
    HY_DRIVER_CALLS(HY_POINTER_TO)
    HY_NVRTC_CALLS(HY_POINTER_TO)
} hy_gpu;

static inline bool hy_gpu_fail(hy_device *device, const char *doing, const char *reason) {
    return hy_fail(device->error, HY_FAILED, "the GPU failed while %s: %s", doing, reason);
}

static inline bool hy_gpu_check(hy_device *device, cudaError_t status, const char *doing) {
    return status == cudaSuccess || hy_gpu_fail(device, doing, cudaGetErrorString(status));
}

void hy_gpu_describe(hy_gpu *gpu);                      // card.c
void hy_gpu_add_queues(hy_gpu *gpu);                    // queues.c: memory, copies and events
bool hy_gpu_add_compiler(hy_gpu *gpu, hy_error *error); // nvrtc.c
bool hy_gpu_add_launcher(hy_gpu *gpu, hy_error *error); // kernels.c
