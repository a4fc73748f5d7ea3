#pragma once

__device__ inline float Times(float a, float b) { return a * b; }
