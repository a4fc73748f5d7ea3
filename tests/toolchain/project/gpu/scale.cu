#include "scale.h"
#include "times.cuh"

__global__ void ScaleKernel(float* value, float factor) { *value = Times(*value, factor); }

std::string Scale(float* value, float factor) {
  ScaleKernel<<<1, 1>>>(value, factor);
  return cudaGetErrorName(cudaGetLastError());
}
