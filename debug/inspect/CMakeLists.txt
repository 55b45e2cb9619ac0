ptxrun_layer(inspect USES interpreter dwarf)
ptxrun_compile_together(ptxrun_inspect -O1)
