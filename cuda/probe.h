#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C"
#endif
    cudaError_t
    hy_gpu_launch_probe(cudaStream_t queue, const int grid[2], const int block[3], int32_t *table, int rank,
                        int device, int64_t busy);
