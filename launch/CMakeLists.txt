ptxrun_layer(launch SOURCES arguments.cpp case.cpp npy.cpp toml_file.cpp values.cpp USES isa numerics support)
# Header-only, so that the binaries need no library of its.
target_include_directories(ptxrun_launch SYSTEM PUBLIC
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
