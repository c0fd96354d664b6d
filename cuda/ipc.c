// CUDA IPC: reading the device memory of another process.
#include "cuda/state.h"

#include <string.h>

_Static_assert(sizeof(cudaIpcMemHandle_t) == sizeof(hy_memory_handle), "a handle is CUDA's own");

static hy_memory_handle export_memory(hy_device *device, void *allocation) {
    hy_gpu *gpu = (hy_gpu *)device;
    HY_APPEND(&gpu->arena, gpu->exports, allocation);
    cudaIpcMemHandle_t made = {0};
    if (hy_ok(device->error))
        hy_gpu_check(device, cudaIpcGetMemHandle(&made, allocation), "sharing its memory");
    hy_memory_handle handle;
    memcpy(&handle, &made, sizeof handle);
    return handle;
}

static char *import_memory(hy_device *device, const hy_memory_handle *handle) {
    hy_gpu *gpu = (hy_gpu *)device;
    HY_EACH (import, gpu->imports)
        if (!memcmp(&import->handle, handle, sizeof *handle)) return import->memory;
    cudaIpcMemHandle_t given;
    memcpy(&given, handle, sizeof given);
    void *memory = NULL;
    if (hy_ok(device->error) &&
        hy_gpu_check(device, cudaIpcOpenMemHandle(&memory, given, cudaIpcMemLazyEnablePeerAccess),
                     "opening another rank's memory"))
        HY_APPEND(&gpu->arena, gpu->imports, (hy_import){*handle, memory});
    return memory;
}

// Also after a failure, when copies from them may still be queued.
static void drop_imports(hy_device *device) {
    hy_gpu *gpu = (hy_gpu *)device;
    for (int queue = 0; queue < HY_QUEUES && gpu->imports.count; queue++)
        cudaStreamSynchronize(gpu->queues[queue]);
    HY_EACH (import, gpu->imports) cudaIpcCloseMemHandle(import->memory);
    gpu->imports.count = 0;
}

void hy_gpu_add_ipc(hy_gpu *gpu) {
    gpu->device.export_memory = export_memory;
    gpu->device.import_memory = import_memory;
    gpu->device.drop_imports = drop_imports;
}
