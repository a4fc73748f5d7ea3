#include <cuda_runtime_api.h>
#include <zlib.h>

#include <iostream>
#include <stdexcept>

#include "gpu/scale.h"

int main() {
  float value = 2;
  try {
    throw std::runtime_error(Scale(&value, 3));
  } catch (const std::exception& status) {
    std::cout << "cuda " << CUDART_VERSION << " crc " << crc32(0, (const Bytef*)"a", 1) << " "
              << status.what() << "\n";
  }
}
