ptxrun_layer(generate USES launch)
target_compile_options(ptxrun_generate PRIVATE -O1)
