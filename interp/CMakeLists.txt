add_subdirectory(numerics)
add_subdirectory(isa)
add_subdirectory(ir)
