ptxrun_layer(ir USES isa numerics)
ptxrun_compile_together(ptxrun_ir)
