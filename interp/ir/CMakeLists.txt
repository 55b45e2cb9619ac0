ptxrun_layer(ir USES isa numerics)
