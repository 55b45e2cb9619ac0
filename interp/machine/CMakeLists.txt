ptxrun_layer(machine USES ir support)
