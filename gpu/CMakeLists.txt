ptxrun_layer(gpu USES launch)
target_link_libraries(ptxrun_gpu PRIVATE ptxrun_crash_reporter cuda_headers ${CMAKE_DL_LIBS})
ptxrun_compile_together(ptxrun_gpu)

add_subdirectory(crash_reporter)
add_subdirectory(verdict)
