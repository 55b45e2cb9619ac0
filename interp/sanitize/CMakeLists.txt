ptxrun_layer(sanitize USES observe ops FOLDERS divergence races taint)
ptxrun_compile_together(ptxrun_sanitize)
