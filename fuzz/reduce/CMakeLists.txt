ptxrun_layer(reduce USES verdict)
# Its time goes to the interpreter and the GPU, so more optimization would only slow the build.
target_compile_options(ptxrun_reduce PRIVATE -O1)
