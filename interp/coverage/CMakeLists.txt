ptxrun_layer(coverage USES machine)
ptxrun_compile_together(ptxrun_coverage -O1)
