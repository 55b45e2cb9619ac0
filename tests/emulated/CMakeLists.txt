# For a cross build: the tests in which another processor could give other bits. None starts a program, since QEMU
# would not follow it there.
set(tests arguments async contraction cores corpus dropin faults numerics recorded_forms shortcuts)
list(TRANSFORM tests REPLACE .+ ../\\0_test.cpp)
add_executable(emulated_tests ${tests})
target_include_directories(emulated_tests SYSTEM PRIVATE ${MPFR_INCLUDE_DIR})
target_link_libraries(emulated_tests PRIVATE ptxrun_form_cases ptxrun_gpu cuda cuda_headers ${MPFR_LIBRARY}
                      GTest::gmock GTest::gtest_main)
target_compile_definitions(emulated_tests PRIVATE PTXRUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PTXRUN_DROPIN="$<TARGET_FILE:cuda>")
ptxrun_compile_together(emulated_tests -O0)

include(GoogleTest)
gtest_discover_tests(emulated_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 NO_PRETTY_VALUES
                     PROPERTIES TIMEOUT 3600 ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)

# `diff` forks a worker, which loads our libcuda.so.1.
add_test(NAME Command COMMAND ptxrun diff ${PROJECT_SOURCE_DIR}/examples/saxpy.toml --driver $<TARGET_FILE:cuda>)
