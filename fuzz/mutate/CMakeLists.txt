ptxrun_layer(mutate USES generate reduce)
ptxrun_compile_together(ptxrun_mutate -O1)
