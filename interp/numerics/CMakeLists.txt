ptxrun_layer(numerics USES support)
# Neither changes a result; they let loops with conditions vectorize.
target_compile_options(ptxrun_numerics PRIVATE -fno-math-errno -fno-trapping-math)
