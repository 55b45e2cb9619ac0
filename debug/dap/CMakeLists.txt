find_package(Threads REQUIRED)

ptxrun_layer(dap USES debug)
target_link_libraries(ptxrun_dap PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
ptxrun_compile_together(ptxrun_dap -O1)
