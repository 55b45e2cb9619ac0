add_subdirectory(numerics)
add_subdirectory(texture)
add_subdirectory(isa)
add_subdirectory(ir)
add_subdirectory(machine)
add_subdirectory(ops)

ptxrun_layer(interpreter USES ops launch)
