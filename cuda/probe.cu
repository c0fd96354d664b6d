// The thread probe: every thread reports who it is.
#include "cuda/probe.h"
#include "device/probe_row.h"

static __global__ void report(int32_t *table, int rank, int device, int64_t busy) {
    unsigned block = blockIdx.y * gridDim.x + blockIdx.x;
    unsigned in_block = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    const int place[] = {int(blockIdx.x), int(blockIdx.y), int(threadIdx.x), int(threadIdx.y),
                         int(threadIdx.z)};
    hy_probe_report(table, rank, device, int(block * blockDim.x * blockDim.y * blockDim.z + in_block), place,
                    busy);
}

cudaError_t hy_gpu_launch_probe(cudaStream_t queue, const int grid[2], const int block[3], int32_t *table,
                                int rank, int device, int64_t busy) {
    report<<<dim3(grid[0], grid[1]), dim3(block[0], block[1], block[2]), 0, queue>>>(table, rank, device,
                                                                                     busy);
    return cudaGetLastError();
}
