ptxrun_layer(numerics)
