ptxrun_layer(ops USES machine numerics texture)
# None of these changes a result; they let the lane loops vectorize.
target_compile_options(ptxrun_ops PRIVATE -fno-math-errno -fno-trapping-math)
