ptxrun_headers(test_common)
add_library(ptxrun_test_common STATIC shell.cpp)
target_link_libraries(ptxrun_test_common PUBLIC ptxrun_test_common_headers ptxrun_support nlohmann_json::nlohmann_json GTest::gtest)
target_compile_definitions(ptxrun_test_common PUBLIC
  PTXRUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PTXRUN_BIN_DIR="$<TARGET_FILE_DIR:ptxrun>"
  PTXRUN_DROPIN="$<TARGET_FILE:cuda>" PTXRUN_FAULTY_DRIVER="$<TARGET_FILE:faulty_driver>"
  PTXRUN_BUGGY_DRIVER="$<TARGET_FILE:buggy_driver>")

add_library(faulty_driver MODULE faulty_driver.cpp)
target_link_libraries(faulty_driver PRIVATE ptxrun_options cuda_headers)

# What it does not define, dlsym finds in our libcuda; an RPATH keeps LD_LIBRARY_PATH from bringing in NVIDIA's.
add_library(buggy_driver MODULE buggy_driver.cpp)
target_link_libraries(buggy_driver PRIVATE ptxrun_options ptxrun_support_headers cuda cuda_headers ${CMAKE_DL_LIBS})
target_link_options(buggy_driver PRIVATE LINKER:--disable-new-dtags)

add_library(large_thread_local MODULE large_thread_local.cpp)
target_link_libraries(large_thread_local PRIVATE ptxrun_options)
target_compile_options(large_thread_local PRIVATE -fno-sanitize=all)
target_link_options(large_thread_local PRIVATE LINKER:--as-needed -fno-sanitize=all)
