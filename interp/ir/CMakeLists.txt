ptxrun_layer(ir USES grammar isa numerics)
ptxrun_compile_together(ptxrun_ir)
