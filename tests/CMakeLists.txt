find_package(GTest REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)
find_path(MPFR_INCLUDE_DIR mpfr.h REQUIRED)

ptxrun_layer(form_cases SOURCES forms/form_cases.cpp forms/operand_values.cpp USES interpreter)
add_executable(record_forms forms/record_forms.cpp)
target_link_libraries(record_forms PRIVATE ptxrun_form_cases ptxrun_gpu)

add_library(faulty_driver MODULE support/faulty_driver.cpp)
target_link_libraries(faulty_driver PRIVATE ptxrun_options cuda_headers)

add_executable(ptxrun_tests
  arguments_test.cpp checker_test.cpp cli_test.cpp corpus_test.cpp dropin_test.cpp faults_test.cpp
  forms/ptxas_agreement_test.cpp forms/recorded_forms_test.cpp numerics_test.cpp scheduling_test.cpp support/shell.cpp)
target_include_directories(ptxrun_tests SYSTEM PRIVATE ${MPFR_INCLUDE_DIR})
target_link_libraries(ptxrun_tests PRIVATE ptxrun_form_cases ptxrun_gpu cuda cuda_headers nlohmann_json::nlohmann_json
                      ${MPFR_LIBRARY} GTest::gmock GTest::gtest_main)
target_compile_definitions(ptxrun_tests PRIVATE
  PTXRUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PTXRUN_BIN_DIR="$<TARGET_FILE_DIR:ptxrun>"
  PTXRUN_DROPIN="$<TARGET_FILE:cuda>" PTXRUN_FAULTY_DRIVER="$<TARGET_FILE:faulty_driver>")
# Test bodies gain nothing from the optimizer, and compile in half the time without it.
target_compile_options(ptxrun_tests PRIVATE -O0)
add_dependencies(ptxrun_tests ptxrun faulty_driver)

include(GoogleTest)
gtest_discover_tests(ptxrun_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
