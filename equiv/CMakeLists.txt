ptxrun_layer(equiv USES interpreter)
ptxrun_compile_together(ptxrun_equiv -O2)
