ptxrun_layer(dwarf USES grammar)
target_include_directories(ptxrun_dwarf SYSTEM PRIVATE ${LIBDW_INCLUDE_DIR})
ptxrun_compile_together(ptxrun_dwarf)
