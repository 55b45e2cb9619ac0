ptxrun_layer(support)
