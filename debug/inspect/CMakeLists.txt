ptxrun_layer(inspect USES interpreter)
target_compile_options(ptxrun_inspect PRIVATE -O1)
set_target_properties(ptxrun_inspect PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
