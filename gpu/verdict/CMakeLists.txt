ptxrun_layer(verdict USES interpreter gpu)
ptxrun_compile_together(ptxrun_verdict)
