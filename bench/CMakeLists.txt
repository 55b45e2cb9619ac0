add_executable(bench_sanitize sanitize.cpp)
target_link_libraries(bench_sanitize PRIVATE ptxrun_interpreter)
target_compile_definitions(bench_sanitize PRIVATE PTXRUN_BENCH_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels.ptx")
