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
add_library(survey_sections OBJECT ${sources})
set_target_properties(survey_sections PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(survey.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Unoptimized, so that variables survive the jump out of a call that crashes.
target_compile_options(survey_sections PUBLIC -O0 -U_FORTIFY_SOURCE -Wall -Wextra -Wshadow -Wno-deprecated-declarations)
target_link_libraries(survey_sections PUBLIC cuda_headers Threads::Threads ${CMAKE_DL_LIBS} cuda)
# Conda's compiler adds a path to NVIDIA's runtime. As a RUNPATH, it yields to the libraries of `ptxrun exec`.
target_link_options(survey_sections PUBLIC LINKER:--enable-new-dtags)
set(CMAKE_SKIP_BUILD_RPATH ON)

add_executable(api_survey kernels.o nested.o nested_link.o)
target_link_libraries(api_survey PRIVATE survey_sections ${CUDA_DEVICE_RUNTIME} ${CUDA_RUNTIME})
add_test(NAME Programs.ApiSurvey COMMAND ${here}/compare ${here} $<TARGET_FILE:ptxrun> $<TARGET_FILE:api_survey>)

# The same sections and some more, on CUDA 12's runtime. cuda12/gpu.txt is what these printed with NVIDIA's 12.9.
add_executable(api_survey_12 cuda12/sections.cpp kernels.o nested.o nested_link.o)
target_link_libraries(api_survey_12 PRIVATE survey_sections ${CUDA_DEVICE_RUNTIME} cudart12)
# Otherwise both targets would run nvcc, at once.
add_dependencies(api_survey_12 api_survey)
add_test(NAME Programs.ApiSurveyOfCuda12 COMMAND ${here}/compare ${here}/cuda12 $<TARGET_FILE:ptxrun> $<TARGET_FILE:api_survey_12>
         cuda12_batches cuda12_capture cuda12_device cuda12_graphs cuda12_launches cuda12_structures
         runtime_device runtime_launches runtime_memory runtime_textures)

add_executable(cuda12_advice cuda12/advice.cpp)
target_link_libraries(cuda12_advice PRIVATE cuda_headers cudart12)
add_test(NAME Programs.AdviceOfCuda12 COMMAND ptxrun exec -- $<TARGET_FILE:cuda12_advice>)
