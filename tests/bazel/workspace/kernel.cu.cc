__global__ void twice(float* values) { values[threadIdx.x] *= 2; }

extern "C" void launch(float* values, int count) { twice<<<1, count>>>(values); }
