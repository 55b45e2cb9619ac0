add_subdirectory(generate)
add_subdirectory(reduce)

ptxrun_layer(fuzz USES generate reduce)
target_link_libraries(ptxrun_fuzz PRIVATE nlohmann_json::nlohmann_json)
ptxrun_compile_together(ptxrun_fuzz -O1)
