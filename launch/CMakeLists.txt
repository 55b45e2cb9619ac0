ptxrun_layer(launch USES isa numerics texture support)
# Header-only, so that the binaries need no library of its.
target_include_directories(ptxrun_launch SYSTEM PUBLIC
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
ptxrun_compile_together(ptxrun_launch)
