ptxrun_layer(capture USES interpreter)
target_compile_options(ptxrun_capture PRIVATE -O1)
set_target_properties(ptxrun_capture PROPERTIES UNITY_BUILD ON)
