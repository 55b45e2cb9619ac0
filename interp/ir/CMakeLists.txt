ptxrun_layer(ir USES grammar isa numerics)
target_link_libraries(ptxrun_ir PRIVATE ptxrun_dwarf)
ptxrun_compile_together(ptxrun_ir)
