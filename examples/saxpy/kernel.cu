#include "kernel.h"

#include <cuda_runtime.h>

namespace {

const unsigned kBlocks = 256;
const unsigned kThreads = 256;

__global__ void saxpy(float a, const float *x, float *y, size_t count) {
  size_t stride = size_t(gridDim.x) * blockDim.x;
  for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += stride) {
    y[i] = a * x[i] + y[i];
  }
}

}  // namespace

const char *saxpy_on_gpu(float a, const float *x, float *y, size_t count) {
  size_t bytes = count * sizeof(float);
  float *gpu_x = NULL, *gpu_y = NULL;
  cudaError_t error = cudaMalloc(&gpu_x, bytes);
  if (!error) error = cudaMalloc(&gpu_y, bytes);
  if (!error) error = cudaMemcpy(gpu_x, x, bytes, cudaMemcpyHostToDevice);
  if (!error) error = cudaMemcpy(gpu_y, y, bytes, cudaMemcpyHostToDevice);
  if (!error) {
    saxpy<<<kBlocks, kThreads>>>(a, gpu_x, gpu_y, count);
    error = cudaGetLastError();
  }
  if (!error) error = cudaMemcpy(y, gpu_y, bytes, cudaMemcpyDeviceToHost);
  cudaFree(gpu_x);
  cudaFree(gpu_y);
  return error ? cudaGetErrorString(error) : NULL;
}
