# The folders here mirror those of the source, and each has a test program: test_machine, test_reduce and so on.
# common/, forms/ and data/ hold what tests share.
find_package(GTest REQUIRED)
find_package(Python3 3.11)
include(GoogleTest)

find_library(MPFR_LIBRARY mpfr REQUIRED)
find_path(MPFR_INCLUDE_DIR mpfr.h REQUIRED)
add_library(mpfr_reference INTERFACE)
target_include_directories(mpfr_reference SYSTEM INTERFACE ${MPFR_INCLUDE_DIR})
target_link_libraries(mpfr_reference INTERFACE ${MPFR_LIBRARY})

list(JOIN sanitizer_link_flags " " sanitizer_words)

add_subdirectory(common)
add_subdirectory(forms)
add_subdirectory(parsers)
if(CMAKE_CROSSCOMPILING)
  add_subdirectory(emulated)
  return()
endif()

# layer_tests(FOLDER LIBRARY...): the program test_NAME, after the folder's last name, of its *_test.cpp files.
function(layer_tests folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE ptxrun_test_common ${ARGN} GTest::gmock GTest::gtest_main)
  # Test bodies gain nothing from the optimizer, and compile in half the time without it.
  ptxrun_compile_together(test_${name} -O0)
  add_dependencies(test_${name} ptxrun stand_ins faulty_driver buggy_driver large_thread_local)
  gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 600 LABELS ${name} ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)
endfunction()

layer_tests(support)
layer_tests(grammar ptxrun_interpreter)
layer_tests(interp/numerics ptxrun_form_cases mpfr_reference)
layer_tests(interp/isa ptxrun_isa)
layer_tests(interp/launch ptxrun_interpreter)
layer_tests(interp/ir ptxrun_form_cases)
layer_tests(interp/dwarf ptxrun_dwarf)
layer_tests(interp/compiler ptxrun_interpreter ptxrun_gpu)
layer_tests(interp/machine ptxrun_interpreter)
layer_tests(interp/ops ptxrun_form_cases ptxrun_gpu Eigen3::Eigen cuda cuda_headers)
layer_tests(interp/ops/tcgen05 ptxrun_interpreter Eigen3::Eigen)
layer_tests(interp/observe ptxrun_interpreter)
layer_tests(interp/coverage)
layer_tests(interp/sanitize ptxrun_interpreter ptxrun_generate ptxrun_gpu)
layer_tests(interp/blackwell ptxrun_interpreter Eigen3::Eigen)
layer_tests(interp ptxrun_interpreter ptxrun_gpu cuda cuda_headers)
layer_tests(gpu ptxrun_form_cases ptxrun_gpu cuda cuda_headers)
layer_tests(gpu/verdict ptxrun_verdict)
layer_tests(fuzz/generate ptxrun_form_cases ptxrun_generate ptxrun_verdict)
layer_tests(fuzz/reduce ptxrun_reduce)
layer_tests(fuzz/mutate ptxrun_mutate)
layer_tests(fuzz ptxrun_fuzz)
layer_tests(equiv)
layer_tests(debug/inspect ptxrun_inspect)
layer_tests(debug ptxrun_interpreter util)
layer_tests(dropin/capture ptxrun_capture)
layer_tests(dropin ptxrun_form_cases ptxrun_gpu cuda cuda_headers)
layer_tests(dropin/builds)
layer_tests(dropin/checks)
layer_tests(dropin/nvml nvml nvml_headers cuda)
layer_tests(crosscheck ptxrun_crosscheck)
layer_tests(api/cpp ptxrun_library ptxrun_interpreter)
layer_tests(cli ptxrun_cli_headers ptxrun_form_cases mpfr_reference)

target_compile_definitions(test_reduce PRIVATE "PTXRUN_HOST_COMPILER=\"'${CMAKE_CXX_COMPILER}' ${sanitizer_words}\""
                           PTXRUN_CUDA_INCLUDE="${CUDA_INCLUDE_DIR}")

add_library(mock_cupti SHARED crosscheck/mock_cupti.cpp)
target_link_libraries(mock_cupti PRIVATE ptxrun_options ptxrun_support_headers ptxrun_dropin_headers cupti_headers)
target_compile_definitions(test_crosscheck PRIVATE PTXRUN_MOCK_CUPTI="$<TARGET_FILE:mock_cupti>")

add_subdirectory(forms/record)
add_subdirectory(dropin/builds)
add_subdirectory(dropin/programs)
add_subdirectory(dropin/curand)
add_subdirectory(dropin/cublas)

add_test(NAME Install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${CMAKE_CPACK_COMMAND} ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
         -G${CMAKE_GENERATOR} -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DGTest_DIR=${GTest_DIR}
         -DCMAKE_CXX_FLAGS=${sanitizer_words})
# The test above builds it as a user would. This puts it among what clang-tidy reads.
add_library(saxpy_example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/googletest/saxpy_test.cpp)
target_link_libraries(saxpy_example PRIVATE ptxrun_library GTest::gtest)
target_compile_definitions(saxpy_example PRIVATE SAXPY_PTX="")

if(Python3_FOUND)
  add_test(NAME Editor COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/debug/editor_test.py $<TARGET_FILE:ptxrun>)
  set_tests_properties(Editor PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
  add_test(NAME Report COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/report/page_test.py $<TARGET_FILE:ptxrun>
           $<TARGET_FILE:buggy_driver> $<TARGET_FILE:mock_cupti>)
  set_tests_properties(Report PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS report)
  add_subdirectory(dropin/frameworks)
endif()

set(PTXRUN_WHEEL "" CACHE FILEPATH "The wheel to test, which `./dev test` builds")
if(PTXRUN_WHEEL)
  add_test(NAME Wheel COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/wheel_test.sh ${PTXRUN_WHEEL} ${Python3_EXECUTABLE} ${PTXRUN_STATIC_RUNTIME})
endif()

# layer_visibility_test(NAME LAYER HEADER): passes if the layer can include the header.
function(layer_visibility_test name layer header)
  add_test(NAME Layers.${name} COMMAND_EXPAND_LISTS COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -M -x c++ -include ${header} /dev/null
           "-I$<JOIN:$<TARGET_PROPERTY:ptxrun_${layer},INCLUDE_DIRECTORIES>,;-I>")
endfunction()
layer_visibility_test(SeeWhatTheyUse machine interp/ir/program.h)
layer_visibility_test(SeeNothingElse ir interp/machine/threads.h)
set_tests_properties(Layers.SeeNothingElse PROPERTIES PASS_REGULAR_EXPRESSION "threads.h.*(No such file|not found)")
