# For a cross build: the tests in which another processor could give other bits. None starts a program, since QEMU
# would not follow it there.
set(tests interp/launch/arguments interp/machine/async interp/compiler/contraction interp/machine/cores interp/corpus
          dropin/dropin interp/machine/faults interp/numerics/numerics interp/ops/recorded_forms interp/ops/shortcuts)
list(TRANSFORM tests REPLACE .+ ../\\0_test.cpp)
add_executable(emulated_tests ${tests})
target_link_libraries(emulated_tests PRIVATE ptxrun_test_common_headers ptxrun_form_cases ptxrun_gpu cuda cuda_headers mpfr_reference
                      GTest::gmock GTest::gtest_main)
target_compile_definitions(emulated_tests PRIVATE PTXRUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PTXRUN_DROPIN="$<TARGET_FILE:cuda>")
ptxrun_compile_together(emulated_tests -O0)

gtest_discover_tests(emulated_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 NO_PRETTY_VALUES
                     PROPERTIES TIMEOUT 3600 ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)

# `diff` forks a worker, which loads our libcuda.so.1.
add_test(NAME Command COMMAND ptxrun diff ${PROJECT_SOURCE_DIR}/examples/saxpy.toml --driver $<TARGET_FILE:cuda>)
