set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# curand_test(NAME PATTERN WORD...): passes if `ptxrun exec WORD...` prints that.
function(curand_test name pattern)
  add_test(NAME Curand.${name} COMMAND ptxrun exec ${ARGN})
  set_tests_properties(Curand.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}" TIMEOUT 600 LABELS curand
                       ENVIRONMENT LD_LIBRARY_PATH=${library_path})
endfunction()

# NVIDIA's library must be found where the program would have found it.
set(wheel "${CMAKE_CURRENT_BINARY_DIR}/a wheel")
add_library(curand_impostor SHARED impostor.cpp)
set_target_properties(curand_impostor PROPERTIES OUTPUT_NAME curand SUFFIX .so.10 LIBRARY_OUTPUT_DIRECTORY ${wheel})
add_executable(curand_loader loader.cpp)
target_link_libraries(curand_loader PRIVATE ${CMAKE_DL_LIBS})
target_link_options(curand_loader PRIVATE LINKER:--enable-new-dtags)
set_target_properties(curand_loader PROPERTIES BUILD_RPATH "$ORIGIN/a wheel")
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/elsewhere)
add_custom_command(TARGET curand_impostor POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:curand_impostor> elsewhere/)
set(refusal "libcurand.so.10: undefined symbol: curand.*status 203")
curand_test(FoundByRunpath "/a wheel/${refusal}" -- ./curand_loader libcurand.so.10)
curand_test(FoundByPath "/elsewhere/${refusal}" -- ./curand_loader elsewhere/libcurand.so.10)
set(library_path elsewhere)
curand_test(FoundByLibraryPath "/elsewhere/${refusal}" -- ./curand_loader libcurand.so)

find_program(NVCC nvcc)
find_file(CURAND_LIBRARY libcurand.so.10 HINTS ${CURAND_INCLUDE_DIR}/.. ${CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib lib64)
if(NOT NVCC OR NOT CURAND_LIBRARY)
  message(WARNING "Without nvcc and NVIDIA's libcurand.so.10, the tests of cuRAND's numbers are left out")
  return()
endif()
cmake_path(GET CURAND_LIBRARY PARENT_PATH library_path)

add_custom_command(OUTPUT kernels.o DEPENDS kernels.cu kernels.h VERBATIM
                   COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${NVCC} -ccbin ${CMAKE_CXX_COMPILER} -Xcompiler -fPIC -I${CURAND_INCLUDE_DIR}
                           -gencode arch=compute_90,code=compute_90 -c ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o kernels.o)
add_library(curand_kernels STATIC kernels.o)
set_target_properties(curand_kernels PROPERTIES LINKER_LANGUAGE CXX)
foreach(name IN ITEMS survey uses)
  add_executable(curand_${name} ${name}.cpp)
  target_compile_options(curand_${name} PRIVATE -O1 -Wall -Wextra -Wshadow)
  target_link_libraries(curand_${name} PRIVATE curand_kernels curand_headers curand cudart)
  # With no path to our libraries, the survey can run on a GPU too.
  set_target_properties(curand_${name} PROPERTIES SKIP_BUILD_RPATH ON)
endforeach()

curand_test(Survey "^the same\n$" -- ${CMAKE_CURRENT_SOURCE_DIR}/compare ./curand_survey)
curand_test(Overflow "^[^\n]*curandGenerateUniform: out of bounds: write of outputPtr, which spans 36 bytes.*cudaErrorIllegalAddress"
            -- ./curand_uses overflow)
curand_test(Sanitized "^read what was written\n.*uninitialized" --sanitize -- ./curand_uses half)
curand_test(GraphOutlivesGenerator "its generator has been destroyed.*cudaErrorLaunchFailure" -- ./curand_uses destroyed)
curand_test(Unimplemented "^ptxrun: curandGenerateBinomial is not implemented\ncudaSuccess" -- ./curand_uses binomial)
