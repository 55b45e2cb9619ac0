ptxrun_layer(texture USES numerics support)
