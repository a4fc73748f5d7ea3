cmake_minimum_required(VERSION 3.18)
project(scale LANGUAGES CXX CUDA)

find_package(CUDAToolkit REQUIRED)
find_package(ZLIB REQUIRED)
add_executable(scale main.cc gpu/scale.cu)
target_link_libraries(scale PRIVATE CUDA::cudart_static CUDA::cublas ZLIB::ZLIB)

enable_testing()
add_test(NAME starts COMMAND scale)
