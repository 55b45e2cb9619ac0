ptxrun_layer(compiler USES ir)
ptxrun_compile_together(ptxrun_compiler)
