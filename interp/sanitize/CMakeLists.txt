ptxrun_layer(sanitize USES observe ops FOLDERS races)
ptxrun_compile_together(ptxrun_sanitize)
