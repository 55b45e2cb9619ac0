ptxrun_layer(generate USES launch)
ptxrun_compile_together(ptxrun_generate -O1)
