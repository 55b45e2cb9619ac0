ptxrun_layer(crosscheck USES capture verdict report)
ptxrun_compile_together(ptxrun_crosscheck -O1)

add_subdirectory(agent)
