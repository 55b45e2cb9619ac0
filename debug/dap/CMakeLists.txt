find_package(Threads REQUIRED)

ptxrun_layer(dap USES debug)
target_link_libraries(ptxrun_dap PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
target_compile_options(ptxrun_dap PRIVATE -O1)
set_target_properties(ptxrun_dap PROPERTIES UNITY_BUILD ON)
