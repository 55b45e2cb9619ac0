cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES native)
project(squares LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)

add_executable(squares squares.cu)
set_target_properties(squares PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
add_executable(count count.cpp)
target_link_libraries(count PRIVATE CUDA::cudart_static)

enable_testing()
add_test(NAME squares COMMAND squares)
add_test(NAME count COMMAND count)
