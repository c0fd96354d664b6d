// Binds a rank to its GPU: the node-local rank modulo the GPUs that it sees.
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

static double attribute(const hy_gpu *gpu, enum cudaDeviceAttr which) {
    int value = 0;
    cudaDeviceGetAttribute(&value, which, gpu->device.info.ordinal);
    return value;
}

static void describe_card(hy_gpu *gpu, const struct cudaDeviceProp *properties) {
    double lanes = properties->major >= 9 || (properties->major == 8 && properties->minor) ? 128 : 64;
    double operations = gpu->multiprocessors * lanes * attribute(gpu, cudaDevAttrClockRate);
    double bytes = 0.88 * 2 * attribute(gpu, cudaDevAttrMemoryClockRate) * properties->memoryBusWidth / 8;
    double ratio = operations > 0 && bytes > 0 ? operations / bytes : 10;
    double slower = HY_MAX(2, attribute(gpu, cudaDevAttrSingleToDoublePrecisionPerfRatio));
    gpu->device.info.card =
        (hy_card){true, (int64_t)properties->sharedMemPerBlockOptin, {ratio, ratio / slower}};
}

static void describe(hy_gpu *gpu) {
    hy_device_info *info = &gpu->device.info;
    struct cudaDeviceProp properties;
    size_t free_bytes, all_bytes;
    if (!hy_gpu_check(&gpu->device, cudaGetDeviceProperties(&properties, info->ordinal), "opening") ||
        !hy_gpu_check(&gpu->device, cudaMemGetInfo(&free_bytes, &all_bytes), "opening"))
        return;
    info->free_bytes = (int64_t)free_bytes;
    gpu->multiprocessors = properties.multiProcessorCount;
    describe_card(gpu, &properties);
    snprintf(gpu->architecture, sizeof gpu->architecture, "sm_%d", 10 * properties.major + properties.minor);
    snprintf(info->name, sizeof info->name, "%.90s", properties.name);
    cudaDeviceGetPCIBusId(info->pci_id, sizeof info->pci_id, info->ordinal);
    char *text = info->uuid + snprintf(info->uuid, sizeof info->uuid, "GPU");
    for (int n = 0; n < 16; n++)
        text += snprintf(text, 4, n == 0 || (n >= 4 && n <= 10 && n % 2 == 0) ? "-%02x" : "%02x",
                         (unsigned char)properties.uuid.bytes[n]);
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
    if (hy_gpu_check(&gpu->device, status, "opening")) describe(gpu);
    hy_gpu_add_queues(gpu);
    return &gpu->device;
}

hy_device *hy_gpu_imagine(const char *architecture, hy_error *error) {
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
