# Both programs link to ptxrun's libraries. With NVIDIA's on the search path, cublas_survey runs on a GPU.
add_executable(cublas_survey survey.cpp handles.cpp lt.cpp routines.cpp types.cpp)
add_executable(test_cublas memory_test.cpp gpus_test.cpp streams_test.cpp)
target_link_libraries(test_cublas PRIVATE GTest::gmock GTest::gtest_main)
foreach(target IN ITEMS cublas_survey test_cublas)
  target_link_libraries(${target} PRIVATE ptxrun_options cublas_headers cublas_13 cublasLt_13 cudart)
  ptxrun_compile_together(${target} -O0)
endforeach()
set_target_properties(cublas_survey PROPERTIES SKIP_BUILD_RPATH ON)

add_test(NAME Cublas.AnswersAsOnAGpu COMMAND sh -c [["$0" exec -- "$1" 2>/dev/null | diff -U0 "$2" -]]
         $<TARGET_FILE:ptxrun> $<TARGET_FILE:cublas_survey> ${CMAKE_CURRENT_SOURCE_DIR}/gpu.txt)
set_tests_properties(Cublas.AnswersAsOnAGpu PROPERTIES LABELS cublas)
gtest_discover_tests(test_cublas DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600 LABELS cublas)
