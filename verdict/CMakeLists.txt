ptxrun_layer(verdict USES interpreter gpu)
