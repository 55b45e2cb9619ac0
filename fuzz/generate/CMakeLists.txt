ptxrun_layer(generate USES launch)
