ptxrun_layer(gpu USES launch)
target_link_libraries(ptxrun_gpu PRIVATE cuda_headers ${CMAKE_DL_LIBS})
ptxrun_compile_together(ptxrun_gpu)

add_subdirectory(verdict)
