ptxrun_layer(observe USES ops launch)
ptxrun_compile_together(ptxrun_observe)
