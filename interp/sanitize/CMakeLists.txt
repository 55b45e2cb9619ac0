ptxrun_layer(sanitize USES observe)
