ptxrun_layer(observe USES machine launch)
ptxrun_compile_together(ptxrun_observe)
