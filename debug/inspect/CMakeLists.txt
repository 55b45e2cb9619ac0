ptxrun_layer(inspect USES interpreter)
target_compile_options(ptxrun_inspect PRIVATE -O1)
