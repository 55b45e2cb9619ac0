ptxrun_layer(capture USES interpreter)
ptxrun_compile_together(ptxrun_capture -O1)
