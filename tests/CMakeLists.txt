find_package(GTest REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)
find_path(MPFR_INCLUDE_DIR mpfr.h REQUIRED)

add_subdirectory(forms)
add_subdirectory(parsers)
if(CMAKE_CROSSCOMPILING)
  add_subdirectory(emulated)
  return()
endif()
add_subdirectory(programs)
add_executable(record_forms record_forms.cpp)
target_link_libraries(record_forms PRIVATE ptxrun_form_cases ptxrun_gpu)

add_library(faulty_driver MODULE support/faulty_driver.cpp)
target_link_libraries(faulty_driver PRIVATE ptxrun_options cuda_headers)

# What it does not define, dlsym finds in our libcuda; an RPATH keeps LD_LIBRARY_PATH from bringing in NVIDIA's.
add_library(buggy_driver MODULE support/buggy_driver.cpp)
target_link_libraries(buggy_driver PRIVATE ptxrun_options cuda cuda_headers ${CMAKE_DL_LIBS})
target_link_options(buggy_driver PRIVATE LINKER:--disable-new-dtags)

add_library(large_thread_local MODULE support/large_thread_local.cpp)
target_link_libraries(large_thread_local PRIVATE ptxrun_options)
target_compile_options(large_thread_local PRIVATE -fno-sanitize=all)
target_link_options(large_thread_local PRIVATE LINKER:--as-needed -fno-sanitize=all)

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(ptxrun_tests ${tests} support/named_forms.cpp support/shell.cpp)
target_include_directories(ptxrun_tests SYSTEM PRIVATE ${MPFR_INCLUDE_DIR})
target_link_libraries(ptxrun_tests PRIVATE ptxrun_capture ptxrun_form_cases ptxrun_fuzz ptxrun_inspect ptxrun_library cuda cuda_headers nlohmann_json::nlohmann_json
                      ${MPFR_LIBRARY} util Eigen3::Eigen GTest::gmock GTest::gtest_main)
target_compile_definitions(ptxrun_tests PRIVATE
  PTXRUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PTXRUN_BIN_DIR="$<TARGET_FILE_DIR:ptxrun>"
  PTXRUN_DROPIN="$<TARGET_FILE:cuda>" PTXRUN_FAULTY_DRIVER="$<TARGET_FILE:faulty_driver>"
  PTXRUN_BUGGY_DRIVER="$<TARGET_FILE:buggy_driver>")
list(JOIN sanitizer_link_flags " " sanitizer_words)
set_source_files_properties(reduce_command_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "PTXRUN_COMPILER=\"'${CMAKE_CXX_COMPILER}' ${sanitizer_words}\";PTXRUN_CUDA_INCLUDE=\"${CUDA_INCLUDE_DIR}\"")
# Test bodies gain nothing from the optimizer, and compile in half the time without it.
ptxrun_compile_together(ptxrun_tests -O0)
add_dependencies(ptxrun_tests ptxrun cudart faulty_driver buggy_driver large_thread_local)

include(GoogleTest)
gtest_discover_tests(ptxrun_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                     PROPERTIES TIMEOUT 600 ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)

add_test(NAME Install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh ${CMAKE_CPACK_COMMAND} ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
         -G${CMAKE_GENERATOR} -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DGTest_DIR=${GTest_DIR}
         -DCMAKE_CXX_FLAGS=${sanitizer_words})
# The test above builds it as a user would. This puts it among what clang-tidy reads.
add_library(saxpy_example OBJECT EXCLUDE_FROM_ALL ../examples/googletest/saxpy_test.cpp)
target_link_libraries(saxpy_example PRIVATE ptxrun_library GTest::gtest)
target_compile_definitions(saxpy_example PRIVATE SAXPY_PTX="")

find_package(Python3 3.11)
if(Python3_FOUND)
  add_test(NAME Editor COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/editor_test.py $<TARGET_FILE:ptxrun>)
  set_tests_properties(Editor PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
  add_subdirectory(frameworks)
endif()

set(PTXRUN_WHEEL "" CACHE FILEPATH "The wheel to test, which `./dev test` builds")
if(PTXRUN_WHEEL)
  add_test(NAME Wheel COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/wheel_test.sh ${PTXRUN_WHEEL} ${Python3_EXECUTABLE} ${PTXRUN_STATIC_RUNTIME})
endif()
