ptxrun_layer(inspect USES interpreter)
ptxrun_compile_together(ptxrun_inspect -O1)
