# api_survey prints what the two APIs answer. gpu.txt is what it printed on a GPU.
find_program(NVCC nvcc)
if(NOT NVCC)
  return()
endif()
find_library(CUDA_RUNTIME cudart HINTS ${CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib lib64 REQUIRED)
find_library(CUDA_DEVICE_RUNTIME cudadevrt HINTS ${CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib lib64 REQUIRED)

set(nvcc ${NVCC} -ccbin ${CMAKE_CXX_COMPILER} -cudart shared -Xcompiler -fPIC)
set(here ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_command(OUTPUT kernels.o DEPENDS kernels.cu kernels.h
                   COMMAND ${nvcc} -gencode arch=compute_90,code=compute_90 -c ${here}/kernels.cu -o kernels.o)
add_custom_command(OUTPUT nested.o nested_link.o DEPENDS nested.cu kernels.h
                   COMMAND ${nvcc} -arch=sm_90 -dc ${here}/nested.cu -o nested.o
                   COMMAND ${nvcc} -arch=sm_90 -dlink nested.o -o nested_link.o)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(api_survey ${sources} kernels.o nested.o nested_link.o)
set_target_properties(api_survey PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 SKIP_BUILD_RPATH ON)
set_source_files_properties(survey.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Unoptimized, so that variables survive the jump out of a call that crashes.
target_compile_options(api_survey PRIVATE -O0 -U_FORTIFY_SOURCE -Wall -Wextra -Wshadow -Wno-deprecated-declarations)
target_link_libraries(api_survey PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS} ${CUDA_DEVICE_RUNTIME} ${CUDA_RUNTIME} cuda)
# Conda's compiler adds a path to NVIDIA's runtime. As a RUNPATH, it yields to the libraries of `ptxrun exec`.
target_link_options(api_survey PRIVATE LINKER:--enable-new-dtags)

add_test(NAME Programs.ApiSurvey COMMAND ${here}/compare $<TARGET_FILE:ptxrun> $<TARGET_FILE:api_survey>)
