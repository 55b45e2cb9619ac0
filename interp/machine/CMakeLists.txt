ptxrun_layer(machine USES ir support)
ptxrun_compile_together(ptxrun_machine)
