ptxrun_layer(ops USES compiler machine numerics texture FOLDERS tcgen05)
# None of these changes a result; they let the lane loops vectorize.
target_compile_options(ptxrun_ops PRIVATE -fno-math-errno -fno-trapping-math)
# As a memcpy, the store of a warp's results would go by way of the stack.
target_compile_options(ptxrun_ops PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)
target_compile_options(ptxrun_ops PRIVATE ${hot_path_flags})
