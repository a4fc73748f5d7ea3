#pragma once
#include <string>

// Multiplies on the GPU, and returns the name of CUDA's status.
std::string Scale(float* value, float factor);
