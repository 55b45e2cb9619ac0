ptxrun_layer(observe USES ops launch)
