// Memory, copies and events.
#include "cuda/state.h"
#include "grid/shape.h"

#include <nvtx3/nvToolsExt.h>
#include <string.h>

#define TRY(device, call, doing) (hy_ok((device)->error) && hy_gpu_check(device, call, doing))

static cudaStream_t stream_of(hy_device *device, hy_queue queue) { return ((hy_gpu *)device)->queues[queue]; }

static void finish(hy_device *device, hy_queue queue) {
    (void)TRY(device, cudaStreamSynchronize(stream_of(device, queue)), "running");
}

static void clear(hy_device *device, hy_queue queue, void *memory, int64_t bytes) {
    (void)TRY(device, cudaMemsetAsync(memory, 0, (size_t)bytes, stream_of(device, queue)), "clearing memory");
}

static void *allocate(hy_device *device, int64_t bytes, hy_memory_kind kind) {
    bool pinned = kind & HY_MEMORY_PINNED, zeroed = kind & HY_MEMORY_ZEROED;
    hy_gpu *gpu = (hy_gpu *)device;
    void *memory = NULL;
    bytes = hy_round_up(bytes, 32); // a march reads whole packs of cells
    if (!hy_ok(device->error)) return NULL;
    if ((pinned ? cudaMallocHost : cudaMalloc)(&memory, (size_t)bytes) != cudaSuccess) {
        hy_fail(device->error, HY_FAILED,
                "out of %s memory, asking for %s; use more GPUs, or one that nothing else uses",
                pinned ? "pinned" : "GPU", hy_spell_bytes((double)bytes).text);
        return NULL;
    }
    if (pinned) {
        HY_APPEND(&gpu->arena, gpu->pinned_memory, memory);
        return zeroed ? memset(memory, 0, (size_t)bytes) : memory;
    }
    HY_APPEND(&gpu->arena, gpu->memory, memory);
    if (!zeroed) return memory;
    clear(device, HY_QUEUE_MAIN, memory, bytes);
    finish(device, HY_QUEUE_MAIN);
    return memory;
}

static void copy(hy_device *device, hy_queue queue, hy_copy copy) {
    cudaStream_t stream = stream_of(device, queue);
    size_t bytes = (size_t)copy.bytes;
    (void)TRY(device,
              copy.lines == 1
                  ? cudaMemcpyAsync(copy.to, copy.from, bytes, cudaMemcpyDefault, stream)
                  : cudaMemcpy2DAsync(copy.to, (size_t)copy.to_pitch, copy.from, (size_t)copy.from_pitch,
                                      bytes, (size_t)copy.lines, cudaMemcpyDefault, stream),
              "copying");
}

static hy_event *create_event(hy_device *device) {
    hy_gpu *gpu = (hy_gpu *)device;
    cudaEvent_t event = NULL;
    if (TRY(device, cudaEventCreate(&event), "opening")) HY_APPEND(&gpu->arena, gpu->events, event);
    return (hy_event *)event;
}

static void record(hy_device *device, hy_queue queue, hy_event *event) {
    (void)TRY(device, cudaEventRecord((cudaEvent_t)event, stream_of(device, queue)), "running");
}

static void follow(hy_device *device, hy_queue queue, hy_event *event) {
    (void)TRY(device, cudaStreamWaitEvent(stream_of(device, queue), (cudaEvent_t)event, 0), "running");
}

static bool reached(hy_device *device, hy_event *event) {
    cudaError_t status = hy_ok(device->error) ? cudaEventQuery((cudaEvent_t)event) : cudaSuccess;
    if (status == cudaErrorNotReady) return false;
    hy_gpu_check(device, status, "running");
    return true;
}

static double seconds(hy_device *device, hy_event *from, hy_event *to) {
    float milliseconds = 0;
    (void)TRY(device, cudaEventElapsedTime(&milliseconds, (cudaEvent_t)from, (cudaEvent_t)to), "running");
    return milliseconds * 1e-3;
}

static void mark(const char *name) {
    if (name)
        nvtxRangePushA(name);
    else
        nvtxRangePop();
}

void hy_gpu_add_queues(hy_gpu *gpu) {
    hy_device *device = &gpu->device;
    int lowest = 0, highest = 0;
    (void)TRY(device, cudaDeviceGetStreamPriorityRange(&lowest, &highest), "opening");
    for (int queue = 0; queue < HY_QUEUES; queue++)
        (void)TRY(device,
                  cudaStreamCreateWithPriority(&gpu->queues[queue], cudaStreamNonBlocking,
                                               queue == HY_QUEUE_URGENT ? highest : lowest),
                  "opening");
    device->allocate = allocate;
    device->copy = copy;
    device->clear = clear;
    device->create_event = create_event;
    device->record = record;
    device->follow = follow;
    device->reached = reached;
    device->seconds = seconds;
    device->finish = finish;
    device->mark = mark;
}

static bool must_keep(const hy_gpu *gpu, const void *memory) {
    HY_EACH (export, gpu->exports)
        if (*export == memory) return gpu->device.keeps_exports;
    return false;
}

// After a failure, work may still be queued that uses the memory.
void hy_gpu_free_queues(hy_gpu *gpu) {
    for (int queue = 0; queue < HY_QUEUES && gpu->queues[queue]; queue++) {
        cudaStreamSynchronize(gpu->queues[queue]);
        cudaStreamDestroy(gpu->queues[queue]);
    }
    HY_EACH (event, gpu->events) cudaEventDestroy(*event);
    HY_EACH (memory, gpu->memory)
        if (!must_keep(gpu, *memory)) cudaFree(*memory);
    HY_EACH (memory, gpu->pinned_memory) cudaFreeHost(*memory);
}
